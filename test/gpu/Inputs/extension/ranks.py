"""Rank 1 fails, while rank 0 waits for it."""

import importlib

import culprit
import torch.distributed as dist

limit = importlib.import_module("limit")

dist.init_process_group("gloo")
with culprit.checked():
    limit.launch(9 * dist.get_rank())
dist.barrier()
