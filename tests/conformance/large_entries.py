"""The calls of the large sweep. Each takes a tensor, and then what its entry's `arguments` make for that tensor."""

import dataclasses
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from conformance import large_data as data
from conformance.large_data import COLUMNS, ROW, ROWS, SHORT_COLUMNS, SHORT_ROWS
from conformance.placement import tensors

aten = torch.ops.aten


def _dim(x, layout):
    return [layout.dim]


@dataclasses.dataclass
class Entry:
    name: str
    function: Callable
    samples: Sequence
    """Pairs of a kind of data and a layout, for floating-point dtypes."""
    integer_samples: Sequence = ()
    arguments: Callable = _dim
    with_gradient: bool = False
    cancels: bool = False
    """Whether it subtracts rounded numbers that are near each other, and so misses the tolerance on any device."""
    floats: Sequence = ("float32", "bfloat16", "float16")
    """Those that the CPU has a kernel for."""
    decorators = ()

    @property
    def dtypes(self):
        return [*self.floats] + ["int64"] * bool(self.integer_samples)


def _each(kinds, *layouts):
    return [(kind, layout) for layout in layouts for kind in kinds]


DRIFTING = [*_each([data.near_one, data.tenths], ROW, COLUMNS, ROWS, SHORT_COLUMNS), (data.near_one, SHORT_ROWS)]
SUMMED = [*DRIFTING, (data.tied, ROW), (data.outlier, COLUMNS), (data.special, ROWS)]
SCANNED = [*_each([data.near_one, data.tenths, data.tied], ROW), (data.near_one, COLUMNS), (data.special, SHORT_ROWS)]
MULTIPLIED = [*_each([data.factors], ROW, COLUMNS), *_each([data.near_one, data.special], SHORT_ROWS)]
ORDERED = [(data.special, ROW), (data.vast, COLUMNS), (data.special, SHORT_ROWS)]
LOGITS = [*_each([data.near_one, data.masked], ROW), (data.spread, COLUMNS), (data.spread, SHORT_ROWS)]
EXTREME_LOGITS = _each([data.tenths, data.large, data.special], ROWS)
INTEGERS = [(data.signed, ROW), (data.vast, COLUMNS), (data.tied, SHORT_ROWS)]
INTEGER_FACTORS = _each([data.factors], ROW, SHORT_ROWS)


def _reductions():
    yield Entry("sum", torch.sum, SUMMED, INTEGERS)
    yield Entry("sum.all", lambda x, dim: x.view(10, 100, 25, 40).sum(), DRIFTING[:2])
    yield Entry("sum.several", lambda x, dim: x.view(25, 20, -1).sum((0, 1)), DRIFTING[:2])
    yield Entry("nansum", torch.nansum, _each([data.nans, data.special], ROW, ROWS))
    yield Entry("mean", torch.mean, SUMMED)
    yield Entry("nanmean", torch.nanmean, _each([data.nans], ROWS, SHORT_ROWS))
    yield Entry("prod", torch.prod, MULTIPLIED, INTEGER_FACTORS)
    yield Entry("logsumexp", torch.logsumexp, LOGITS + EXTREME_LOGITS)
    yield Entry("max", lambda x, dim: (x.max(dim), x.amax(dim), x.argmax()), ORDERED, INTEGERS)
    yield Entry("min", lambda x, dim: (x.min(dim), x.amin(dim), x.argmin()), ORDERED, INTEGERS)
    yield Entry("count_nonzero", lambda x, dim: (x.count_nonzero(dim), x.all(dim), x.any(dim)), ORDERED, INTEGERS)

    magnitudes = [data.near_one, data.offset, data.outlier, data.large, data.small, data.vast, data.minute]
    moments = [*_each(magnitudes, ROW, COLUMNS), *_each([data.offset, data.nans], SHORT_ROWS, ROWS)]
    yield Entry("var_mean", torch.var_mean, [*moments, (data.tenths, ROW)])
    yield Entry("std_mean", torch.std_mean, moments)
    yield Entry("std.gradient", torch.std, _each([data.signed], ROW, COLUMNS), with_gradient=True)

    measured = [*_each([data.near_one, data.tenths], ROW, COLUMNS, ROWS), (data.special, ROWS)]
    for order in (1, 2, 3, torch.inf):
        extremes = _each([data.large, data.small, data.minute], ROW, COLUMNS)
        yield Entry(f"vector_norm.{order}", lambda x, dim, p=order: x.norm(p, dim), measured + extremes)


