"""One step down a gradient, for every algorithm: clip it, check it, and move the weights."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim import Adam, Optimizer

from memenvs.baselines.networks.policy import MemoryPolicy

NARROWEST = 16  # thinner matrices are gates, taps and the like, and stay with Adam


def make_adam(policy: MemoryPolicy, eps: float) -> Adam:
    """Adam, in one fused call where PyTorch has that."""
    weights = list(policy.parameters())
    fused = policy.device.type in ("cpu", "cuda") and not any(map(torch.is_complex, weights))
    return Adam(weights, betas=(0.9, 0.99), eps=eps, fused=fused)


def set_rate(optimizer: Optimizer, rate: float) -> None:
    for group in optimizer.param_groups:
        group["lr"] = rate


def clear_gradients(optimizer: Optimizer) -> None:
    """`zero_grad`, without its bookkeeping for the profiler."""
    for weight in _weights(optimizer):
        weight.grad = None


def take_step(
    optimizer: Optimizer, policy: MemoryPolicy, settings: Any, loss: float, steps: int
) -> None:
    """Raises FloatingPointError, and changes no weight, unless the loss and gradient are finite."""
    weights = [weight for weight in _weights(optimizer) if weight.grad is not None]
    muon_scale = getattr(settings, "muon_scale", 0.0)
    direct = not muon_scale and _is_plain(optimizer, weights)
    if direct:
        gradients: list[Any] = [weight.grad for weight in weights]
        norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
        if (factor := settings.max_grad_norm / (norm + 1e-6)) < 1:
            torch._foreach_mul_(gradients, factor)
    else:
        norm = torch.nn.utils.clip_grad_norm_(weights, settings.max_grad_norm, foreach=True)
    if not math.isfinite(loss + norm.item()):
        raise FloatingPointError(
            f"the loss or its gradient is not finite at step {steps:,}; "
            "look for NaN in observations and rewards, or lower the learning rate"
        )
    if direct:
        _fused_step(optimizer, weights, gradients)
    elif muon_scale:
        muon_step(optimizer, policy, muon_scale)
    else:
        optimizer.step()


def _weights(optimizer: Optimizer) -> Iterable[Tensor]:
    return (weight for group in optimizer.param_groups for weight in group["params"])


def _is_plain(optimizer: Optimizer, weights: list[Tensor]) -> bool:
    """Whether this is `make_adam`'s on the CPU, past its first step, with nothing hooked on."""
    if type(optimizer) is not Adam or len(optimizer.param_groups) > 1 or "step" in vars(optimizer):
        return False
    (group,) = optimizer.param_groups
    hooks = optimizer._optimizer_step_pre_hooks or optimizer._optimizer_step_post_hooks
    if (
        hooks
        or not group["fused"]
        or group["weight_decay"]
        or group["amsgrad"]
        or group["maximize"]
    ):
        return False
    return bool(weights) and all(
        weight.is_cpu and weight.dtype == torch.float32 and optimizer.state.get(weight)
        for weight in weights
    )


@torch.no_grad()
def _fused_step(optimizer: Optimizer, weights: list[Tensor], gradients: list[Tensor]) -> None:
    """The call that `Adam.step` ends in. Getting there takes it longer than the call itself."""
    (group,) = optimizer.param_groups
    means, squares, counts = (
        [optimizer.state[weight][name] for weight in weights]
        for name in ("exp_avg", "exp_avg_sq", "step")
    )
    torch._foreach_add_(counts, 1)
    torch._fused_adam_(
        weights,
        gradients,
        means,
        squares,
        [],
        counts,
        lr=group["lr"],
        beta1=group["betas"][0],
        beta2=group["betas"][1],
        weight_decay=0.0,
        eps=group["eps"],
        amsgrad=False,
        maximize=False,
    )


@torch.no_grad()
def muon_step(optimizer: torch.optim.Optimizer, policy: MemoryPolicy, scale: float) -> None:
    """Adam's step, but the matrices of the cores and the hidden layer move by Muon's.

    Muon (Jordan and others, 2024) moves a matrix equally far in every direction of its momentum,
    however weak. On a plateau the direction that leads off it is weak, so this shortens the wait.
    Its entries move by about `scale` times the learning rate. Adam keeps all its moments, and
    the first is Muon's momentum, so a model can change between the two at any time.
    """
    matrices = [
        weight
        for weight in (*(w for c in policy.cores() for w in c.parameters()), policy.hidden.weight)
        if weight.grad is not None and weight.is_floating_point()
        if weight.ndim == 2 and min(weight.shape) >= NARROWEST
    ]
    starts = [weight.clone() for weight in matrices]
    optimizer.step()
    group = optimizer.param_groups[0]
    for weight, start in zip(matrices, starts, strict=True):
        assert weight.grad is not None
        ahead = weight.grad.lerp(optimizer.state[weight]["exp_avg"], group["betas"][0])
        length = scale * group["lr"] * max(weight.shape) ** 0.5
        torch.add(start, orthogonalised(ahead), alpha=-length, out=weight)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by five Newton-Schulz iterations."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix
