"""How far cheap memories get on the versions that were made to stop them."""

from __future__ import annotations

from typing import NamedTuple

from memenvs import registry
from memenvs.baselines.results.records import Run
from memenvs.support.files import read_json
from tools import scores
from tools.runs import stored

ATTACKS = "studies/last-four"
MOST_CLOSED = 0.6  # of the gap, by each of the three, on a default or Hard id
# For each task, the control that beat version 0, and the obvious repair of it.
SHORTCUTS = {
    "StaleFacts": ("all_ties_void", "any_change"),
    "WordLearning": ("moving_average", "gated_average"),
    "ScavengerMaze": ("signposts", "stopwatch"),
}


class Closed(NamedTuple):
    """Shares of the gap from the memoryless policy to the solver."""

    before: float  # the shortcut on version 0
    shortcut: float
    repair: float
    last_four: float
    others: dict[str, float]


def later_ids() -> list[str]:
    entries = map(registry.entry, scores.built_in_ids())
    return [entry.id for entry in entries if entry.version == 1 and entry.name in SHORTCUTS]


def attack_score(run: Run) -> float:
    """Greedy or sampled, whichever did better on the tuning seeds."""
    return (run.greedy_score or 0.0) if run.details["greedy"] else run.score


def closed(env_id: str) -> Closed:
    ends = read_json(scores.FILE)["scores"]

    def shares(one: str, **more: float) -> dict[str, float]:
        low, high, controls = (ends[one][key] for key in ("memoryless", "solver", "controls"))
        return {name: (score - low) / (high - low) for name, score in (controls | more).items()}

    shortcut, repair = SHORTCUTS[registry.entry(env_id).name]
    before = shares(f"{env_id.rpartition('-v')[0]}-v0")[shortcut]
    (attack,) = (run for run in stored(ATTACKS) if run.id == env_id)
    now = shares(env_id, last_four=attack_score(attack))
    return Closed(before, now.pop(shortcut), now.pop(repair), now.pop("last_four"), now)


def parts() -> dict[str, str]:
    found = [closed(env_id) for env_id in later_ids() if "-Easy-" not in env_id]
    shortcut, repair, last_four = map(max, zip(*(one[1:4] for one in found), strict=True))
    text = (
        f"On the default and Hard ids of version 1, it closes at most {shortcut:.0%} of the gap.\n"
        f"Its obvious repair closes {repair:.0%}, and a network that sees the last four "
        f"observations {last_four:.0%}."
    )
    return {"versions": text}
