"""What the exam trains: the same steps, settings and learning-rate grid for every core.

These were fixed on tuning seeds. Stored results hold only for them, so a change needs new runs.
"""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from memenvs import registry
from memenvs.baselines.algorithms.catalogue import settings_class
from memenvs.baselines.benchmark.cells import Cell
from memenvs.baselines.benchmark.variants import Entrant, configs_on
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.config.settings import (
    IMITATION,
    MEMORY_PPO,
    OWN_NETWORK,
    STOCK,
    RolloutSettings,
)
from memenvs.baselines.networks.cores.catalogue import resolve_core
from memenvs.engine.ladders import Ladder
from memenvs.engine.setup import Setup
from memenvs.support.checks import suggestion

STEPS = 1_500_000
EPISODES = 200  # at each rung; an episode asks several questions
SEEDS = 5
PROBES = ("Distraction", "KeyedRecall", "Overwrite", "ShellGame", "SelectiveCopy", "Tally")
STORED = {IMITATION: "exam", MEMORY_PPO: "exam-ppo"}  # the results that hold each track's rivals

_SHARED = {"hidden_size": 64, "lr_decay": 0.5, "batch_size": 1024, "n_epochs": 1, "muon_scale": 0.2}
_SHARED |= OWN_NETWORK
_WHOLE_EPISODES = {"n_envs": 128}
# An answer is paid at once and changes nothing later, so there is no reward to pass back.
_ROLLOUTS = {"n_envs": 32, "n_steps": 256, "gamma": 0.0, "gae_lambda": 0.0, "ent_coef": 0.1}
_RATES = {IMITATION: (3e-3, 1e-2, 3e-2)}
_OTHER_RATES = (1e-3, 3e-3, 1e-2)


def probe_id(name: str) -> str:
    """The id of one of PROBES, or of a task of the user's whose ladder has a `reach`."""
    try:
        env_id = registry.resolve(name)
        ladder = registry.entry(env_id).load().ladder
    except ValueError:
        if ":" in name:
            raise
        ladder = None
    if ladder is None or ladder.reach is None:
        hint = suggestion(name, PROBES) or f"; choose from {', '.join(PROBES)}"
        raise ValueError(f"{name!r:.80} is no probe{hint}")
    return env_id


def exam_cells(
    agents: Sequence[Entrant],
    probes: Iterable[str],
    algo: Any,
    seeds: tuple[int, ...],
    steps: int,
    match_parameters: int | str | None,
    say: Callable[[str], object],
) -> list[Cell]:
    """A cell for each agent and probe. Agents come one after another, so each ends whole."""
    if stock := [one for one in (algo, *(agent.core for agent in agents)) if one in STOCK]:
        raise ValueError(f"the exam trains cores, and {stock[0]} has a network of its own")
    kind = settings_class(algo)
    wanted = _SHARED | (_ROLLOUTS if issubclass(kind, RolloutSettings) else _WHOLE_EPISODES)
    settings = {name: value for name, value in wanted.items() if name in kind.names()}
    columns = []
    for env_id, module in {probe_id(p): p.rpartition(":")[0] for p in probes}.items():
        ladder = Setup(env_id).task.ladder
        assert ladder is not None and ladder.reach is not None
        task = RunConfig(
            id=env_id,
            module=module,
            algo=algo,
            steps=steps,
            settings=settings,
            episodes=EPISODES,
            mix={ladder.dial: ladder.rungs},
            sweep={ladder.dial: _scored_rungs(ladder)},
        )
        reach = ladder.reach(Setup(env_id, {ladder.dial: ladder.rungs[-1]}).dials)
        configs = configs_on(task, agents, reach=reach, match_parameters=match_parameters, say=say)
        rates, beside = _RATES.get(task.algo_name, _OTHER_RATES), STORED.get(task.algo_name)
        stated = map(_with_its_window, configs)
        columns.append([Cell(run, seeds, rates, beside=beside) for run in stated])
    return [cell for row in zip(*columns, strict=True) for cell in row]


def _with_its_window(run: RunConfig) -> RunConfig:
    """A window is part of the result, so even one that is left at its default is recorded."""
    window = inspect.signature(resolve_core(run.core or "")).parameters.get("window")
    if window is None or type(window.default) is not int:
        return run
    return dataclasses.replace(run, core_options={"window": window.default, **run.core_options})


def _scored_rungs(ladder: Ladder) -> tuple[int, ...]:
    return (*ladder.rungs, *[2 * ladder.rungs[-1]] * ladder.extrapolates)
