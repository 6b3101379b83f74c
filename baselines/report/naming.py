"""What a report calls each configuration: its name, and only what tells it from its namesakes.

An agent's settings are tuned for each task, so they cannot simply be compared across tasks. A
setting is shown only if it differs between namesakes on some task, and then only by those that
depart from its usual value. So the main agent keeps its plain name beside an ablation.
"""

from __future__ import annotations

import hashlib
import json
import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from memenvs.baselines.config.run import default_keywords
from memenvs.baselines.config.settings import IMITATION, SETTINGS
from memenvs.baselines.results.records import TaskKey, algorithm_of
from memenvs.evaluation.identity import Configuration
from memenvs.support.guard import FILE

Traits = Mapping[str, str]
RATE = "learning_rate"
# These are never tuned for a task, so a difference between tasks counts too.
_UNTUNED = ("core", "view", "core code", "algorithm code", "memory code")


_BY_DIAL = {"mix": "mixed", "curriculum": "staged"}


class Variant(NamedTuple):
    """One configuration on one task."""

    task: TaskKey
    name: str
    configuration: Configuration
    help: str | None  # "climbed" if that was its only aid, and else "aided" if it had any


def labels(variants: Sequence[Variant], with_algorithm: bool = True) -> list[str]:
    """A label for each, which no other on its task has. Aided and plain runs never share one."""
    traits = [traits_of(variant.configuration) for variant in variants]
    families: dict[tuple[str, str | None], dict[TaskKey, list[int]]] = {}
    on_task: dict[tuple[TaskKey, str | None], list[int]] = {}
    for place, (task, name, configuration, _) in enumerate(variants):
        algo = algorithm_of(configuration.algo)
        families.setdefault((name, algo), {}).setdefault(task, []).append(place)
        on_task.setdefault((task, algo), []).append(place)

    found = [""] * len(variants)
    for (name, algo), family in families.items():
        rows = {task: [traits[place] for place in places] for task, places in family.items()}
        usual = {
            task: _usual(
                rows[task],
                [traits[other] for other in on_task[task, algo] if other not in places],
                variants[places[0]].configuration,
            )
            for task, places in family.items()
        }
        for task, details in _details(rows, usual, tuned=algo != "chat").items():
            for place, own in zip(family[task], details, strict=True):
                kind = shown_algorithm(algo, with_algorithm)
                if with_algorithm and algo != IMITATION and (had := variants[place].help):
                    kind.append(had)
                found[place] = labelled(name, [*kind, *own])
    return _numbered(found, variants)


def shown_algorithm(algo: str | None, wanted: bool = True) -> list[str]:
    """PPO goes without saying, and a language agent's name says what it is."""
    return [str(algo)] if wanted and algorithm_of(algo) not in (None, "chat") else []


def labelled(name: str, details: Sequence[str]) -> str:
    """A name with details in brackets, which join any brackets that it ends with."""
    if not details:
        return name
    return f"{name[:-1] + ', ' if name.endswith(')') else name + ' ('}{', '.join(details)})"


def traits_of(configuration: Configuration) -> dict[str, str]:
    """A configuration but for its task, as one flat table of short texts."""
    table = configuration.table()
    settings = table["settings"]
    values = {"core": configuration.agent, "view": configuration.view, "steps": configuration.steps}
    traits = {key: _text(value) for key, value in values.items() if value is not None}
    traits |= {key: _text(settings[key]) for key in sorted(settings)}
    for key, value in sorted(table["options"].items()):
        traits[f"option {key}" if key in traits else key] = _text(value)
    for key, value in table["training"].items():
        if key in _BY_DIAL:
            traits |= {f"{_BY_DIAL[key]} {dial}": _text(each) for dial, each in value.items()}
        elif isinstance(value, dict):
            traits[key] = hashlib.sha256(_text(value).encode()).hexdigest()[:6]
        elif key != "aids":
            traits[key] = _text(value)
    for role, digest in configuration.code.items():
        traits[role if role.startswith(FILE) else f"{role} code"] = digest[:6]
    return traits


