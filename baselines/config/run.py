"""The one record of a run.

Flags, files, recipes, plans and the exam all become a `RunConfig`, which `resolve` completes. A
folder, a worker's job, a result and a loaded agent then hold that same record.
"""

from __future__ import annotations

import dataclasses
import itertools
import math
import os
import re
import typing
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from memenvs.baselines.config.settings import (
    IMITATION,
    MEMORY_PPO,
    NETWORK,
    SETTINGS,
    STOCK,
    PPOSettings,
    Settings,
)
from memenvs.baselines.reference.shipped import reference_core, tuned_defaults
from memenvs.engine.ladders import Ladder
from memenvs.engine.seeds import MAX_EPISODES
from memenvs.evaluation.identity import Configuration, preset_dials
from memenvs.evaluation.results import EPISODES
from memenvs.support.checks import checked_integer, suggestion
from memenvs.support.files import PathLike
from memenvs.support.records import as_json, convert, known_keys, plain_key

STEPS = 1_000_000  # of an algorithm that is no PPO
MAX_VARIANTS = 100
TEACHER, HIDDEN_STATE, CURRICULUM, STRUCTURE = "teacher", "hidden state", "curriculum", "structure"
AIDS = (TEACHER, HIDDEN_STATE, CURRICULUM, STRUCTURE)

_LIMITS = {
    "seed": (0, 2**64 - 1),
    "steps": (1, 10**13),
    "episodes": (1, MAX_EPISODES),
    "threads": (1, 1024),
}
# The fields that are no part of a run's configuration. Every other one is, a new one too.
_INCIDENTAL = ("seed", "episodes", "tuning", "sweep", "device", "threads", "name", "module")
OPEN = ("masks", "climb")  # if None, `resolve` decides, and a resumed run keeps what it had
_FOUND = ("module", "code")  # by `resolve`, so nobody gives them


