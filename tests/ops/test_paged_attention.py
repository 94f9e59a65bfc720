"""The paged KV cache and attention over it, against dense attention on the CPU."""

import math
import random

import pytest
import torch
from counters import counting
from programs import programs_of, tensor_sizes

ops = torch.ops.torchtpu


class Case:
    """Sequences of `(queries, keys)`, in pages that lie anywhere. Whatever no sequence owns is NaN."""

    def __init__(self, lengths, *, page=4, heads=(4, 2), features=(8, 8), dtype=torch.float32, spare=3, width=None):
        torch.manual_seed(len(lengths) + page)
        needs = [-(-keys // page) for _, keys in lengths]
        self.lengths, count = lengths, sum(needs) + spare
        pages = torch.randperm(count)[: sum(needs)].split(needs)
        self.rows = torch.randperm(len(lengths) + 1)[:-1].int()
        self.table = torch.full((len(lengths) + 1, width or max(needs) + 1), -7, dtype=torch.int32)
        for row, own in zip(self.rows, pages, strict=True):
            self.table[row, : len(own)] = own
        slots = [(own[:, None] * page + torch.arange(page)).flatten() for own in pages]
        self.slots = torch.cat([own[:keys] for own, (_, keys) in zip(slots, lengths, strict=True)]).int()
        self.key, self.value = (torch.randn(len(self.slots), heads[1], size).to(dtype) for size in features)
        self.caches = [torch.full((count, page, heads[1], size), math.nan, dtype=dtype) for size in features]
        self.bounds = torch.tensor([0, *(queries for queries, _ in lengths)]).cumsum(0).int()
        self.query = torch.randn(int(self.bounds[-1]) + spare, heads[0], features[0]).to(dtype)
        self.key_lengths = torch.tensor([keys for _, keys in lengths], dtype=torch.int32)

    def operands(self):
        caches = [cache.tpu() for cache in self.caches]
        ops.paged_cache_write(*caches, self.key.tpu(), self.value.tpu(), self.slots.tpu())
        return [self.query.tpu(), *caches, *(x.tpu() for x in (self.table, self.rows, self.bounds, self.key_lengths))]

    def expected(self, scale=None, window=None, soft_cap=None):
        result = torch.zeros(*self.query.shape[:2], self.value.shape[2], dtype=torch.float64)
        group, sizes = self.query.shape[1] // self.key.shape[1], self.key_lengths.tolist()
        keys, values = (x.double().repeat_interleave(group, 1).split(sizes) for x in (self.key, self.value))
        for start, end, key, value in zip(self.bounds, self.bounds[1:], keys, values, strict=False):
            scores = torch.einsum("qhd,khd->hqk", self.query[start:end].double(), key) * (scale or key.shape[2] ** -0.5)
            scores = (scores / soft_cap).tanh() * soft_cap if soft_cap else scores
            distance = torch.arange(len(key) - (end - start), len(key))[:, None] - torch.arange(len(key))
            scores = scores.masked_fill((distance < 0) | (distance >= (window or math.inf)), -math.inf)
            result[start:end] = torch.einsum("hqk,khd->qhd", scores.softmax(-1), value)
        return result.to(self.query.dtype)

    def check(self, attend=ops.paged_attention, **options):
        tolerance = {"rtol": 1e-2, "atol": 1e-2} if self.query.dtype == torch.bfloat16 else {}
        result = attend(*self.operands(), **options).cpu()
        torch.testing.assert_close(result, self.expected(**options), equal_nan=True, **tolerance)


MIXED = [(1, 700), (150, 150), (0, 0), (1, 1), (70, 333), (1, 64), (2, 129), (1, 65)]


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ({}, {}),
        ({"page": 1, "heads": (3, 3)}, {"window": 1}),
        ({"page": 24, "heads": (9, 1), "features": (8, 5)}, {"window": 100, "soft_cap": 1.5, "scale": 0.7}),
        ({"page": 256, "dtype": torch.bfloat16}, {"window": 10**12}),
    ],
)
def test_prefill_and_decode_together(shape, options):
    Case(MIXED, **shape).check(**options)


def test_an_int16_cache_holds_the_bits_of_narrow_floats():
    case = Case(MIXED, dtype=torch.bfloat16)
    plain = ops.paged_attention(*case.operands()).cpu()
    case.caches = [cache.view(torch.int16) for cache in case.caches]
    assert torch.equal(ops.paged_attention(*case.operands()).cpu(), plain)


def test_new_lengths_compile_nothing():
    draw = random.Random(0)
    for turn in range(12):
        lengths = [(queries, queries + draw.randrange(200)) for queries in draw.choices([0, 1, 1, 1, 2, 65], k=6)]
        case = Case(lengths, page=16, width=20)
        case.query = torch.cat([case.query, torch.zeros(400 - len(case.query), 4, 8)])
        case.caches = [torch.full((120, 16, 2, 8), math.nan)] * 2
        operands = case.operands()
        torch.tpu.synchronize()
        with counting() as moved:
            result = ops.paged_attention(*operands, window=90).cpu()
        torch.testing.assert_close(result, case.expected(window=90))
        assert turn == 0 or moved["programs"] == 0


def test_a_nan_stays_in_its_sequence():
    case = Case([(1, 5), (1, 9), (1, 70), (3, 3), (3, 4)])
    case.value[5] = case.value[84] = math.nan
    case.check()
    assert case.expected().isnan().flatten(1).any(1).tolist() == [False, True, False, *[True] * 3, *[False] * 6]


