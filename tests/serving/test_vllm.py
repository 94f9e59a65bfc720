"""What is particular to vLLM: finding the platform, `LLM`, and the features that are refused."""

import json

import pytest
from benches.serving.server import StartError
from serving.reference import Reference, random_prompts, save_random


@pytest.mark.parametrize(
    ("variables", "before", "expected"),
    [
        ({}, "", "TpuPlatform"),
        ({"TORCH_DEVICE_BACKEND_AUTOLOAD": "0"}, "", "UnspecifiedPlatform"),
        ({"TORCH_DEVICE_BACKEND_AUTOLOAD": "0"}, "import torchtpu; torchtpu.register_torch()", "TpuPlatform"),
        (
            {"TORCHTPU_PLUGIN": None},
            "import torchtpu._autoload as it; it._any_file = lambda _: True",
            "UnspecifiedPlatform",
        ),
    ],
    ids=["by itself", "with no autoload", "registered by hand", "beside a GPU"],
)
def test_the_platform_stands_back_when_the_backend_does(run_python, variables, before, expected):
    code = f"""
        {before}
        import torch
        from vllm.platforms import current_platform
        print(type(current_platform).__name__, hasattr(torch, "tpu"))
    """
    assert run_python(code, variables).stdout.splitlines()[-1] == f"{expected} {expected == 'TpuPlatform'}"


@pytest.mark.parametrize("before", ["", "torch.ones(1).tpu().cpu()"], ids=["forked", "after using the device"])
def test_llm(run_python, small_llama, tmp_path, before):
    [prompt] = random_prompts([20])
    (tmp_path / "script.py").write_text(f"""
import pytest, torch
from vllm import LLM, SamplingParams

if __name__ == "__main__":
    {before}
    llm = LLM({str(small_llama)!r}, dtype="float32", enforce_eager=True)
    with pytest.raises(Exception, match="does not support: sleep mode"):
        llm.sleep()
    llm.wake_up()
    [output] = llm.generate([{prompt}], SamplingParams(temperature=0, max_tokens=10))
    assert torch.tpu.is_initialized() == {bool(before)}
    open("tokens.json", "w").write(str(list(output.outputs[0].token_ids)))
""")
    run_python("import subprocess, sys; sys.exit(subprocess.call([sys.executable, 'script.py']))")
    assert json.loads((tmp_path / "tokens.json").read_text()) == Reference(small_llama).generate(prompt, 10)


def test_features_are_refused_by_name(run_python, small_llama):
    code = f"""
        import pytest
        from pathlib import Path
        from vllm.engine.arg_utils import EngineArgs

        EngineArgs({str(small_llama)!r}, dtype="bfloat16", kv_cache_dtype="bfloat16").create_engine_config()
        for options, name in [
            (dict(enable_lora=True), "LoRA"),
            (dict(speculative_config=dict(method="ngram", num_speculative_tokens=2)), "speculative decoding"),
            (dict(quantization="fp8"), "quantization"),
            (dict(kv_cache_dtype="fp8"), "--kv-cache-dtype"),
            (dict(pipeline_parallel_size=2), "pipeline parallelism"),
            (dict(data_parallel_size=2), "data parallelism"),
            (dict(cpu_offload_gb=1), "--cpu-offload-gb"),
            (dict(kv_offloading_size=1), "--kv-offloading-size"),
            (dict(attention_backend="TRITON_ATTN"), "--attention-backend"),
            (dict(enable_prompt_embeds=True), "prompt embeddings"),
            (dict(logprobs_mode="processed_logprobs"), "--logprobs-mode"),
            (dict(compilation_config=dict(cudagraph_capture_sizes=[4])), "--cudagraph-capture-sizes"),
            (dict(max_logprobs=-1), "--max-logprobs"),
            (dict(enable_sleep_mode=True), "Sleep mode"),
        ]:
            with pytest.raises(ValueError, match=name):
                EngineArgs({str(small_llama)!r}, **options).create_engine_config()

        Path("forcer-1.dist-info").mkdir()
        Path("forcer-1.dist-info/METADATA").write_text("Name: forcer\\nVersion: 1\\n")
        Path("forcer-1.dist-info/entry_points.txt").write_text("[vllm.logits_processors]\\nforce = forcer:Force\\n")
        with pytest.raises(ValueError, match="the installed logits processor 'force'"):
            EngineArgs({str(small_llama)!r}).create_engine_config()
    """
    run_python(code)


def test_a_model_with_what_attention_lacks_is_refused(serve, tmp_path):
    with pytest.raises(StartError, match="TorchTPU does not support: ALiBi"):
        serve(save_random("bloom", tmp_path / "model", hidden_size=64, n_layer=2, n_head=4))


def test_a_mean_of_states_that_may_not_be_computed_is_refused(serve, small_llama):
    flags = "--enable-chunked-prefill", "--enable-prefix-caching"
    with pytest.raises(StartError, match=f"{flags[0]} with pooling by MeanPool; {flags[1]} with"):
        serve(small_llama, "--runner=pooling", "--pooler-config.pooling_type=MEAN", *flags)
