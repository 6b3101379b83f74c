"""Each feature through each interface, small and large, as a multiple of a plainer way's cost.

    python -m tools.speed.interfaces [SECTION ...]

Costs are CPU time, with random actions and resets included. The two sides of a row take turns, and
each counts its best round, so a busy machine slows both alike.
"""

from __future__ import annotations

import functools
import importlib
import itertools
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

import memenvs
from memenvs import registry, wrappers
from memenvs.engine.setup import Setup
from memenvs.render.scenes import scene_of

POPGYM = "popgym:popgym-RepeatFirstEasy-v0"
MAZE, HOUSE, KITCHEN = (f"memenvs/{name}-v0" for name in ("EndlessTMaze", "Cleaning", "Cooking"))
ROUNDS, SECONDS = 5, 0.008
OPTIONS: dict[str, dict[str, Any]] = {
    "Delay": {"steps": 4},
    "MaskFeatures": {"features": [0, 1]},
    "RandomProjection": {"size": 32},
}
RANDOM = np.random.default_rng(0)
Work = Callable[[], object]


class Row(NamedTuple):
    what: str
    against: str
    cost: float  # CPU seconds
    baseline: float
    target: float | None = None  # the most that the ratio should be

    def __str__(self) -> str:
        ratio = self.cost / self.baseline
        missed = (
            "" if self.target is None else f"{self.target:g}{' MISSED' * (ratio > self.target)}"
        )
        figures = f"{1e6 * self.cost:>14,.1f} us {ratio:>8.2f} x"
        return f"  {self.what:<52}{figures} {self.against:<34}{missed}".rstrip()


def costs(*works: Work) -> list[float]:
    """The seconds that a call of each takes."""
    counts = []
    for work in works:
        count = 1
        work()
        while _seconds(work, count) < SECONDS / 2:
            count *= 2
        counts.append(2 * count)
    rounds = [list(map(_seconds, works, counts)) for _ in range(ROUNDS)]
    return [float(cost) for cost in np.min(rounds, axis=0) / counts]


def _seconds(work: Work, count: int = 1) -> float:
    start = time.process_time()
    for _ in range(count):
        work()
    return time.process_time() - start


def stepping(env: Any, commands: Any = None, form: str = "{}") -> Work:
    """One step of an environment or a batch. A single one types admissible commands, if any."""
    is_batch = hasattr(env, "num_envs")
    count = len(commands) if commands else getattr(env, "single_action_space", env.action_space).n
    drawn = RANDOM.integers(count, size=(61, env.num_envs) if is_batch else 997)
    if is_batch:
        rows = itertools.cycle([[commands[i] for i in row] for row in drawn] if commands else drawn)
        env.reset()
        return lambda: env.step(next(rows))
    actions, info = itertools.cycle(drawn.tolist()), env.reset(seed=0)[1]

    def step() -> None:
        nonlocal info
        action = next(actions)
        if commands:
            listed = info.get("admissible_commands") or commands
            action = form.format(listed[action % len(listed)])
        _, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            info = env.reset()[1]

    return step


def make(env_id: str, size: int = 1, view: str = "array", **dials: Any) -> Any:
    """One environment for a size of 1, and otherwise a batch."""
    maker = gym.make if size == 1 else functools.partial(gym.make_vec, num_envs=size)
    return maker(env_id, view=view, **dials)


def _name(env_id: str, size: int) -> str:
    return f"{env_id.removeprefix('memenvs/')} x {size:,}"


def _defaults() -> list[str]:
    ids = memenvs.ids(latest=True) + memenvs.ids("probe", latest=True)
    return [env_id for env_id in ids if registry.entry(env_id).preset is None]


def arrays() -> Iterator[Row]:
    for size in 1, 16, 1024:
        peer = stepping(gym.make(POPGYM) if size == 1 else gym.make_vec(POPGYM, size))
        hard = [env_id.replace("-v", "-Hard-v") for env_id in _defaults()] * (size != 16)
        ids = _defaults() + hard
        *ours, theirs = costs(*(stepping(make(env_id, size)) for env_id in ids), peer)
        for env_id, cost in zip(ids, ours, strict=True):
            yield Row(_name(env_id, size), "POPGym", cost, theirs)


def views() -> Iterator[Row]:
    for env_id, view, size in itertools.product(_defaults(), ("text", "pixels"), (1, 256)):
        setup = Setup(env_id)
        if view == "text" or scene_of(setup).stencil is not None:
            ours = stepping(
                make(env_id, size, view), setup.action_names if view == "text" else None
            )
            bare = stepping(make(env_id, size))
            yield Row(f"{view}, {_name(env_id, size)}", "the array view", *costs(ours, bare))


