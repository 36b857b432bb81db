#!/usr/bin/env bash
# Usage: gpu.sh DENSE_TESTS
# Runs all that needs a CUDA card: the conformance suite, the Python tests and the benchmark.
set -euo pipefail
if ! python -c 'import nearwise, sys; sys.exit("cuda:0" not in nearwise.devices())'; then
  echo "There is no cuda:0. It takes a card, its driver, and nvcc on PATH for the first build." >&2
  exit 1
fi
"$1" --gtest_brief=1 --gtest_filter='*cuda0*:Cuda.*'
# The kernels that other cards use in place of Hopper's.
NEARWISE_NO_WGMMA=1 "$1" --gtest_brief=1 --gtest_filter='*OnDevice*cuda0'
python -m pytest tests/python/test_cuda.py
python -m bench.gpu
