"""Decentralized right-of-way collision avoidance for drone fleets."""

import os

__version__ = "0.1.0"

# Or onnxruntime, once imported, keeps an id of this computer and reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