def array_wrappers() -> Iterator[Row]:
    theirs = importlib.import_module("popgym.wrappers").PreviousAction(gym.make(POPGYM).unwrapped)
    both = costs(stepping(wrappers.PreviousAction(make(MAZE))), stepping(theirs))
    yield Row(f"PreviousAction, {_name(MAZE, 1)}", "POPGym under its own", both[0], both[1], 0.67)
    names = sorted(set(wrappers.vector.__all__) - {"TokenIds"})
    for env_id, size, name in itertools.product((MAZE, HOUSE), (1, 16, 1024), names):
        wrap = getattr(wrappers if size == 1 else wrappers.vector, name)
        env = wrap(make(env_id, size), **OPTIONS.get(name, {}))
        what, target = f"{name}, {_name(env_id, size)}", None if size == 16 else 3
        ours, bare = stepping(env), stepping(make(env_id, size))
        if size == 1024 and name in ("Noise", "RandomProjection"):
            cost, plain, own = costs(ours, bare, _arithmetic(name, make(env_id, size)))
            yield Row(f"{what}, less NumPy's arithmetic", "bare", cost - own, plain, target)
            yield Row(what, "bare", cost, plain)
        else:
            cost, plain = costs(ours, bare)
            yield Row(what, "bare", cost, plain, target)


def _arithmetic(name: str, envs: Any) -> Work:
    """What NumPy takes for the wrapper's own random numbers and matrix product."""
    seen = envs.reset(seed=0)[0]
    if name == "Noise":
        return lambda: RANDOM.standard_normal(seen.shape, np.float32)
    matrices = np.ones((len(seen), OPTIONS[name]["size"], seen.shape[1]), np.float32)
    step = stepping(envs)
    endings = sum((moved := step())[2].sum() + moved[3].sum() for _ in range(300))  # type: ignore[index]
    drawn = int(endings / 300 * matrices[0].size)
    return lambda: (matrices @ seen[..., None], RANDOM.standard_normal(drawn, np.float32))


def text_wrappers() -> Iterator[Row]:
    for env_id in MAZE, KITCHEN:
        names = Setup(env_id).action_names
        for size, wrap in (1, wrappers.TokenIds), (256, wrappers.vector.TokenIds):
            ours, bare = wrap(make(env_id, size, "text")), make(env_id, size, "text")
            both = costs(stepping(ours), stepping(bare, names))
            yield Row(f"TokenIds, {_name(env_id, size)}", "the text view", *both)
        for name in "History", "Scratchpad", "Notebook", "PrunableHistory":
            ours = getattr(wrappers, name)(make(env_id, 1, "text"))
            typed = stepping(ours, names, "<action>{}</action>")
            both = costs(typed, stepping(make(env_id, 1, "text"), names))
            yield Row(f"{name}, {_name(env_id, 1)}", "the text view", *both)


def memories() -> Iterator[Row]:
    """Pages 11 to 30 against the last twenty, in turns, with the reader as the memory's model."""
    from memenvs.baselines.language.game import ChatGame

    def turns(name: str, skipped: int) -> Work:
        game: ChatGame = ChatGame(
            "memenvs/Chronicle-Hard-v1",
            {"questions": 1},
            name,
            llm=lambda messages: reading.consult(messages),  # type: ignore[union-attr]
        )
        game.env.reset(seed=0)
        reading = game.witness.reading
        for _ in range(skipped):
            game.env.step("continue")
        return lambda: game.env.step("continue")

    for name in "retrieval", "graph", "cupmem":
        both = turns(name, 479), turns(name, 10)
        late, early = np.median([[*map(_seconds, both)] for _ in range(20)], axis=0).tolist()
        yield Row(f"a late turn of {name}, Chronicle-Hard-v1", "an early one", late, early, 3)


def teams() -> Iterator[Row]:
    paths = "memenvs/LifelongPathfinding-v0"
    for env_id, dials in ("memenvs/CueRelay-v0", {}), (paths, {}), (paths, {"agents": 64}):
        what = f"AEC, {env_id.removeprefix('memenvs/')}, {Setup(env_id, dials).team_size} agents"
        turns, parallel = costs(*_team_steps(env_id, dials))
        yield Row(what, "the parallel form", turns, parallel, 2)


