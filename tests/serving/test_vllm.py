"""What is particular to vLLM: finding the platform, `LLM`, its own parameters, and the features that are refused."""

import json

import openai
import pytest
from benches.serving.server import StartError
from serving.reference import Reference, random_prompts, save_random


def test_the_platform_stands_back_when_the_backend_does(run_python, registration):
    variables, before, is_registered = registration
    code = f"""
        {before}
        import torch
        from vllm.platforms import current_platform
        print(type(current_platform).__name__, hasattr(torch, "tpu"))
    """
    expected = "TpuPlatform True" if is_registered else "UnspecifiedPlatform False"
    assert run_python(code, variables).stdout.splitlines()[-1] == expected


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


@pytest.mark.usefixtures("beside_another")
@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ([5] * 9000, {}, "8192"),
        ([5, 60000], {}, "out of vocabulary"),
        ([5, 6], {"logprobs": 21}, "logprobs"),
        ([5, 6], {"allowed_token_ids": [-1]}, "allowed_token_ids"),
        ([5, 6], {"bad_words": ["a"]}, "TorchTPU does not support bad_words"),
    ],
    ids=lambda it: str(it)[:30],
)
def test_a_bad_request_ends_alone(server, prompt, options, message):
    with pytest.raises(openai.BadRequestError, match=message):
        server.complete(prompt, **options)


def test_allowed_tokens_and_choices(server):
    options = {"temperature": 2, "frequency_penalty": 1, "max_tokens": 30, "seed": 0}
    assert set(server.complete([5, 6], allowed_token_ids=[500, 501], **options).tokens) == {500, 501}
    assert server.complete([5, 6], structured_outputs={"choice": [" yes", " no"]}, **options).text in (" yes", " no")


def test_a_repetition_penalty_is_that_of_transformers(server, reference):
    [prompt] = random_prompts([6])
    tokens = server.complete(prompt, max_tokens=40, repetition_penalty=1.4).tokens
    assert tokens == reference.generate(prompt, 40, repetition_penalty=1.4) != reference.generate(prompt, 40)
    assert len(server.complete(prompt, temperature=1, ignore_eos=True, repetition_penalty=1e300).tokens) == 12


def test_the_ranks_of_a_prompt(server, reference):
    [prompt] = random_prompts([20])
    _, *rows = server.create(prompt, prompt_logprobs=2).choices[0].prompt_logprobs
    for row, token, scores in zip(rows, prompt[1:], reference.logprobs(prompt)[:-1], strict=True):
        least, most = ((scores >= scores[token] + slack).sum() for slack in (1e-3, -1e-3))
        assert least <= row[str(token)]["rank"] <= most