@dataclass(frozen=True, kw_only=True)
class RunConfig:
    """A run to train. Whatever is not given comes from the defaults tuned for the id and core.

    A core or algorithm of the user's is a class or "my_file.py:MyClass". In a stored record it is
    ":MyClass", which names nothing that could be imported.
    """

    id: str
    core: Any = None  # None is the id's reference core, or no core for a stock algorithm
    algo: Any = MEMORY_PPO
    seed: int = 0
    steps: int | None = None
    dials: Mapping[str, Any] = field(default_factory=dict)
    view: str | None = None
    masks: bool | None = None  # None is True wherever the task and the algorithm have masks
    core_options: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)  # of the algorithm
    mix: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # train on all these dials
    curriculum: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # first these, in turn
    climb: bool | None = None  # up the task's ladder to the id. None is True where that fits.
    parent: Parent | str | None = None  # a finished run's folder; it begins with those weights
    episodes: int = EPISODES  # of the final evaluation
    tuning: bool = False  # evaluate on the tuning seeds
    sweep: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # also score at all these
    device: str = "cpu"
    threads: int = 1
    name: str | None = None  # what reports call it, in place of its core
    module: str = ""  # the module or file that registers the id; never stored
    code: Mapping[str, str] = field(default_factory=dict)  # digests of the user's code and files

    def __post_init__(self) -> None:
        for name in ("core", "algo"):
            if not isinstance(getattr(self, name), str | type | None):
                raise ValueError(
                    f"{name} must be a name or a class, not {getattr(self, name)!r:.80}"
                )
        object.__setattr__(self, "algo", checked_algorithm(self.algo))
        if isinstance(self.parent, os.PathLike):
            object.__setattr__(self, "parent", os.fspath(self.parent))
        if self.algo in STOCK and (self.core is not None or self.core_options):
            raise ValueError(f"{self.algo} has its own network, so it takes no core or core option")
        if self.algo in STOCK and (self.curriculum or self.mix):
            raise ValueError(
                f"{self.algo} trains on one environment, so it takes no curriculum or mix"
            )
        if self.core == "":
            raise ValueError("the core's name is empty; leave it out to get the id's own")
        for name, limits in _LIMITS.items():
            if (name, getattr(self, name)) != ("steps", None):
                object.__setattr__(self, name, checked_integer(name, getattr(self, name), *limits))
        for name in ("mix", "sweep"):
            table = getattr(self, name)
            listed = all(isinstance(values, list | tuple) for values in table.values())
            if not listed or not 1 <= math.prod(map(len, table.values())) <= MAX_VARIANTS:
                raise ValueError(
                    f"a {name} gives dials lists of values, in 1 to {MAX_VARIANTS} combinations"
                )
        lengths = {len(v) if isinstance(v, list | tuple) else 0 for v in self.curriculum.values()}
        if len(lengths) > 1 or not all(1 <= length <= MAX_VARIANTS for length in lengths):
            raise ValueError(
                f"a curriculum gives dials lists of one length, 1 to {MAX_VARIANTS}: "
                "a value for each stage"
            )

    @property
    def agent(self) -> str:
        """The name in result.json: the core's, or the stock algorithm's."""
        return name_of(self.algo if self.algo in STOCK else self.core or reference_core(self.id))

    @property
    def algo_name(self) -> str:
        """A built-in algorithm's name, or that of the user's class."""
        return name_of(self.algo)

    @property
    def label(self) -> str:
        """The agent, after the algorithm unless that is PPO."""
        return self.agent if self.algo in (MEMORY_PPO, *STOCK) else f"{self.algo_name}-{self.agent}"

    def variants(self, table: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
        """The run's dials with each combination of the values in `mix` or `sweep`."""
        return self._rungs(table, itertools.product(*table.values())) if table else [{**self.dials}]

    @property
    def stages(self) -> list[dict[str, Any]]:
        """The run's dials at each stage of its curriculum."""
        return self._rungs(self.curriculum, zip(*self.curriculum.values(), strict=True))

    def _rungs(self, names: Iterable[str], rows: Iterable[Any]) -> list[dict[str, Any]]:
        return [{**self.dials, **rung} for rung in Ladder(",".join(names), [*rows]).settings]

    # The rest is for a resolved run.

    @property
    def lineage(self) -> list[RunConfig]:
        """This run, its parent, and so on."""
        return [self, *(self.parent.run.lineage if isinstance(self.parent, Parent) else ())]

    @property
    def budget(self) -> int:
        """Its steps and those of its parents."""
        return sum(run.steps or 0 for run in self.lineage)

    @property
    def aids(self) -> list[str]:
        """Its own and its parents'. Training at any other dials counts as a curriculum."""
        used = set()
        for run in self.lineage:
            found = {
                TEACHER: run.algo == IMITATION,
                HIDDEN_STATE: run.settings.get("hidden_coef") or run.view == "state",
                CURRICULUM: any((run.climb, run.curriculum, run.mix))
                or not run.trains_on(self.id, self.dials),
                STRUCTURE: run.settings.get("structure"),
            }
            used |= {aid for aid, present in found.items() if present}
        return [aid for aid in AIDS if aid in used]

    def trains_on(self, env_id: str, dials: Mapping[str, Any]) -> bool:
        preset = preset_dials(env_id)
        return self.id == env_id and as_json({**preset, **self.dials}) == as_json(
            {**preset, **dials}
        )

    @property
    def configuration(self) -> Configuration:
        """All that decides its result, apart from its seed."""
        rest = {name: value for name, value in vars(self).items() if name not in _INCIDENTAL}
        own = {
            name: rest.pop(name) for name in ("id", "dials", "view", "settings", "steps", "code")
        }
        own |= {"agent": self.agent, "algo": self.algo_name, "options": rest.pop("core_options")}
        del rest["core"], rest["algo"]
        if isinstance(self.parent, Parent):
            rest["parent"] = self.parent.run.configuration.table()
        return Configuration(**own, training=rest)

    def stored(self) -> RunConfig:
        """Without the places of the user's code, so that no reader can be made to import it."""
        parent = self.parent
        if isinstance(parent, Parent):
            parent = dataclasses.replace(parent, run=parent.run.stored())
        named = {key: getattr(self, key) for key in ("core", "algo")}
        named |= {key: f":{name_of(code)}" for key, code in named.items() if is_own(code)}
        named |= {"id": self.id.rpartition(":")[2], "climb": bool(self.climb)}
        return dataclasses.replace(self, **named, module="", parent=parent)

    def as_json(self) -> dict[str, Any]:
        """As a file holds it."""
        return dict(as_json(dataclasses.asdict(self.stored())))


@dataclass(frozen=True, kw_only=True)
class Parent:
    """The finished run whose weights a run began with. What is not known of it is empty."""

    run: RunConfig
    checksum: str = ""  # of those weights, by which it is known wherever its folder goes
    folder: str = ""  # where it then was
    steps: int = 0  # taken, its own parent's included
    rounds: int = 0
    cpu_seconds: float = 0.0  # its own parent's included


def is_own(code: Any) -> bool:
    """Whether a core or algorithm is a user's class, or names one."""
    return isinstance(code, type) or ":" in str(code)


def name_of(code: Any) -> str:
    """Of a core or an algorithm."""
    if isinstance(code, type):
        return code.__name__
    return str(code).rpartition(":")[2] if is_own(code) else str(code).strip().lower()


def checked_algorithm(algo: Any) -> Any:
    """A user's algorithm as it is, or a built-in one's own name: "ppo" is "memory-ppo"."""
    name = name_of(algo)
    if is_own(algo) and name in SETTINGS:
        raise ValueError(f"{name} is the name of a built-in algorithm; give yours another")
    if not is_own(algo) and name not in (*SETTINGS, "ppo"):
        hint = suggestion(name, SETTINGS) or (
            f"; use {', '.join(SETTINGS)}, or your own as my_file.py:MyAlgorithm"
        )
        raise ValueError(f"unknown algorithm {algo!r:.80}{hint}")
    return algo if is_own(algo) else MEMORY_PPO if name == "ppo" else name


def default_keywords(
    env_id: str, agent: str, kind: type[Settings], view: str | None = None
) -> dict[str, Any]:
    """The steps, core options and settings of a run that names none.

    The values tuned for an id are PPO's, so other algorithms take only those of the network.
    """
    tuned = tuned_defaults(env_id, agent)
    if view == "pixels":  # a picture has no columns
        tuned["structure"] = False
    options = {} if agent in STOCK else tuned.get("core_options", {})
    if not issubclass(kind, PPOSettings):
        tuned = {"steps": STEPS, **{k: tuned[k] for k in NETWORK if k in tuned}}
    settings = {spec.name: tuned.get(spec.name, spec.default) for spec in kind.specs()}
    return {"steps": int(tuned["steps"]), "core_options": options, "settings": settings}


def overlaid(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Keywords of a run, the later over the earlier. Tables are merged key by key."""
    merged: dict[str, Any] = {}
    for key, value in (pair for layer in layers for pair in layer.items()):
        merged[key] = {**merged[key], **value} if isinstance(merged.get(key), Mapping) else value
    return merged


def keywords_in(table: Mapping[str, Any], source: PathLike) -> dict[str, Any]:
    """`RunConfig`'s keywords as a person wrote them, checked. None stands for one not given."""
    kinds = {k: v for k, v in typing.get_type_hints(RunConfig).items() if k not in _FOUND}
    kinds |= {"core": str, "algo": str, "parent": str}
    given = {k: v for k, v in known_keys(table, [*kinds], source).items() if v is not None}
    if "steps" in given:
        given["steps"] = parse_steps(given["steps"])
    given = {key: convert(value, kinds[key], f"{key} in {source}") for key, value in given.items()}
    return given | {"settings": {plain_key(k): v for k, v in given.get("settings", {}).items()}}


def parse_steps(text: object) -> int:
    """A count such as 500000, 500,000, 5e5, 500k or 0.5M."""
    spelt = re.sub(r"[_ ]", "", str(text).lower())
    # Much of the world writes 2.000 for two thousand, and 1,500M for one and a half million.
    # TOML has by now read the first as a float.
    if re.fullmatch(r"[1-9]\d{0,2}(\.\d{3}[km]?|,\d{3}[km])", spelt) or (
        isinstance(text, float) and text < 1000
    ):
        raise ValueError(f"the steps {text!r} can be read in two ways; write the whole number")
    found = re.fullmatch(
        r"(\d+\.?\d*(?:e\+?\d\d?)?)([km]?)", re.sub(r",(?=\d{3}(?!\d))", "", spelt)
    )
    if not found or len(found[1]) > 20 or not (found[2] or float(found[1]).is_integer()):
        raise ValueError(f"steps must be a count such as 500000, 500k or 2M, not {text!r:.80}")
    return round(float(found[1]) * {"": 1, "k": 1e3, "m": 1e6}[found[2]])
