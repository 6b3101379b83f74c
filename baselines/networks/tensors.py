"""Networks and optimisers as named tensors, and the device that they are on."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from stable_baselines3.common.utils import get_device
from torch import Tensor, nn

from memenvs.engine.state import Array
from memenvs.support.files import PathLike
from memenvs.support.tensors import Tensors

_COMPILED = "_orig_mod."  # what torch.compile adds to a name


def checked_device(device: str | torch.device) -> torch.device:
    """The device, or ValueError. Stable-Baselines3 would fall back to the CPU without a word."""
    if device == "auto":
        return get_device("auto")
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).split("\n")[0][:120]
        raise ValueError(f"cannot use the device {device!r}: {reason}") from None


@contextlib.contextmanager
def seeded_torch(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's global generator on the CPU and this device, and put it back after.

    A bare `fork_rng` would start every GPU of the machine, even for a run on the CPU.
    """
    on_gpu = device.type == "cuda"
    with torch.random.fork_rng([device] if on_gpu else [], device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield


def widened(tensor: Tensor) -> Tensor:
    """Half precision as float32. NumPy, complex numbers and solvers have no bfloat16."""
    return tensor.float() if tensor.dtype in (torch.bfloat16, torch.float16) else tensor


def as_array(tensor: Tensor) -> Array:
    return widened(tensor).numpy(force=True)


def weights_of(network: nn.Module) -> dict[str, Tensor]:
    """Its `state_dict`, as it would be with no part compiled and with any pruning made final."""
    found = {name.replace(_COMPILED, ""): one for name, one in network.state_dict().items()}
    for name in [name.removesuffix("_mask") for name in found if name.endswith("_mask")]:
        if f"{name}_orig" in found:
            found[name] = found.pop(f"{name}_orig") * found.pop(f"{name}_mask")
    return found


def load_weights(network: nn.Module, weights: Tensors, source: PathLike) -> None:
    """Put stored weights into a network, or say why they do not fit."""
    names = {name.replace(_COMPILED, ""): name for name in network.state_dict()}
    try:
        network.load_state_dict({names.get(name, name): one for name, one in weights.items()})
    except RuntimeError as error:
        reason = " ".join(str(error).split("\n", 1)[-1].split())[:200]
        raise ValueError(f"the weights in {source} do not fit this network: {reason}") from None


def optimizer_state(optimizer: torch.optim.Optimizer) -> dict[str, Any]:
    """Its moments and learning rates. All else about it comes from the code that makes it."""
    rates = [group["lr"] for group in optimizer.param_groups]
    return {"state": optimizer.state_dict()["state"], "rates": rates}


def restore_optimizer(optimizer: torch.optim.Optimizer, saved: Mapping[str, Any]) -> None:
    """The inverse of `optimizer_state`."""
    optimizer.load_state_dict(optimizer.state_dict() | {"state": saved["state"]})
    for group, rate in zip(optimizer.param_groups, saved["rates"], strict=False):
        group["lr"] = rate


@contextlib.contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    """Run torch on this many threads, and without denormals, which slow fading memories down."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)
