"""What a report is made of: finished runs, and the runs that were planned."""

from __future__ import annotations

import dataclasses
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, TypedDict

from msgspec import Meta

from memenvs.baselines.config.run import AIDS, CURRICULUM, HIDDEN_STATE, RunConfig
from memenvs.baselines.config.settings import MEMORY_PPO, STOCK
from memenvs.evaluation.identity import Configuration, preset_dials
from memenvs.evaluation.results import RungScore
from memenvs.lifelong.life import Life
from memenvs.support.guard import FILE
from memenvs.support.records import convert

STORED = "stored:"  # begins the source of a run that ships with the package
_DETAILS = ("chat", "usage", "warnings", "episode_scores")
Number = Annotated[float, Meta(gt=-1e300, lt=1e300)]  # which refuses NaN too
Count = Annotated[int, Meta(ge=0, lt=2**62)]
CurvePoint = Annotated[list[Count | Number], Meta(min_length=2, max_length=2)]


class SweepPoint(TypedDict):
    """A run's greedy score with some dials turned."""

    dials: dict[str, Any]
    score: Number


class References(TypedDict):
    """The reference players' scores, which the result of a user's task carries."""

    random: Number
    memoryless: Number
    solver: Number


@dataclass(frozen=True, order=True)
class TaskKey:
    """An id at given dials: one row of a results table. A dial's file counts by its content."""

    id: str
    key: str
    dials: dict[str, Any] = field(compare=False)
    files: dict[str, str] = field(compare=False)  # the digests of its dials' files, by role

    @classmethod
    def of(
        cls, env_id: str, dials: Mapping[str, Any], code: Mapping[str, str] | None = None
    ) -> TaskKey:
        """Dials left out count as the id's own, so a dial added later does not split a row."""
        whole = json.loads(json.dumps({**preset_dials(env_id), **dials}, sort_keys=True))
        known = {name: code[FILE + name] for name in whole if code and FILE + name in code}
        return cls(
            env_id, json.dumps(whole | known), whole, {FILE + n: d for n, d in known.items()}
        )

    @property
    def shown(self) -> dict[str, Any]:
        """Its dials, with the start of its digest after the name of a file."""
        named = (name for name in self.dials if FILE + name in self.files)
        return self.dials | {n: f"{self.dials[n]}#{self.files[FILE + n][:6]}" for n in named}

    @property
    def order(self) -> list[tuple[int, float, str]]:
        """Sorts the tasks of one id by their dials."""
        return [dial_order(value) for value in self.dials.values()]

    @property
    def label(self) -> str:
        """The id, and the dials that differ from the id's own."""
        preset = preset_dials(self.id)
        turned = [f"{k}={v}" for k, v in self.shown.items() if k not in preset or preset[k] != v]
        return " ".join([self.id.removeprefix("memenvs/"), *turned])


