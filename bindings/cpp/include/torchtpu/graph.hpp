// Capture and replay.
#pragma once

#include "stream.hpp"

namespace torchtpu {

// Ops that are captured once, and replayed as one program. A replay reads what their tensors hold then, and writes what
// they wrote, their results included. Numbers and data from the host stay as they were captured.
class Graph : public detail::Handle<torchtpu_graph, torchtpu_graph_retain, torchtpu_graph_release> {
 public:
  using Handle::Handle;

  // Captures the ops that `body` calls on the current stream. They do not run. An exception drops the capture.
  template <class Body>
  static Graph capture(Body&& body) {
    const Stream stream = current_stream();
    Graph graph(adopt, create(torchtpu_graph_begin, stream.get()));
    std::forward<Body>(body)();
    check(torchtpu_graph_end(graph.get()));
    return graph;
  }

  // Launches it on a stream of its device, without waiting.
  void replay(const Stream& stream = current_stream()) const { check(torchtpu_graph_replay(stream.get(), get())); }
};

}  // namespace torchtpu
