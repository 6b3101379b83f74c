"""No play earns more than the maximum return, or a task's score outside 0 to 1."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from memenvs.engine.state import Array
from memenvs.testing.checks.tasks import batch_of
from memenvs.testing.exploration import Explorer
from memenvs.testing.hunting import Hunt, Moves, Path, Quarry, out_of_bounds
from memenvs.testing.scripts import Call, Env, Fault, NotApplicable, Subject, Trace, ended, perform
from memenvs.testing.snapshots import freeze
from memenvs.testing.teams import JointEnv, make_joint

_WALKERS = 128  # of a task, whose states are rows of bytes
_REPLAYED = 4  # of any other environment
_CALLS_A_STEP = 10  # that those get, replays included
_LONG_ENOUGH = 300  # a small task's time limit, so that it leaves room to farm


def within_bounds(subject: Subject, trace: Trace) -> None:
    with subject.fresh() as env:
        most, total, scored = _most(subject, env), 0.0, _task_of(env) is not None
        for index, call in trace:
            if (result := perform(env, call)) is None:
                continue
            total = total + float(result["reward"]) if call.method == "step" else 0.0
            info = next(iter(result["info"].values())) if type(env) is JointEnv else result["info"]
            score = info.get("score", 0.0) if scored else 0.0
            if out_of_bounds(most, total, ended(result), 0.0):
                raise Fault(
                    f"the return reaches {total:g}, above the maximum of {most:g}; "
                    "can a reward be collected again and again?",
                    index,
                )
            if out_of_bounds(most, -np.inf, ended(result), score):
                raise Fault(f"the score is {score:g}, outside 0 to 1", index)


def hunt(subject: Subject) -> Iterator[tuple[Subject, Trace]]:
    """Scripts that passed the bounds, with the environment that each is for."""
    for variant in _variants(subject):
        random = np.random.default_rng(subject.seed)
        with contextlib.ExitStack() as stack:
            env = stack.enter_context(variant.fresh())
            world: _Rows | _Replays
            if _is_bare(env):
                world, guide = _Rows(env, _WALKERS, random), _Rows(env, 1, random)
                solver = None if type(env) is JointEnv else _solver(env)
            else:
                envs = [stack.enter_context(variant.fresh()) for _ in range(_REPLAYED)]
                world, solver = _Replays(variant, envs), variant.solver
                guide = _Replays(variant, [env])  # type: ignore[assignment]
            search, guide.solver = Hunt(world, _most(variant, env), random), solver
            try:
                left = variant.steps // 4 if solver else 0
                while left > 0:
                    left -= search.follow(guide, int(random.integers(1000)), 3 * variant.steps)
                search.roam(variant.steps * (1 if type(world) is _Rows else _CALLS_A_STEP))
            except _Spent:
                continue
            except Quarry as found:
                trace = variant.record(world.script(found.seed, found.actions))
            else:
                continue
        yield variant, trace
        raise Fault(f"{variant.source} passed its bounds once, but not when that was replayed")


def small_dials(setup: Any) -> list[dict[str, Any]]:
    """A task's lowest dials; then with one of everything, and with one and two more than lowest.

    A loop may need a spare object, and is soonest found where there is little else.
    """
    from memenvs.engine.dials import dial_specs

    task, own, found = setup.task, type(setup)(setup.id).dial_values, []
    easy = dataclasses.asdict(task.dials(**task.presets.get("Easy", {})))
    for extra, least in (0, -np.inf), (0, 1), (1, 1), (2, 1):
        values = easy | {"max_steps": _LONG_ENOUGH if least > 0 else None}
        for spec in dial_specs(task.dials)[:-1] * 3:  # one dial may free another
            wanted: Any = [easy[spec.name] != (extra == 1)] if spec.kind is bool else []
            if spec.kind is int and values[spec.name] is not None:
                lowest = int(max(least, spec.low + extra))
                wanted = range(lowest, lowest + 16)
            for value in wanted:
                with contextlib.suppress(ValueError):
                    task.dials(**values | {spec.name: value})
                    values[spec.name] = value
                    break
        dials = {name: value for name, value in values.items() if value != own[name]}
        found += [dials] * (dials not in found)
    return found


def _variants(subject: Subject) -> Iterator[Subject]:
    """The subject, and a bare task at its smallest dials too. A ladder gives its rungs."""
    with subject.fresh() as env:
        _most(subject, env)
        setup = batch_of(env).setup if _is_bare(env) else None
    if setup is None or not setup.climbs:
        yield subject
    if setup is None or setup.rung is not None:
        return
    rungs = [rung.dial_values for rung in setup.rungs]
    for dials in rungs if setup.climbs else small_dials(setup):
        given = "".join(f", {name}={value!r}" for name, value in dials.items())
        source = f"lambda: gym.make({setup.id!r}, view='array'{given})"
        make: Any = functools.partial(gym.make, setup.id, view="array", **dials)
        if setup.team_shape:
            from memenvs.engine.pettingzoo_env import TeamEnv

            source = f"lambda: pettingzoo.make('parallel', {setup.id!r}{given})"
            make = functools.partial(make_joint, TeamEnv, task_id=setup.id, **dials)
        yield dataclasses.replace(subject, make_env=make, source=source, max_return=None)


def _task_of(env: Env) -> Any:
    with contextlib.suppress(NotApplicable):
        return batch_of(env).setup
    return None


def _is_bare(env: Env) -> bool:
    """Whether this is a task with no wrapper but those that `gym.make` always adds."""
    layer: Any = env.team if isinstance(env, JointEnv) else env
    while isinstance(layer, gym.wrappers.OrderEnforcing | gym.wrappers.PassiveEnvChecker):
        layer = layer.env
    return layer is layer.unwrapped and _task_of(env) is not None


def _most(subject: Subject, env: Env) -> float:
    if subject.max_return is not None:
        return subject.max_return
    if not _is_bare(env):
        raise NotApplicable("no max_return was given")
    setup = _task_of(env)
    return float(max(setup.task.max_return(rung.dials) for rung in setup.rungs))


def _solver(env: Env) -> Any:
    from memenvs.engine.players import ReferenceAgent

    return ReferenceAgent(batch_of(env).setup, "solver", "array")


class _Rows:
    """A task in a batch, where going back is a copy of a row."""

    def __init__(self, env: Env, size: int, random: np.random.Generator) -> None:
        self.env, self.random, self.own = env, random, batch_of(env)
        self.setup, self.solver = self.own.setup, None
        self.batch = batch = type(self.own)(self.setup, size)
        self.states, batch.started = batch.memory, True
        self.last = np.zeros(size * self.setup.team_size, np.int64)
        self.habit = np.resize([0.0, 0.0, 0.2, 0.0, 0.8], len(self.last))  # of repeating a move
        self.weights = random.integers(2**63, size=self.states.shape[1] // 8) * 2 + 1
        for name in "stream", "elapsed":
            self.weights[self.setup.layout.scalars[name][0] // 8] = 0

    def begin(self, slot: int, seed: int) -> None:
        self.env.reset(seed=seed)
        self.states[slot] = self.own.memory[0]
        if self.solver:
            self.solver.reset()

    def choose(self, paths: Array) -> list[Any]:
        seen = self.batch.look()
        if self.solver:
            self.last[0] = self.solver.act(seen[0])
            return self.last.tolist()
        masks = self.setup.masks(seen).reshape(len(self.last), -1).view(bool)
        draws, count = self.random.random((3, len(masks))), masks.shape[1]
        masks[(draws[0] < 0.05) | ~masks.any(axis=1)] = True
        sizes = np.count_nonzero(masks, axis=1)
        picks = np.flatnonzero(masks)[sizes.cumsum() - 1 - (draws[1] * sizes).astype(int)] % count
        self.last = np.where(draws[2] < self.habit, self.last, picks)
        return self.last.reshape(self.batch.shape).tolist()  # type: ignore[no-any-return]

    def move(self, paths: Array) -> Moves:
        _, rewards, flags, scores, _ = self.batch.step(self.last.reshape(self.batch.shape))
        _, timed_out, _, over = flags
        words = self.states.view(np.int64)
        keys = ((words ^ (words >> 32)) @ self.weights).tolist()
        return Moves(rewards.reshape(len(keys), -1).mean(axis=1), over, timed_out, scores, keys)

    def script(self, seed: int, actions: list[Any]) -> list[Call]:
        """The actions in the environment's own form."""
        env, calls = self.env, [Call("reset", seed)]
        space: Any = env.action_space
        agents = list(env.team.possible_agents) if isinstance(env, JointEnv) else []
        is_text = isinstance(space[agents[0]] if agents else space, gym.spaces.Text)
        self.begin(0, seed)
        lone = type(self.own)(self.setup, 1)
        lone.memory[:], lone.started = self.states[0], True
        for action in actions:
            moves = np.ravel(action).tolist()
            if is_text:
                moves = list(map(self.setup.words.command, moves, np.atleast_2d(lone.look()[0])))
                lone.step([action])
            calls.append(Call("step", dict(zip(agents, moves, strict=False)) or moves[0]))
        return calls


