// torch.accelerator.Graph on the core's graphs, and the refusal of what a replay could not repeat.
#pragma once

#include <c10/core/Device.h>

#include <string_view>

namespace torchtpu::adapter {

// Whether this thread's ops on the device are being captured for a graph. Loads no plugin.
bool is_in_graph(c10::DeviceIndex device);

// Throws, and makes the device's capture fail when it ends: a graph that lacks an op must not be replayed.
[[noreturn]] void refuse_in_graph(c10::DeviceIndex device, std::string_view op, std::string_view reason);

// Refuses `op` if it is being captured.
void check_host_read(c10::DeviceIndex device, std::string_view op);

void register_graphs();

}  // namespace torchtpu::adapter
