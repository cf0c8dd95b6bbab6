#!/bin/sh
# With no arguments, runs every GPU test. Otherwise runs the given command with the packed kernels
# and Python module, as in `sh pack/run.sh pack/benches/facade-topk --bench`.
pack=$(cd "$(dirname "$0")" && pwd)
export ORDINATE_KERNELS="$pack/kernels" PYTHONPATH="$pack/python"
[ $# -eq 0 ] || exec "$@"

status=0
for test in "$pack"/tests/*; do
  "$test" --ignored --quiet --skip nvrtc_ --skip cpu || status=1
done
cd "$pack/python" && python -m pytest -q -m gpu tests || status=1
exit $status
