"""Replays the traces of allocator_traces.rs on PyTorch's allocator and prints the same table.

cargo bench --bench allocator_traces -- --print | python benches/allocator_torch.py

Set PYTORCH_ALLOC_CONF=expandable_segments:True for PyTorch's growable segments.
"""

import csv
import sys
import time

import torch


def replay(trace: list[tuple[int, int]]) -> float:
    """Returns the milliseconds taken."""
    start = time.perf_counter()
    slots = {}
    for slot, size in trace:
        slots[slot] = torch.empty(size, dtype=torch.uint8, device="cuda")
    return (time.perf_counter() - start) * 1e3


def main() -> None:
    traces: dict[str, list[tuple[int, int]]] = {}
    for name, slot, size in csv.reader(sys.stdin):
        traces.setdefault(name, []).append((int(slot), int(size)))
    replay([(0, 1)])  # Starts CUDA.
    print("| trace | peak in use, MiB | peak reserved, MiB | ratio | ms | ms again |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, trace in traces.items():
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        first = replay(trace)
        used = torch.cuda.memory_stats()["requested_bytes.all.peak"] >> 20
        reserved = torch.cuda.max_memory_reserved() >> 20
        figures = f"{used} | {reserved} | {reserved / used:.2f} | {first:.1f} | {replay(trace):.1f}"
        print(f"| {name} | {figures} |")


if __name__ == "__main__":
    main()