def _scans():
    yield Entry("cumsum", torch.cumsum, SCANNED, INTEGERS)
    yield Entry("cumsum.gradient", torch.cumsum, [(data.tied, ROW)], with_gradient=True)
    yield Entry("cumprod", torch.cumprod, MULTIPLIED, INTEGER_FACTORS)
    yield Entry("logcumsumexp", torch.logcumsumexp, [(data.near_one, ROW), (data.masked, COLUMNS), ORDERED[-1]])
    yield Entry("cummax", torch.cummax, ORDERED, INTEGERS)
    yield Entry("cummin", torch.cummin, ORDERED, INTEGERS)


def _picking(pick):
    """PyTorch does not say which of equal elements is picked, so the indices are judged by what they point at."""

    def function(x, dim):
        values, indices = pick(x, dim)
        return values, x.gather(dim, indices)

    return function


def _sorts():
    # Sorting is slow, so only `sort` itself has every layout.
    long, short = [(data.special, ROW), (data.special, SHORT_ROWS)], [(data.nans, ROWS)]
    yield Entry("sort", lambda x, dim: x.sort(dim=dim, stable=True), ORDERED, INTEGERS)
    yield Entry("sort.descending", lambda x, dim: x.sort(dim=dim, stable=True, descending=True), long, INTEGERS[1:])
    yield Entry("topk", _picking(lambda x, dim: x.topk(7, dim)), ORDERED, INTEGERS[1:])
    yield Entry("topk.smallest", _picking(lambda x, dim: x.topk(7, dim, largest=False)), ORDERED, INTEGERS[2:])
    yield Entry("kthvalue", _picking(lambda x, dim: x.kthvalue(x.size(dim), dim, True)), short, INTEGERS[2:])
    yield Entry("median", _picking(lambda x, dim: x.median(dim, True)), short, INTEGERS[:1])
    yield Entry("nanmedian", _picking(lambda x, dim: x.nanmedian(dim, True)), long[:1])
    yield Entry("mode", _picking(lambda x, dim: x.mode(dim, True)), [(data.tied, ROWS)], [(data.tied, ROWS)])
    ties = [(data.tied, ROW)]
    yield Entry("unique", lambda x, dim: x.unique(return_inverse=True, return_counts=True), ties, ties)
    yield Entry("nonzero", lambda x, dim: (x.nonzero(), x[x > 0]), [(data.special, ROWS)], INTEGERS[2:])

    def boundaries(x, layout):
        return [data.tied(layout, x.dtype).flatten()[:100_000].sort().values]

    yield Entry("bucketize", torch.bucketize, long[:1], ties, boundaries)


