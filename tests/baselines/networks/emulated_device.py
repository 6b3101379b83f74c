"""Train on a device that computes on the CPU, but has a GPU's rules: no mixing, and no NumPy.

It changes PyTorch for the whole process, so a test runs this file as a script.
"""

import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils import backend_registration
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from memenvs.baselines import MemoryPPO, load_agent, train_run
from memenvs.baselines.cores import CORES
from memenvs.baselines.networks.cores import lstm
from memenvs.baselines.runs.resolving import resolve

backend_registration._setup_privateuseone_for_python_backend("far")
torch.autograd.set_multithreading_enabled(False)
FAR, aten = torch.device("far", 0), torch.ops.aten
MAY_MIX = (aten.copy_, aten._to_copy)
MAY_TAKE_CPU_INDICES = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)


class Far(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset()}
        made = cls._make_wrapper_subclass(cls, held.shape, dtype=held.dtype, device=FAR, **layout)
        made.held = held
        return made

    def __tensor_flatten__(self):
        return ["held"], None

    @staticmethod
    def __tensor_unflatten__(parts, *_):
        return Far(parts["held"])

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return compute(operation, args, kwargs or {})

    def numpy(self, force=False):
        if not force:
            raise TypeError("a tensor on the device is no NumPy array")
        return self.held.detach().numpy().copy()

    def tolist(self):
        return self.held.tolist()

    def new_tensor(self, data):
        return torch.tensor(data, dtype=self.dtype, device=FAR)

    def __getitem__(self, index):
        return super().__getitem__(
            torch.tensor(index) if isinstance(index, list | np.ndarray) else index
        )


def compute(operation, args, kwargs):
    tensors = [one for one in tree_leaves((args, kwargs)) if torch.is_tensor(one)]
    there = {id(one.held): one for one in tensors if isinstance(one, Far)}
    if there and operation.overloadpacket not in MAY_MIX:
        checked = args[:1] if operation.overloadpacket in MAY_TAKE_CPU_INDICES else tensors
        if any(one.ndim and not isinstance(one, Far) for one in checked):
            raise RuntimeError(f"{operation} got tensors on two devices")
    target = kwargs.get("device")
    stays = bool(there) if target is None else torch.device(target).type == "far"
    kwargs = kwargs | ({"device": "cpu"} if target is not None and stays else {})
    plain_args, plain_kwargs = tree_map_only(Far, lambda one: one.held, (args, kwargs))
    result = operation(*plain_args, **plain_kwargs)
    if operation.overloadpacket is aten.copy_:
        return args[0]
    known = there if operation._schema.is_mutable else {}
    wrap = lambda one: known[id(one)] if id(one) in known else Far(one)  # noqa: E731
    return tree_map_only(torch.Tensor, wrap, result) if stays else result


class Everything(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return compute(operation, args, kwargs or {})


def moved_afterwards(make):
    def made(*args, device=None, **kwargs):
        return make(*args, **kwargs) if device is None else make(*args, **kwargs).to(device)

    return made


torch.tensor, torch.as_tensor = map(moved_afterwards, (torch.tensor, torch.as_tensor))
lstm.is_eager = lambda: False  # PyTorch's own LSTM wants a vendor's library

with Everything():
    with pytest.raises(RuntimeError, match="two devices"):
        torch.ones(2) + torch.ones(2, device=FAR)
    small = {"n_envs": 2, "n_steps": 4, "n_epochs": 1, "hidden_size": 16, "muon_scale": 0.2}
    for core in CORES:
        model = MemoryPPO("EndlessTMaze-Easy", core, device="far", convolution=2, **small).learn(8)
        assert all(isinstance(weight, Far) for weight in model.policy.parameters())
        model.predict(np.ones(3, np.float32), model.predict(np.ones(3, np.float32))[1])
    aided = {"structure": True, "hidden_coef": 0.1, "hidden_size": 16, "n_envs": 2}
    for algo, own in (("ppo", {"n_steps": 4}), ("imitation", {})):
        run = {"id": "ColorCubes-Easy", "core": "gru", "algo": algo, "steps": 8, "episodes": 1}
        folder = Path(sys.argv[1], algo)
        train_run(resolve(run, {"device": "far", "settings": aided | own}), folder)
        assert 0 <= load_agent(folder, device="far").evaluate(episodes=1).score <= 1
