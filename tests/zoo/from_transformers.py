"""Small models of transformers' architectures, and inputs for each."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import transformers

# Once, here, and not in each worker.
import transformers.modeling_layers
import transformers.modeling_utils
from models.architectures import BATCH, CLASSES, LENGTH, text, tokens
from zoo.configurations import IMAGE, MELS, PLACEHOLDER, small

# Enough for batch norm to have statistics where an image has become a few pixels.
IMAGES = 4


def images(count=IMAGES, size=IMAGE):
    return {"pixel_values": torch.randn(count, 3, size, size)}


def classes(*shape):
    return {"labels": torch.randint(CLASSES, shape)}


def unlabelled_text():
    return {name: value for name, value in text().items() if name != "labels"}


def global_tokens():
    """One in the first row, and two in the second."""
    return {"global_attention_mask": (torch.arange(LENGTH) <= torch.arange(BATCH)[:, None]).long()}


def padding(length):
    """The last quarter of the second row."""
    return (torch.arange(length) < torch.tensor([[length], [length * 3 // 4]])).long()


def sound():
    return {"input_values": torch.randn(BATCH, 160), "attention_mask": padding(160)}


def features(*shape):
    return {"input_features": torch.randn(BATCH, *shape)}


def prompt(*placeholders):
    """Text in which each row begins with so many tokens that stand for sound or an image."""
    ids = torch.randint(3, PLACEHOLDER, (BATCH, 2 * LENGTH))
    ids[torch.arange(2 * LENGTH) < torch.tensor(placeholders)[:, None]] = PLACEHOLDER
    return {"input_ids": ids, "labels": ids.masked_fill(ids == PLACEHOLDER, -100)}


class Task(NamedTuple):
    field: str
    inputs: Callable


TASKS = {
    "AutoModelForCTC": Task("speech", lambda: sound() | {"labels": tokens(8)}),
    "AutoModelForAudioClassification": Task("speech", lambda: sound() | classes(BATCH)),
    "AutoModelForSpeechSeq2Seq": Task("speech", lambda: sound() | {"labels": tokens(5)}),
    "AutoModelForObjectDetection": Task("vision", images),
    "AutoModelForDepthEstimation": Task("vision", images),
    "AutoModelForSemanticSegmentation": Task("vision", lambda: images() | classes(IMAGES, IMAGE, IMAGE)),
    "AutoModelForZeroShotImageClassification": Task(
        "vision", lambda: unlabelled_text() | images(BATCH) | {"return_loss": True}
    ),
    "AutoModelForImageClassification": Task("vision", lambda: images() | classes(IMAGES)),
    "AutoModelForSeq2SeqLM": Task("language", lambda: text() | {"labels": tokens(5)}),
    "AutoModelForMaskedLM": Task("language", text),
    "AutoModelForCausalLM": Task("language", text),
}

# For the model types that do not take their task's.
INPUTS = {
    "dia": lambda: unlabelled_text() | {"decoder_input_ids": torch.randint(3, PLACEHOLDER, (BATCH, 5, 9))},
    "fsmt": text,
    "fun_asr_nano": lambda: prompt(8, 6) | features(8, 7 * MELS) | {"input_features_mask": padding(8)},
    "granite_speech": lambda: prompt(6, 6) | features(20, MELS),
    "granite_speech5_ctc": lambda: features(32, 4 * MELS) | {"attention_mask": padding(32), "labels": tokens(10)},
    "imagegpt": lambda: {"input_ids": tokens().clamp(max=PLACEHOLDER - 1)} | classes(BATCH),
    "led": lambda: text() | global_tokens() | {"labels": tokens(5)},
    "levit": lambda: images(size=128) | classes(IMAGES),
    "longformer": lambda: text() | global_tokens(),
    "omniasr": lambda: prompt(19, 19) | {"input_values": torch.randn(BATCH, 1, 160)},
    "omniasr_ctc": lambda: {
        "input_values": torch.randn(BATCH, 1, 160),
        "padding_mask": padding(160),
        "labels": tokens(8),
    },
    "prompt_depth_anything": lambda: images() | {"prompt_depth": torch.rand(IMAGES, 1, 16, 16)},
    "shieldgemma2": lambda: (
        {"input_ids": (ids := prompt(4, 4)["input_ids"])}
        | {"token_type_ids": (ids == PLACEHOLDER).long()}
        | images(BATCH)
    ),
    "vibevoice": lambda: (
        prompt(8, 6) | {"input_values": torch.randn(BATCH, 1, 64), "padding_mask": padding(64), "sample": False}
    ),
    "voxtral": lambda: prompt(4, 4) | features(MELS, 32),
    "voxtral_realtime": lambda: text() | features(MELS, 8 * LENGTH),
    "wav2vec2-bert": lambda: features(16, MELS) | {"attention_mask": padding(16)} | classes(BATCH),
    "whisper": lambda: features(MELS, 32) | classes(BATCH),
}


def build(task, model_type):
    config = small(model_type)
    # Where an auto class knows several models, this picks one.
    config.architectures = []
    model = getattr(transformers, task).from_config(config, dtype=torch.float32)
    return model, INPUTS.get(model_type, TASKS[task].inputs)()
