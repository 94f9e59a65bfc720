"""torchmetrics accumulates batches of unequal size on the device, and computes the CPU's figures."""

import pytest
import torch
import torchmetrics as M
from libraries.same_as_cpu import same_as_cpu
from torchmetrics import audio, classification, clustering, image, nominal, retrieval, segmentation, text, wrappers


def scores(size):
    """Rounded, so that there are ties."""
    return torch.rand(size).round(decimals=1), torch.randint(2, (size,))


def classes(size):
    labels = torch.randint(4, (size,))
    logits = torch.randn(size, 4) + 2 * torch.nn.functional.one_hot(labels, 4)
    return logits, labels.where(torch.rand(size) > 0.1, -1)


def tags(size):
    return torch.rand(size, 3), torch.randint(2, (size, 3))


def numbers(size):
    truth = torch.rand(size) * 4 + 1
    return truth + torch.rand(size) - 0.5, truth


def labelings(size):
    truth = torch.randint(4, (size,))
    return truth.where(torch.rand(size) > 0.3, 1), truth


def queries(size):
    return torch.rand(size), torch.rand(size) > 0.6, torch.randint(3, (size,))


def pictures(size):
    truth = torch.rand(size // 12, 3, 24, 24)
    return (truth + 0.1 * torch.randn_like(truth)).clamp(0.01, 1), truth


def masks(size):
    return tuple(torch.randint(3, (2, size // 12, 8, 8)))


def tokens(size):
    return torch.randn(2, size, 11), torch.randint(11, (2, size))


def sounds(size):
    truth = torch.randn(size // 12, 400)
    return truth + 0.3 * torch.randn_like(truth), truth


FOUR = {"task": "multiclass", "num_classes": 4, "ignore_index": -1}
THREE = {"task": "multilabel", "num_labels": 3}
COLLECTIONS = {
    scores: lambda: [
        M.AUROC("binary", max_fpr=0.7),
        M.AveragePrecision("binary"),
        M.ROC("binary"),
        M.PrecisionRecallCurve("binary", thresholds=7),
        M.CalibrationError("binary", n_bins=7),
        M.HingeLoss("binary"),
        M.RecallAtFixedPrecision("binary", min_precision=0.4),
    ],
    classes: lambda: [
        M.Accuracy(**FOUR, top_k=2),
        M.F1Score(**FOUR, average="macro"),
        M.Precision(**FOUR, average="weighted"),
        M.Recall(**FOUR, average=None),
        M.ConfusionMatrix(**FOUR),
        M.CohenKappa(**FOUR, weights="quadratic"),
        M.MatthewsCorrCoef(**FOUR),
        M.JaccardIndex(**FOUR),
        M.AUROC(**FOUR),
        wrappers.ClasswiseWrapper(M.Specificity(**FOUR, average=None)),
    ],
    tags: lambda: [
        M.HammingDistance(**THREE),
        M.ExactMatch(**THREE),
        M.StatScores(**THREE, average=None),
        classification.MultilabelCoverageError(3),
        classification.MultilabelRankingLoss(3),
    ],
    numbers: lambda: [
        M.MeanSquaredError(squared=False),
        M.MeanAbsolutePercentageError(),
        M.R2Score(),
        M.ExplainedVariance(),
        M.PearsonCorrCoef(),
        M.SpearmanCorrCoef(),
        M.KendallRankCorrCoef(),
        M.ConcordanceCorrCoef(),
        M.LogCoshError(),
        M.TweedieDevianceScore(1.5),
    ],
    labelings: lambda: [nominal.CramersV(4), nominal.TheilsU(4)],
    queries: lambda: [
        retrieval.RetrievalMAP(),
        retrieval.RetrievalMRR(),
        retrieval.RetrievalNormalizedDCG(top_k=5),
        retrieval.RetrievalPrecision(top_k=3),
        retrieval.RetrievalHitRate(top_k=2),
    ],
    pictures: lambda: [
        image.PeakSignalNoiseRatio(1.0),
        image.StructuralSimilarityIndexMeasure(data_range=1.0),
        image.MultiScaleStructuralSimilarityIndexMeasure(data_range=1.0, kernel_size=5, sigma=0.5, betas=(0.4, 0.6)),
        image.UniversalImageQualityIndex(),
        image.SpectralAngleMapper(),
        image.ErrorRelativeGlobalDimensionlessSynthesis(),
    ],
    masks: lambda: [
        segmentation.MeanIoU(3, input_format="index", per_class=True),
        segmentation.DiceScore(3, input_format="index", average="macro"),
    ],
    tokens: lambda: [text.Perplexity(ignore_index=0)],
    sounds: lambda: [audio.ScaleInvariantSignalNoiseRatio(), audio.SignalDistortionRatio(filter_length=16)],
}


@pytest.mark.parametrize("draw", COLLECTIONS)
@same_as_cpu(rtol=1e-4, atol=1e-5)
def test_a_collection(device, draw):
    metrics = M.MetricCollection(COLLECTIONS[draw]()).to(device)
    first, second = ([part.to(device) for part in draw(size)] for size in (36, 25))
    metrics.update(*first)
    metrics.update(*second)
    total = metrics.compute()
    metrics.reset()
    return total, metrics(*first)


@same_as_cpu(rtol=1e-4, atol=1e-5)
def test_clustering_metrics_count_in_a_sparse_tensor(device):
    kinds = clustering.AdjustedRandScore, clustering.NormalizedMutualInfoScore, clustering.VMeasureScore
    return M.MetricCollection([kind() for kind in kinds]).to(device)(*(part.to(device) for part in labelings(40)))


@same_as_cpu(rtol=1e-4, atol=1e-5)
def test_text_metrics_keep_their_counts_on_the_device(device):
    said = ["the ferry leaves the quay at noon", "gulls follow it out to sea"]
    meant = ["the ferry leaves the harbour at noon", "gulls follow it far out to sea"]
    errors = M.MetricCollection([text.WordErrorRate(), text.CharErrorRate(), text.WordInfoLost()]).to(device)
    errors.update(said, meant)
    bleu = text.BLEUScore(n_gram=3).to(device)
    bleu.update(said, [[line] for line in meant])
    return errors.compute(), bleu.compute()


@same_as_cpu(rtol=1e-4, atol=1e-5)
def test_a_metric_as_a_loss_and_aggregates_that_skip_nan(device):
    guess, truth = (part.to(device) for part in pictures(24))
    M.functional.image.structural_similarity_index_measure(guess.requires_grad_(), truth, data_range=1.0).backward()
    kinds = M.MeanMetric, M.MaxMetric, M.CatMetric
    aggregates = M.MetricCollection([kind(nan_strategy="ignore") for kind in kinds]).to(device)
    for values in [1.0, float("nan"), 4.0], [2.5]:
        aggregates.update(torch.tensor(values, device=device))
    return guess.grad * guess.numel(), aggregates.compute()


@same_as_cpu
def test_frechet_inception_distance_with_features_of_ones_own(device):
    features = torch.nn.Sequential(torch.nn.Conv2d(3, 6, 3), torch.nn.AdaptiveMaxPool2d(1), torch.nn.Flatten())
    features.num_features = 6
    distance = image.fid.FrechetInceptionDistance(features, normalize=True).to(device)
    for real in True, False:
        distance.update((torch.rand(40, 3, 8, 8) * (1 + real)).to(device), real=real)
    return distance.compute()