def _team_steps(env_id: str, dials: dict[str, int]) -> tuple[Work, Work]:
    memenvs.register_pettingzoo()
    maker = importlib.import_module("pettingzoo").make
    turns, team = maker("aec", env_id, **dials), maker("parallel", env_id, **dials)
    agents = team.possible_agents
    drawn = RANDOM.integers(team.action_space(agents[0]).n, size=(61, len(agents))).tolist()
    moves = itertools.cycle([dict(zip(agents, row, strict=True)) for row in drawn])
    turns.reset(seed=0), team.reset(seed=0)

    def in_turns() -> None:
        for action in next(moves).values():
            _, _, terminated, truncated, _ = turns.last()
            if terminated or truncated:
                turns.reset()
            turns.step(action)

    def at_once() -> None:
        team.step(next(moves))
        if not team.agents:
            team.reset()

    return in_turns, at_once


def sb3() -> Iterator[Row]:
    from memenvs.baselines import make_vec_env

    for env_id, size in itertools.product((MAZE, HOUSE), (16, 1024)):
        ours = stepping(make_vec_env(env_id, n_envs=size, view="array"))
        bare = stepping(make(env_id, size, autoreset_mode="SameStep"))
        yield Row(f"VecEnv, {_name(env_id, size)}", "make_vec", *costs(ours, bare))


def lifelong() -> Iterator[Row]:
    for suite, size in itertools.product(("Spatial", "Skills", "Mixed"), (1, 16, 1024)):
        life = make(f"memenvs/Lifelong{suite}-v0", size, steps_per_task=10**9)
        task = life.unwrapped.suite.tasks[0]
        cost, bare = costs(stepping(life), stepping(make(task.id, size, **task.dials)))
        yield Row(f"{suite} x {size:,}", "its first task", cost, bare, 3 if size == 1 else None)


def scoring() -> Iterator[Row]:
    for env_id in MAZE, KITCHEN, "memenvs/ScavengerMaze-v1":
        solver = memenvs.solver(env_id, view="array")
        play = functools.partial(memenvs.evaluate, solver, env_id, view="array", episodes=10)
        cost, bare = costs(play, stepping(make(env_id)))
        steps = 10 * play().mean_length
        yield Row(f"a step of evaluate, {_name(env_id, 1)}", "gym.make", cost / steps, bare)


def datasets() -> Iterator[Row]:
    from memenvs.baselines.datasets import write_dataset

    cases = ("MemoryChain-Easy-v0", "array", 200), ("ScavengerMaze-v1", "array", 5)
    for name, view, episodes in *cases, ("Cooking-v0", "text", 20), ("ColorCubes-v0", "pixels", 20):
        env_id, solver = f"memenvs/{name}", memenvs.solver(f"memenvs/{name}", view="array")
        play = functools.partial(memenvs.evaluate, solver, env_id, view="array", episodes=episodes)
        with tempfile.TemporaryDirectory() as out:
            given: Any = {"out": out, "view": view, "overwrite": True, "reference_episodes": 0}
            write = functools.partial(write_dataset, env_id, "solver", episodes, **given)
            steps, played = write().total_steps, episodes * play().mean_length
            cost, bare = (min(_seconds(work) for _ in range(3)) for work in (write, play))
        yield Row(f"writing a step of {name}, {view}", "playing it", cost / steps, bare / played)


def starting() -> Iterator[Row]:
    light = _process("-c", "import gymnasium")
    for line in "--help", "list", "describe Cleaning":
        cost = _process("-m", "memenvs", *line.split())
        yield Row(f"memenvs {line}", "import gymnasium", cost, light)
    for env_id in MAZE, KITCHEN:
        first = f"import gymnasium as g; e = g.make('memenvs:{env_id}', view='array'); e.reset()"
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (_process("-c", first, NUMBA_CACHE_DIR=cache) for _ in range(2))
        yield Row(f"first step, cold cache, {_name(env_id, 1)}", "warm cache", cold, warm)


def _process(*arguments: str, **variables: str) -> float:
    """The CPU seconds of a new Python process."""
    before = sum(os.times()[2:4])
    command = [sys.executable, *arguments]
    subprocess.run(command, env=os.environ | variables, capture_output=True, check=True)
    return sum(os.times()[2:4]) - before


SECTIONS = {
    section.__name__: section
    for section in (
        *(arrays, views, array_wrappers, text_wrappers, memories, teams),
        *(sb3, lifelong, scoring, datasets, starting),
    )
}


def main(names: list[str]) -> None:
    if unknown := set(names) - SECTIONS.keys():
        sys.exit(f"there is no section {min(unknown)!r}; choose from {', '.join(SECTIONS)}")
    warnings.simplefilter("ignore")
    for name in names or SECTIONS:
        print(f"\n{name}, the worst first; the last column is the target")
        for row in sorted(SECTIONS[name](), key=lambda row: -row.cost / row.baseline):
            print(row, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
