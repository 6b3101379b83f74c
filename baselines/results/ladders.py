"""The stored certificate of every rung of our ladders: one study for each."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from memenvs.baselines.results.published import RESULTS, published
from memenvs.baselines.results.records import Run
from memenvs.engine.setup import Setup, ladder
from memenvs.evaluation.certificate import Certificate, certificate_of


def study_of(env_id: str) -> str:
    """The name under which a ladder's certificates are stored."""
    return f"studies/{env_id.removeprefix('memenvs/').lower()}"


@functools.cache
def stored_players(env_id: str) -> list[dict[str, Run]]:
    """For each rung, its players' stored results by name. A user's ladder has none."""
    if not (env_id.startswith("memenvs/") and (RESULTS / f"{study_of(env_id)}.json").exists()):
        return []
    rungs: dict[int, dict[str, Run]] = {}
    for run in published(study_of(env_id)).runs:
        rungs.setdefault(run.dials["rung"], {})[run.agent] = run
    return [*rungs.values()]


def stored_certificates(env_id: str, dials: Mapping[str, Any] | None = None) -> list[Certificate]:
    """Those of a ladder's rungs, the lowest first; none if a dial is turned or `top` lowered."""
    stored, whole = stored_players(env_id), Setup(env_id)
    current = [runs["solver"].details["rung"] for runs in stored] == ladder(env_id)
    if not current or whole.dial_values != Setup(env_id, dials).at(None).dial_values:
        return []
    return [
        certificate_of(rung, runs["solver"].episodes, {n: run.score for n, run in runs.items()})
        for rung, runs in zip(whole.rungs, stored, strict=True)
    ]
