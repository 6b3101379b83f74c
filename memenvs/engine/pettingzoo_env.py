"""A multi-agent task as a PettingZoo environment, parallel or AEC."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from memenvs import registry
from memenvs.engine.batch import Batch
from memenvs.engine.screen import Screen, render_metadata
from memenvs.engine.seeds import training_seed
from memenvs.engine.setup import Setup
from memenvs.engine.state import Array
from memenvs.engine.team import Team
from memenvs.support.checks import require

require("multiagent", "pettingzoo")

import pettingzoo  # noqa: E402
from pettingzoo.utils.conversions import parallel_to_aec_wrapper  # noqa: E402
from pettingzoo.utils.env_logger import EnvLogger  # noqa: E402

ByAgent = dict[str, Any]
_BLACK_DEATH = ". SuperSuit's black_death_v3 hides endings; leave it out, as no agent leaves early"


def register_pettingzoo() -> None:
    """Add every multi-agent id to PettingZoo's parallel and AEC registries.

    Calling it again is harmless, and adds any multi-agent task that you have registered since.
    """
    forms = {
        "parallel": (pettingzoo.parallel_registry, "TeamEnv"),
        "aec": (pettingzoo.aec_registry, "aec_env"),
    }
    for env_id in registry.ids("multiagent"):
        for form, (known, maker) in forms.items():
            if env_id not in known:
                pettingzoo.register(form, env_id, f"{__name__}:{maker}", kwargs={"task_id": env_id})


class TeamEnv(pettingzoo.ParallelEnv):  # type: ignore[misc]
    """What `pettingzoo.make("parallel", id)` returns. All agents start and finish together."""

    _pickled = (b"", 0)  # the state that was last pickled, and how often
    _own_seed: int | None = None  # of a copy, for its next episode

    def __init__(
        self,
        task_id: str,
        view: str | None = None,
        render_mode: str | None = None,
        max_cycles: int | None = None,
        **dials: Any,
    ) -> None:
        if max_cycles is not None and dials.setdefault("max_steps", max_cycles) != max_cycles:
            raise ValueError("max_cycles is PettingZoo's name for max_steps; give only one of them")
        self._team = team = Team(Setup(task_id, dials), view)
        self._screen = Screen(render_mode)
        self.render_mode = render_mode
        self.max_cycles = team.setup.time_limit  # a new value holds from the next reset
        self.metadata = {"name": team.setup.id, **render_metadata(), "is_parallelizable": True}
        self.possible_agents = [f"agent_{member}" for member in range(team.size)]
        self.agents: list[str] = []
        self._seed: int | None = None
        self._process = os.getpid()
        self.observation_spaces = {a: team.view.observation_space() for a in self.possible_agents}
        self.action_spaces = {a: team.view.action_space() for a in self.possible_agents}
        low, high = team.setup.task.bounds
        self.state_space = spaces.Box(low, high, (team.setup.hidden_size,), np.float32)

    def __getstate__(self) -> dict[str, Any]:
        """SuperSuit makes its copies by pickling, and they must not all play the same episodes.

        So only the first pickle of a moment keeps the stream beyond the episode in progress.
        """
        moment = self.batch.memory.tobytes()
        earlier = self._pickled[1] if moment == self._pickled[0] else 0
        self._pickled = moment, earlier + 1
        state = vars(self) | {"_pickled": TeamEnv._pickled}
        forked = os.getpid() * (os.getpid() != self._process)  # its siblings count as it does
        if self.batch.started and (earlier or forked):
            start = self._own_seed or int(self.batch.column("stream")[0])
            state["_own_seed"] = training_seed(start, earlier, forked)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _process=os.getpid())

    def __deepcopy__(self, memo: dict[int, Any]) -> TeamEnv:
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__dict__.update(copy.deepcopy(vars(self), memo))
        return twin

    @property
    def setup(self) -> Setup:
        return self._team.setup

    @property
    def batch(self) -> Batch:
        return self._team.batch

    @property
    def dials(self) -> Any:
        """The resolved dials."""
        return self.setup.dials

    @cached_property
    def np_random(self) -> np.random.Generator:
        """For wrappers, such as SuperSuit's `frame_skip_v0`. The task has a stream of its own."""
        return np.random.default_rng(self._seed)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        team = self._team if self.max_cycles == self.setup.time_limit else self._retimed()
        # PettingZoo's own tests require unknown options to be ignored.
        known = {k: v for k, v in (options or {}).items() if k in team.setup.task.options}
        seed = self._own_seed if seed is None else seed
        observations = team.reset(seed, known)
        self._team, self._own_seed = team, None
        if seed is not None:
            self._seed = seed
            self.__dict__.pop("np_random", None)
        self.agents = list(self.possible_agents)
        if self.render_mode == "human":
            self.render()
        infos = self._infos(team.pool.reset_info(0))
        return dict(zip(self.agents, observations, strict=True)), infos

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        agents = self.possible_agents
        if not self.agents:
            hint = _BLACK_DEATH if isinstance(actions, Mapping) and not actions else ""
            raise ResetNeeded(f"an episode is over or has not begun; call reset before step{hint}")
        if not isinstance(actions, Mapping):
            raise ValueError(f"actions must be a dictionary by agent, not {actions!r:.80}")
        if actions.keys() != self.action_spaces.keys():
            wrong = min(actions.keys() ^ self.action_spaces.keys(), key=str)
            fault = "is not an agent" if wrong in actions else "has no action"
            raise ValueError(f"{wrong!r:.80} {fault}; the agents are {agents[0]} to {agents[-1]}")
        step = self._team.step([actions[agent] for agent in agents])
        ending = {}
        if step.terminated or step.truncated:
            ending = {"is_success": step.success, "score": step.score}
            self.agents = []
        if self.render_mode == "human":
            self.render()
        return (
            dict(zip(agents, step.observations, strict=True)),
            dict(zip(agents, step.rewards, strict=True)),
            dict.fromkeys(agents, step.terminated),
            dict.fromkeys(agents, step.truncated),
            self._infos(ending),
        )

    def check_action(self, agent: str, action: Any) -> None:
        """Raise ValueError if `step` would refuse this action."""
        self._team.check_action(self.possible_agents.index(agent), action)

    def state(self) -> Array:
        """The whole hidden state, for a centralised critic."""
        if not self.batch.started:
            raise ResetNeeded("call reset before state")
        state: Array = self.setup.hidden(self.batch.memory)[0]
        return state

    def render(self) -> Any:
        return self._screen.render_first(self._team.pool)

    def close(self) -> None:
        self._screen.close()

    def _retimed(self) -> Team:
        """A team with `max_cycles` as its time limit, which carries on the random stream."""
        setup = Setup(self.setup.id, self.setup.dial_values | {"max_steps": self.max_cycles})
        team = Team(setup, self._team.view.name)
        team.batch.column("stream")[:] = self.batch.column("stream")
        team.batch.started = self.batch.started
        return team

    def _infos(self, extra: Mapping[str, Any]) -> ByAgent:
        common = self.batch.first(self.setup.task.public) | dict(extra)
        if self.setup.task.mask is None:
            infos = {agent: dict(common) for agent in self.possible_agents}
        else:
            masks = zip(self.possible_agents, self._team.masks(), strict=True)
            infos = {agent: {"action_mask": mask, **common} for agent, mask in masks}
        if self._team.view.is_text:
            for info, reply in zip(infos.values(), self._team.replies(), strict=True):
                info["reply"] = reply
        return infos


