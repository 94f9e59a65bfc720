"""What is compiled and when, what memory does, and what a TPU would make of the programs."""

import random

import faulty
import pytest
from serving.reference import Reference, random_prompts, save_random


def mixed_requests(count, seed, longest=400):
    draw = random.Random(seed)
    features = [
        {"temperature": 0.9},
        {"temperature": 1, "top_k": 20, "top_p": 0.9, "min_p": 0.01, "seed": 4},
        {"logprobs": 3},
        {"repetition_penalty": 1.2, "presence_penalty": 0.3},
        {"logit_bias": {300: 2.0}, "min_tokens": 1},
        {"regex": "[a-z ]{1,30}"},
        {"prompt_logprobs": 1},
    ]
    lengths = [int(longest ** draw.random()) for _ in range(count)]
    options = [{"max_tokens": draw.randint(1, 12)} for _ in lengths]
    for each in options:
        for feature in draw.sample(features, draw.randrange(3)):
            each |= feature
    return list(zip(random_prompts(lengths, seed), options, strict=True))


def test_500_mixed_requests_compile_nothing_and_memory_stays_flat(server):
    warm = server.vitals()
    server.complete_all(mixed_requests(100, 0, longest=1500), at_once=48)
    early = server.vitals()
    for seed, at_once in enumerate([3, 12, 40, 100], 1):
        server.complete_all(mixed_requests(100, seed, longest=150), at_once)
    late = server.vitals()
    assert late["programs"] == warm["programs"]
    assert late["device_bytes"] == early["device_bytes"] == warm["device_bytes"]
    assert late["host_bytes"] < 1.05 * early["host_bytes"]


def test_a_step_has_one_download(server):
    before = server.vitals()["host_syncs"]
    server.complete([5, 6, 7], max_tokens=20, ignore_eos=True, temperature=1, top_p=0.5, presence_penalty=1, logprobs=2)
    # The probe's own wait is one.
    assert server.vitals()["host_syncs"] - before == 20 + 1


def test_a_second_start_compiles_nothing(serve, small_llama, tmp_path):
    variables, starts = {"TORCHTPU_CACHE_DIR": str(tmp_path / "cache")}, []
    for _ in range(2):
        with serve(small_llama, warm=True, variables=variables) as server:
            starts.append(server.vitals())
            server.complete_all(mixed_requests(40, 0, longest=2000), at_once=20)
            assert server.vitals()["programs"] == starts[-1]["programs"]
            assert "Warming up: 100%" in server.log.read_text()
    first, second = starts
    assert first["compiles"] > 0 == second["compiles"]


def test_the_warm_up_can_be_skipped(serve, small_llama):
    with serve(small_llama, warm=False) as server:
        started = server.vitals()["programs"]
        assert "Warming up" not in server.log.read_text()
        Reference(small_llama).assert_serves(server, random_prompts([5]), [4])
        assert server.vitals()["programs"] > started


@pytest.mark.parametrize(("family", "dtype"), [("gemma2", "bfloat16"), ("mixtral", "float32")])
def test_the_programs_keep_a_tpus_rules_and_the_cache_fits_its_memory(serve, tmp_path, misuse_log, family, dtype):
    limit = 1 << 30
    variables = faulty.rehearsal(tmp_path, f"refuse=refused,inexact,slow memory={limit}", log=misuse_log)
    model = save_random(family, tmp_path / "model", head_dim=128, num_attention_heads=8, num_key_value_heads=8)
    with serve(model, f"--dtype={dtype}", step_tokens=128, pages=None, warm=True, variables=variables) as server:
        server.complete_all(mixed_requests(30, 0), at_once=10)
        vitals = server.vitals()
        assert vitals["device"].startswith("TPU") and server.ask_ranks("breaches") == [[]]
        assert 0.7 * limit < vitals["device_bytes"] < 0.92 * limit
