"""What scripts for Google's TorchTPU find in `torch.tpu`. `torchtpu._torch_tpu` has what they find in `torch_tpu`.

Nothing here imports `torch_tpu`, which may be Google's own. `import torch` imports all of this, and none of it imports
JAX or Dynamo until it is called.
"""
