"""A plan as a person writes it in TOML."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from memenvs.baselines.config.run import keywords_in, overlaid
from memenvs.evaluation.results import EPISODES
from memenvs.support.checks import suggestion
from memenvs.support.records import convert, known_keys, read_table, typed_options

PLANS = Path(__file__).parents[1] / "reference" / "plans"
MAX_COMBINATIONS = 1000

Rate = Annotated[float, Meta(gt=0, le=10)]
Table = dict[str, Any]


# The keys of a run file that describe a task. Here a `sweep` makes a task of each point.
_TASK_KEYS = ("id", "steps", "view", "masks", "episodes", "dials", "settings", "mix", "climb")


@dataclass(frozen=True, kw_only=True)
class VariantTable:
    core: str
    core_options: Table = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class PlanFile:
    """A list of one item may be written as that item."""

    tasks: list[str | Table] | str | Table = field(default_factory=list)
    cores: list[str] | str = field(default_factory=list)
    variants: dict[str, Table] = field(default_factory=dict)
    algo: str = "ppo"
    seeds: int | list[int] = 3
    core_seeds: dict[str, int | list[int]] = field(default_factory=dict)
    core_options: dict[str, Table] = field(default_factory=dict)
    match_parameters: int | str | None = None
    steps: int | float | str | None = None
    settings: Table = field(default_factory=dict)
    algo_settings: dict[str, Table] = field(default_factory=dict)  # under `settings`, by algorithm
    learning_rates: Annotated[list[Rate], Meta(min_length=1)] | Rate = field(
        default_factory=lambda: [1e-3, 3e-3, 1e-2]
    )
    default_rate: Rate | None = None
    tuning_seeds: list[int] | int = 100
    tuning_share: Annotated[float, Meta(gt=0, le=1)] = 0.5
    episodes: int = EPISODES
    stored: str | None = None

    def variant_tables(self) -> dict[str, VariantTable]:
        return {
            name: typed_options(table, VariantTable, f"the variant {name}")
            for name, table in self.variants.items()
        }

    def points(self) -> Iterator[tuple[dict[str, Any], float | None]]:
        """Each task at each point of its sweep: `RunConfig`'s keywords, and its default rate."""
        shared = {"steps": self.steps, "episodes": self.episodes, "settings": self.settings}
        for place, entry in enumerate(listed(self.tasks), 1):
            source = f"task {place}"
            table = {"id": entry} if isinstance(entry, str) else entry
            table = known_keys(table, (*_TASK_KEYS, "sweep", "default_rate"), source)
            rate = convert(table.pop("default_rate", self.default_rate), Rate | None, source)  # type: ignore[arg-type]
            sweep = {
                k: listed(v) for k, v in convert(table.pop("sweep", {}), Table, source).items()
            }
            task = overlaid(keywords_in(shared, "the plan"), keywords_in(table, source))
            if "id" not in task:
                raise ValueError(f"{source} names no id")
            if not 1 <= math.prod(map(len, sweep.values())) <= MAX_COMBINATIONS:
                raise ValueError(
                    f"the sweep of {task['id']} must have 1 to {MAX_COMBINATIONS:,} combinations"
                )
            for point in itertools.product(*sweep.values()):
                yield overlaid(task, {"dials": dict(zip(sweep, point, strict=True))}), rate


def plan_names() -> list[str]:
    """The plans that ship with the package."""
    return sorted(path.stem for path in PLANS.glob("*.toml"))


def read_plan(plan: str) -> tuple[PlanFile, Path]:
    """A plan that ships, or a TOML file, and the folder from which it names other files."""
    named = plan.lower() in plan_names()
    path = PLANS / f"{plan.lower()}.toml" if named else Path(plan)
    if not path.is_file():
        hint = suggestion(plan, plan_names()) or f"; the plans are {', '.join(plan_names())}"
        raise ValueError(f"there is no plan or file {plan!r}{hint}")
    found = typed_options(read_table("plan file", path), PlanFile, f"the plan {plan}")
    stored = found.stored or (path.stem if named else None)
    return dataclasses.replace(found, stored=stored), path.parent


def listed(value: Any) -> list[Any]:
    """A list, or else a list of this one item."""
    return value if isinstance(value, list) else [value]
