"""Picks each request's best tokens from a padded batch, on the GPU if there is one."""

import ordinate
import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
scores = torch.randn(3, 1000, device=device)
lengths = torch.tensor([1000, 40, 2], device=device)

top = ordinate.topk(scores, 4, lengths=lengths, index_dtype=torch.int32)
for length, indices in zip(lengths.tolist(), top.indices.tolist(), strict=True):
    print(f"best of the first {length}: {indices}")
