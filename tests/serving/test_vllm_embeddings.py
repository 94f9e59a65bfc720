"""Embeddings from encoders and decoders are transformers'."""

import pytest
import torch
import transformers
from huggingface_hub import snapshot_download
from serving.reference import random_prompts, save_random


def assert_embeds(server, folder, prompts, pool):
    model = transformers.AutoModel.from_pretrained(folder)
    with torch.no_grad():
        expected = torch.stack([pool(model(torch.tensor([prompt])).last_hidden_state[0]) for prompt in prompts])
    before = server.vitals()["programs"]
    vectors = [it.embedding for it in server.client.embeddings.create(model="model", input=prompts).data]
    torch.testing.assert_close(torch.tensor(vectors), torch.nn.functional.normalize(expected), rtol=0, atol=1e-5)
    assert server.vitals()["programs"] == before


def test_an_encoder_embeds(serve):
    patterns = ["*.json", "*.txt", "model.safetensors"]
    folder = snapshot_download("sentence-transformers/all-MiniLM-L6-v2", allow_patterns=patterns)
    with serve(folder, warm=True) as server:
        assert_embeds(server, folder, random_prompts([1, 7, 100, *[250] * 6, 33]), lambda states: states.mean(0))


@pytest.mark.parametrize(("pooling", "pool"), [("LAST", lambda x: x[-1]), ("MEAN", lambda x: x.mean(0))])
def test_a_decoder_embeds(serve, tmp_path, pooling, pool):
    folder = save_random("qwen3", tmp_path / "model")
    with serve(folder, "--runner=pooling", f"--pooler-config.pooling_type={pooling}", warm=True) as server:
        assert_embeds(server, folder, random_prompts([1, 7, 1500, 900, 33]), pool)
