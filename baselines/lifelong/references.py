"""Fine-tuning, and the single-task experts that transfer is measured against."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from memenvs.baselines.algorithms.ppo.model import MemoryPPO
from memenvs.baselines.lifelong.options import NUM_ENVS, ppo_keywords
from memenvs.engine.seeds import training_seed
from memenvs.lifelong.sb3 import Sb3Learner, narrow_state
from memenvs.support.tensors import tensor_bytes


class FineTuning(MemoryPPO):
    """One network that just goes on learning. On `scenario.jointly()` it is joint training."""

    num_envs = NUM_ENVS

    def __init__(self, env: Any, **settings: Any) -> None:
        super().__init__(env, **ppo_keywords(type(self), settings, env))

    def stored_bytes(self) -> int:
        return 0


class Experts:
    """A new network for each task. A task that has none yet is played by an untrained one."""

    num_envs = NUM_ENVS
    narrow_state = staticmethod(narrow_state)

    current: Sb3Learner

    def __init__(self, env: Any, *, seed: int = 0, **settings: Any) -> None:
        self.env = env
        self.seed = seed
        self.settings = settings
        self.experts: dict[int, Sb3Learner] = {}
        self.set_task(0)
        self.core_class = self.current.core_class

    def set_task(self, task: int) -> None:
        if task not in self.experts:
            model = FineTuning(self.env, seed=training_seed(self.seed, task), **self.settings)
            self.experts[task] = Sb3Learner(model)
        self.current = self.experts[task]

    def on_task_start(self, steps: int) -> None:
        self.current.on_task_start(steps)

    def learn(self, steps: int) -> None:
        self.current.learn(steps)

    def predict(self, observation: Any, action_masks: Any = None, **keywords: Any) -> Any:
        return self.current.predict(observation, action_masks=action_masks, **keywords)

    def hyperparameters(self) -> dict[str, Any]:
        return self.current.hyperparameters()

    def stored_bytes(self) -> int:
        weights = tensor_bytes(self.current.wrapped_model.policy.parameters())
        return weights * max(0, len(self._trained()) - 1)

    def save_state(self, folder: Path) -> None:
        for task in self._trained():
            self.experts[task].save_state(folder / f"task-{task}")

    def load_state(self, folder: Path) -> None:
        for own in folder.glob("task-*"):
            self.set_task(int(own.name.removeprefix("task-")))
            self.current.load_state(own)

    def _trained(self) -> list[int]:
        return [task for task, expert in self.experts.items() if expert.wrapped_model.rollouts]
