"""Compares the device "tpu" with the CPU over the lists of samples that PyTorch ships. See README.md."""

import os
import sys
from pathlib import Path

# The device is registered in each worker, after the fork: importing the databases would start it.
os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"
# One run then gives both rates: a job that counted no fallback does the same under "error".
os.environ["TORCHTPU_FALLBACK"] = "allow"
os.environ["TPU_SKIP_MDS_QUERY"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"
os.environ.setdefault("TORCHTPU_LOG", "error")
# Without cached bytecode the imports take three times as long.
sys.dont_write_bytecode = False
sys.path[0] = str(Path(__file__).resolve().parents[1])

from conformance.cli import main  # noqa: E402

status = main()
sys.stdout.flush()
# Tearing the databases down takes seconds.
os._exit(status)
