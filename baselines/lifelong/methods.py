"""A life as a user asks for it, by names and flags, and all that `memenvs lifelong` does for it."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import importlib.util
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memenvs import registry
from memenvs.baselines.lifelong.tuned import Tuned, tuned_for
from memenvs.engine.seeds import checked_seed
from memenvs.lifelong import Life, Scenario, Suite, life_metrics, load_life
from memenvs.lifelong.checks import flag
from memenvs.lifelong.l2logger import check_empty, export_l2logger
from memenvs.lifelong.life import save_record
from memenvs.lifelong.protocol import OnProgress, live
from memenvs.lifelong.suites import SUITES, SuiteLike, make_suite, suite_name
from memenvs.lifelong.summary import check_experts
from memenvs.support.checks import require, suggestion
from memenvs.support.files import PathLike, copy_of
from memenvs.support.guard import locked
from memenvs.support.plugins import load, load_named

METHODS = {
    "finetune": "references:FineTuning",
    "clear": "clear:Clear",
    "packed": "packed:Packed",
    "ewc": "ewc:OnlineEwc",
    "packnet": "packnet:PackNet",
    "tame": "tame:Tame",
    "joint": "references:FineTuning",
    "experts": "references:Experts",
    "oer": "offline:OfflineReplay",
    "oer-random": "offline:OfflineReplay",
    "cloning": "offline:OfflineReplay",
}
_PRESETS = {"oer-random": {"selection": "random"}, "cloning": {"selection": "none"}}
PICTURE = "life.png"


@dataclass(frozen=True, kw_only=True)
class LifeFlags:
    """What the lives of one command share.

    Args:
        core: The memory core, such as gru or my_file.py:MyCore, instead of the suite's own.
        device: The learner's torch device: cpu unless given.
        tasks: How many tasks: all of Skills or of a list, and five of the others, unless given.
        suite_seed: Picks a built-in suite's tasks.
        steps_per_task: Training steps for each task, instead of the suite's own number.
        scenario: condensed, dispersed, or a TOML file.
        order: Task indices in the order of learning, for a condensed scenario.
        observe_task: Put the task's index in the observation.
        masks: Pass the tasks' action masks on.
        view: array, state, pixels, or for a method of your own text.
        num_envs: Environments side by side, instead of the method's own number.
        episodes: Per task in each evaluation between blocks, instead of the suite's own number.
        curve_points: Evaluations of a block's own tasks while it is learnt: 10 unless given.
        tuning: Evaluate on the tuning episodes.
    """

    core: str | None = None
    device: str | None = None
    tasks: int | None = None
    suite_seed: int = 0
    steps_per_task: int | None = None
    scenario: str = "condensed"
    order: tuple[int, ...] = ()
    observe_task: bool = False
    masks: bool = False
    view: str | None = None
    num_envs: int | None = None
    episodes: int | None = None
    curve_points: int | None = None
    tuning: bool = False


@dataclass(frozen=True, kw_only=True)
class LifeConfig(LifeFlags):
    """One life. `dials` go to its tasks, and `options` to its method."""

    suite: SuiteLike
    method: str = "finetune"
    seed: int = 0
    dials: Mapping[str, Any] | None = None
    options: Mapping[str, Any] | None = None

    @property
    def name(self) -> str:
        """The method's, as results show it."""
        return self.method.rpartition(":")[2] if ":" in self.method else self.method.lower()

    def planned(self) -> tuple[Life, Callable[..., Any]]:
        """The record of the life before it begins, and the method with its tuned options."""
        suite = named_suite(self.suite, self.tasks, self.suite_seed, self.dials or {})
        usual = tuned_for(suite.name, self.masks)
        scenario = self._scenario(len(suite), usual)
        flagged = {"core": self.core, "device": self.device}
        options = {**(self.options or {}), **{k: v for k, v in flagged.items() if v is not None}}
        if "seed" in options or "n_envs" in options:
            raise ValueError("use --seed and --num-envs, not --option, for those two")
        method = load_named(self.method) if ":" in self.method else built_in(self.name)
        life = Life(
            method=self.name,
            options=options,
            seed=checked_seed(self.seed),
            suite=suite,
            view=self.view or "array",
            observe_task=flag("observe_task", self.observe_task),
            masks=flag("masks", self.masks),
            scenario=scenario.jointly() if self.name == "joint" else scenario,
            num_envs=_num_envs(method, usual) if self.num_envs is None else self.num_envs,
            episode_seeds="tuning" if self.tuning else "evaluation",
            task_information="none",
        )
        tuned = {**_PRESETS.get(self.name, {}), **usual.methods.get(self.name, {})}
        return life, functools.partial(
            method, **tuned
        ) if tuned and ":" not in self.method else method

    def _scenario(self, tasks: int, usual: Tuned) -> Scenario:
        text, order = str(self.scenario), tuple(self.order) or None
        steps = usual.steps_per_task if self.steps_per_task is None else self.steps_per_task
        if text.lower() == "condensed":
            plan = Scenario.condensed(tasks, steps, order=order, episodes=usual.episodes)
        elif order:
            raise ValueError("--order is for the condensed scenario")
        elif text.lower() == "dispersed":
            plan = Scenario.dispersed(tasks, steps, episodes=usual.episodes)
        elif not Path(copy_of(text)).exists():
            raise ValueError(f"--scenario is condensed, dispersed or a file, and {text} is none")
        elif self.steps_per_task is not None:
            raise ValueError(f"{text} gives the steps of each block, so leave out --steps-per-task")
        else:
            plan = Scenario.read(text)
        sizes: dict[str, Any] = {"episodes": self.episodes, "curve_points": self.curve_points}
        return dataclasses.replace(plan, **{k: v for k, v in sizes.items() if v is not None})


