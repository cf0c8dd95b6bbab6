"""Prints Ordinate's times beside PyTorch's as a Markdown table: compare.py [cpu|cuda]."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import ordinate
import torch
from torch import bfloat16, float16, float32, int64

Call = Callable[[], object]
# The operation, the input's shape and dtype, and the other arguments.
Case = tuple[str, tuple[int, ...], torch.dtype, dict[str, Any]]

QUANTILES = (0.01, 0.25, 0.5, 0.75, 0.99)
CASES: dict[str, list[Case]] = {
    "cuda": [
        ("topk", (1, 128_000), float32, {"k": 50}),
        ("topk", (64, 152_000), bfloat16, {"k": 50}),
        ("topk", (65_000, 256), float32, {"k": 8}),
        ("topk", (8000, 4000), float32, {"k": 16, "dim": 0}),
        ("topk", (100_000_000,), float32, {"k": 1000}),
        ("topk", (100_000_000,), float32, {"k": 1_000_000, "sorted": False}),
        ("kthvalue", (4000, 11_000), bfloat16, {"k": 5500}),
        ("median", (100_000_000,), float32, {}),
        ("median", (4_000_000, 25), float32, {"dim": -1}),
        ("median", (101, 1_000_000), float16, {"dim": 0}),
        ("quantile", (10_000_000,), float32, {"q": QUANTILES}),
        ("mode", (65_000, 100), int64, {"dim": -1}),
        ("sort", (1_000_000, 32), float32, {}),
        ("sort", (8000, 4000), float32, {}),
        ("sort", (50_000_000,), float32, {}),
        ("cumsum", (200_000_000,), float32, {"dim": 0}),
        ("cumsum", (64, 152_000), float32, {"dim": -1}),
        ("cumsum", (8000, 4000), float32, {"dim": 0}),
        ("softmax", (64, 152_000), float32, {"dim": -1}),
        ("sum", (200_000_000,), float32, {}),
        ("sum", (4_000_000, 24), float32, {"dim": -1}),
        ("argmax", (64, 152_000), bfloat16, {"dim": -1}),
        ("exp", (100_000_000,), float32, {}),
        ("bmm", (64, 1000, 1000), bfloat16, {}),
        ("bmm", (1_000_000, 4, 4), float32, {}),
        ("lu_factor_ex", (250_000, 8, 8), float32, {}),
    ],
    "cpu": [
        ("topk", (1, 128_000), float32, {"k": 50}),
        ("topk", (64, 152_000), bfloat16, {"k": 50}),
        ("topk", (16_000, 256), float32, {"k": 8}),
        ("kthvalue", (1000, 4000), float32, {"k": 2000}),
        ("median", (10_000_000,), float32, {}),
        ("median", (101, 65_000), float32, {"dim": 0}),
        ("quantile", (5_000_000,), float32, {"q": QUANTILES}),
        ("mode", (16_000, 100), int64, {"dim": -1}),
        ("sort", (1000, 4000), float32, {}),
        ("sort", (5_000_000,), float32, {}),
        ("cumsum", (2000, 2000), float32, {"dim": -1}),
        ("cumsum", (2000, 2000), float32, {"dim": 0}),
        ("sum", (50_000_000,), float32, {}),
        ("argmax", (64, 152_000), bfloat16, {"dim": -1}),
        ("exp", (1_000_000,), float32, {}),
        ("bmm", (64, 250, 250), float32, {}),
        ("bmm", (250_000, 4, 4), float32, {}),
        ("lu_factor_ex", (30_000, 8, 8), float32, {}),
    ],
}


def wall_us(call: Call) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1e6


def device_us(call: Call) -> float:
    """From a cold L2 cache, with the host kept ahead by the work that empties it."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))  # type: ignore[no-untyped-call]
    torch.empty(256 << 20, device="cuda").sum()
    start.record()
    call()
    end.record()
    torch.cuda.synchronize()
    return float(start.elapsed_time(end)) * 1e3


def median_us(call: Call, clock: Callable[[Call], float]) -> float:
    call()
    times: list[float] = []
    while len(times) < 3 or (len(times) < 21 and sum(times) < 3e5):
        times.append(clock(call))
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default="cpu", choices=CASES)
    device = parser.parse_args().device
    clock = device_us if device == "cuda" else wall_us

    torch.manual_seed(0)
    print(f"PyTorch {torch.__version__} on {device}; times in us\n")
    print("| Operation | Input | PyTorch | Ordinate | Ratio |\n| --- | --- | ---: | ---: | ---: |")
    for name, shape, dtype, arguments in CASES[device]:
        x = torch.randn(shape, device=device)
        x = (x if dtype.is_floating_point else 3 * x).to(dtype)
        theirs = {
            key: x.new_tensor(value) if key == "q" else value for key, value in arguments.items()
        }
        inputs = (x, x) if name == "bmm" else (x,)
        function = getattr(torch, name, None) or getattr(torch.linalg, name)
        peer = median_us(partial(function, *inputs, **theirs), clock)
        # PyTorch's threads spin for a while after their last job.
        time.sleep(0.3 if device == "cpu" else 0)
        ours = median_us(partial(getattr(ordinate, name), *inputs, **arguments), clock)
        options = "".join(f", {key}={value}" for key, value in arguments.items())
        sizes = "×".join(f"{size:,}" for size in shape)
        kind = str(dtype).removeprefix("torch.")
        print(
            f"| {name}{options} | {sizes} {kind} | {peer:,.0f} | {ours:,.0f} | {peer / ours:.1f} |"
        )


if __name__ == "__main__":
    main()
