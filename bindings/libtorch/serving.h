// The table's serving ops, which ATen knows nothing of, away from the device: their shapes, and their refusals.
#pragma once

namespace torchtpu::adapter {

void register_serving();

}  // namespace torchtpu::adapter
