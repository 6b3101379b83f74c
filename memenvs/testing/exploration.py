"""Find scripts worth checking: short and long episodes, many episodes, and repetitive play."""

from __future__ import annotations

import copy
import itertools
import random
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from memenvs.testing.scripts import FORK, Call, Result, Subject, Trace, ended, globals_kept

Policy: TypeAlias = Callable[[Result], Any]
_FORKS = 6  # in a script, on average
_FORESIGHT = 32  # steps that the search for a long episode may take back


def simple_actions(space: spaces.Space[Any]) -> list[Any]:
    """A few plain members of a space, the plainest first: where faults and loops tend to be."""
    if isinstance(space, spaces.Discrete):
        count = int(space.n)
        return [int(space.start) + i for i in sorted({*range(min(count, 7)), count - 1})]
    if isinstance(space, spaces.Box):
        zero = np.clip(np.zeros(space.shape), space.low, space.high).astype(space.dtype)
        low = np.where(space.bounded_below, space.low, zero)
        return [zero, low, np.where(space.bounded_above, space.high, zero)]
    if isinstance(space, spaces.MultiDiscrete):
        return [space.start.copy(), space.start + space.nvec - 1]
    if isinstance(space, spaces.MultiBinary):
        return [np.zeros(space.shape, np.int8), np.ones(space.shape, np.int8)]
    if isinstance(space, spaces.Text):
        return [min(space.character_set) * space.min_length]
    if isinstance(space, spaces.Tuple | spaces.Dict):
        named = space.spaces if isinstance(space, spaces.Dict) else dict(enumerate(space.spaces))
        parts = {key: simple_actions(part) for key, part in named.items()}
        if all(parts.values()):
            ends = [{key: found[end] for key, found in parts.items()} for end in (0, -1)]
            return ends if isinstance(space, spaces.Dict) else [tuple(e.values()) for e in ends]
    return []


class Explorer:
    """Plays about `subject.steps` steps in all, the same ones for the same `subject.seed`."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.random = random.Random(subject.seed)
        with subject.fresh() as env:
            self.space = copy.deepcopy(env.action_space)
        self.space.seed(subject.seed % 2**31)
        self.simple = [*simple_actions(self.space), *subject.actions][:12]

    def traces(self) -> list[Trace]:
        """Short scripts come first, so that a fault starts its shrinking small."""
        steps = self.subject.steps
        share = max(8, steps // 50)
        traces = [self._play(self.mixed, 24, longest=8) for _ in range(2 + min(6, steps // 1000))]
        for action in self.simple[: max(2, steps // 500)]:
            traces.append(self._play(self._cycle([action]), share))
        for length in (2, 2, 3, 4)[: 1 + steps // 1000]:
            traces.append(self._play(self._cycle([self.sample() for _ in range(length)]), share))
        traces.append(self._play(self._sticky(), 2 * share))
        traces.append(self._play(self.mixed, 2 * share))
        if self.subject.solver is not None:
            traces.append(self._play(self._guided(0.0), 6 * share, guided=True))
            traces.append(self._play(self._guided(0.05), 3 * share, guided=True))
        traces.append(self._play(self.mixed, 4 * share, longest=1, reseeding=1.0))
        traces.append(self._play(self.mixed, 4 * share, longest=1, reseeding=0.0))
        traces.append(self._play(lambda _: self.sample(), 15 * share))
        traces.append(self._survive(10 * share))
        return traces

    def sample(self) -> Any:
        if self.subject.actions and self.random.random() < 0.7:
            return self.random.choice(self.subject.actions)
        space = self.space
        if isinstance(space, spaces.Discrete):
            return int(space.start) + self.random.randrange(int(space.n))
        if isinstance(space, spaces.Text):  # its own samples run to the maximum length
            length = min(space.max_length, space.min_length + self.random.randrange(12))
            return "".join(self.random.choices(sorted(space.character_set), k=length))
        return space.sample()

    def mixed(self, result: Result) -> Any:
        """Mostly what `info` offers, if it offers anything."""
        info = result["info"] if isinstance(result["info"], dict) else {}
        offered: list[Any] = []
        if isinstance(self.space, spaces.Text):
            offered = list(info.get("admissible_commands", ()))
        elif isinstance(self.space, spaces.Discrete):
            mask = np.ravel(info.get("action_mask", ()))[: self.space.n]
            offered = (mask.nonzero()[0] + self.space.start).tolist()
        if offered and self.random.random() < 0.9:
            return self.random.choice(offered)
        plain = self.simple and self.random.random() < 0.2
        return self.random.choice(self.simple) if plain else self.sample()

    def _cycle(self, actions: list[Any]) -> Policy:
        cycle = itertools.cycle(actions)
        return lambda _: next(cycle)

    def _sticky(self) -> Policy:
        def runs() -> Iterator[Any]:
            while True:
                yield from [self.sample()] * self.random.choice((1, 2, 5, 20))

        actions = runs()
        return lambda _: next(actions)

    def _guided(self, noise: float) -> Policy:
        solver = self.subject.solver

        def act(result: Result) -> Any:
            with globals_kept():  # a solver may draw from them, and replays have no solver
                if "reward" not in result:
                    solver.reset()
                try:
                    action = solver.act(copy.deepcopy(result["observation"]))
                except Exception:
                    if not noise:
                        raise
                    return self.sample()  # led astray, a solver may be at a loss
            return self.sample() if self.random.random() < noise else copy.deepcopy(action)

        return act

    def _seed(self) -> int:
        return self.random.randrange(self.random.choice((10, 1000, 1000, 2**32)))

    def _play(
        self,
        policy: Policy,
        calls: int,
        longest: int | None = None,
        reseeding: float = 0.5,
        guided: bool = False,
    ) -> Trace:
        """Episodes of at most `longest` steps, each seeded with probability `reseeding`."""
        trace = Trace(guided=guided)
        with self.subject.fresh() as env:
            result = trace.play(env, Call("reset", self._seed()))
            age = 0
            while result is not None and len(trace.calls) < calls:
                if self.random.random() < _FORKS / max(calls, 24):
                    trace.play(env, FORK)
                if ended(result) or age == longest:
                    seed = self._seed() if self.random.random() < reseeding else None
                    result, age = trace.play(env, Call("reset", seed)), 0
                else:
                    result, age = trace.play(env, Call("step", policy(result))), age + 1
        return trace

    def _survive(self, most: int) -> Trace:
        """One episode made as long as can be, by taking back the steps that led to its end."""
        first = Call("reset", self._seed())
        best: list[Call] = []
        budget, failures = 40 * most, 0
        with self.subject.fresh() as env:
            while budget > 0 and len(best) < most and failures < 100:
                taken_back = self.random.randint(1, min(_FORESIGHT, 1 + 2 * failures))
                steps = best[:-taken_back]
                policy = self._sticky() if self.random.random() < 0.3 else lambda _: self.sample()
                try:
                    env.reset(seed=first.argument)
                    over = any(any(env.step(copy.copy(c.argument))[2:4]) for c in steps)
                    while not over and len(steps) < most:
                        steps.append(Call("step", policy({})))
                        _, _, terminated, truncated, _ = env.step(copy.copy(steps[-1].argument))
                        over = terminated or truncated
                        budget *= not truncated  # nothing outlasts the time limit
                except Exception:
                    best = steps
                    break
                budget -= len(steps) + 1
                failures = 0 if len(steps) > len(best) else failures + 1
                best = max(steps, best, key=len)
        late = max(0, len(best) - 2)
        return self.subject.record([first, *best[:late], FORK, *best[late:], FORK, Call("reset")])
