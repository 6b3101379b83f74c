"""An environment under a memory wrapper: the only source of what a model is sent."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, SupportsFloat

import gymnasium as gym

from memenvs import registry
from memenvs.baselines.language.catalogue import MemoryChoice, MemoryLike, choose_memory
from memenvs.baselines.language.memories.llm import LLM
from memenvs.baselines.language.readers import Asked, Reading, reading_for
from memenvs.engine.env import TaskEnv
from memenvs.engine.families import SINGLE_AGENT
from memenvs.engine.players import Agent, ReferenceAgent
from memenvs.engine.rules import NO_MOVE
from memenvs.tasks.knapsack import PersistentAgent, StatelessAgent
from memenvs.wrappers import Memory, MemoryStore, MergeIdle


class Witness(gym.Wrapper[str, str, str, str]):
    """Stands under the memory, where every turn passes, and lets a solver follow the episode."""

    def __init__(self, env: gym.Env[str, str]) -> None:
        super().__init__(env)
        self.solver: Agent | None = None
        self.advice = ""  # the solver's move
        self.turns = 0
        self.reading: Reading | None = None  # of this episode, if the task has a reader
        self.shown = ""  # by the memory, with the next move's observation
        self.asked: list[Asked] = []
        self.invalid = False  # whether the last reply held no command, or no code that parses
        # Called at the first move after it is set, before a memory can spend or fail on that turn.
        self.on_move: Callable[[str, float], None] | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self.turns, self.invalid, self.on_move = 0, False, None
        self.reading = reading_for(self.env.setup) if isinstance(self.env, TaskEnv) else None
        self.asked = []
        if self.solver is not None:
            self.solver.reset()
            self.advice = self.solver.act(observation)
        return observation, info

    def step(self, action: str) -> tuple[str, SupportsFloat, bool, bool, dict[str, Any]]:
        bare = self.env
        if isinstance(bare, TaskEnv):
            seen = bare.batch.look()[0].copy()
            parsed = bare.view.parse(action, seen)[0]
            self.invalid = parsed == NO_MOVE
        observation, reward, terminated, truncated, info = bare.step(action)
        if not isinstance(bare, TaskEnv):
            self.invalid = info["error_type"] == "SyntaxError"
        elif self.reading and not self.invalid:
            asked = self.reading.mark(seen, parsed, float(reward) > 0, self.shown)
            self.asked += [asked] if asked else []
        self.turns += 1
        if self.solver is not None and not (terminated or truncated):
            self.advice = self.solver.act(observation)
        on_move, self.on_move = self.on_move, None
        if on_move is not None:
            on_move(action, float(reward))
        return observation, reward, terminated, truncated, info


class ChatGame:
    """`env` takes whole replies and gives whole contexts.

    A memory that is a store is made here, with `llm` as its model, unless `store` is given.
    """

    def __init__(
        self,
        env_id: str,
        dials: Mapping[str, Any],
        memory: MemoryLike | MemoryChoice,
        options: Mapping[str, Any] | None = None,
        *,
        merge_idle: bool = False,
        llm: LLM | None = None,
        store: Memory | None = None,
    ) -> None:
        family = registry.entry(env_id).family
        if family not in (*SINGLE_AGENT, "code"):
            raise ValueError(
                f"a model plays single-agent tasks and the code environment, not a {family} id"
            )
        if registry.climbs(env_id, dials):
            raise ValueError(f"a model plays one rung of a ladder, so give {env_id} a rung")
        self.id, self.is_code = env_id, family == "code"
        if reserved := dials.keys() & {"view", "render_mode"}:
            raise ValueError(f"{min(reserved)} is not a dial: a model always plays the text view")
        if not isinstance(memory, MemoryChoice):
            memory = choose_memory(memory, options or {})
        self.choice, self.merge_idle = memory, merge_idle
        self.bare: Any = (
            gym.make(env_id, **dials).unwrapped
            if self.is_code
            else TaskEnv(env_id, "text", **dials)
        )
        self.witness = Witness(self.bare)
        self.wrap(memory.new_store(llm) if memory.store and store is None else store)

    def wrap(self, store: Memory | None, lasting: bool = False) -> None:
        """Put `env` together anew, around this store. A lasting one is taken as it is."""
        self.memory = self.choice.wrap(self.witness, store, lasting)
        if isinstance(self.memory, MemoryStore):
            self.memory.needs_reset = not lasting
        self.env: gym.Env[str, str] = MergeIdle(self.memory) if self.merge_idle else self.memory

    @property
    def dials(self) -> dict[str, Any]:
        """Every dial, resolved, as `gym.make` takes them."""
        if not self.is_code:
            return dict(self.bare.setup.dial_values)
        return dataclasses.asdict(self.bare.dials) | dataclasses.asdict(self.bare.settings)

    def was_invalid(self, info: Mapping[str, Any]) -> bool:
        """Whether the last reply held no command, or no code that parses."""
        return self.witness.invalid

    def commands(self) -> list[str]:
        """Those that are of use now, as far as the observation shows."""
        setup, observation = self.bare.setup, self.bare.batch.look()[0]
        useful = setup.masks(observation).nonzero()[0].tolist()
        return [*dict.fromkeys(setup.words.command(action, observation) for action in useful)]

    def follow_solver(self) -> None:
        """From the next reset on, `witness.advice` is the solver's move."""
        if not self.is_code:
            self.witness.solver = ReferenceAgent(self.bare.setup, "solver", "text")
        elif self.bare.settings.runtime == "stateless":
            self.witness.solver = StatelessAgent()
        else:
            self.witness.solver = PersistentAgent()
