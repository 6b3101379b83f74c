"""A Stable-Baselines3 model as a lifelong learner. `run_life` applies this by itself."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from memenvs.engine.state import Array
from memenvs.evaluation.agents import mask_keyword
from memenvs.support.code import own_classes
from memenvs.support.tensors import load_tree, save_tree, tensor_bytes

MODEL_FILE = "model.safetensors"
BUFFER_FILE = "buffer.safetensors"
MAX_BUFFER_BYTES = 2**31  # a fuller replay buffer is not saved
_COUNTERS = ("num_timesteps", "_n_updates", "_n_calls", "exploration_rate", "rollouts")


def narrow_state(state: tuple[Array, ...], kept: Array) -> tuple[Array, ...]:
    """A core's state for some of its episodes."""
    return tuple(part[kept] for part in state)


@runtime_checkable
class CoreModel(Protocol):
    """A model with a memory core and a dataclass of settings, as `MemoryPPO` is."""

    core_class: type[Any]
    core_name: str
    core_options: dict[str, Any]
    settings: Any

    def learn_part(self, steps: int, first: int, total: int) -> None:
        """Learn for `steps` more of the `total` that began at step `first`, and schedules span."""

    def seed_predictions(self, seed: int) -> None: ...


class Sb3Learner:
    """Starts each block on new episodes, and saves weights and optimiser. Hooks pass through."""

    def __init__(self, model: Any) -> None:
        self.wrapped_model = model
        self._block_start = self._block_steps = 0
        self._mask_keyword = mask_keyword(model.predict)
        if not (model.verbose or model.tensorboard_log or model._custom_logger):
            model.set_logger(Logger(None, []))  # or each call of learn makes a temporary folder
        for hook in ("set_task", "switches", "routed_to"):
            if hasattr(model, hook):
                setattr(self, hook, getattr(model, hook))
        self._ours = isinstance(model, CoreModel)
        if self._ours:
            self.narrow_state, self.core_class = narrow_state, model.core_class

    def on_task_start(self, steps: int) -> None:
        model = self.wrapped_model
        model.set_env(model.get_env(), force_reset=True)
        self._block_start, self._block_steps = model.num_timesteps, steps
        self._pass_on("on_task_start", steps)

    def learn(self, steps: int) -> None:
        if self._ours:  # schedules span the block, and not each stretch between two evaluations
            self.wrapped_model.learn_part(steps, self._block_start, self._block_steps)
        else:
            self.wrapped_model.learn(steps, reset_num_timesteps=False)

    def on_task_end(self) -> None:
        self._pass_on("on_task_end")

    def predict(
        self, observation: Any, state: Any = None, action_masks: Any = None, **keywords: Any
    ) -> Any:
        model = self.wrapped_model
        if action_masks is not None and self._mask_keyword:
            keywords[self._mask_keyword] = action_masks
        if state is None and self._ours:
            # The protocol seeds torch for each evaluation, so scores do not depend on earlier ones.
            model.seed_predictions(int(torch.randint(2**62, ())))
        return model.predict(observation, state=state, **keywords)

    def hyperparameters(self) -> dict[str, Any]:
        model = self.wrapped_model
        own = dict(self._pass_on("hyperparameters") or {})
        if not self._ours:
            return own
        core = {"core": model.core_name, "core_options": model.core_options}
        return core | dict(model.settings.values()) | own

    def stored_bytes(self) -> Any:
        model = self.wrapped_model
        if hasattr(model, "stored_bytes"):
            return model.stored_bytes()
        if own_classes(model):
            return None  # a subclass may keep anything
        return sum(array.nbytes for array in self._buffer_arrays().values())

    def save_state(self, folder: Path) -> None:
        model = self.wrapped_model
        counters = {name: getattr(model, name) for name in _COUNTERS if hasattr(model, name)}
        save_tree(folder / MODEL_FILE, {"parameters": model.get_parameters(), "counters": counters})
        if arrays := self._buffer_arrays():
            buffer = model.replay_buffer
            # One more row, because a buffer may keep the last next observation there.
            rows = {name: torch.from_numpy(a[: buffer.size() + 1]) for name, a in arrays.items()}
            if tensor_bytes(rows.values()) <= MAX_BUFFER_BYTES:
                place = {"pos": buffer.pos, "full": buffer.full}
                save_tree(folder / BUFFER_FILE, {"rows": rows, **place})
        self._pass_on("save_state", folder)

    def load_state(self, folder: Path) -> None:
        model = self.wrapped_model
        stored = load_tree(folder / MODEL_FILE)
        model.set_parameters(stored["parameters"])
        for name in set(_COUNTERS) & set(stored["counters"]):
            setattr(model, name, stored["counters"][name])
        if (folder / BUFFER_FILE).exists():
            kept = load_tree(folder / BUFFER_FILE)
            model.replay_buffer.pos, model.replay_buffer.full = kept["pos"], kept["full"]
            for name, array in self._buffer_arrays().items():
                array[: len(kept["rows"][name])] = kept["rows"][name].numpy()
        elif self._buffer_arrays():
            warnings.warn(f"{folder} has no replay buffer, so it starts empty", stacklevel=2)
        self._pass_on("load_state", folder)

    def _buffer_arrays(self) -> dict[str, Array]:
        kept = getattr(getattr(self.wrapped_model, "replay_buffer", None), "__dict__", {})
        return {name: array for name, array in kept.items() if isinstance(array, np.ndarray)}

    def _pass_on(self, hook: str, *arguments: Any) -> Any:
        found = getattr(self.wrapped_model, hook, None)
        return found(*arguments) if callable(found) else None
