// Reads the q of quantiles that a tensor holds. `QValues::for_each` is the same on the host.
#include "params/rank.cuh"

DEVICE double as_written(float q) {
  double scale = 1e5;
  while (fabs(__dmul_rn(q, scale)) < 1e5 && scale < 1e22) scale *= 10;
  const double decimal = rint(__dmul_rn(q, scale)) / scale;
  return float(decimal) == q ? decimal : q;
}

// A thread per q. One that is not from 0 to 1 becomes the NaN that its results are.
KERNEL(rank_read_q, CHIP_THREADS, 1, QParams) {
  for (u64 at = u64(blockIdx.x) * blockDim.x + threadIdx.x; at < params.count; at += u64(gridDim.x) * blockDim.x) {
    const Address from = params.from + i64(at) * params.step_bytes;
    const double q = params.width == 4 ? as_written(*global<float>(from)) : *global<double>(from);
    global<i64>(params.to)[at] = q >= 0 && q <= 1 ? __double_as_longlong(q) : 0x7ff8ll << 48;
  }
}