def test_a_write_is_in_place_and_skips_negative_slots(mode):
    keys, values = torch.zeros(64, 4, 2, 8).tpu(), torch.zeros(64, 4, 2, 3).tpu()
    new = [torch.arange(1.0, 4)[:, None, None].expand(3, 2, size).tpu() for size in (8, 3)]
    slots, alias = torch.tensor([255, -1, 5], dtype=torch.int32).tpu(), keys.view(256, 2, 8)
    torch.tpu.synchronize()
    torch.tpu.reset_peak_memory_stats()
    before = torch.tpu.memory_allocated()
    ops.paged_cache_write(keys, values, *new, slots)
    torch.tpu.synchronize()
    assert torch.tpu.max_memory_allocated() - before < values.nbytes
    expected = torch.zeros(256).index_put_((torch.tensor([255, 5]),), torch.tensor([1.0, 3]))[:, None, None]
    torch.testing.assert_close(alias.cpu(), expected.expand(256, 2, 8))
    torch.testing.assert_close(values.cpu().flatten(0, 1), expected.expand(256, 2, 3))


def test_no_value_grows_with_the_cache_or_the_table():
    def sizes(pages, width):
        case = Case(MIXED, spare=pages, width=width)
        case.query = case.query[:230]
        operands = case.operands()
        [program] = programs_of(lambda: ops.paged_attention(*operands))
        return set(tensor_sizes(program)) - {x.numel() for x in operands[1:4]}

    assert sizes(11, 201) == sizes(5000, 9000)


@pytest.mark.parametrize(
    ("field", "place", "value", "message"),
    [
        ("slots", 0, 28, "slot 28 is beyond a cache of 7 pages of 4"),
        ("table", (slice(None), 0), 7, "page 7 is outside a cache of 7"),
        ("table", (slice(None), 0), -2, "page -2 is outside a cache of 7"),
        ("rows", 1, 3, "row 3 is outside a page table of 3"),
        ("bounds", 2, 99, "query bound 99 is below the one before it, or outside the 7 tokens"),
        ("key_lengths", 1, 2, "key length 2 is below its number of queries"),
        ("key_lengths", 0, 2**31 - 1, "key length 2147483647 .* beyond the page table's 12 tokens"),
    ],
)
def test_bad_numbers_are_errors(field, place, value, message):
    case = Case([(1, 5), (3, 6)])
    getattr(case, field)[place] = value
    with pytest.raises(IndexError, match=message):
        ops.paged_attention(*case.operands()).cpu()


def test_bad_operands_are_errors():
    query, keys, values, *places = operands = Case([(1, 5)]).operands()
    for changed, options, message in [
        ([query[:, :3], keys, values, *places], {}, "a multiple of their heads"),
        ([query, keys[0], values, *places], {}, "the caches must have one shape"),
        ([*operands[:-1], places[-1].long()], {}, "key_lengths must be int32"),
        ([query, keys.short(), values.short(), *places], {}, "a cache of int16 cannot hold float32"),
        (operands, {"window": 0}, "window must be positive"),
        (operands, {"soft_cap": 0.0}, "soft_cap must be positive"),
        ([x.cpu() for x in operands], {}, "takes tpu tensors"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            ops.paged_attention(*changed, **options)


def test_they_compile():
    case = Case([(1, 5), (3, 6)])

    @torch.compile(fullgraph=True)
    def step(query, keys, values, *places):
        ops.paged_cache_write(keys, values, new_keys, new_values, slots)
        return ops.paged_attention(query, keys, values, *places)

    operands = case.operands()
    case.key, case.value = case.key * 2, case.value + 1
    new_keys, new_values, slots = case.key.tpu(), case.value.tpu(), case.slots.tpu()
    torch.testing.assert_close(step(*operands).cpu(), case.expected())
    torch.testing.assert_close(ops.paged_attention(*operands).cpu(), case.expected())


def test_a_kernel_can_take_its_place(run_python, rehearsal_env):
    code = """
        import pytest, torch, torchtpu
        from ops.test_paged_attention import MIXED, Case, ops

        def kernel(operands):
            names = {torch.float32: "f32", torch.int32: "i32"}
            types = [f"tensor<{'x'.join(map(str, x.shape))}x{names[x.dtype]}>" for x in operands]
            types += ["tensor<f32>", "tensor<i32>", "tensor<f32>"]
            parameters = ", ".join(f"%x{at}: {ty}" for at, ty in enumerate(types))
            return torchtpu.Program(f'''func.func @main({parameters}) -> {types[0]} {{
              %scale = stablehlo.broadcast_in_dim %x7, dims = [] : (tensor<f32>) -> {types[0]}
              %y = stablehlo.multiply %x0, %scale : {types[0]}
              return %y : {types[0]}
            }}''')

        replaced, other = Case([(1, 5)]), Case(MIXED)
        torchtpu.register_op("torchtpu::paged_attention", kernel(replaced.operands()))
        assert torch.equal(ops.paged_attention(*replaced.operands(), scale=2.0).cpu(), replaced.query * 2)
        other.check(window=100, soft_cap=2.0)
        with pytest.raises(torchtpu.Error, match="the op has been called so already"):
            torchtpu.register_op("torchtpu::paged_attention", kernel(other.operands()))

        torch.library.register_kernel("torchtpu::paged_attention", "tpu", lambda query, *_: -query)
        assert torch.equal(ops.paged_attention(*other.operands()).cpu(), -other.query)
    """
    run_python(code, rehearsal_env("refuse=refused,inexact,slow"))
