// Sparse COO tensors, whose indices and values are dense tpu tensors, and the gradients of embeddings that are such.
#pragma once

namespace torchtpu::adapter {

// Before the table, whose entry for the gradient of a bag gives only dense ones.
void register_sparse();

}  // namespace torchtpu::adapter
