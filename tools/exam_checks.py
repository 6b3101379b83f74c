"""Checks of the published exam: its room, its steadiness, the literature, and what it predicts."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import spearmanr

from memenvs import registry
from memenvs.baselines.report.profile import PASS, Outcome, Profile, capacity
from memenvs.baselines.results.records import Run
from tools.exam_plans import COUNTED_TO, EXAMPLE, SIZED_PROBE, SLOW_CORE, SLOW_STEPS, STATE_SIZES
from tools.parts import table

FAMILIES = {
    "nonlinear": ("lstm", "gru"),
    "attention": ("transformer", "gtrxl", "hcam"),
    "fixed decay": ("s5", "ffm"),
    "gated diagonal": ("mingru", EXAMPLE),
    "matrix": ("mamba2", "shm"),
    "delta rule": ("deltanet",),
}
LOST = 0.25  # of mean scaled score, below the median seed's
# The probe that should predict each task. These were named before any core had climbed them.
PREDICTORS = {"EndlessTMaze": "Distraction", "ColorCubes": "Overwrite", "StaleFacts": "SplitRecall"}
PREDICTORS |= {"TreasureHunt": "ShellGame", "Cooking": "KeyedRecall"}
PREDICTORS |= {"OpaqueKnapsack": "KeyedRecall"}


class Claim(NamedTuple):
    text: str
    source: str
    found: str
    holds: bool


def results(found: Profile) -> list[tuple[str, str, Outcome]]:
    """Core, probe and outcome, for the cores that have a memory."""
    cores = (core for core in found.outcomes if core != "mlp")
    return [(core, *pair) for core in cores for pair in found.outcomes[core].items()]


def top_rungs(found: Profile) -> dict[str, int]:
    tops = {probe: one.rungs[-1] for _, probe, one in results(found)}
    return {probe.name: tops[probe.name] for probe in found.probes}


def topped(found: Profile) -> list[str]:
    """A core's name for each ladder whose top rung it reaches."""
    return [core for core, _, one in results(found) if one.capacity == one.rungs[-1]]


def separation(found: Profile, probe: str) -> float:
    """How many times the best family's capacity is the worst's. 0 counts as half the first rung."""
    reached = {c: one.capacity or one.rungs[0] / 2 for c, p, one in results(found) if p == probe}
    owns = ([reached[core] for core in cores if core in reached] for cores in FAMILIES.values())
    best = [max(own) for own in owns if own]
    return max(best) / min(best)


def lost_seeds(one: Outcome) -> int:
    means = np.mean(one.scores, axis=1)
    return int((means < np.median(means) - LOST).sum())


def strays(one: Outcome) -> list[bool]:
    """For each seed, whether its capacity is over a rung from that of the other seeds' median."""
    scores, places = np.array(one.scores), range(1, len(one.rungs) + 1)
    others = [np.median(np.delete(scores, seed, 0), axis=0) for seed in range(len(scores))]
    moved = abs(capacity(scores, places) - capacity(np.array(others), places))
    return [bool(rungs > 1) for rungs in moved]


def room_table(found: Profile) -> str:
    every, tops = results(found), topped(found)
    moved = [stray for *_, one in every for stray in strays(one)]
    lost = [f"`{core}` on {probe}" for core, probe, one in every if lost_seeds(one)]
    least = min(separation(found, probe.name) for probe in found.probes)
    rows = [
        ("Results on a top rung", "A quarter at most", f"{len(tops)} of {len(every)}"),
        ("Ladders that one core tops", "Half at most", max(map(tops.count, tops), default=0)),
        ("Best family over worst, on every probe", "4 times", f"{least:g} times or more"),
        (f"A seed {LOST} below the median", "None", ", ".join(lost) or "None"),
        (
            "Seeds over a rung from the other four",
            "A tenth at most",
            f"{sum(moved)} of {len(moved)}",
        ),
    ]
    return table(("Check", "Aim", "Found"), rows)


def _by_size(outcomes: Mapping[str, Outcome], core: str) -> list[float]:
    own = [one for name, one in outcomes.items() if name.split("-")[0] == core]
    return [one.mean_score for one in sorted(own, key=lambda one: one.state_size or 0)]


def _listed(scores: Sequence[float]) -> str:
    return ", ".join(f"{score:.2f}" for score in scores)


