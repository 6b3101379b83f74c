"""A PyTorch function with a compiled twin, and the one place that chooses between the two."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numba
import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd import forward_ad
from torch.nn.modules import module as modules

from memenvs.engine.state import Array

Arrays: TypeAlias = Sequence[Array]
Forward: TypeAlias = Callable[..., tuple[Arrays, Arrays]]

# Kernels run on one thread. With more weights than this in a matrix, PyTorch's threads win.
MOST_WEIGHTS = 2**16
_ORDINARY = (Tensor, nn.Parameter)


@dataclass(frozen=True)
class Fused:
    """Call it with tensors, as you would call `plain`."""

    plain: Callable[..., tuple[Tensor, ...]]
    # Kernels check no bounds, so this must check every shape and dtype that they rely on.
    fits: Callable[..., bool]
    # From the inputs to the outputs, and to other arrays that `backward` needs.
    forward: Forward
    # From the inputs, those other arrays, the outputs' gradients, and which gradients are wanted.
    backward: Callable[[Arrays, Arrays, Arrays, Sequence[bool]], Sequence[Array | None]]

    def accepts(self, *inputs: Tensor) -> bool:
        """Whether the compiled twin would run."""
        return can_compile(*inputs) and self.fits(*inputs)

    def __call__(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        if not self.accepts(*inputs):
            return self.plain(*inputs)
        if torch.is_grad_enabled():
            return _Differentiable.apply(self, *inputs)  # type: ignore[no-any-return, no-untyped-call]
        return tuple(map(torch.from_numpy, self.forward(*as_arrays(inputs))[0]))


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, fused: Fused, *inputs: Tensor) -> tuple[Tensor, ...]:
        outputs, kept = fused.forward(*as_arrays(inputs))
        ctx.fused, ctx.count = fused, len(inputs)
        ctx.save_for_backward(*inputs, *map(torch.from_numpy, kept))
        return tuple(map(torch.from_numpy, outputs))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        saved, wanted = ctx.saved_tensors, ctx.needs_input_grad[1:]
        inputs, kept = saved[: ctx.count], saved[ctx.count :]
        if torch.is_grad_enabled() or not can_compile(*gradients):
            return None, *_plain_gradients(ctx.fused, inputs, gradients, wanted)
        found = ctx.fused.backward(as_arrays(inputs), as_arrays(kept), as_arrays(gradients), wanted)
        pairs = zip(found, wanted, strict=True)
        return None, *(torch.from_numpy(array) if want else None for array, want in pairs)


def _plain_gradients(
    fused: Fused, inputs: Sequence[Tensor], gradients: Sequence[Tensor], wanted: Sequence[bool]
) -> list[Tensor | None]:
    """Gradients that can be differentiated again."""
    again = torch.is_grad_enabled()
    with torch.enable_grad():
        # One input may have been computed from another. Views keep that path out of the result.
        views = [tensor.view_as(tensor) for tensor in inputs]
        outputs = fused.plain(*views)
    sources = [view for view, want in zip(views, wanted, strict=True) if want]
    found = iter(
        torch.autograd.grad(outputs, sources, gradients, create_graph=again, allow_unused=True)
    )
    return [next(found) if want else None for want in wanted]


@functools.cache
def keep_freed_memory() -> None:
    """Stop glibc from handing each minibatch's memory back to the system and faulting it in again.

    That takes a sixth of a training step. When glibc frees a large block, it raises its thresholds
    to that block's size (see mallopt(3)). This one is never touched, so it costs no memory.
    """
    np.empty(31 * 2**20, np.uint8)


def as_arrays(tensors: Sequence[Tensor]) -> list[Array]:
    """Contiguous arrays, which share the tensors' memory where they can."""
    detach = torch.is_grad_enabled()
    return [tensor.contiguous().numpy(force=detach) for tensor in tensors]


def is_eager() -> bool:
    """The one rule for shortcuts: none of PyTorch's tools needs to see or rewrite the operations.

    Otherwise no kernel runs, and no number is read out of a tensor to choose a shape or a branch.
    A single layer that is hooked or replaced is called as it is; see `is_stock`.
    """
    return not (
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
        or torch.is_autocast_enabled("cpu")
        or torch._C._are_functorch_transforms_active()
        or forward_ad._current_level >= 0
    )


def greatest(values: Tensor, bound: int) -> int:
    """The greatest of the values, or where that may not be read, a bound on them."""
    return int(values.max()) if is_eager() else bound


def can_compile(*tensors: Tensor) -> bool:
    """Whether a kernel may run on these: they must be ordinary tensors on the CPU."""
    return (
        is_eager()
        and not numba.config.DISABLE_JIT
        and all(type(t) in _ORDINARY and t.is_cpu and t.numel() for t in tensors)
    )


def floats(*tensors: Tensor) -> bool:
    return all(tensor.dtype is torch.float32 for tensor in tensors)


def suits_one_thread(weight: Tensor) -> bool:
    return weight.numel() <= MOST_WEIGHTS or torch.get_num_threads() == 1


def is_stock(layer: Any, kind: type[nn.Module]) -> bool:
    """Whether a kernel may stand in for the layer: nobody has replaced it or hooked into it."""
    return (
        type(layer) is kind
        and "forward" not in vars(layer)
        and not (
            layer._forward_hooks
            or layer._forward_pre_hooks
            or layer._backward_hooks
            or layer._backward_pre_hooks
            or modules._global_forward_hooks
            or modules._global_forward_pre_hooks
            or modules._global_backward_hooks
            or modules._global_backward_pre_hooks
        )
    )


def stock_weights(*layers: tuple[Any, type[nn.Module]]) -> tuple[Tensor, ...]:
    """The weight and bias of each layer in turn, if all are stock layers of their kinds."""
    if not all(is_stock(layer, kind) and layer.bias is not None for layer, kind in layers):
        return ()
    return tuple(tensor for layer, _ in layers for tensor in (layer.weight, layer.bias))
