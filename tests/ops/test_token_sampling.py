"""The serving plugins' sampler, against the distributions that its settings describe."""

import math

import numpy as np
import pytest
import torch

from torchtpu._serving.sampler import Conventions, Sampler, Settings
from torchtpu._serving.scores import Scorer

SEATS, NO_TOKENS = 512, np.zeros(0, np.int32)
LOGITS = torch.tensor([0.3, 2.0, -1.0, 1.1, -math.inf, 0.9, -0.2, 1.6, -3.0, 0.0])


@pytest.fixture(scope="module")
def sampler():
    return Sampler(lambda states: states, SEATS, len(LOGITS), Conventions(), 0)


@pytest.fixture(scope="module")
def other_sampler():
    return Sampler(lambda states: states, SEATS, len(LOGITS), Conventions(biases_last=True, cuts_jointly=True), 0)


def draw(sampler, settings, positions, tokens=NO_TOKENS, prompt_length=0):
    """A token for each of the settings, in a row for each position."""
    for seat, each in enumerate(settings):
        sampler.admit(seat, each, np.array(tokens, np.int32), prompt_length)
    logits, count = sampler.logits(LOGITS.expand(SEATS + 1, -1).contiguous().tpu(), len(settings)), len(settings)
    places = [(range(count), [at] * count) for at in positions]
    return torch.stack([sampler.sample(sampler.adjust(logits, *it), *it).cpu()[:count] for it in places])


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, [0, 1, 2, 3, 5, 6, 7, 8, 9]),
        ({"temperature": 2.5, "top_k": 10**12}, [0, 1, 2, 3, 5, 6, 7, 8, 9]),
        ({"temperature": 0.5, "top_k": 3}, [1, 3, 7]),
        ({"top_p": 0.75}, [1, 3, 5, 7]),
        ({"top_p": 1e-30}, [1]),
        ({"top_k": 3, "top_p": 0.75}, [1, 7]),
        ({"min_p": 0.15}, [0, 1, 3, 5, 7]),
        ({"allowed": [2, 8, 9]}, [2, 8, 9]),
    ],
)
def test_frequencies(sampler, options, kept):
    tokens = draw(sampler, [Settings(seed, **options) for seed in range(SEATS)], range(16)).flatten()
    counts = tokens.bincount(minlength=len(LOGITS))
    expected = (LOGITS[kept] / options.get("temperature", 1)).softmax(0) * len(tokens)
    assert counts.nonzero().flatten().tolist() == kept
    # Chi-squared with 8 degrees of freedom is beyond this once in 10,000 times.
    assert ((counts[kept] - expected) ** 2 / expected).sum() < 31.8


@pytest.mark.parametrize(
    ("options", "in_turn", "jointly"),
    [({"top_k": 3, "top_p": 0.75}, [1, 7], [1, 3, 7]), ({"min_p": 0.3, "top_p": 0.65}, [1, 7], [1, 3, 7])],
)
def test_what_top_p_is_a_share_of(sampler, other_sampler, options, in_turn, jointly):
    settings = [Settings(seed, **options) for seed in range(SEATS)]
    assert [draw(it, settings, [0]).unique().tolist() for it in (sampler, other_sampler)] == [in_turn, jointly]


def test_the_order_of_biases_and_penalties(sampler, other_sampler):
    settings = Settings(0, bias={1: 1.0}, repetition_penalty=2, frequency_penalty=0.5)
    for each, expected in [(sampler, (2 + 1) / 2 - 0.5), (other_sampler, (2 - 0.5) / 2 + 1)]:
        each.admit(0, settings, np.array([1], np.int32), 0)
        assert each.adjust(LOGITS[None].tpu(), [0], [1])[0, 1].item() == expected


def test_a_draw_depends_on_its_seed_and_position_alone(sampler):
    own, others = (
        Settings(2**40 + 5, top_k=6),
        [Settings(1, temperature=0), Settings(5, top_k=6), Settings(2, top_p=0.5)],
    )
    alone, among = draw(sampler, [own], range(30)), draw(sampler, [*others, own], range(30))
    assert torch.equal(alone[:, 0], among[:, 3])
    assert not torch.equal(among[:, 1], among[:, 3])
    assert among[:, 0].tolist() == [1] * 30


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"presence_penalty": 1.95}, [1, 3, 5, 0, 1]),
        ({"frequency_penalty": 0.35}, [1, 1, 1, 7, 3]),
        ({"repetition_penalty": 2.1}, [3, 1, 1, 1, 1]),
        ({"bias": {8: 5.1}}, [8] * 5),
        ({"stops": [1, 7, 99], "first_stop": 5}, [3, 3, 1, 1, 1]),
        ({"allowed": [2], "stops": [2], "first_stop": 99}, [2] * 5),
    ],
)
def test_penalties_and_biases(sampler, options, expected):
    settings = [Settings(0, temperature=0, **options), Settings(0, temperature=0)]
    tokens = draw(sampler, settings, range(3, 8), tokens=[1, 1, 7], prompt_length=2)
    assert tokens.T.tolist() == [expected, [1] * 5]


def test_masks_and_scores(sampler):
    logits = sampler.logits(LOGITS.expand(SEATS + 1, -1).contiguous().tpu(), 2)
    logits = sampler.constrain(logits, {1: np.array([0b1000001101], np.int32)})
    scorer, tokens = Scorer(likeliest=3, named=2), torch.full((8,), 9, dtype=torch.int32).tpu()
    scores = scorer.download([scorer.score(logits, tokens, 2, temperatures=[0.5], named=[[8, 0], [1, 2]])], 2)
    assert scores.tokens.tolist() == [[9, 1, 7], [9, 3, 0]]
    assert scores.ranks.tolist() == [6, 3]
    expected = [(LOGITS / 0.5).log_softmax(0)[[9, 1, 7, 8, 0]], LOGITS[[9, 3, 0, 4, 2]].log_softmax(0)]
    torch.testing.assert_close(torch.from_numpy(np.hstack([scores.logprobs, scores.of_named])), torch.stack(expected))
