#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <limits>
#include <thread>

#include "harness.hpp"

namespace tt = torchtpu;
using tt::DType;
using tt::Tensor;
using enum tt::Code;

static_assert(std::is_nothrow_move_constructible_v<Tensor> && std::is_nothrow_move_assignable_v<Tensor>);
static_assert(!std::is_assignable_v<Tensor, Tensor>, "x[0] = y must not compile");
static_assert(!std::is_constructible_v<bool, Tensor>, "if (x == y) must not compile");
static_assert(tt::dtype_of<long long> == DType::Int64 && tt::dtype_of<std::complex<float>> == DType::Complex64);

static Tensor matrix() { return tt::from_host({1.f, 2.f, 3.f, 4.f, 5.f, 6.f}, {2, 3}); }

TEST(host_data_makes_the_round_trip) {
  const std::vector<int16_t> data{1, -2, 3, -4};
  const Tensor x = tt::from_host(data, {2, 2});
  expect(x.dtype() == DType::Int16 && tt::dtype_name(x.dtype()) == "int16" && x.numel() == 4 && x.size(-1) == 2);
  std::array<int16_t, 4> out{};
  t(x).read(out);
  expect(out == std::array<int16_t, 4>{1, 3, -2, -4});
  expect_values<bool>(tt::from_host({true, false}), {true, false});
  expect_values<float>(tt::from_host(std::vector<float>()), {});

  uint16_t bits = 0x3fc0;
  const Tensor half = tt::from_bytes(DType::Bfloat16, std::as_bytes(std::span(&bits, 1)), {});
  expect(half.rank() == 0 && to(half, DType::Float32).item<float>() == 1.5f);
  (-half).read_bytes(std::as_writable_bytes(std::span(&bits, 1)));
  expect(bits == 0xbfc0);
}

TEST(copies_share_and_moves_empty) {
  Tensor x = matrix(), copy = x;
  const Tensor& same = copy;
  copy = same;
  const Tensor moved = std::move(x);
  expect(!x.defined() && moved.get() == copy.get() && tt::stats().live_handles == 2);
}

TEST(operators_take_numbers_on_either_side) {
  const Tensor x = tt::from_host({1, 2, 4});
  expect_values<int>(10 - x * 2 + -x, {7, 4, -2});
  expect_values<float>(2 / x, {2, 1, 0.5});
  expect_values<int>((6 & x) | (x ^ 1), {0, 3, 5});
  expect_values<bool>((2 <= x) & ~(x == 4), {false, true, false});
  expect_values<bool>((1.5 > x) != (x >= 4), {true, false, true});
}

TEST(views_see_writes) {
  const Tensor x = matrix();
  x[0] *= 10;
  select(x, 1, -1).assign(tt::from_host({0, -1}));
  expect_values<float>(x, {10, 20, 0, 4, 5, -1});
}

TEST(wrappers_take_every_kind_of_argument) {
  const Tensor x = matrix();
  expect(sum(x).item<float>() == 21 && sum(x, {0, 1}).item<float>() == 21 && argmax(x).item<int64_t>() == 5);
  expect_values<double>(sum(x, 0, false, DType::Float64), {5, 7, 9});
  expect_values<float>(clamp(x, {}, 2), {1, 2, 2, 2, 2, 2});
  expect_values<float>(div(x, 4, "floor"), {0, 0, 0, 1, 1, 1});
  expect_values<float>(index(x, {Tensor(), tt::from_host({2})}), {3, 6});
  expect_values<float>(linear(x, x), {14, 32, 32, 77});
  expect_values<int64_t>(tt::arange(1, 3), {1, 2});
  expect_values<int64_t>(tt::arange(1, 6, 2), {1, 3, 5});
  expect_values<float>(avg_pool2d(reshape(x, {1, 2, 3}), {2, 2}), {3});
  expect_values<float>(histogram(x, 2, {0.0, 5.0})[0], {2, 3});
  expect(tt::full({}, std::complex(1.f, 2.f)).item<std::complex<float>>() == std::complex(1.f, 2.f));
  constexpr auto largest = std::numeric_limits<uint64_t>::max();
  expect(tt::full({}, largest, DType::Uint64).item<uint64_t>() == largest);

  const auto [values, places] = topk(x, 1);
  expect_values<float>(values, {3, 6});
  expect_values<int64_t>(places, {2, 2});
  std::vector<Tensor> pieces = unbind(flatten(x));
  std::ranges::reverse(pieces);
  expect_values<float>(tt::stack(pieces), {6, 5, 4, 3, 2, 1});
  expect_values<float>(tt::Op("sum.dim_IntList")({x, {0, 1}, true})[0], {21});

  const auto draw = [](uint64_t seed) { return tt::rand({8}, tt::Generator(seed)).to_vector<float>(); };
  expect(draw(1) == draw(1) && draw(1) != draw(2));
}

