"""The training loop. Its learning rate follows the share of the budget that is spent."""

import itertools
import math
import os
import sys
import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import swa_utils
from torch.utils.data import DataLoader, Dataset

from woodlens.io import replacing
from woodlens.ml.training.budget import Budget

WARM_UP = 0.02
# An interruption loses at most this much. Saving at that moment instead could catch a step half done.
CHECKPOINT_SECONDS = 20
_ADAM = partial(torch.optim.AdamW, fused=True)
# The network's input, and whatever its loss needs.
Batch = tuple[Tensor, Any]


@dataclass(frozen=True)
class TrainingPlan:
    """What a network learns from, and how fast."""

    make_batch: Callable[[np.random.Generator], Batch]
    # From the network's output and the batch's targets.
    loss: Callable[[Tensor, Any], Tensor]
    # The highest learning rate, by a parameter's name.
    peak_rate: Callable[[str], float]
    # Called with the groups of parameters.
    optimizer: Callable[..., torch.optim.Optimizer] = _ADAM
    # From a batch's pictures to the network's input. It runs on the device, so that only bytes travel there.
    to_input: Callable[[Tensor], Tensor] = lambda pictures: pictures


def fit(
    network: nn.Module,
    plan: TrainingPlan,
    *,
    budget: Budget,
    seed: int,
    checkpoint: Path,
    on_progress: Callable[[float], None],
) -> int:
    """Train in place, on a GPU if there is one, resuming from `checkpoint` if it exists. Returns the steps taken.

    The network ends on the CPU, with the average of its late weights. `on_progress` gets the share of the budget spent.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimizer = plan.optimizer(_parameter_groups(network, plan.peak_rate))
    average = swa_utils.AveragedModel(network, multi_avg_fn=_moving_average)
    parts: dict[str, Any] = {"network": network, "optimizer": optimizer, "average": average}
    spent, steps = 0.0, 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        spent, steps = saved["spent"], saved["steps"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    started, saved_at = time.monotonic() - spent, spent
    with closing(_batches(plan, seed, steps, device)) as batches:
        while (share := budget.share_spent(spent, steps)) < 1:
            inputs, targets = next(batches)
            for group in optimizer.param_groups:
                group["lr"] = group["peak_lr"] * _schedule(share)
            with _fast_precision(device):
                outputs = network(plan.to_input(inputs.to(device, non_blocking=True)))
            optimizer.zero_grad()
            plan.loss(outputs, targets).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 5.0)
            optimizer.step()
            steps += 1
            if steps % 4 == 1:
                average.update_parameters(network)
            spent = time.monotonic() - started
            on_progress(share := budget.share_spent(spent, steps))
            if spent - saved_at > CHECKPOINT_SECONDS or share == 1:
                states = {name: part.state_dict() for name, part in parts.items()}
                with replacing(checkpoint) as unfinished, unfinished.open("wb") as file:
                    torch.save({"spent": spent, "steps": steps, **states}, file)
                saved_at = spent

        # The running statistics belong to the last weights, not to their average.
        samples = (plan.to_input(next(batches)[0].to(device)) for _ in range(min(max(steps // 20, 2), 100)))
        with _fast_precision(device):
            swa_utils.update_bn(samples, average)
    network.load_state_dict(average.module.state_dict())
    network.cpu().eval()
    return steps


class _Steps(Dataset[Batch]):
    """Each step's batch depends only on the seed and the step, whichever worker makes it."""

    def __init__(self, plan: TrainingPlan, seed: int) -> None:
        self._make_batch, self._seed = plan.make_batch, seed

    def __getitem__(self, step: int) -> Batch:
        return self._make_batch(np.random.default_rng((self._seed, step)))


def _batches(plan: TrainingPlan, seed: int, first_step: int, device: torch.device) -> Generator[Batch]:
    """Batches without end, made while the ones before them are in use."""
    data, steps = _Steps(plan, seed), itertools.count(first_step)
    if device.type == "cuda" and sys.platform == "linux":
        # A GPU needs every core to feed it. OpenCV's own threads would not survive the fork.
        cv2.setNumThreads(0)
        workers = max((os.process_cpu_count() or 1) - 1, 1)
        try:
            yield from DataLoader(
                data, None, sampler=steps, num_workers=workers, multiprocessing_context="fork", pin_memory=True
            )
        finally:
            cv2.setNumThreads(-1)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(data.__getitem__, next(steps))
        for step in steps:
            batch = coming.result()
            coming = pool.submit(data.__getitem__, step)
            yield batch


def _parameter_groups(network: nn.Module, peak_rate: Callable[[str], float]) -> list[dict[str, Any]]:
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, weights in network.named_parameters():
        groups.setdefault((peak_rate(name), 0.05 if weights.ndim > 1 else 0.0), []).append(weights)
    return [{"params": own, "peak_lr": rate, "weight_decay": decay} for (rate, decay), own in groups.items()]


def _schedule(progress: float) -> float:
    return min(0.02 + progress / WARM_UP, 1.0) * (0.02 + 0.49 * (1 + math.cos(math.pi * progress)))


def _moving_average(averaged: Any, latest: Any, count: Tensor | int) -> None:
    """Averages over about the last tenth of the run, however long that is."""
    torch._foreach_lerp_(averaged, latest, 10 / (int(count) + 10))


def _fast_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    native = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