def differing(rows: Sequence[Traits]) -> list[str]:
    """The keys on which these do not all agree."""
    keys = dict.fromkeys(key for row in rows for key in row)
    return [key for key in keys if len({row.get(key) for row in rows}) > 1]


def _details(
    rows: Mapping[TaskKey, Sequence[Traits]], usual: Mapping[TaskKey, Traits], tuned: bool
) -> dict[TaskKey, list[list[str]]]:
    """What each namesake shows, by task."""
    everyone = [row for namesakes in rows.values() for row in namesakes]
    always = [
        key
        for key in differing(everyone)
        if (key in _UNTUNED or not tuned) and len({r[key] for r in everyone if key in r}) > 1
    ]
    telling = [key for namesakes in rows.values() for key in differing(namesakes) if key != RATE]
    keys = [*dict.fromkeys([*always, *telling, "view"])]

    def values(row: Traits) -> tuple[str | None, ...]:
        return tuple(map(row.get, keys))

    def departures(row: Traits, plain: Traits, keys: Iterable[str]) -> list[str]:
        return [f"{key}={row[key]}" for key in keys if row.get(key) not in (None, plain.get(key))]

    def own(task: TaskKey, row: Traits) -> list[str]:
        plain = {key: value for key, value in usual[task].items() if key not in always}
        if "view" in always or row.get("view") == "state":  # which needs no memory: never miss it
            plain["view"] = "array"
        return departures(row, plain, keys)

    # The same values get the same label on every task, even where there is no namesake.
    contested = [(task, row) for task in rows for row in rows[task] if len(rows[task]) > 1]
    known: dict[tuple[str | None, ...], list[str]] = {}
    for task, row in sorted(contested, key=lambda pair: len(own(*pair))):
        known.setdefault(values(row), own(task, row))

    details = {}
    for task, namesakes in rows.items():
        shown = [known.get(values(row), own(task, row)) for row in namesakes]
        if len(set(map(tuple, shown))) < len(set(map(values, namesakes))):
            shown = [own(task, row) for row in namesakes]
        # A grid chooses the learning rate anew for each variant, so it is the last resort.
        details[task] = [
            one + departures(row, usual[task], [RATE] * (shown.count(one) > 1))
            for one, row in zip(shown, namesakes, strict=True)
        ]
    return details


def _usual(namesakes: Sequence[Traits], others: Sequence[Traits], like: Configuration) -> Traits:
    """The values that need no mention: all share them, other agents have them, or the defaults."""
    keys = differing(namesakes)
    usual = {key: value for key, value in namesakes[0].items() if key not in keys}
    defaults = _defaults(like) if keys else {}
    for key in keys:
        own = [row.get(key) for row in namesakes]
        common = statistics.multimode(row[key] for row in others if key in row and key != RATE)
        choices = [v for v in (*common[: len(common) == 1], defaults.get(key)) if v and v in own]
        if choices and None not in own:
            usual[key] = choices[0]
    return usual


def _defaults(like: Configuration) -> Traits:
    """What `memenvs train` would use, if the algorithm is one of ours."""
    if like.algo is None or like.algo not in SETTINGS:
        return {}
    usual = default_keywords(like.id, like.agent, SETTINGS[like.algo])
    found = {"steps": usual["steps"], **usual["settings"], **usual["core_options"]}
    return {key: _text(value) for key, value in found.items()}


def _numbered(found: Sequence[str], variants: Sequence[Variant]) -> list[str]:
    """Users' names can make two labels equal after all."""
    keys = [(label, variant.task) for label, variant in zip(found, variants, strict=True)]
    earlier = [keys[:place].count(key) for place, key in enumerate(keys)]
    return [f"{label} #{n + 1}" if n else label for label, n in zip(found, earlier, strict=True)]


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    if type(value) is int and 100_000 <= value < 1e15 and value % 1000 == 0:
        return f"{value // 1000}k" if value < 1e6 else f"{value / 1e6:.15g}M"
    return json.dumps(value, sort_keys=True) if isinstance(value, dict | list) else str(value)