@dataclass(frozen=True, kw_only=True)
class Run:
    """One evaluated agent. What an outside agent's result does not say is None or empty."""

    id: str
    agent: str
    score: Number
    episodes: Count
    dials: dict[str, Any] = field(default_factory=dict)
    view: str | None = None
    wrappers: list[Any] = field(default_factory=list)
    seed: int | None = None
    steps: Count | None = None
    cpu_seconds: Number | None = None
    episode_seeds: str = "evaluation"  # or "tuning"
    score_error: Number | None = None
    success_rate: Number | None = None
    greedy_score: Number | None = None
    parameters: Count | None = None
    state_size: Count | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    core_options: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    curve: list[CurvePoint] = field(default_factory=list)  # [steps, mean training score]
    algo: str | None = None
    name: str | None = None  # what reports call it, in place of `agent`
    budget: Count | None = None  # the steps asked for, its parent's too; `steps` may pass it
    config: RunConfig | None = None  # the run that trained it, if that was one of ours
    aids: list[str] = field(default_factory=list)  # none for plain reinforcement learning
    masks: bool | None = None  # whether it played with the task's action masks
    code: dict[str, str] = field(default_factory=dict)  # digests of what the user wrote
    options: dict[str, Any] = field(default_factory=dict)  # of a language agent's memory
    sweep: list[SweepPoint] = field(default_factory=list)
    rungs: list[RungScore] = field(default_factory=list)  # of a ladder; `score` is its height
    references: References | None = None
    kind: str | None = None  # of memory, as a user's task declares it
    details: dict[str, Any] = field(default_factory=dict)  # of its kind, such as a chat's tokens
    source: str = field(default="", compare=False)  # where it was read from

    def __post_init__(self) -> None:
        used = {*self.aids, *(self.config.aids if self.config else ())}
        used |= {HIDDEN_STATE} if self.view == "state" else set()
        used |= {CURRICULUM} if self._trained_on else set()
        object.__setattr__(self, "aids", [aid for aid in AIDS if aid in used])

    @property
    def _trained_on(self) -> dict[str, Any]:
        """The id and dials of its training, if it was scored on others."""
        config = self.config
        if config is None or not config.id or config.trains_on(self.id, self.dials):
            return {}
        return {"id": config.id, "dials": config.dials}

    @property
    def mix(self) -> Mapping[str, Sequence[Any]]:
        """The dials that were mixed in training."""
        return self.config.mix if self.config else {}

    @property
    def label(self) -> str:
        """Its name, or else its agent's."""
        return self.name or self.agent

    @property
    def tuning(self) -> bool:
        """Whether it was scored on the tuning seeds, and so is no result."""
        return self.episode_seeds == "tuning"

    @property
    def stored(self) -> bool:
        """Whether it ships with the package."""
        return self.source.startswith(STORED)

    @property
    def configuration(self) -> Configuration:
        """All that decides the result, apart from the seed."""
        trained = self.config.configuration if self.config else None
        training = {**(trained.training if trained else {}), "trained on": self._trained_on}
        return Configuration(
            id=self.id,
            agent=self.agent,
            algo=self.algo,
            dials=self.dials,
            view=self.view,
            wrappers=self.wrappers,
            settings=self.settings,
            options=self.core_options | self.options,
            steps=trained.steps if trained else self.budget or self.steps,
            training=training | {"masks": self.masks, "aids": [] if trained else self.aids},
            code={**(trained.code if trained else {}), **self.code},
        )


@dataclass(frozen=True, kw_only=True)
class Planned:
    """Seeds that an agent should have on a task."""

    id: str
    agent: str
    seeds: list[int]
    dials: dict[str, Any] = field(default_factory=dict)
    beside: str | None = None  # stored results that hold its rivals
    algo: str | None = None  # None is PPO
    name: str | None = None
    code: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, config: RunConfig, seeds: Sequence[int], beside: str | None = None) -> Planned:
        return cls(
            id=config.id,
            agent=config.agent,
            seeds=[*seeds],
            dials=dict(config.dials),
            beside=beside,
            algo=config.algo_name,
            name=config.name,
            code={role: digest for role, digest in config.code.items() if role.startswith(FILE)},
        )


@dataclass
class Results:
    """All that was read."""

    runs: list[Run] = field(default_factory=list)
    planned: list[Planned] = field(default_factory=list)
    lives: list[Life] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    named: bool = False  # the user chose the stored agents, so a figure shows them all


def task_of(record: Run | Planned) -> TaskKey:
    """The row that a record belongs to."""
    return TaskKey.of(record.id, record.dials, record.code)


def algorithm_of(algo: str | None) -> str | None:
    """None for PPO, whoever implements it, and where no algorithm is named."""
    return None if algo in (MEMORY_PPO, *STOCK) else algo


def dial_order(value: Any) -> tuple[int, float, str]:
    """None comes first, then numbers by size, then the rest as text."""
    if isinstance(value, bool) or is_number(value):
        return 1, value, ""
    return 0 if value is None else 2, 0, str(value)


def run_from(record: Mapping[str, Any], source: str) -> Run:
    """A checked run from what result.json holds. Keys that we do not know are ignored."""
    details = {key: record[key] for key in _DETAILS if key in record}
    given = {"details": details, **record, "config": record.get("run"), "source": source}
    run = convert(given, Run, source)
    if run.config is None:
        return run
    config = run.config.stored()
    # The digests of its dials' files are those of where it was scored.
    code = {role: digest for role, digest in config.code.items() if not role.startswith(FILE)}
    return dataclasses.replace(
        run,
        config=config,
        algo=config.algo_name,
        settings=dict(config.settings),
        core_options=dict(config.core_options),
        budget=config.budget or None,
        code=code | run.code,
    )


def is_number(value: Any) -> bool:
    """Whether a value is a finite int or float, and no boolean."""
    return type(value) in (int, float) and abs(value) < 1e300 and math.isfinite(value)
