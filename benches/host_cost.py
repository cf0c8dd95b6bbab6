"""Prints the host's time for a warm top-k call beside PyTorch's: host_cost.py [cpu|cuda]."""

import argparse
import time
from collections.abc import Callable
from functools import partial

import ordinate
import torch

# This many calls fit in the GPU's queue, so the host never waits for the device.
CALLS = 50
ROUNDS = 200
CASES = {
    "cpu": [((100,), 5), ((8, 256), 8)],
    "cuda": [((100,), 5), ((64, 256), 8), ((1, 128_000), 50), ((64, 152_000), 50)],
}


def host_us(call: Callable[[], object], device: torch.device) -> float:
    """The time of one call in the fastest round."""
    best = float("inf")
    for _ in range(ROUNDS):
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        best = min(best, time.perf_counter() - start)
    return best / CALLS * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default="cpu", type=torch.device)
    device = parser.parse_args().device

    print(f"torch {torch.__version__} on {device}; host time per call in us, launches included")
    print(f"{'shape':16}{'k':>4}{'torch':>9}{'ordinate':>10}{'with out=':>11}{'no work':>9}")
    for shape, k in CASES[device.type]:
        x = torch.randn(shape, device=device)
        out = ordinate.topk(x, k)
        theirs = host_us(partial(torch.topk, x, k), device)
        ours = host_us(partial(ordinate.topk, x, k), device)
        given = host_us(partial(ordinate.topk, x, k, out=out), device)
        idle = host_us(partial(ordinate.topk, x, 0), device)
        print(f"{shape!s:16}{k:4}{theirs:9.2f}{ours:10.2f}{given:11.2f}{idle:9.2f}")
    print("'no work' is k = 0: every check and both (empty) outputs, but no launch")
    smallest = host_us(torch.zeros(1, device=device).neg_, device)
    print(f"PyTorch's smallest call, an in-place neg: {smallest:.2f}")


if __name__ == "__main__":
    main()
