"""Measure the stored certificate scores: `python -m tools.scores [NAME[:PLAYER]...]`.

Ids and controls that are not stored yet are added. A named task ("Ballet", "Ballet-v1") is measured
again, or just one of its players ("Ballet:memoryless").

Scaled scores in published tables rest on these values. So before a released random, memoryless or
solver score moves, run `python -m tools.scores --new-version`, which sets the present ones aside.

The scores on the first few episodes are stored too, for a test to play again and compare exactly.
"""

from __future__ import annotations

import dataclasses
import math
import sys
from pathlib import Path
from typing import Any

import memenvs
from memenvs import registry
from memenvs.engine.players import player_names
from memenvs.engine.setup import Setup
from memenvs.evaluation.certificate import PLAYERS, reference_results
from memenvs.evaluation.results import EPISODES
from memenvs.support.files import read_json, write_json

ROOT = Path(__file__).parents[1]
FILE = ROOT / "baselines" / "reference" / "scores.json"
FIRST_FILE = ROOT / "tests" / "contract" / "first-scores.json"
TEAM_EPISODES = 100  # every member of a team plans for itself, in Python
FIRST_STEPS = 6000  # that the first episodes may take, for each player


def built_in_ids() -> list[str]:
    """Every id of ours that has a certificate, a page and pictures."""
    ids = memenvs.ids() + memenvs.ids("multiagent") + memenvs.ids("probe")
    return [env_id for env_id in ids if env_id.startswith("memenvs/")]


def measure(env_id: str, episodes: int) -> dict[str, Any]:
    found = dataclasses.asdict(memenvs.certify(env_id, episodes))
    del found["id"]
    return found


def completed(env_id: str, old: dict[str, Any], episodes: int, again: set[str]) -> dict[str, Any]:
    """A stored certificate, after the players that it lacks and those in `again` have played."""
    setup = Setup(env_id)
    scores = {name: old[name] for name in PLAYERS} | old["controls"] if old else {}
    due = [name for name in player_names(setup) if name in again or name not in scores]
    episodes = old.get("episodes", episodes)
    for name, found in reference_results(env_id, {}, episodes, players=due).items():
        print(f"{env_id}, {episodes} episodes: {name} {found.score:.3f}", flush=True)
        scores[name] = found.score
    return {
        "episodes": episodes,
        **{name: scores[name] for name in PLAYERS},
        "ceiling": setup.task.ceiling(setup.dials) if setup.task.ceiling else None,
        "controls": {name: scores[name] for name in setup.task.controls},
    }


def new_version() -> None:
    stored = read_json(FILE)
    write_json(FILE.with_name(f"scores-{stored['version']}.json"), stored)
    write_json(FILE, stored | {"version": stored["version"] + 1})


def main(names: list[str]) -> None:
    stored, first = read_json(FILE), read_json(FIRST_FILE)
    asked = [name.partition(":")[::2] for name in names]
    if unknown := {title for title, _ in asked} - {registry.entry(i).title for i in built_in_ids()}:
        sys.exit(f"there is no task named {', '.join(sorted(unknown))}")
    for env_id in built_in_ids():
        setup = Setup(env_id)
        again = {player for title, player in asked if title == registry.entry(env_id).title}
        if unknown := again - {"", *player_names(setup)}:
            sys.exit(f"{env_id} has no player {', '.join(sorted(unknown))}")
        whole: dict[str, Any] = {} if "" in again else stored["scores"].get(env_id, {})
        few: dict[str, Any] = {} if "" in again else first.get(env_id, {})
        episodes = TEAM_EPISODES if setup.team_shape else EPISODES
        found = completed(env_id, whole, episodes, again)
        stored["scores"][env_id] = {"dials": setup.dial_values | whole.get("dials", {}), **found}
        steps = setup.time_limit * math.prod(setup.team_shape)
        first[env_id] = completed(env_id, few, max(2, min(40, FIRST_STEPS // steps)), again)
        if (stored["scores"][env_id], first[env_id]) != (whole, few):
            write_json(FILE, stored)
            write_json(FIRST_FILE, first)


if __name__ == "__main__":
    new_version() if sys.argv[1:] == ["--new-version"] else main(sys.argv[1:])
