"""The pretrained whisper-tiny hears, decodes and learns as on the CPU. The sound is made up, so it holds no words."""

import functools

import torch
import transformers
from libraries.same_as_cpu import same_as_cpu

MODEL, RATE = "openai/whisper-tiny", 16_000


@functools.cache
def processor():
    return transformers.WhisperProcessor.from_pretrained(MODEL)


def whisper(device, **options):
    return transformers.WhisperForConditionalGeneration.from_pretrained(MODEL, **options).to(device)


def hum(seconds, pitch):
    """A voice-like tone that wavers, swells and fades, over faint noise."""
    time = torch.arange(seconds * RATE) / RATE
    phase = 2 * torch.pi * pitch * (time + 0.01 * torch.sin(9 * time))
    voice = sum(torch.sin(harmonic * phase) / harmonic for harmonic in range(1, 12))
    return (0.1 * voice * torch.sin(4 * time).square() + 0.01 * torch.randn_like(time)).numpy()


def heard(sounds, device="cpu"):
    return processor()(sounds, sampling_rate=RATE, return_tensors="pt", return_attention_mask=True, device=device)


@same_as_cpu
def test_features_are_extracted_on_the_device(device):
    """The processor computes there, and hands back tensors on the CPU."""
    return heard([hum(3, 120), hum(5, 210)], device).input_features.numpy()


@same_as_cpu
def test_beam_search_with_timestamps(device):
    result = whisper(device).generate(
        **heard(hum(4, 140)).to(device),
        language="en",
        num_beams=3,
        max_new_tokens=8,
        return_timestamps=True,
        return_dict_in_generate=True,
        force_unique_generate_call=True,
        output_scores=True,
    )
    return result.sequences, result.sequences_scores, processor().decode(result.sequences[0], output_offsets=True)


@same_as_cpu
def test_the_language_is_detected_and_each_token_is_timed(device):
    model = whisper(device, attn_implementation="eager")
    result = model.generate(**heard(hum(3, 180)).to(device), max_new_tokens=5, return_token_timestamps=True)
    return result["sequences"], result["token_timestamps"].tolist()


@same_as_cpu
def test_a_step_of_fine_tuning(device):
    """On the first three seconds, which the encoder takes once it has lost its later positions."""
    model = whisper(device).train()
    encoder, model.config.max_source_positions = model.model.encoder, 150
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:150])
    features = heard([hum(3, 120), hum(2, 210)]).input_features[..., :300].to(device)
    text = processor().tokenizer([" A low hum.", " A higher and shorter hum."], padding=True, return_tensors="pt")
    labels = text.input_ids.masked_fill(text.attention_mask == 0, -100)[:, 1:].to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.002)
    before = model(features, labels=labels).loss
    before.backward()
    norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    with torch.no_grad():
        after = model(features, labels=labels).loss
    assert after < before
    return before, norm, after, encoder.conv1.weight.grad, model.model.decoder.layers[0].fc1.weight.grad
