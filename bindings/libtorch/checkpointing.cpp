// A recomputation is recognised by what every implementation of checkpointing does, so none has to be patched: it runs
// forward ops, with gradients enabled, from inside a node of a backward pass.
#include "checkpointing.h"

#include <ATen/SavedTensorHooks.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/graph_task.h>

namespace torchtpu::adapter {
namespace {

struct Place {
  int task = -1;
  const void* node = nullptr;
  torchtpu_stream* stream = nullptr;

  bool operator==(const Place&) const = default;
};

// Under `create_graph` the nodes' own formulas have gradients enabled too, and a barrier for each would end all fusion.
// So where the graph is kept, it takes the hooks of a non-reentrant checkpoint or the name of a reentrant one.
bool recomputes(const torch::autograd::Node& node) {
  return !torch::autograd::get_current_graph_task_keep_graph() ||
         !at::SavedTensorDefaultHooks::get_tls_state().stack.empty() ||
         node.name().find("Checkpoint") != std::string::npos;
}

[[gnu::noinline]] void separate_once_a_node(int task, torchtpu_stream* stream) {
  constinit thread_local Place last;
  const auto node = torch::autograd::get_current_node();
  const Place here{task, node.get(), stream};
  if (node && std::exchange(last, here) != here && recomputes(*node)) {
    check(core.stream_optimization_barrier(stream));
  }
}

}  // namespace

void separate_recomputation(torchtpu_stream* stream) {
  if (const int task = torch::autograd::get_current_graph_task_id(); task != -1 && c10::GradMode::is_enabled()) {
    separate_once_a_node(task, stream);
  }
}

}  // namespace torchtpu::adapter
