"""Suites: the tasks of a life, as data."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import gymnasium as gym

from memenvs import registry
from memenvs.engine.batch import Batch
from memenvs.engine.families import SINGLE_AGENT
from memenvs.engine.setup import Setup
from memenvs.lifelong.checks import MAX_TASKS
from memenvs.support.checks import checked_integer, suggestion
from memenvs.tasks.skill.rules import HALVES, IGNORED, OVERWRITES, PARTS, SIGNS, USES

SUITES = ("Spatial", "Object", "Goal", "Mixed", "Skills")
FIRST_SKILLS, SKILLS = "Skills", "Skills-v1"  # as the lives of each version name their suite
_VERSIONS = {f"{name}-v0": name for name in SUITES} | {"Skills": SKILLS, SKILLS: SKILLS}
DEFAULT_TASKS = 5
FETCH = "memenvs/Fetch-Easy-v0"
# Suite -> the dial that it varies, the part of the state that this fixes, and its other dials.
_FETCH_SUITES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "Spatial": ("layout_seed", "plan", {}),
    "Object": ("object_seed", "kinds", {}),
    "Goal": ("goal_seed", "destinations", {"bins": 4}),
}
# Part of the rules of LifelongMixed-v0: a new task must not be added here.
_MIXED = (
    "EndlessTMaze",
    "MemoryChain",
    "ColorCubes",
    "StaleFacts",
    "Ballet",
    "WordLearning",
    "OrderRecall",
    "RepeatingBandit",
    "ScavengerMaze",
    "Fetch",
)
SKILLS_STEPS = {FIRST_SKILLS: 200_000, SKILLS: 250_000}  # for each task
# Part of the rules of LifelongSkills. Each of the first tasks brings in one part.
_SKILL_TASKS = {FIRST_SKILLS: ("memenvs/Skill-v0", 128), SKILLS: ("memenvs/Skill-v1", 60)}
_DELAYED = {sign: {"delay": 3} for sign in (2, 4, 8, 11, 13, 15, 17)}  # in version 1
_LESSONS = (
    "top nothing always name",
    "bottom nothing always name",
    "top starred always name",
    "top nothing never name",
    "top nothing always opposite",
    "bottom plain always name",
    "top nothing late name",
    "top nothing always turn",
)
_COMBINATIONS = (  # of suite_seed 0
    "bottom starred never name",
    "top plain always opposite",
    "bottom starred always turn",
    "top plain never opposite",
    "bottom nothing never turn",
    "top starred late name",
    "bottom starred always opposite",
    "top starred never turn",
    "bottom plain never opposite",
    "top plain always turn",
    "bottom plain never turn",
    "bottom starred never turn",
    "top plain always name",  # these two only in version 1, which has no late rule
    "bottom nothing never name",
)
_PATIENCE = 1000  # repeats in a row after which a generator counts as exhausted


@dataclass(frozen=True)
class SuiteTask:
    """A Gymnasium id and the keywords that make it."""

    id: str
    dials: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if registry.is_task(self.id) and ":" not in self.id:  # a record must name the version
            object.__setattr__(self, "id", registry.entry(self.id).id)

    def setup(self) -> Setup | None:
        """The task on our engine, or None if it is another package's environment."""
        try:
            entry = registry.entry(self.id)
        except ValueError:
            return None
        if entry.family not in SINGLE_AGENT:
            raise ValueError(f"{self.id} is of the {entry.family} family and cannot join a suite")
        return Setup(self.id, self.dials)


@dataclass(frozen=True)
class Suite:
    """Named tasks, numbered from 0."""

    name: str
    tasks: tuple[SuiteTask, ...]

    def __len__(self) -> int:
        return len(self.tasks)

    @property
    def task_names(self) -> list[str]:
        """Each task's number, with its id and the words among its dials, where tasks differ."""
        words = [
            {"": task.id.rpartition("/")[2].removesuffix("-v0")}
            | {name: value for name, value in task.dials.items() if isinstance(value, str)}
            for task in self.tasks
        ]
        same = {pair for pair in words[0].items() if all(pair in own.items() for own in words)}
        telling = ([pair[1] for pair in own.items() if pair not in same] for own in words)
        return [f"{n} {' '.join(own)}" if own else f"task {n}" for n, own in enumerate(telling)]


SuiteLike: TypeAlias = str | Suite | Sequence[str | tuple[str, Mapping[str, Any]]]


