"""The binding for programs with no PyTorch. `torchtpu._public` lists what users see of it.

`tensor` calls the core, `array` adds the operators, and the modules of functions build the array API standard from
ATen's ops. Nothing here computes, and only `interchange` knows of torch.
"""
