// What PyTorch's state asks of the core before each op.
#pragma once

#include "device.h"

namespace torchtpu::adapter {

// The current stream, for an op that is about to be recorded.
torchtpu_stream* recording_stream(c10::DeviceIndex device);

}  // namespace torchtpu::adapter