class _TurnByTurn(parallel_to_aec_wrapper):  # type: ignore[misc]
    """Keeps the order of calls itself, as PettingZoo's wrapper for that is slower than a step."""

    agent_selection: str
    _turn = -1  # whose it is; -1 before the first reset

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        super().reset(seed, options)
        self._turn, self._last = 0, len(self.agents) - 1
        self._count = getattr(self.action_space(self.agents[0]), "n", np.int64(0)).item()

    def step(self, action: Any) -> None:
        if not self.env.agents:
            return self._leave(action)
        agent, turn = self.agent_selection, self._turn
        if type(action) is not int or not 0 <= action < self._count:
            self.env.check_action(agent, action)  # now, so that a bad one is never stored
        self._actions[agent] = action
        if turn < self._last:
            if not turn:
                self.rewards = dict.fromkeys(self.agents, 0)
            self._turn = turn + 1
        else:
            self._observations, self.rewards, *rest = self.env.step(self._actions)
            self.terminations, self.truncations, self.infos = rest
            self._cumulative_rewards, self._turn = dict(self.rewards), 0
        self.agent_selection = self.possible_agents[self._turn]

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._turn < 0:
            raise ResetNeeded("call reset before last")
        agent = self.agent_selection
        return (
            self._observations[agent] if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def observe(self, agent: str) -> Any:
        if self._turn < 0:
            raise ResetNeeded("call reset before observe")
        return self._observations[agent]

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        if self._turn < 0:
            raise ResetNeeded("call reset before agent_iter")
        return super().agent_iter(max_iter)

    def _leave(self, action: Any) -> None:
        """After the ending, each agent takes a last turn with the action None."""
        if self._turn < 0:
            raise ResetNeeded("call reset before step")
        if not self.agents:
            return EnvLogger.warn_step_after_terminated_truncated()  # type: ignore[no-any-return]
        self._was_dead_step(action)


def aec_env(task_id: str, **settings: Any) -> Any:
    """What `pettingzoo.make("aec", id)` returns. The world moves when the last agent has acted."""
    return _TurnByTurn(TeamEnv(task_id, **settings))
