"""What a serving engine's plugin needs and no engine has a say in: a model's passes, the KV cache, and sampling.

Every function that runs on the device is captured once for each of a bounded set of sizes. A running request has a
*seat*, which is its row in each of the tables that stay on the device.
"""
