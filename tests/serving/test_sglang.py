"""What is particular to SGLang: finding the platform, `Engine`, its own parameters, and what is refused."""

import json
import re
from dataclasses import fields

import httpx
import openai
import pytest
import torch
from benches.serving.server import StartError, rendezvous
from serving.client import KEY
from serving.reference import SMALL, Reference, random_prompts, save_random, tokenizer
from serving.sglang_client import answer_of, scored

[PROMPT] = random_prompts([20])


def test_the_platform_stands_back_when_the_backend_does(run_python, registration):
    variables, before, is_registered = registration
    code = f"""
        {before}
        import torch
        from sglang.srt.platforms import current_platform
        from sglang.srt.plugins import HookRegistry, load_plugins
        load_plugins()
        print(type(current_platform).__name__, hasattr(torch, "tpu"), bool(HookRegistry._hooks))
    """
    expected = "TpuPlatform True True" if is_registered else "SRTPlatform False False"
    assert run_python(code, variables).stdout.splitlines()[-1] == expected


def test_engine(run_python, small_llama, tmp_path):
    (tmp_path / "script.py").write_text(f"""
import os, pytest, sglang, torch

if __name__ == "__main__":
    options = dict(dtype="float32", skip_server_warmup=True, max_total_tokens=4096, random_seed=3)
    engine = sglang.Engine(model_path={str(small_llama)!r}, **options)
    drawn = engine.generate("Hello", dict(max_new_tokens=10))["output_ids"]
    with pytest.raises(ValueError, match="does not support: release_memory_occupation"):
        engine.release_memory_occupation()
    output = engine.generate(input_ids={PROMPT}, sampling_params=dict(temperature=0, max_new_tokens=10))
    engine.shutdown()
    assert not torch.tpu.is_initialized() and "RANK" not in os.environ
    open("tokens.json", "w").write(str([output["output_ids"], drawn]))
""")
    code = "import subprocess, sys; sys.exit(subprocess.call([sys.executable, 'script.py']))"
    runs = []
    for name in ("first", "second"):
        run_python(code, rendezvous(tmp_path / name))
        runs.append(json.loads((tmp_path / "tokens.json").read_text()))
    assert runs[0] == runs[1] and runs[0][0] == Reference(small_llama).generate(PROMPT, 10)


def test_settings_are_refused_by_name(run_python, small_llama):
    code = f"""
        import pytest
        from sglang.srt.plugins import HookRegistry
        from sglang.srt.server_args import prepare_server_args

        def resolve(flags):
            prepare_server_args(["--model-path", {str(small_llama)!r}, *flags.split()]).resolve_once()

        resolve("--device tpu --tp 2 --disable-radix-cache --page-size 1 --api-key key --enable-metrics")
        for flags in [
            "--enable-lora", "--speculative-algorithm NGRAM", "--quantization fp8", "--kv-cache-dtype fp8_e4m3",
            "--pp-size 2", "--dp-size 2", "--ep-size 2", "--cpu-offload-gb 1", "--enable-hierarchical-cache",
            "--attention-backend triton", "--enable-torch-compile", "--grammar-backend outlines", "--is-embedding",
            "--enable-deterministic-inference", "--enable-return-hidden-states", "--device cpu", "--nnodes 2",
        ]:
            with pytest.raises(ValueError, match=f"TorchTPU does not support: {{flags.split()[0]}}"):
                resolve(flags)

        HookRegistry._patched.remove("sglang.srt.managers.tp_worker.TpModelWorker")
        with pytest.raises(RuntimeError, match="could not hook sglang.srt.managers.tp_worker.TpModelWorker$"):
            resolve("")
    """
    run_python(code)


@pytest.mark.parametrize(
    ("family", "name"), [("deepseek_v3", "multi-head latent attention"), ("gpt_neox", "gpt_neox models, which SGLang")]
)
def test_a_model_is_refused_by_what_it_needs(serve, tmp_path, family, name):
    with pytest.raises(StartError, match=f"TorchTPU does not support: {name}"):
        serve(save_random(family, tmp_path / "model", **SMALL | {"num_hidden_layers": 2}, num_key_value_heads=4))


@pytest.mark.usefixtures("beside_another")
@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"beam_width": 2}, "beam_width"),
        ({"fields": {"return_sampling_mask": True}}, "return_sampling_mask"),
        ({"fields": {"lora_path": "adapter"}}, "lora_path"),
        ({"fields": {"image_data": "data:,"}}, "image_data"),
        ({"logprobs": 1, "fields": {"token_ids_logprob": list(range(129))}}, "more than 128 token_ids_logprob"),
    ],
    ids=lambda it: str(it)[:30],
)
def test_a_refused_request_ends_alone(server, options, name):
    with pytest.raises(openai.BadRequestError, match=f"TorchTPU does not support: {name}"):
        server.complete(PROMPT, **options)


@pytest.mark.usefixtures("beside_another")
@pytest.mark.parametrize(
    ("path", "body", "name"),
    [
        ("/update_weights_from_disk", {"model_path": "nowhere"}, "update_weights_from_disk"),
        ("/release_memory_occupation", {}, "release_memory_occupation"),
        ("/weights_checker", {"action": "reset_tensors"}, "check_weights"),
        ("/slow_down", {"forward_sleep_time": 1e300}, "slow_down"),
        ("/v1/embeddings", {"input": "a"}, "embedding"),
        ("/start_profile", {}, "start_profile"),
        ("/start_expert_distribution_record", {}, "start_expert_distribution_record"),
    ],
)
def test_a_command_is_refused(server, path, body, name):
    with pytest.raises(openai.BadRequestError, match=f"TorchTPU does not support: {name}"):
        server.post(path, **body)