def _scatters():
    def slices(x, layout):
        """The tensor to merge into, the dimension, and an index for each slice of `x`."""
        shape = [layout.slots if dim == layout.dim else size for dim, size in enumerate(x.shape)]
        return x.new_ones(shape), layout.dim, data.duplicates(x.size(layout.dim), layout.slots)

    def elements(x, layout):
        return *slices(x, layout)[:2], data.duplicates(x.numel(), layout.slots).view(x.shape)

    def into(method, *options, **named):
        return lambda x, target, dim, index: method(target, dim, index, x, *options, **named)

    added = [*_each([data.near_one, data.tenths], ROW, COLUMNS), (data.special, SHORT_ROWS)]
    # The CPU's `index_reduce` fails an assertion on a 16-bit product along a single row.
    samples = {"mean": added, "prod": MULTIPLIED[1:], "amax": ORDERED, "amin": ORDERED}
    yield Entry("scatter_add", into(torch.scatter_add), added, INTEGERS, elements)
    yield Entry("index_add", into(torch.index_add), added, INTEGERS, slices)
    for name, method, arguments in [("scatter", torch.scatter_reduce, elements), ("index", torch.index_reduce, slices)]:
        for merge, floats in samples.items():
            function = into(method, merge, include_self=merge == "amin")
            yield Entry(f"{name}_reduce.{merge}", function, floats, INTEGERS[:1], arguments)

    def index_put(x, target, dim, index):
        return aten.index_put(target, [None] * dim + [index], x, True)

    def scatter(x, target, dim, index):
        # Which of several writes wins is not defined, so those to one place carry one value.
        return target.scatter(dim, index, x.gather(dim, index))

    yield Entry("index_put", index_put, added, INTEGERS, slices)
    yield Entry("scatter", scatter, ORDERED, INTEGERS, elements)
    looked_up = _each([data.signed], ROW, COLUMNS)
    yield Entry("gather", lambda x, _, dim, index: x.gather(dim, index), looked_up, (), elements, True)
    yield Entry("index_select", lambda x, _, dim, index: x.index_select(dim, index), looked_up, (), slices, True)

    def tokens(x, layout):
        return data.duplicates(len(x), layout.slots), layout.slots

    def table_gradient(x, index, rows):
        return [aten.embedding_dense_backward(x, index, rows, 1, by_frequency) for by_frequency in (False, True)]

    def bags(x, index, rows):
        starts = torch.tensor([0, 1, 1, len(index) // 4], device=x.device)
        return [F.embedding_bag(index, x[:rows], starts, mode=mode) for mode in ("sum", "mean")]

    def segments(x, dim):
        lengths = torch.tensor([1, 9, len(x) - 10], device=x.device)
        return [torch.segment_reduce(x, merge, lengths=lengths) for merge in ("sum", "mean", "max")]

    tables = _each([data.near_one, data.tenths], COLUMNS, SHORT_ROWS)
    yield Entry("embedding.gradient", table_gradient, tables, arguments=tokens)
    yield Entry("embedding_bag", bags, tables, arguments=tokens)
    yield Entry("segment_reduce", segments, tables)

    def bincount(x, _, dim, index):
        return index.bincount(), index.bincount(x[0])

    counted = _each([data.tied, data.tenths], ROW)
    yield Entry("bincount", bincount, [*counted, (data.near_one, ROW)], counted[:1], slices)
    # The edges are exact, or an element next to one could fall on either side.
    yield Entry("histc", lambda x, dim: x.histc(64, -2, 2), [*counted, (data.special, ROW)])


def _norms():
    def parameters(size):
        return lambda x, layout: [(1 + data.normal([size(x)], seed) / 4).to(x.dtype) for seed in (1, 2)]

    def layer_norm(x, weight, bias):
        return F.layer_norm(x, weight.shape, weight, bias)

    def rms_norm(x, weight, _):
        return F.rms_norm(x, weight.shape, weight, 1e-6)

    def batch_norm(x, weight, bias):
        running = torch.zeros_like(weight), torch.ones_like(weight)
        return F.batch_norm(x, *running, weight, bias, training=True, momentum=1.0), running

    def group_norm(x, weight, bias):
        return F.group_norm(x.view(2, 4, -1), 2, weight, bias)

    def instance_norm(x, weight, bias):
        return F.instance_norm(x.view(2, 4, -1), weight=weight, bias=bias)

    def differentiated(function):
        def gradient(x, upstream, *parameters):
            inputs = [tensor.requires_grad_() for tensor in (x, *parameters)]
            y = tensors(function(*inputs))[0]
            return torch.autograd.grad(y, inputs, upstream.view_as(y), materialize_grads=True)

        return gradient

    def with_upstream(arguments):
        return lambda x, layout: [data.upstream(layout, x.dtype), *arguments(x, layout)]

    columns, four = parameters(lambda x: x.size(1)), parameters(lambda x: 4)
    kinds = [data.offset, data.outlier, data.large, data.tenths]
    for function, arguments, long, others in [
        (layer_norm, columns, ROW, [ROWS, SHORT_ROWS]),
        (rms_norm, columns, ROW, [SHORT_ROWS]),
        (batch_norm, columns, COLUMNS, [SHORT_COLUMNS]),
        (group_norm, four, ROW, []),
        (instance_norm, four, ROW, []),
    ]:
        name = function.__name__
        yield Entry(name, function, _each(kinds, long) + _each([data.offset, data.nans], *others), (), arguments)
        samples = _each([data.signed, data.near_one], long, *others)
        yield Entry(f"{name}.gradient", differentiated(function), samples, (), with_upstream(arguments), cancels=True)


def _softmaxes():
    for function, backward in [
        (torch.softmax, aten._softmax_backward_data),
        (torch.log_softmax, aten._log_softmax_backward_data),
    ]:
        # The output is an input here: in 16 bits its rounding is no error of the gradient's.
        def saved(grad, layout, function=function):
            return function(data.spread(layout, grad.dtype), layout.dim), layout.dim

        def gradient(grad, y, dim, backward=backward):
            return backward(grad, y, dim, y.dtype)

        yield Entry(function.__name__, function, LOGITS + EXTREME_LOGITS)
        samples = [(data.tied, ROW), (data.upstream, COLUMNS), (data.signed, SHORT_ROWS)]
        yield Entry(f"{function.__name__}.gradient", gradient, samples, (), saved)


def _losses():
    def reduced(loss):
        return lambda *args: [loss(*args, reduction=reduction) for reduction in ("mean", "sum")]

    def targets(x, layout):
        return [data.uniform(x.shape, 1).to(x.dtype)]

    def classes(x, layout):
        return [data.duplicates(len(x), x.size(1))]

    def weighted(x, layout):
        return *classes(x, layout), (data.uniform([x.size(1)], 2) + 0.5).to(x.dtype)

    errors = _each([data.near_one, data.tenths, data.large, data.nans], ROWS)
    for loss in (F.mse_loss, F.l1_loss, F.smooth_l1_loss, F.huber_loss):
        yield Entry(loss.__name__, reduced(loss), errors, (), targets)
    yield Entry("mse_loss.gradient", F.mse_loss, errors[:1], (), targets, True)
    probabilities = _each([data.fractions, data.tenths], ROWS)
    yield Entry("binary_cross_entropy", reduced(F.binary_cross_entropy), probabilities, (), targets)
    logits = _each([data.spread, data.tenths, data.large], ROWS)
    yield Entry("binary_cross_entropy_with_logits", reduced(F.binary_cross_entropy_with_logits), logits, (), targets)
    yield Entry("soft_margin_loss", reduced(F.soft_margin_loss), probabilities, (), targets)
    yield Entry("kl_div", lambda x, target: reduced(F.kl_div)(-x, target), errors[:1], (), targets)

    scores = [*_each([data.spread], ROW, ROWS, SHORT_ROWS), (data.tenths, SHORT_ROWS)]
    yield Entry("nll_loss", reduced(F.nll_loss), _each([data.near_one, data.tenths], COLUMNS), (), weighted)
    yield Entry("nll_loss.gradient", F.nll_loss, [(data.near_one, COLUMNS)], (), classes, True)
    yield Entry("cross_entropy", reduced(F.cross_entropy), scores, (), weighted)
    yield Entry("cross_entropy.gradient", F.cross_entropy, scores[:3], (), classes, True, cancels=True)
    yield Entry("multi_margin_loss", F.multi_margin_loss, scores, (), classes, True, floats=["float32"])


ENTRIES = [*_reductions(), *_scans(), *_sorts(), *_scatters(), *_norms(), *_softmaxes(), *_losses()]
