"""What an evaluation gives, and `result.json`, the file that stores it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from memenvs.registry import climbs, is_task

RESULT_FILE = "result.json"
EPISODES = 1000
RUNG_EPISODES = 200  # on each rung of a ladder, for its certificate and unless more are asked for
SMALLEST_GAP = 0.01  # by which scores are still scaled


class Episode(NamedTuple):
    """How one episode went."""

    score: float
    success: bool
    total_reward: float
    length: int


@dataclass(frozen=True)
class Evaluation:
    """Means over the evaluation episodes. The greedy figures are None for agents without any."""

    episodes: int
    score: float
    score_error: float  # the standard error over episodes
    success_rate: float
    mean_return: float
    mean_length: float
    greedy_score: float | None = None
    greedy_success_rate: float | None = None


@dataclass(frozen=True)
class RungScore:
    """A score on one rung of a ladder, beside those of its certificate."""

    score: float
    score_error: float
    memoryless: float
    solver: float

    @property
    def scaled(self) -> float:
        return scaled(self.score, self.memoryless, self.solver)


@dataclass(frozen=True, kw_only=True)
class LadderEvaluation(Evaluation):
    """Means over a ladder's rungs, with `episodes` on each. Its `score` is the height."""

    height: float  # the mean of the rungs' scaled scores
    rungs: tuple[RungScore, ...]


def scaled(score: float, memoryless: float, solver: float) -> float:
    """The share of the gap that a score closes, held between 0 and 1."""
    return min(1.0, max(0.0, (score - memoryless) / max(solver - memoryless, SMALLEST_GAP)))


def scored(env_id: str, episodes: Iterable[Episode]) -> list[Episode]:
    """Checked episodes. Another package's environment that gives no score is scored by return."""
    ours = is_task(env_id) or env_id.startswith("memenvs/")
    found = []
    for episode in episodes:
        if math.isnan(episode.score) and ours:
            raise ValueError(
                f"an episode of {env_id} ended without a score, as it does when a wrapper cuts it "
                "short; for a time limit, use the dial max_steps"
            )
        score = episode.total_reward if math.isnan(episode.score) else episode.score
        found.append(episode._replace(score=checked_score(env_id, score)))
    return found


def checked_score(env_id: str, score: float) -> float:
    """The score, or ValueError if it is not finite, or on one of our ids not from 0 to 1."""
    if not math.isfinite(score):
        raise ValueError(f"{env_id} gave a score that is not finite")
    if env_id.startswith("memenvs/") and not -1e-6 <= score <= 1 + 1e-6:
        raise ValueError(f"{env_id} gave a score of {score:g}, and its scores run from 0 to 1")
    return score


def usual_episodes(env_id: str, dials: Mapping[str, Any], episodes: int | None) -> int:
    """The number that was given, or else the protocol's."""
    if episodes is not None:
        return episodes
    return RUNG_EPISODES if climbs(env_id, dials) else EPISODES


def over_rungs(found: Sequence[Evaluation], ends: Sequence[Sequence[float]]) -> LadderEvaluation:
    """From an evaluation of each rung, and the memoryless and solver scores there."""
    rungs = tuple(
        RungScore(one.score, one.score_error, *own) for one, own in zip(found, ends, strict=True)
    )
    means: dict[str, Any] = {
        name: None if value is None else fmean(getattr(one, name) for one in found)
        for name, value in vars(found[0]).items()
    }
    if means["greedy_score"] is not None:
        greedy = zip((one.greedy_score or 0.0 for one in found), ends, strict=True)
        means["greedy_score"] = fmean(scaled(score, *own) for score, own in greedy)
    errors = [one.score_error / max(one.solver - one.memoryless, SMALLEST_GAP) for one in rungs]
    height, error = fmean(rung.scaled for rung in rungs), math.hypot(*errors) / len(rungs)
    means |= {"episodes": found[0].episodes, "score": height, "score_error": error}
    return LadderEvaluation(**means, height=height, rungs=rungs)


def summarise(sampled: Sequence[Episode], greedy: Sequence[Episode] | None = None) -> Evaluation:
    """Average episodes played with sampled actions, and optionally with greedy ones."""
    table = np.array(sampled, np.float64)
    score, success, total_reward, length = table.mean(axis=0).tolist()
    error = float(table[:, 0].std(ddof=1)) / math.sqrt(len(table)) if len(table) > 1 else 0.0
    second = np.array(greedy, np.float64).mean(axis=0)[:2].tolist() if greedy else ()
    return Evaluation(len(table), score, error, success, total_reward, length, *second)


def result_record(
    evaluation: Evaluation,
    *,
    agent: str,
    env_id: str,
    dials: dict[str, Any],
    view: str | None,
    masks: bool,
    wrappers: Sequence[Any] = (),
    seed: int | None = None,
    steps: int | None = None,
    cpu_seconds: float | None = None,
    tuning: bool = False,
) -> dict[str, Any]:
    """The content of `result.json`. `steps` and `cpu_seconds` are the training budget, if known."""
    return {
        "agent": agent,
        "id": env_id,
        "dials": dials,
        "view": view,
        "wrappers": list(wrappers),
        "masks": masks,
        "seed": seed,
        "steps": steps,
        "cpu_seconds": cpu_seconds,
        "episode_seeds": "tuning" if tuning else "evaluation",
        **asdict(evaluation),
    }