def test_no_value_of_any_field_and_no_endpoint_ends_the_server(serve, small_llama):
    from sglang.srt.managers.io_struct import GenerateReqInput, SessionParams
    from sglang.srt.sampling.sampling_params import SamplingParams

    values = [-1, 0, 2.5, 2**70, 1e300, True, "a", [], [2**70], ["a"], [[1]], {"a": 1}]
    with serve(small_llama) as server, httpx.Client(base_url=server.url, timeout=120) as client:
        client.headers.update({"Authorization": f"Bearer {KEY}", "Connection": "close"})
        common, bodies = {"max_tokens": 2, "temperature": 0.7, "logprobs": 1}, []
        session = {"id": client.post("/open_session", json={"capacity_of_str_len": 100}).json()}
        session["rid"] = server.post("/generate", **server.body([5], fields={"session_params": session}))["meta_info"][
            "id"
        ]
        for value in values:
            bodies += [server.body([5, 6], **common | {name: value}) for name in SamplingParams.__struct_fields__]
            changes = [{it.name: value} for it in fields(GenerateReqInput)]
            changes += [{"session_params": session | {name: value}} for name in SessionParams.__struct_fields__]
            bodies += [server.body([5, 6], fields=it, **common) for it in changes]
        assert {client.post("/generate", json=body).status_code for body in bodies} >= {200, 400}
        assert client.post("/configure_logging", json={"log_level": "nope"}).is_error
        for path, methods in client.get("/openapi.json").json()["paths"].items():
            for method in methods:
                client.request(method, path, json={})
                client.post("/continue_generation", json={}).raise_for_status()
        Reference(small_llama).assert_serves(server, [PROMPT], [5])


def test_scores_have_the_temperature_and_named_tokens(server, reference):
    named = [7, 49000, 300]
    options = {
        "temperature": 0.6,
        "prompt_logprobs": 128,
        "fields": {"token_ids_logprob": named, "logprob_start_len": 4},
    }
    reply = server.post("/generate", **server.body(PROMPT, **options))
    answer, facts = answer_of(reply), reply["meta_info"]
    logits = reference.logits(PROMPT + answer.tokens[:-1])
    of_prompt, of_answer = logits[4:19].log_softmax(1), (logits[19:] / 0.6).log_softmax(1)
    reference.assert_scores(answer.prompt, of_prompt)
    reference.assert_scores(answer, of_answer)
    rows = [scored(row, None) for row in facts["input_token_ids_logprobs"][1:] + facts["output_token_ids_logprobs"]]
    assert all(row.tokens == named for row in rows)
    expected = torch.cat([of_prompt, of_answer])[:, named]
    torch.testing.assert_close(torch.tensor([row.logprobs for row in rows]), expected, rtol=0, atol=5e-4)


def test_a_request_for_no_tokens_and_the_scoring_endpoint(server, reference):
    answer = server.complete(PROMPT, max_tokens=0, prompt_logprobs=1)
    assert answer.tokens == []
    reference.assert_scores(answer.prompt, reference.logprobs(PROMPT)[:-1])
    [scores] = server.post("/v1/score", model="model", query=PROMPT[:5], items=[PROMPT[5:]], label_token_ids=[7, 8])[
        "scores"
    ]
    assert scores == pytest.approx(reference.logprobs(PROMPT, 1)[0, [7, 8]].exp().tolist(), rel=1e-3)


def test_top_p_is_a_share_of_all_the_tokens(server, reference):
    prompt = tokenizer().encode("My favourite animal is the")
    best = reference.logprobs(prompt, 1)[0].topk(3)
    assert best.values.exp().sum() < 0.3 < best.values.softmax(0)[0]
    answers = server.answers(prompt, n=60, temperature=1, top_k=3, top_p=0.3, max_tokens=1, seed=0)
    assert {answer.tokens[0] for answer in answers} == set(best.indices.tolist())


def test_the_openai_api_constrains_and_scores(server):
    schema = {"type": "object", "properties": {"is_wild": {"type": "boolean"}}, "required": ["is_wild"]}
    constraint = {"type": "json_schema", "json_schema": {"name": "animal", "schema": schema}}
    messages = [{"role": "user", "content": "Is a heron wild? Answer in JSON."}]
    choice, _ = server.chat(messages, temperature=0, max_tokens=40, response_format=constraint)
    assert isinstance(json.loads(choice.message.content)["is_wild"], bool)
    # Most of the likeliest tokens are then ruled out.
    create = server.client.completions.create
    [choice] = create(model="model", prompt="A year:", logprobs=20, extra_body={"regex": r"\d{4}"}).choices
    assert re.fullmatch(r"\d{4}", choice.text) and min(choice.logprobs.top_logprobs[0].values()) < -1e38


@pytest.mark.parametrize(
    "flags",
    [
        "--page-size=1 --enable-mixed-chunk",
        "--disable-radix-cache --chunked-prefill-size=-1 --disable-overlap-schedule",
    ],
)
def test_other_ways_to_schedule(serve, small_llama, flags):
    """Equal prompts that come together are computed twice, and the radix cache then gives one the other's pages."""
    prompts, reference = [*random_prompts([5, 70, 150, 33]), *random_prompts([90], 1) * 4], Reference(small_llama)
    with serve(small_llama, "--chunked-prefill-size=256", *flags.split()) as server:
        for _ in range(2):
            answers = server.complete_all([(it, {"max_tokens": 30, "ignore_eos": True}) for it in prompts], at_once=5)
            for prompt, answer in zip(prompts, answers, strict=True):
                assert answer.tokens == reference.logits(prompt + answer.tokens[:-1], 30).argmax(1).tolist()
            assert re.fullmatch("[a-f]{9}", server.complete(PROMPT, regex="[a-f]{9}").text)
            server.post("/flush_cache?timeout=30")
