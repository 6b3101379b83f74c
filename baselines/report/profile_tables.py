"""The exam's tables and sheets."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from memenvs.baselines.config.settings import MEMORY_PPO
from memenvs.baselines.report import statistics
from memenvs.baselines.report.markup import (
    ABSENT,
    Table,
    bold_if,
    bold_note,
    mean_and_error,
    number,
    span,
)
from memenvs.baselines.report.pairs import all_pairs, pair_table
from memenvs.baselines.report.profile import PASS, Outcome, Probe, Profile, capacity
from memenvs.baselines.report.statistics import Bootstrap, Scores, leaders

_MARKS = {
    "†": "Another budget than the usual one on that probe.",
    "‡": "Another width than the usual one.",
    "§": "The attention window is shorter than some question reaches back.",
}
_SHEET_COLUMNS = (
    *("capacity", "mean_score", "untrained_rung", "extrapolation", "missing", "parameters"),
    *("state_size", "width", "window", "budget", "learning_rate", "tuned"),
    *("other_budget", "other_width"),
)


def profile_tables(profile: Profile) -> list[Table]:
    """Those that have something to show, in the order of a report."""
    makers = (capacities, mean_scores, extrapolation, exam_pairs, sizes, learning_rates)
    return _titled(profile, makers)


def printed_tables(profile: Profile) -> list[Table]:
    """The few for a terminal."""
    return _titled(profile, (capacities, mean_scores, extrapolation))


def suffixes(profiles: Sequence[Profile]) -> list[str]:
    """What keeps each profile's files apart. The first has the plain names."""
    names = ["-" + re.sub(r"[^a-z0-9]+", "-", one.algo.lower())[:40] for one in profiles]
    unique = [name + str(n) * (names.count(name) > 1) for n, name in enumerate(names)]
    return ["", *unique[1:]][: len(profiles)]


def conditions(profile: Profile, shown: Collection[str] | None = None) -> str:
    """What every caption has to say, of all agents or of those that are shown."""
    found = [one for outcomes in profile.outcomes.values() for one in outcomes.values()]
    width = span(one.width for one in found if not one.other_width)
    budget = span(one.budget for one in found if not one.other_budget)
    text = f" Version {profile.exam_version} of the exam." * bool(profile.exam_version) + (
        f" These results hold at this size and budget: width {width}, and {budget} steps of "
        f"{_algorithm(profile)} for each probe and seed."
    )
    others = [
        f"{agent} had width {span(one.width for one in own.values())} and "
        f"{span(one.budget for one in own.values())} steps"
        for agent, own in profile.outcomes.items()
        if agent in (shown or profile.outcomes)
        and any(one.other_width or one.other_budget for one in own.values())
    ]
    text += f" Except: {'; '.join(others)}." * bool(others)
    turned = [f"{p.name} has {k}={v}" for p in profile.probes for k, v in p.turned.items()]
    return text + f" {'; '.join(turned)}." * bool(turned)


def capacities(profile: Profile) -> Table:
    def text(one: Outcome) -> str:
        low, high = one.capacity_range
        return str(one.capacity) + f" ({low} to {high})" * (low != high)

    rows = _grid(profile, profile.probes, text, _capacity_leaders)
    caption = (
        f"The highest rung up to which the median seed closes {PASS:.0%} of the gap from the "
        "memoryless ceiling to a perfect score, or 0. Where single seeds differ, their range "
        "follows in brackets."
    )
    header = ["Agent", *(f"{probe.name} ({probe.dial})" for probe in profile.probes)]
    caption = _caption(caption, profile, rows)
    caption += " A capacity under half of the best is never bold." * bool(bold_note(rows))
    return Table("capacities", "Capacities", caption, header, rows)


def mean_scores(profile: Profile) -> Table:
    def text(one: Outcome) -> str:
        return mean_and_error(_seed_means(one))

    rows = _grid(profile, profile.probes, text, _score_leaders)
    header = ["Agent", *(probe.name for probe in profile.probes)]
    caption = (
        "The mean over the rungs, ± its standard error over seeds. The memoryless ceiling "
        "is 0 and a perfect score is 1. This tells equal capacities apart."
    )
    if len(profile.probes) > 1:
        overall = {a: statistics.mean(s) for a, s in _complete(profile, profile.probes).items()}
        best = leaders(overall)
        for agent, row in zip(profile.outcomes, rows, strict=True):
            mean = number(overall[agent].value) if agent in overall else ABSENT
            row.append(bold_if(agent in best, mean))
        header.append("Mean")
    return Table("rung-means", "Mean scaled score", _caption(caption, profile, rows), header, rows)


