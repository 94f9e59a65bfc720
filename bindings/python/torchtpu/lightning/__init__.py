"""`import torchtpu.lightning` makes Lightning's Trainer and Fabric train on the device "tpu".

From then on `accelerator="tpu"` and the default, `"auto"`, mean this device. It may come before or after the import of
`lightning`, `pytorch_lightning` or `lightning_fabric`, and imports none of them. It defines no public name.
"""

from torchtpu.lightning import _connector

_connector.install()