def make_suite(
    suite: SuiteLike, *, tasks: int | None = None, suite_seed: int = 0, **dials: Any
) -> Suite:
    """A built-in suite by name, or your own from a list of ids or (id, keywords) pairs.

    `tasks` is how many: unless given, all of Skills or of a list, and five of the other suites. A
    larger number keeps the first tasks. `suite_seed` picks a built-in suite's tasks, and `dials` go
    to each.
    """
    if tasks is not None:
        tasks = checked_integer("tasks", tasks, 1, MAX_TASKS)
    suite_seed = checked_integer("suite_seed", suite_seed, 0, 2**64 - 1)
    if isinstance(suite, str):
        if (name := suite_name(suite)) is None:
            raise ValueError(
                f"suite must be one of {', '.join(SUITES)} or a list of ids, not {suite!r:.80}"
            )
        if name in _FETCH_SUITES:
            return Suite(name, _fetch_tasks(name, tasks or DEFAULT_TASKS, suite_seed, dials))
        if name in _SKILL_TASKS:
            listed = _skills(name, suite_seed, dials)
        else:
            drawn = sorted(_MIXED, key=lambda task: _number(name, suite_seed, task))
            listed = [SuiteTask(f"memenvs/{task}-Easy-v0") for task in drawn]
            tasks = tasks or DEFAULT_TASKS
    elif isinstance(suite, Suite):
        name, listed = suite.name, list(suite.tasks)
    elif isinstance(suite, Sequence) and 1 <= len(suite) <= MAX_TASKS:
        name, listed = "Custom", [_listed_task(each) for each in suite]
    else:
        raise ValueError(
            f"suite must be a name or a list of 1 to {MAX_TASKS:,} ids, not {suite!r:.80}"
        )
    if tasks is not None and tasks > len(listed):
        raise ValueError(f"tasks must be at most {len(listed)} in the {name} suite, not {tasks}")
    return Suite(
        name, tuple(SuiteTask(task.id, {**task.dials, **dials}) for task in listed[:tasks])
    )


def suite_name(text: str) -> str | None:
    """The name of the built-in suite that this stands for. Without a version, it is the newest."""
    name = text.capitalize()
    return _VERSIONS.get(name, name if name in SUITES else None)


def _listed_task(given: Any) -> SuiteTask:
    match given:
        case str(env_id):
            task = SuiteTask(env_id)
        case (str(env_id), Mapping() as keywords):
            task = SuiteTask(env_id, dict(keywords))
        case _:
            raise ValueError(f"a suite lists ids or (id, keywords) pairs, not {given!r:.80}")
    # "module:id" is only registered once gym.make has imported the module.
    if ":" not in env_id and env_id not in gym.registry and task.setup() is None:
        raise ValueError(f"unknown id {env_id!r:.80}{suggestion(env_id, gym.registry)}")
    return task


def _skills(name: str, suite_seed: int, dials: Mapping[str, Any]) -> list[SuiteTask]:
    if taken := {*PARTS, "sign"} & dials.keys():
        raise ValueError(f"the Skills suite sets {min(taken)} for each task")
    later: Sequence[str] = _COMBINATIONS
    if suite_seed:
        every = map(" ".join, itertools.product(HALVES, IGNORED, OVERWRITES, USES))
        others = (rule for rule in every if rule not in _LESSONS)
        later = sorted(others, key=lambda rule: _number("Skills", suite_seed, rule))
    rules = [rule for rule in (*_LESSONS, *later) if name == FIRST_SKILLS or "late" not in rule]
    parts = (dict(zip(PARTS, rule.split(), strict=True)) for rule in rules[:SIGNS])
    (task, static), delayed = _SKILL_TASKS[name], _DELAYED if name == SKILLS else {}
    return [
        SuiteTask(task, {**rule, "sign": sign, "static": static, **delayed.get(sign, {})})
        for sign, rule in enumerate(parts)
    ]


def _fetch_tasks(
    name: str, count: int, suite_seed: int, dials: Mapping[str, Any]
) -> tuple[SuiteTask, ...]:
    varied, part, own = _FETCH_SUITES[name]
    if varied in dials:
        raise ValueError(f"the {name} suite sets {varied} for each task; change suite_seed instead")
    fixed = {seed: _number(name, suite_seed, seed) for seed in ("layout_seed", "object_seed")}
    found: dict[bytes, SuiteTask] = {}
    draws = repeats = 0
    while len(found) < count:
        chosen = {**fixed, **own, **dials, varied: _number(name, suite_seed, draws)}
        batch = Batch(Setup(FETCH, chosen), 1)
        batch.reset()
        signature = getattr(batch.state(), part).tobytes()
        draws += 1
        repeats = repeats + 1 if signature in found else 0
        if repeats == _PATIENCE:
            raise ValueError(
                f"tasks must be at most {len(found)} in the {name} suite at these dials, "
                f"not {count}; more objects, bins or size give more distinct tasks"
            )
        found.setdefault(signature, SuiteTask(FETCH, chosen))
    return tuple(found.values())


def _number(*keys: object) -> int:
    """32 bits from a hash, which unlike NumPy's generators stays the same in every release."""
    return int.from_bytes(hashlib.sha256("/".join(map(str, keys)).encode()).digest()[:4])