def extrapolation(profile: Profile) -> Table:
    def text(one: Outcome) -> str:
        return mean_and_error(one.untrained_scores) if one.untrained_scores else ABSENT

    rungs = {
        probe.name: span(one.untrained_rung for one in _column(profile, probe).values())
        for probe in profile.probes
    }
    probes = [probe for probe in profile.probes if rungs[probe.name] != ABSENT]
    rows = _grid(profile, probes, text, _untrained_leaders, untrained=True) if probes else []
    caption = (
        "The mean scaled score at twice the top rung, on which no agent was trained, ± its "
        "standard error over seeds. It counts towards no capacity."
    )
    header = ["Agent", *(f"{p.name} ({p.dial} {rungs[p.name]})" for p in probes)]
    return Table("extrapolation", "Extrapolation", _caption(caption, profile, rows), header, rows)


def exam_pairs(profile: Profile) -> Table:
    probes = _shared_probes(profile)
    pairs = all_pairs(_complete(profile, probes), statistics.mean)
    what = f"mean scaled score over {', '.join(probe.name for probe in probes)}"
    return pair_table("exam-pairs", what, pairs, profile.stored)


def sizes(profile: Profile) -> Table:
    columns = ("parameters", "state_size", "width", "window", "budget")
    rows = [
        [
            agent,
            *(span(getattr(one, column) for one in outcomes.values()) for column in columns),
            span(len(one.seeds) for one in outcomes.values()),
            "stored" if agent in profile.stored else "here",
        ]
        for agent, outcomes in profile.outcomes.items()
        if outcomes
    ]
    caption = (
        "Parameters of the whole network, numbers of state per environment, and the steps that "
        "attention sees, where a run sets them. A range is over the probes. Each rung is scored "
        f"on {span(run.episodes for run in profile.runs)} episodes."
    )
    header = ["Agent", "Parameters", "State size", "Width", "Window", "Steps", "Seeds", "Trained"]
    return Table("exam-sizes", "Size and budget", caption, header, rows)


def learning_rates(profile: Profile) -> Table:
    def text(one: Outcome | None) -> str:
        if one is None or one.learning_rate is None:
            return ABSENT
        return f"{one.learning_rate}" + " (no grid)" * (not one.tuned)

    rows = [
        [agent, *(text(outcomes.get(probe.name)) for probe in profile.probes)]
        for agent, outcomes in profile.outcomes.items()
    ]
    caption = "Chosen from a grid on tuning seeds, except where it says that no grid was run."
    header = ["Agent", *(probe.name for probe in profile.probes)]
    return Table("exam-rates", "Learning rates", caption, header, rows)


def profile_sheets(profile: Profile) -> dict[str, list[dict[str, Any]]]:
    """A row for each agent and probe, for each seed and rung, and for each pair of agents."""
    summary, ladders = [], []
    for probe in profile.probes:
        column = _column(profile, probe)
        best = {"best_capacity": _capacity_leaders(column), "best_score": _score_leaders(column)}
        for agent, one in column.items():
            who = {"algo": profile.algo, "agent": agent, "probe": probe.name, "dial": probe.dial}
            summary.append(
                who
                | {"seeds": len(one.seeds), "stored": agent in profile.stored}
                | dict(zip(("lowest_seed", "highest_seed"), one.capacity_range, strict=True))
                | {name: getattr(one, name) for name in _SHEET_COLUMNS}
                | {name: agent in found for name, found in best.items()}
            )
            whole = len(one.untrained_scores) == len(one.seeds)
            for place, seed in enumerate(one.seeds):
                points = [*zip(one.rungs, one.scores[place], strict=True)]
                if whole and one.untrained_rung:
                    points.append((one.untrained_rung, one.untrained_scores[place]))
                ladders += [
                    who | {"seed": seed, "rung": r, "trained": r in one.trained, "scaled_score": s}
                    for r, s in points
                ]
    parts = {"all": _shared_probes(profile)} | {probe.name: [probe] for probe in profile.probes}
    pairs = [
        {"probe": name} | pair.row()
        for name, probes in parts.items()
        for pair in all_pairs(_complete(profile, probes), statistics.mean)
    ]
    return {"capacities": summary, "ladders": ladders, "exam-pairs": pairs}