TEST(a_guard_picks_the_stream_of_its_thread) {
  const Tensor first = matrix();
  const tt::Stream stream(tt::device_count() - 1);
  const tt::Event start, end;
  {
    const tt::StreamGuard guard(stream);
    start.record(stream);
    const Tensor last = tt::zeros({2, 3});
    last.assign(first + 1);
    expect(last.device() == stream.device() && (first + 1).device() == 0);
    expect_values<float>(last[0], {2, 3, 4});
    uint32_t elsewhere = 9;
    std::thread([&] { elsewhere = tt::current_stream().device(); }).join();
    expect(elsewhere == 0);
    end.record(stream);
  }
  expect(tt::current_stream().get() == tt::Stream::default_stream().get());
  expect(end.wait_for(std::chrono::minutes(5)) && end.query() && stream.query() && end.since(start).count() > 0);
}

TEST(a_program_runs_among_ops) {
  const tt::Program square(R"(
    func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
      %y = stablehlo.multiply %x, %x : tensor<3xf32>
      return %y : tensor<3xf32>
    })");
  expect(square.inputs() == square.outputs() && square.inputs()[0] == tt::Type{DType::Float32, {3}});
  expect_values<float>(square(matrix()[1])[0] + 1, {17, 26, 37});
  expect_error(InvalidArgument, "2", [&] { square({matrix()[0], matrix()[0]}); });
  tt::register_op("tests::square", square);
  expect_values<float>(tt::Op("tests::square").one({matrix()[0]}), {1, 4, 9});
}

TEST(a_graph_replays_on_the_values_of_the_moment) {
  const Tensor x = tt::from_host({1.f, 2.f});
  Tensor total;
  const auto graph = tt::Graph::capture([&] {
    x.assign(x + x);
    total = sum(x);
  });
  expect_values<float>(x, {1, 2});
  graph.replay();
  expect(total.item<float>() == 6);
  x.assign(tt::from_host({5.f, 6.f}));
  graph.replay();
  expect(total.item<float>() == 22);

  expect_error(Unsupported, "a read on the host", [&] {
    tt::Graph::capture([&] {
      x.assign(x + x);
      x.to_vector<float>();
    });
  });
  expect_values<float>(x, {10, 12});
}

TEST(a_bundle_runs_by_name) {
  const tt::Bundle bundle(std::getenv("BUNDLE"));
  expect(bundle.signatures()[1].inputs == tt::Signature::Named{{"ids", {DType::Int64, {3}}}});
  const Tensor ids = tt::from_host<int64_t>({1, 3});
  bundle.run("forward", {{"ids", ids}});
  expect_values<float>(bundle.run("forward", {{"ids", ids}}).at("total"), {16, 20});
  bundle.reset();
  expect_values<float>(bundle.run("forward", {{"ids", ids}}).at("total"), {8, 10});
  const auto noise = [&](uint64_t seed) {
    return bundle.run("noise", {}, tt::Generator(seed)).at("output").to_vector<float>();
  };
  expect(noise(1) == noise(1) && noise(1) != noise(2));
  expect_error(InvalidArgument, "got (ids: float32[2, 3])", [&] { bundle.run("forward", {{"ids", matrix()}}); });
  expect_error(InvalidArgument, "no function `decode`", [&] { bundle.run("decode", {}); });
  expect_error(Io, "torchtpu.json is missing", [] { tt::Bundle("."); });
}

TEST(safetensors_make_the_round_trip_unless_cut_short) {
  const std::filesystem::path path = "test.safetensors";
  tt::save_safetensors(path, {{"x", t(matrix())}}, {{"key", "value"}});
  {
    const tt::Safetensors file(path);
    expect(file.types().at("x") == tt::Type{DType::Float32, {3, 2}} && file.metadata().at("key") == "value");
    expect_values<float>(file.load("x"), {1, 4, 2, 5, 3, 6});
  }
  resize_file(path, file_size(path) - 1);
  expect_error(Io, "truncated", [&] { tt::Safetensors{path}; });
}

TEST(errors_name_the_cause) {
  const Tensor x = matrix();
  expect_error(InvalidArgument, "`tensor` is null", [] { Tensor().dtype(); });
  expect_error(InvalidArgument, "`other` must be of type Tensor, got none", [&] { x + Tensor(); });
  expect_error(InvalidArgument, "dtype float32 as int32", [&] { x.to_vector<int>(); });
  expect_error(InvalidArgument, "float32", [&] { ~x; });
  expect_error(InvalidArgument, "too few arguments: `other`", [&] { tt::Op("add.Tensor")({x}); });
  expect_error(InvalidArgument, "too many arguments", [&] { tt::Op("relu")({x, x}); });
  expect_error(InvalidArgument, "24 bytes, got 8", [] { tt::from_host({1.f, 2.f}, {2, 3}); });
  expect_error(InvalidArgument, "24 bytes, got 20", [&] { x.read(std::vector<float>(5)); });
  expect_error(InvalidArgument, "overflow", [] { tt::from_host({1.f}, {1LL << 32, 1LL << 32}); });
  expect_error(InvalidArgument, "overflow", [] { tt::zeros({1LL << 40, 1LL << 40}); });
  expect_error(InvalidArgument, "unknown op `frobnicate`", [] { tt::Op("frobnicate"); });
  expect_error(InvalidArgument, "NUL", [] { tt::Op(std::string("relu\0", 5)); });
  expect_error(OutOfRange, "no dimension 2", [&] { x.size(2); });

  const Tensor bad = index_select(x, 0, tt::from_host({7}));
  expect_error(OutOfRange, "index_select", [&] { bad.to_vector<float>(); });
  expect(sum(x).item<float>() == 21);
}
