"""An auxiliary loss: predict the task's hidden state from what the cores recall."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from memenvs.baselines.config.settings import AidSettings
from memenvs.baselines.networks.policy import MemoryPolicy
from memenvs.baselines.vector.vec_env import TaskVecEnv
from memenvs.engine.state import Array
from memenvs.support.checks import suggestion


class HiddenLoss:
    """A linear readout for each hidden part, and its squared error. None is part of the policy.

    A part is read from the main core, or from each object's own if the structure says whose it is.
    """

    def __init__(self, env: Any, policy: MemoryPolicy, settings: AidSettings) -> None:
        self._chosen, structure = settings.hidden_parts, policy.structure
        kinds = [None, *(structure.objects if structure else ())]
        cores = dict(zip(kinds, policy.cores(), strict=True))
        self.readout = nn.ModuleList()
        self._sources: list[Any] = []
        self._shapes: list[tuple[int, int]] = []  # objects, and numbers for each
        for name, columns in _parts(env, self._chosen).items():
            kind = structure.hidden.get(name) if structure else None
            rows = min(len(columns), len(structure.objects[kind])) if structure and kind else 1
            width = settings.object_size if kind else settings.hidden_size
            self._sources.append(cores[kind])
            self._shapes.append(columns.reshape(rows, -1).shape)
            self.readout.append(nn.utils.skip_init(nn.Linear, width, columns.size // rows))
        for weight in self.readout.to(policy.device).parameters():
            weight.detach().zero_()
        self.optimizer = torch.optim.Adam(self.readout.parameters(), betas=(0.9, 0.99))
        self.sizes = [rows * numbers for rows, numbers in self._shapes]
        self._recalled: dict[Any, Tensor] = {}

    def reader(self, env: Any) -> Callable[[], Array]:
        """A function that gives the numbers to predict as they stand, with a row for each slot."""
        parts = [part.ravel() for part in _parts(env, self._chosen).values()]
        if [*map(len, parts)] != self.sizes:
            raise ValueError(
                "these dials change the hidden state's size; choose hidden_parts that they keep"
            )
        columns = np.concatenate(parts)
        return lambda: env.setup.hidden(env.batch.memory)[:, columns].repeat(env.team, axis=0)

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        """Meanwhile, each pass through the policy leaves the cores' outputs here."""

        def keep(core: Any, inputs: Any, outputs: Any) -> None:
            self._recalled[core] = outputs[0]

        with contextlib.ExitStack() as stack:
            for core in dict.fromkeys(self._sources):
                stack.enter_context(core.register_forward_hook(keep))
            yield

    def __call__(self, hidden: Tensor, counted: Tensor) -> Tensor:
        """The last pass's error: summed over the numbers, and averaged over the counted steps."""
        errors = hidden.new_zeros(counted.shape)
        parts = zip(self.readout, self._sources, self._shapes, strict=True)
        for (read, core, shape), target in zip(parts, hidden.split(self.sizes, -1), strict=True):
            recalled = self._recalled[core].unflatten(1, (counted.shape[1], -1))[:, :, : shape[0]]
            errors = errors + (read(recalled).flatten(2) - target).square().sum(-1)
        return (errors * counted).sum() / counted.sum().clamp(min=1)

    def step(self, learning_rate: float) -> None:
        """Move the readouts down their gradients, which are then cleared."""
        self.optimizer.param_groups[0]["lr"] = learning_rate
        self.optimizer.step()
        self.optimizer.zero_grad()


def _parts(env: Any, chosen: str | None) -> dict[str, Array]:
    if not isinstance(env, TaskVecEnv):
        raise ValueError("hidden_coef needs a task's hidden state; name the task by its id")
    parts = env.setup.columns.hidden
    names = [*parts] if chosen is None else [name.strip() for name in chosen.split(",")]
    for name in names:
        if name not in parts:
            hint = suggestion(name, parts) or f"; it has {', '.join(parts)}"
            raise ValueError(f"{env.setup.id} has no hidden part {name!r:.80}{hint}")
    if not names:
        raise ValueError(f"{env.setup.id} reveals no hidden state to predict")
    return {name: parts[name] for name in names}
