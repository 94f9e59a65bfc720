"""Compares architectures of transformers and timm on the device "tpu" with the CPU. See docs/models.md."""

import os
import sys
from pathlib import Path

os.environ["TORCHTPU_FALLBACK"] = "error"
os.environ["TPU_SKIP_MDS_QUERY"] = "1"
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"
os.environ.setdefault("TORCHTPU_LOG", "error")
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
# Without cached bytecode the imports take three times as long.
sys.dont_write_bytecode = False
sys.path[0] = str(Path(__file__).resolve().parents[1])

from zoo import catalog, cli  # noqa: E402

sys.exit(cli.main(catalog.load()))
