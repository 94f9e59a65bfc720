// torchvision's detection ops. They are registered by name, and take effect if the program loads torchvision.
#pragma once

namespace torchtpu::adapter {

void register_vision();

}  // namespace torchtpu::adapter
