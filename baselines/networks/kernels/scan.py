"""The resettable scan that the linear recurrences share.

It is a loop over time. On a CPU that does less work than a parallel scan, and it takes no
logarithms, which a reset's decay of zero would turn into NaN.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor

from memenvs.baselines.networks.kernels.recurrence import recur
from memenvs.baselines.networks.tensors import widened


def scan(decay: Tensor, drive: Tensor, initial: Tensor, starts: Tensor) -> Tensor:
    """Every h[t] = decay[t] * h[t - 1] + drive[t], with h[t - 1] taken as zero at a start.

    `drive` is (time, batch, ...), real or complex, and so is the result. `decay` broadcasts to
    that shape. `initial`, (batch, ...), is the state before the first step, and `starts` is
    (time, batch) booleans. Gradients reach `decay`, `drive` and `initial`.
    """
    _check(decay, drive, initial, starts)
    dtype = torch.promote_types(torch.promote_types(decay.dtype, drive.dtype), initial.dtype)
    (time, batch), cells = drive.shape[:2], drive.shape[2:]
    constant = math.prod(decay.shape[: max(0, decay.dim() - len(cells))]) == 1
    steps, size = (1, 1) if constant else (time, batch), math.prod(cells)
    (states,) = recur(
        decay.to(dtype).expand(*steps, *cells).reshape(*steps, size),
        drive.to(dtype).reshape(time, batch, size),
        initial.to(dtype).reshape(batch, size),
        starts,
    )
    # The backward pass reads these very numbers, so the caller gets a copy that is safe to change.
    return (states.clone() if states.requires_grad else states).view(drive.shape)


def _check(decay: Tensor, drive: Tensor, initial: Tensor, starts: Tensor) -> None:
    for name, part in {
        "decay": decay,
        "drive": drive,
        "initial": initial,
        "starts": starts,
    }.items():
        if not isinstance(part, Tensor):
            raise TypeError(f"scan: {name} must be a tensor, not {type(part).__name__}")
    shape = tuple(drive.shape)
    if len(shape) < 2 or not shape[0]:
        raise ValueError(f"scan: drive must be (time, batch, ...) with time above 0, not {shape}")
    if starts.shape != shape[:2] or starts.dtype is not torch.bool:
        raise ValueError(
            f"scan: starts must be booleans of shape (time, batch) = {shape[:2]}, "
            f"not {starts.dtype} of shape {tuple(starts.shape)}"
        )
    if initial.shape != shape[1:]:
        raise ValueError(
            f"scan: initial must have the shape of one step of drive, {shape[1:]}, "
            f"not {tuple(initial.shape)}"
        )
    pairs = zip(reversed(decay.shape), reversed(shape), strict=False)
    if decay.dim() > len(shape) or any(own not in (1, wanted) for own, wanted in pairs):
        raise ValueError(
            f"scan: decay has the shape {tuple(decay.shape)}, which does not broadcast to "
            f"drive's {shape}; shapes are matched from the right, so end it with 1 for each "
            "dimension that it does not vary in"
        )


def as_complex(x: Tensor) -> Tensor:
    """Pairs of reals in the last dimension as complex numbers. States are stored as reals."""
    return torch.view_as_complex(widened(x).contiguous().view(*x.shape[:-1], -1, 2))


def as_real(x: Tensor) -> Tensor:
    """The inverse of `as_complex`."""
    return torch.view_as_real(x).flatten(-2)
