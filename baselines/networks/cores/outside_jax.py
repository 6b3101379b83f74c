"""A Flax or Equinox layer as a core. PyTorch holds its weights, and JAX does its arithmetic."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from memenvs.baselines.networks.cores.outside import Call, LayerCore, core_class, first_of
from memenvs.support.checks import require


def from_jax(
    make: Callable[..., Any],
    call: Call | None = None,
    *,
    name: str | None = None,
    state_size: Callable[[int], int] | None = None,
) -> type[nn.Module]:
    """As `from_layer`, for a module of Flax (Linen or NNX) or Equinox.

    If `make` has a parameter `key`, it gets a random key that follows from the run's seed.
    """
    require("jax", "jax")
    return core_class(_JaxCore, make, call, name, state_size)


class _JaxCore(LayerCore):
    supplied = ("key",)

    def build(self, options: dict[str, Any]) -> nn.Module:
        import jax

        kind, key = type(self), jax.random.key(int(torch.randint(2**31, ())))
        given = {"key": key} if "key" in inspect.signature(kind.make).parameters else {}
        model = kind.make(self.hidden_size, **given, **options)
        if isinstance(model, nn.Module):
            raise ValueError(f"{kind.__name__} builds a PyTorch module; use from_layer")
        if not (hasattr(model, "init") and hasattr(model, "apply")):  # its weights are its leaves
            return _Bridge(model, {}, lambda own, _, x: kind.call(own, x))
        example = np.zeros((1, 1, self.hidden_size), np.float32)
        rest = dict(model.init(key, example, method=kind.call))
        weights = rest.pop("params", {})
        return _Bridge(
            weights,
            rest,
            lambda own, fixed, x: model.apply({"params": own, **fixed}, x, method=kind.call),
        )

    def run(self, x: Tensor) -> Any:
        return self.layer(x)


class _Bridge(nn.Module):
    """Calls `function(trained, fixed, x)`. The trees' arrays are parameters and buffers here."""

    def __init__(self, trained: Any, fixed: Any, function: Callable[..., Any]) -> None:
        import jax

        super().__init__()
        leaves, tree = jax.tree.flatten((trained, fixed))
        count, places = len(jax.tree.leaves(trained)), []
        for place, leaf in enumerate(leaves):
            if isinstance(leaf, jax.Array) and jax.numpy.issubdtype(leaf.dtype, np.floating):
                places.append(place)
                if place < count:
                    self.register_parameter(f"leaf{place}", nn.Parameter(_to_torch(leaf)))
                else:
                    self.register_buffer(f"leaf{place}", _to_torch(leaf))
        self.names = [f"leaf{place}" for place in places]

        def plain(x: Any, *arrays: Any) -> Any:
            own = dict(enumerate(leaves)) | dict(zip(places, arrays, strict=True))
            return first_of(function(*jax.tree.unflatten(tree, own.values()), x))

        self.compiled = (
            jax.jit(plain),
            jax.jit(lambda *arrays: jax.vjp(plain, *arrays)),
            jax.jit(lambda pull, gradient: pull(gradient)),
        )

    def forward(self, x: Tensor) -> Tensor:
        """JAX compiles for each shape, so sizes are padded to a few. The layer is causal."""
        batch, time, _ = x.shape
        padded = nn.functional.pad(x, (0, 0, 0, _padding(time), 0, _padding(batch)))
        inputs = padded, *(getattr(self, name) for name in self.names)
        if torch.is_grad_enabled():
            y: Tensor = _Differentiable.apply(self.compiled, *inputs)  # type: ignore[no-untyped-call]
        else:
            y = _to_torch(self.compiled[0](*map(_to_array, inputs))).to(x.device)
        return y[:batch, :time]


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, compiled: Any, *inputs: Tensor) -> Tensor:
        y, ctx.pull = compiled[1](*map(_to_array, inputs))
        ctx.compiled = compiled
        return _to_torch(y).to(inputs[0].device)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        found = ctx.compiled[2](ctx.pull, _to_array(gradient))
        return None, *(_to_torch(part).to(gradient.device) for part in found)


def _padding(size: int) -> int:
    """Up to 8, 12, 16, 24, 32, 48 and so on."""
    return 8 - size if size < 8 else -size % (1 << (size.bit_length() - 2))


def _to_array(tensor: Tensor) -> Any:
    """A copy: JAX may keep it for the backward pass, while an optimiser changes the tensor."""
    return tensor.float().numpy(force=True).copy()


def _to_torch(array: Any) -> Tensor:
    return torch.from_numpy(np.array(array, np.float32))
