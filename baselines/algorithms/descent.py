"""One step down a gradient, for every algorithm: clip it, check it, and move the weights."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.optim import Adam, Optimizer
from torch.optim.optimizer import _global_optimizer_post_hooks, _global_optimizer_pre_hooks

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
    direct = _is_plain(optimizer, weights)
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
    with _rescaled(optimizer, policy, settings):
        if direct:
            _fused_step(optimizer, weights, gradients)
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
    hooks = hooks or _global_optimizer_pre_hooks or _global_optimizer_post_hooks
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


@contextlib.contextmanager
def _rescaled(optimizer: Optimizer, policy: MemoryPolicy, settings: Any) -> Iterator[None]:
    """Change the step that Adam takes meanwhile, for the matrices after the encoder.

    With `muon_scale`, those of the cores and the hidden layer move by Muon's step (Jordan and
    others, 2024): equally far in every direction of the momentum, however weak. On a plateau the
    direction that leads off it is weak, so this shortens the wait. Adam keeps all its moments, and
    the first is Muon's momentum, so a model can change between the two at any time.

    With `base_width`, a step changes a layer's outputs equally at any width (Yang and others,
    "Tensor Programs V", 2022). So Adam's shrinks with the width, and Muon's with its root.
    """
    muon = getattr(settings, "muon_scale", 0.0)
    share = (settings.base_width or settings.hidden_size) / settings.hidden_size
    if not muon and share == 1:
        yield
        return
    main, *others = policy.cores()
    parts = [(main, share, muon), (policy.hidden, share, muon), (policy.output, share, 0.0)]
    found = [
        (weight, weight.detach().clone(), own, scale * (min(weight.shape) >= NARROWEST))
        for module, own, scale in (*parts, *((core, 1.0, muon) for core in others))
        for weight in module.parameters()
        if weight.ndim == 2 and weight.grad is not None and weight.is_floating_point()
    ]
    yield
    group = optimizer.param_groups[0]
    with torch.no_grad():
        for weight, start, own, scale in found:
            if scale and weight.grad is not None:
                ahead = weight.grad.lerp(optimizer.state[weight]["exp_avg"], group["betas"][0])
                length = scale * group["lr"] * (own * max(weight.shape)) ** 0.5
                torch.add(start, orthogonalised(ahead), alpha=-length, out=weight)
            elif own != 1:
                torch.lerp(start, weight, own, out=weight)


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