def claims(found: Profile, sized: Profile, ablated: Sequence[Profile]) -> Iterator[Claim]:
    """These were written down before the runs were made, but for the slow core's longer budget."""
    own = found.outcomes
    other = {
        name: next(iter(one.outcomes[name].values())) for one in ablated for name in one.outcomes
    }

    deep, flat = own["transformer"]["SplitRecall"], other["transformer-1-layer"]
    yield Claim(
        "Attention solves split recall with two layers, and not with one.",
        "[Zoology](https://arxiv.org/abs/2312.04927)",
        f"{deep.capacity} pairs with two, and {flat.capacity} with one",
        deep.capacity == deep.rungs[-1] > 4 * flat.capacity,
    )
    recall = {name: one[SIZED_PROBE] for name, one in sized.outcomes.items()}
    rising = {core: _by_size(recall, core) for core in STATE_SIZES}
    shown = "; ".join(f"`{core}` {_listed(means)}" for core, means in rising.items())
    rising[SLOW_CORE] = _by_size(other, SLOW_CORE)
    yield Claim(
        "Recall grows with the size of a recurrent state.",
        "[Based](https://arxiv.org/abs/2402.18668)",
        f"Mean scores: {shown}, but {_listed(rising[SLOW_CORE])} after {SLOW_STEPS:,} steps",
        all(len(means) == 3 and means == sorted(means) for means in rising.values()),
    )
    chooses, fixed = own["mamba2"]["SelectiveCopy"], own["s5"]["SelectiveCopy"]
    yield Claim(
        "A selective state space model copies marked items better than a time-invariant one.",
        "[Mamba](https://arxiv.org/abs/2312.00752)",
        f"Mean scores: `mamba2` {chooses.mean_score:.2f}, and `s5` {fixed.mean_score:.2f}",
        np.mean(chooses.scores, axis=1).min() > np.mean(fixed.scores, axis=1).max(),
    )
    both, positive = own["deltanet"]["ShellGame"], other["deltanet-positive"]
    yield Claim(
        "The delta rule follows swaps only with negative eigenvalues.",
        "[Grazzi and others](https://arxiv.org/abs/2411.12537)",
        f"{both.capacity} swaps with them, and {positive.capacity} without",
        both.capacity == both.rungs[-1] >= 4 * positive.capacity,
    )
    lstm, gru = (other[f"{core}-short"].extrapolation or 0 for core in ("lstm", "gru"))
    yield Claim(
        "An LSTM counts beyond its training lengths, and a GRU does not.",
        "[Weiss and others](https://arxiv.org/abs/1805.04908)",
        f"At {2 * COUNTED_TO} moves after {COUNTED_TO}: `lstm` {lstm:.2f}, and `gru` {gru:.2f}",
        lstm >= PASS > gru,
    )


def literature_table(found: Profile, sized: Profile, ablated: Sequence[Profile]) -> str:
    rows = [(*claim[:3], "Yes" if claim.holds else "No") for claim in claims(found, sized, ablated)]
    return table(("Claim", "Source", "Here", "Agrees"), rows)


def rank_agreement(one: Sequence[float], other: Sequence[float]) -> str:
    """Spearman's correlation, with a 95% interval after Bonett and Wright (2000)."""
    if len(one) < 4 or len({*one}) < 2 or len({*other}) < 2:
        return "too few ranks"
    found = float(spearmanr(one, other).statistic)
    margin = 1.96 * ((1 + found**2 / 2) / (len(one) - 3)) ** 0.5
    low, high = np.tanh(np.arctanh(np.clip(found, -0.999, 0.999)) + np.array([-margin, margin]))
    return f"{found:z.2f} ({low:z.2f} to {high:z.2f})"


def agreement_table(found: Profile, climbs: Sequence[Run], again: Sequence[Run]) -> str:
    """`mlp` is left out: it is last everywhere, which would flatter the agreement."""

    def means(pairs: Iterable[tuple[str, Any]]) -> dict[str, float]:
        own = [pair for pair in pairs if pair[0] != "mlp"]
        return {core: fmean(value for name, value in own if name == core) for core, _ in own}

    def row(tasks: Collection[str], probes: Collection[str]) -> Iterator[str]:
        first, second = (
            [run for run in runs if registry.entry(run.id).name in tasks and not run.tuning]
            for runs in (climbs, again)
        )
        heights = means((run.agent, run.score) for run in first)
        probed = means((core, one.mean_score) for core, p, one in results(found) if p in probes)
        for predicted in (
            {core: round(score, 2) for core, score in probed.items()},
            means((run.agent, run.parameters or 0) for run in first),
            means((run.agent, run.score) for run in second),
        ):
            whole = heights.keys() <= predicted.keys()
            ranked = [predicted.get(core, 0) for core in heights], [*heights.values()]
            yield rank_agreement(*ranked) if whole else "not run"

    rows = [(task, probe, *row([task], [probe])) for task, probe in PREDICTORS.items()]
    rows.append(("Mean of all", "Mean of all", *row(PREDICTORS, [p.name for p in found.probes])))
    return table(("Task", "Probe", "By that probe", "By parameters", "By three other seeds"), rows)
