// Graphs: capture and replay.
#include "check.h"

static void assign(const torchtpu_tensor* to, const torchtpu_tensor* from) {
  const torchtpu_view target = view_of(to), source = view_of(from);
  OK(torchtpu_view_copy(stream, &target, &source));
}

static void a_replay_reads_and_writes_the_storages_of_its_capture(void) {
  torchtpu_tensor* x = matrix(1, 2);
  torchtpu_graph *graph, *second;
  OK(torchtpu_graph_begin(stream, &graph));
  CHECK(torchtpu_stream_is_capturing(stream));
  FAILS(torchtpu_graph_begin(stream, &second), INVALID_ARGUMENT, "being captured on tpu:0 already");
  FAILS(torchtpu_graph_replay(stream, graph), INVALID_ARGUMENT, "until its capture has ended");
  // Each replay starts from the data that was captured.
  torchtpu_tensor* sum = matrix(1, 2);
  assign(sum, CALL("add.Tensor", tensor_arg(sum), tensor_arg(x)));
  assign(x, CALL("add.Tensor", tensor_arg(x), int_arg(1)));
  OK(torchtpu_graph_end(graph));
  CHECK(!torchtpu_stream_is_capturing(stream));
  FAILS(torchtpu_graph_end(graph), INVALID_ARGUMENT, "has ended");
  HOLDS(x, 0, 1);

  const uint64_t before = stats().executions;
  OK(torchtpu_graph_replay(stream, graph));
  OK(torchtpu_graph_replay(stream, graph));
  CHECK(stats().executions == before + 2);

  torchtpu_stream* elsewhere;
  OK(torchtpu_stream_create(1, &elsewhere));
  FAILS(torchtpu_graph_replay(elsewhere, graph), INVALID_ARGUMENT, "a graph of tpu:0 cannot be replayed on tpu:1");
  torchtpu_stream_release(elsewhere);
  torchtpu_graph_release(graph);
  HOLDS(x, 2, 3);
  HOLDS(sum, 1, 3);
}

static void an_abandoned_capture_changes_nothing(void) {
  torchtpu_tensor *x = matrix(1, 2), *found;
  torchtpu_graph* graph;
  float values[2];
  size_t count;
  OK(torchtpu_graph_begin(stream, &graph));
  assign(x, CALL("neg", tensor_arg(x)));
  FAILS(torchtpu_tensor_to_host(stream, x, TORCHTPU_DTYPE_FLOAT32, values, sizeof values), UNSUPPORTED, "a read");
  FAILS(torchtpu_op_call(stream, find("nonzero"), ARGS(tensor_arg(x)), NULL, &found, 1, &count), UNSUPPORTED,
        "nonzero: a graph's replay cannot repeat an op whose shapes depend on its data");
  torchtpu_graph_release(graph);
  HOLDS(CALL("add.Tensor", tensor_arg(x), int_arg(1)), 1, 2);
}

static void test(void) {
  a_replay_reads_and_writes_the_storages_of_its_capture();
  an_abandoned_capture_changes_nothing();
}
