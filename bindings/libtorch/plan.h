// How an ATen op maps onto an entry of the core's op table. Worked out once, when the op is registered.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "core.h"
#include "destinations.h"

namespace torchtpu::adapter {

// One argument of the entry.
struct Parameter {
  // What a boxed value does not say about itself.
  enum class Kind : uint8_t { kOther, kInts, kDtype, kLayout, kDevice };
  static constexpr int8_t kAbsent = -1;

  Kind kind = Kind::kOther;
  // Its position among the op's arguments. An `out=` op may lack the tensor options.
  int8_t source = kAbsent;
  bool is_written = false;
  bool may_be_on_host = false;
  // A dtype that, when absent or None, is that of the `out=` tensor.
  bool follows_out = false;
};

// One return of the entry.
struct Return {
  enum class Kind : uint8_t { kTensor, kTensors, kBool, kInt, kFloat, kScalar, kArgument };

  Kind kind = Kind::kTensor;
  // For kArgument, its position among the op's arguments.
  uint8_t source = 0;
};

struct Plan {
  enum class Form : uint8_t {
    kSame,     // the op is the entry
    kInPlace,  // the entry's result goes to the first argument
    kOut,      // the entry's results go to the last arguments, which may be resized
  };

  const torchtpu_op* entry = nullptr;
  Form form = Form::kSame;
  uint8_t argument_count = 0;
  // Whether the op has a Device or Layout argument, which can ask for a result that the core cannot give.
  bool places_result = false;
  bool is_pointwise = false;
  DestinationRules rules;
  // Whether the call waits for its second argument, and so raises any failure behind that.
  bool awaits_second = false;
  c10::SmallVector<Parameter, 8> parameters;
  c10::SmallVector<Return, 3> returns;
};

// The one kernel behind every table entry.
c10::KernelFunction make_kernel(Plan plan);

// Registers it for each entry that this version of PyTorch has, and for the entry's in-place and `out=` twins.
// Ops that already have a tpu kernel keep theirs.
void register_table();

}  // namespace torchtpu::adapter
