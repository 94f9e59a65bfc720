// Activation checkpointing. XLA would merge a recomputation with the forward pass and keep the activations after all.
#pragma once

#include "core.h"

namespace torchtpu::adapter {

// Records a barrier if the op that comes next begins a recomputation.
void separate_recomputation(torchtpu_stream* stream);

}  // namespace torchtpu::adapter