def built_in(name: str) -> Any:
    """The class of one of `METHODS`."""
    if name not in METHODS:
        hint = suggestion(name, METHODS)
        hint = hint or f"; choose from {', '.join(METHODS)}, or give my_file.py:MyMethod"
        raise ValueError(f"unknown method {name!r}{hint}")
    require("baselines", "torch", "stable_baselines3", "safetensors")
    return load(f"{__package__}.{METHODS[name]}")


def named_suite(
    suite: SuiteLike, tasks: int | None, suite_seed: int, dials: Mapping[str, Any]
) -> Suite:
    """`make_suite`, for names and lists of ids as they are typed."""
    if isinstance(suite, str):
        name = suite.lower().removeprefix("memenvs/").removeprefix("lifelong")
        try:
            ids = (registry.resolve(part.strip()) for part in suite.split(",") if part.strip())
            suite = name if suite_name(name) else list(ids)
        except ValueError as error:
            raise ValueError(f"a suite is {', '.join(SUITES)} or a list of ids: {error}") from None
    flags = {"suite", "tasks", "suite_seed", "steps_per_task", "order", "view", "masks"}
    if taken := flags & set(dials):
        raise ValueError(f"use --{min(taken).replace('_', '-')}, not --set, for that")
    return make_suite(suite, tasks=tasks, suite_seed=suite_seed, **dials)


def is_built_on_ours(method: Any) -> bool:
    """Whether a method is one of our classes, or a subclass of one."""
    kinds = getattr(getattr(method, "func", method), "__mro__", ())
    return any(kind.__module__.startswith("memenvs.") for kind in kinds)


def _num_envs(method: Any, usual: Tuned) -> int | None:
    """A method that takes its number from one of our classes gets the suite's."""
    kinds: Sequence[type] = getattr(method, "__mro__", ())
    giver = next((kind.__module__ for kind in kinds if "num_envs" in vars(kind)), "")
    return usual.num_envs if giver.startswith("memenvs.") else getattr(method, "num_envs", None)


def run_method(
    suite: SuiteLike,
    method: str = "finetune",
    *,
    out: PathLike,
    experts: Sequence[PathLike] = (),
    l2logger: PathLike | None = None,
    progress: OnProgress | None = None,
    **flags: Any,
) -> Life:
    """Take a named method through a life in `out`, and draw life.png if matplotlib is installed.

    The keywords are the flags of `memenvs lifelong`, such as `seed`, `core` and `tasks`, with
    `dials` for `--set` and `options` for `--option`. The same call goes on with an interrupted
    life, and returns a finished one.
    """
    life, make = LifeConfig(suite=suite, method=method, **flags).planned()
    # These two are checked before the training, not after it.
    references = [load_life(folder) for folder in experts]
    check_experts(references, life.suite, life.scenario)
    if l2logger is not None:
        check_empty(Path(l2logger))

    with _one_thread() if is_built_on_ours(make) else contextlib.nullcontext():
        life = live(life, make, out, progress)
    if references:
        measure_against(life, references)
    if importlib.util.find_spec("matplotlib"):
        from memenvs.baselines.report.life_picture import draw_life

        with locked(out) as folder:
            draw_life(life, folder / PICTURE)
    if l2logger is not None:
        export_l2logger(life, l2logger)
    return life


def measure_against(life: Life, experts: Sequence[Life]) -> None:
    """Add the metrics that need experts to a finished life, and to its folder."""
    assert life.source is not None
    with locked(life.source) as folder:
        life.metrics = life_metrics(life, experts)
        save_record(life, folder)


def _one_thread() -> contextlib.AbstractContextManager[Any]:
    """Our networks are quickest so, and a life is then the same here as on a worker."""
    from memenvs.baselines.networks.tensors import torch_threads

    return torch_threads(1)