class _Spent(Exception):
    """The calls have run out."""


class _Replays:
    """Any environments, which go back by playing a path again from its seed."""

    def __init__(self, subject: Subject, envs: list[Env]) -> None:
        self.envs, self.explorer, self.solver = envs, Explorer(subject), None
        self.scored = _task_of(envs[0]) is not None and type(envs[0]) is not JointEnv
        self.states = np.zeros((len(envs), 0), np.uint8)
        self.played: list[Path | None] = [None] * len(envs)
        self.results: list[Any] = [None] * len(envs)
        self.left = _CALLS_A_STEP * subject.steps

    def begin(self, slot: int, seed: int) -> None:
        if self.solver:
            self.solver.reset()

    def choose(self, paths: Array) -> list[Any]:
        for slot, path in enumerate(paths):
            if path is not self.played[slot]:
                back = Quarry(path)
                for call in self.script(back.seed, back.actions):
                    self._play(slot, call)
        if self.solver:
            return [copy.deepcopy(self.solver.act(self.results[0]["observation"]))]
        return [self.explorer.mixed(result) for result in self.results]

    def move(self, paths: Array) -> Moves:
        rows = []
        for slot, path in enumerate(paths):
            result, self.played[slot] = self._play(slot, Call("step", path[1])), path
            score = result["info"].get("score", 0.0) if self.scored else 0.0
            rows.append((float(result["reward"]), ended(result), bool(result["truncated"]), score))
        keys = [hash(freeze(result["observation"])) for result in self.results]
        rewards, over, timed_out, scores = map(np.array, zip(*rows, strict=True))
        return Moves(rewards, over, timed_out, scores, keys)

    def script(self, seed: int, actions: list[Any]) -> list[Call]:
        return [Call("reset", seed), *(Call("step", action) for action in actions)]

    def _play(self, slot: int, call: Call) -> Any:
        self.left -= 1
        if self.left < 0:
            raise _Spent
        self.results[slot] = perform(self.envs[slot], call)
        return self.results[slot]
