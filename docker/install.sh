#!/bin/sh
# Installs swarm from SOURCE into a new environment at PREFIX, and compiles a drone's kernels.
set -eu
source=${1:?usage: install.sh SOURCE PREFIX}
prefix=${2:?usage: install.sh SOURCE PREFIX}

python3 -m venv --system-site-packages "$prefix"
# The message packages of Humble and Jazzy are built against NumPy 1.
"$prefix/bin/pip" install --no-cache-dir --only-binary numba,llvmlite,onnxruntime 'numpy<2' "$source"
# A drone draws no reports, and installs nothing more.
"$prefix/bin/pip" uninstall --yes --quiet plotly narwhals pillow sympy mpmath pip
# An image keeps file times in whole seconds, and numba may judge its cache by them.
find "$prefix"/lib/python3*/site-packages/swarm -name '*.py' -exec touch -d @1700000000 {} +
"$prefix/bin/python" -m compileall -q "$prefix"/lib/python3*/site-packages/swarm
"$prefix/bin/swarm" warm
