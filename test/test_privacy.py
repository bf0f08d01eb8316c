"""What the libraries would send out, or keep, if they were left to their defaults."""

import os
import subprocess
import sys

# Stops at the import itself, so that a failure of this test sends nothing either.
AT_THE_IMPORT = """
import os, sys
def look(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        os._exit(42 if os.environ.get("ORT_DISABLE_TELEMETRY") == "1" else 1)
sys.addaudithook(look)
from swarm.pilot.model import Model
Model()
"""


def test_telemetry_is_off_before_onnxruntime_is_imported():
    variables = {key: value for key, value in os.environ.items() if not key.startswith("ORT_")}
    assert subprocess.run([sys.executable, "-c", AT_THE_IMPORT], env=variables).returncode == 42
