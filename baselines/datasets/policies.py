"""Who plays a dataset's episodes: a reference player, a trained run, or the caller's own agent."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from memenvs import registry
from memenvs.baselines.runs.policies import load_run
from memenvs.engine.env import TaskEnv
from memenvs.engine.players import ReferenceAgent, player_names
from memenvs.engine.setup import Setup
from memenvs.engine.views import View
from memenvs.evaluation.agents import as_agent, asker
from memenvs.evaluation.foreign import MaskReader

_NO_DIALS = ("view", "render_mode", "max_episode_steps")
_NO_DATASETS = {
    "multiagent": "Minari stores single-agent episodes",
    "lifelong": "its episodes depend on the life so far; write a dataset of each of its tasks",
    "code": "it has no reference players; use OpaqueKnapsack with the text view",
}


class Behaviour:
    """An environment, and a policy with action noise that plays it.

    On our tasks the policy need not read the view that is recorded: the solver can play a dataset
    of pixels, and a network one of text.
    """

    def __init__(
        self,
        env_id: str,
        policy: Any,
        keywords: Mapping[str, Any],
        noise: float,
        seed: int,
        core: Any,
        greedy: bool,
    ) -> None:
        setup = _setup(env_id)
        given, keywords = keywords, dict(keywords)
        players = player_names(setup) if setup else ["random"]
        self.noise = noise
        self._random = np.random.default_rng([seed, 1])
        self._astray = False
        self._reads: View | None = None  # the policy's view of a task, if it has its own
        trained = None
        if not isinstance(policy, str | os.PathLike):
            self.name = type(policy).__name__
        elif isinstance(policy, str) and policy.strip().lower() in players:
            self.name, policy = policy.strip().lower(), None
        else:
            policy = trained = load_run(policy, players, core, greedy, seed)
            self.name = Path(trained.name.rpartition(":")[2]).stem
            if trained.id == env_id:
                keywords = trained.dials | keywords
            dials = {name: value for name, value in given.items() if name not in _NO_DIALS}
            trained.stage(env_id, dials)  # which refuses what it was not trained on
            if trained.view is not None:
                keywords.setdefault("view", trained.view)
        if trained is None and (core is not None or greedy):
            raise ValueError("core and greedy are for a policy that is a run folder")

        self.env: gym.Env[Any, Any] = gym.make(env_id, **keywords)
        base = self.env.unwrapped
        self.task = base if isinstance(base, TaskEnv) else None
        self._actions = copy.deepcopy(self.env.action_space)
        self._actions.seed(seed % 2**31)
        spaces = self.env.observation_space, self.env.action_space
        if self.task and (trained or policy is None):
            view = self._reads = View(self.task.setup, (trained and trained.view) or "array")
            spaces = view.observation_space(), view.action_space()
            policy = policy or ReferenceAgent(self.task.setup, self.name, "array", seed)
        if trained and tuple(trained.spaces) != spaces:
            self.env.close()
            raise ValueError(
                f"the run needs the spaces {tuple(trained.spaces)}, and {env_id} has {spaces}"
            )
        # None plays another package's environment at random.
        self._agent = None if policy is None else as_agent(policy, spaces[1])
        self._ask = None if self._agent is None else asker(self._agent)
        masked = trained is None or trained.config.masks  # a run plays as it was trained
        reader = MaskReader.of(self.env)
        self._mask: Callable[[Any], Any] = lambda info: reader.given([info])[0] if masked else None

    def reset(self) -> None:
        self._astray = False
        if self._agent is not None:
            self._agent.reset()

    def act(self, observation: Any, info: Mapping[str, Any]) -> tuple[Any, bool]:
        """The action to take, and whether it is noise. The policy is asked either way."""
        try:
            action = self._intended(observation, info)
            noisy = self._random.random() < self.noise
        except Exception:
            if not (self._astray and isinstance(self._agent, ReferenceAgent)):
                raise
            self._agent.reset()  # noise has taken it where its own moves never would
            noisy = True
        self._astray |= noisy
        return (self._at_random(info) if noisy else action), noisy

    def _intended(self, observation: Any, info: Mapping[str, Any]) -> Any:
        if self._ask is None:
            return self._at_random(info)
        if self.task is None or self._reads is None:
            return self._ask(copy.deepcopy(observation), lambda: copy.copy(self._mask(info)))
        if self._reads.name != self.task.view.name:
            observation = self._reads.show(self.task.batch, self.task.batch.look())[0]
        return self._typed(self._ask(observation, lambda: self._mask(info)))

    def _at_random(self, info: Mapping[str, Any]) -> Any:
        """An even choice among the unmasked actions."""
        if self.task is not None:
            return self._typed(int(self._random.choice(self.task.action_masks().nonzero()[0])))
        mask = info.get("action_mask") if isinstance(self._actions, gym.spaces.Discrete) else None
        return self._actions.sample(None if mask is None else np.asarray(mask, np.int8))

    def _typed(self, action: int) -> Any:
        assert self.task is not None
        if not self.task.view.is_text:
            return action
        return self.task.setup.words.command(action, self.task.batch.look()[0])


def _setup(env_id: str) -> Setup | None:
    """The task behind an id, or None for another package's environment."""
    try:
        family = registry.entry(env_id).family
    except ValueError:
        if env_id in gym.registry or ":" in env_id.removeprefix("memenvs:"):
            return None
        raise
    if family in _NO_DATASETS:
        raise ValueError(f"there are no datasets of {env_id}: {_NO_DATASETS[family]}")
    return Setup(env_id)
