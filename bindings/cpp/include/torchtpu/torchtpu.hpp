// TorchTPU's C++ API: header-only, C++20, over torchtpu.h. SPDX-License-Identifier: Apache-2.0
//
// Tensor, Stream and their kin are counted references: a copy shares the object, and any thread may use one. A failure
// is thrown as torchtpu::Error.
#pragma once

#include "bundle.hpp"
#include "graph.hpp"
#include "operators.hpp"
#include "ops.hpp"
#include "process.hpp"
#include "program.hpp"
#include "safetensors.hpp"
