#!/bin/sh
# Installs swarm from SOURCE into a new environment at PREFIX, and compiles a drone's kernels.
set -eu
source=${1:?usage: install.sh SOURCE PREFIX}
prefix=${2:?usage: install.sh SOURCE PREFIX}

python3 -m venv --system-site-packages "$prefix"
# The message packages of Humble and Jazzy are built against NumPy 1.
"$prefix/bin/pip" install --no-cache-dir --no-compile --only-binary numba,llvmlite,onnxruntime \
    'numpy<2' "$source"
# A drone has no pages, reads no logs, hands out no slots, and installs nothing more.
"$prefix/bin/pip" uninstall --yes --quiet \
    plotly narwhals xstatic-leaflet flask werkzeug cheroot \
    pillow scipy sympy mpmath lxml apsw protobuf setuptools pip
cd "$prefix"/lib/python3*/site-packages
find pymavlink/dialects -type f ! -name __init__.py ! -path '*/v20/ardupilotmega.py' -delete
rm -rf onnxruntime/capi/libonnxruntime.so* onnxruntime/transformers onnxruntime/quantization \
    onnxruntime/tools numba/tests numba/cuda/tests zstandard/_cffi*.so
find . -path './numpy/*' -type d -name tests -prune -exec rm -r {} +
strip --strip-unneeded llvmlite/binding/libllvmlite.so
# An image keeps file times in whole seconds, and numba may judge its cache by them.
find swarm -name '*.py' -exec touch -d @1700000000 {} +
# These keep the bytecode of just what a drone imports, and fail if any of it has gone.
unset PYTHONDONTWRITEBYTECODE
"$prefix/bin/python" -m compileall -q swarm
"$prefix/bin/python" -c 'import swarm.onboard.doctor, swarm.ros.bag_writer, rosbags.typesys'
"$prefix/bin/swarm" warm
