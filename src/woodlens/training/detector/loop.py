"""The training loop. Its schedule follows the clock, so it fits whatever time and machine it is given."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.optim import swa_utils

from woodlens.training.detector.crops import CropSampler
from woodlens.training.detector.loss import Targets, detection_loss, make_targets
from woodlens.training.detector.network import DefectNet, network_input

BATCH = 16
# Rows x columns. Several shapes keep the network from counting on a picture's borders.
CROP_SHAPES = ((224, 256), (224, 256), (192, 288), (160, 352))
ENCODER_RATE, HEAD_RATE = 1.2e-3, 2e-3
WARM_UP = 0.02
CHECKPOINT_SECONDS = 120


def batches(sampler: CropSampler, kinds: Sequence[str], seed: Sequence[int]) -> Iterator[tuple[Tensor, Targets]]:
    """Batches without end, each made while the one before it is in use."""
    rng = np.random.default_rng(seed)

    def make() -> tuple[Tensor, Targets]:
        rows, columns = CROP_SHAPES[rng.integers(len(CROP_SHAPES))]
        pictures, regions = zip(*(sampler.crop(rng, rows, columns) for _ in range(BATCH)), strict=True)
        targets = [make_targets(marked, kinds, rows, columns) for marked in regions]
        return torch.from_numpy(np.stack(pictures)), Targets(*map(np.stack, zip(*targets, strict=True)))

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(make)
        while True:
            batch = coming.result()
            coming = pool.submit(make)
            yield batch


def fit(
    network: DefectNet,
    sampler: CropSampler,
    kinds: Sequence[str],
    *,
    seconds: float,
    seed: int,
    checkpoint: Path,
    on_progress: Callable[[float, float], None],
) -> tuple[DefectNet, int]:
    """Train, resuming from `checkpoint` if it exists. Returns the averaged network and the number of crops seen.

    `on_progress` gets the share of the time that has passed and the latest loss.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimizer = _optimizer(network)
    average = swa_utils.AveragedModel(network, avg_fn=_moving_average)
    parts = {"network": network, "optimizer": optimizer, "average": average}
    spent, steps = 0.0, 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        spent, steps = saved["spent"], saved["steps"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])  # type: ignore[attr-defined]

    started, saved_at = time.monotonic() - spent, spent
    with closing(batches(sampler, kinds, (seed, steps))) as stream:  # type: ignore[type-var]
        while spent < seconds:
            pictures, targets = next(stream)
            for group in optimizer.param_groups:
                group["lr"] = group["peak_lr"] * _schedule(spent / seconds)
            with _fast_precision(device):
                cells = network(network_input(pictures.to(device)))
            loss = detection_loss(cells, targets)
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
            optimizer.step()
            steps += 1
            if steps % 4 == 1:
                average.update_parameters(network)
            spent = time.monotonic() - started
            on_progress(min(spent / seconds, 1.0), loss.item())
            if spent - saved_at > CHECKPOINT_SECONDS:
                state = {name: part.state_dict() for name, part in parts.items()}  # type: ignore[attr-defined]
                partial = checkpoint.with_suffix(".partial")
                torch.save({"spent": spent, "steps": steps, **state}, partial)
                partial.replace(checkpoint)
                saved_at = spent

        # The running statistics belong to the last weights, not to their average.
        inputs = (network_input(next(stream)[0].to(device)) for _ in range(min(max(steps // 20, 2), 100)))
        with _fast_precision(device):
            swa_utils.update_bn(inputs, average)
    network.load_state_dict(average.module.state_dict())
    return network.cpu().eval(), steps * BATCH


def _optimizer(network: DefectNet) -> torch.optim.AdamW:
    groups = []
    for in_encoder, rate in ((True, ENCODER_RATE), (False, HEAD_RATE)):
        own = [weights for name, weights in network.named_parameters() if name.startswith("encoder") == in_encoder]
        groups.append({"params": [w for w in own if w.ndim > 1], "peak_lr": rate, "weight_decay": 0.05})
        groups.append({"params": [w for w in own if w.ndim == 1], "peak_lr": rate, "weight_decay": 0.0})
    return torch.optim.AdamW(groups, fused=True)


def _schedule(progress: float) -> float:
    return min(0.02 + progress / WARM_UP, 1.0) * (0.02 + 0.49 * (1 + math.cos(math.pi * progress)))


def _moving_average(averaged: Tensor, latest: Tensor, count: Tensor | int) -> Tensor:
    """Averages over about the last tenth of the run, however long that is."""
    return averaged.lerp(latest, 10 / (int(count) + 10))


def _fast_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    native = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