def _titled(profile: Profile, makers: Iterable[Callable[[Profile], Table]]) -> list[Table]:
    tables = (make(profile) for make in makers)
    return [t._replace(title=f"{t.title}, by {_algorithm(profile)}") for t in tables if t.rows]


def _algorithm(profile: Profile) -> str:
    return "PPO" if profile.algo == MEMORY_PPO else profile.algo


def _grid(
    profile: Profile,
    probes: Sequence[Probe],
    text: Callable[[Outcome], str],
    best: Callable[[dict[str, Outcome]], set[str]],
    untrained: bool = False,
) -> list[list[str]]:
    """A row for each agent, with the marks that its figures need."""
    leading = {probe.name: best(_column(profile, probe)) for probe in probes}

    def cell(agent: str, probe: str) -> str:
        one = profile.outcomes[agent].get(probe)
        if one is None:
            return "missing" if probe in profile.unfinished.get(agent, {}) else ABSENT
        short = (one.untrained_rung if untrained else one.rungs[-1]) in one.beyond_window
        marks = "†" * one.other_budget + "‡" * one.other_width + "§" * short
        seeds = f"[{len(one.seeds)} of {len(one.seeds) + one.missing} seeds]" * bool(one.missing)
        return bold_if(agent in leading[probe], " ".join(filter(None, [text(one), seeds, marks])))

    return [[agent, *(cell(agent, probe.name) for probe in probes)] for agent in profile.outcomes]


def _caption(text: str, profile: Profile, rows: Sequence[Sequence[str]]) -> str:
    shown = "".join(cell for row in rows for cell in row[1:])
    marks = "".join(f" {mark} {meaning}" for mark, meaning in _MARKS.items() if mark in shown)
    return text + conditions(profile) + bold_note(rows) + marks


def _column(profile: Profile, probe: Probe) -> dict[str, Outcome]:
    return {a: found[probe.name] for a, found in profile.outcomes.items() if probe.name in found}


def _seed_means(one: Outcome) -> list[float]:
    return [fmean(seed) for seed in one.scores]


def _shared_probes(profile: Profile) -> list[Probe]:
    """Those that every agent has which was trained here; else all."""
    own = [found for a, found in profile.outcomes.items() if found and a not in profile.stored]
    return [p for p in profile.probes if all(p.name in found for found in own)] or profile.probes


def _complete(profile: Profile, probes: Sequence[Probe]) -> dict[str, Scores]:
    """Each seed's mean score on each of these probes, for the agents that have them all."""
    return {
        agent: [_seed_means(found[probe.name]) for probe in probes]
        for agent, found in profile.outcomes.items()
        if all(probe.name in found for probe in probes)
    }


def _capacity_leaders(column: dict[str, Outcome]) -> set[str]:
    def estimate(one: Outcome) -> Bootstrap:
        return statistics.of_seeds(
            np.array(one.scores), lambda seeds: capacity(np.median(seeds, axis=1), one.rungs)
        )

    best = leaders({agent: estimate(one) for agent, one in column.items()})
    # One lucky seed of five can carry an interval up the whole ladder.
    top = max((one.capacity for one in column.values()), default=0)
    return {agent for agent in best if 0 < top <= 2 * column[agent].capacity}


def _score_leaders(column: dict[str, Outcome]) -> set[str]:
    return leaders({agent: statistics.mean([_seed_means(one)]) for agent, one in column.items()})


def _untrained_leaders(column: dict[str, Outcome]) -> set[str]:
    scored = {agent: one.untrained_scores for agent, one in column.items() if one.untrained_scores}
    return leaders({agent: statistics.mean([scores]) for agent, scores in scored.items()})
