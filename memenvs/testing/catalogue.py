"""Every check by name, in the order in which they run."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from memenvs.support.checks import suggestion
from memenvs.testing.checks import (
    design,
    endings,
    farming,
    fingerprints,
    independence,
    outputs,
    processes,
    rendering,
    tasks,
)
from memenvs.testing.scripts import Subject, Trace


@dataclass(frozen=True)
class Check:
    """Either `replay`, which takes one trace and whose faults are shrunk, or `survey`."""

    replay: Callable[[Subject, Trace], None] | None = None
    survey: Callable[[Subject, list[Trace]], None] | None = None
    hunt: Callable[[Subject], Iterable[tuple[Subject, Trace]]] | None = None  # its own scripts
    needs: tuple[str, ...] = ()  # checks whose failure would show here too, under a wrong name
    scripts: int | None = None  # a slow check replays only the first so many
    per_dial: bool = False  # also run with each dial turned
    warns: bool = False  # a fault is a warning


_REPEATS = ("seeding",)
_HUNTS = (*_REPEATS, "crash", "step_types", "max_return")
CHECKS = {
    "crash": Check(outputs.crash, per_dial=True),
    "bounds": Check(tasks.bounds, per_dial=True),
    "words": Check(tasks.words, needs=("bounds",), per_dial=True),
    "step_types": Check(outputs.step_types),
    "observation_space": Check(outputs.observation_space, per_dial=True),
    "action_space": Check(outputs.action_space),
    "reset_matches_step": Check(outputs.reset_matches_step, scripts=2),
    "info_types": Check(outputs.info_types),
    "reset_info_types": Check(outputs.reset_info_types, warns=True),
    "max_return": Check(farming.within_bounds, needs=("step_types",)),
    "seeding": Check(independence.seeding),
    "farming": Check(farming.within_bounds, hunt=farming.hunt, needs=_HUNTS),
    "global_random": Check(independence.global_random, needs=_REPEATS),
    "leftover_state": Check(independence.leftover_state, needs=(*_REPEATS, "global_random")),
    "reused_buffers": Check(independence.reused_buffers, needs=_REPEATS),
    "exposed_state": Check(independence.exposed_state, needs=_REPEATS),
    "isolation": Check(independence.isolation, needs=_REPEATS),
    "render": Check(rendering.render, needs=_REPEATS, scripts=4),
    "copy": Check(independence.copying, needs=(*_REPEATS, "render")),
    "pickle": Check(independence.pickling, needs=(*_REPEATS, "render")),
    "hash_seed": Check(processes.hash_seed, needs=_REPEATS),
    "time_limit": Check(endings.time_limit, needs=_REPEATS),
    "hidden_time_limit": Check(survey=endings.hidden_time_limit),
    "autoreset": Check(survey=endings.autoreset, needs=("crash",)),
    "async_text": Check(survey=processes.async_text, needs=(*_REPEATS, "crash")),
    "dials": Check(survey=design.dials, needs=_REPEATS),
    "winnable": Check(survey=design.winnable),
    "needs_memory": Check(survey=design.needs_memory),
    "info_leak": Check(survey=design.info_leak, needs=("needs_memory", "crash")),
    "fingerprint": Check(survey=fingerprints.fingerprint, needs=(*_REPEATS, "crash")),
    "gymnasium": Check(survey=endings.gymnasium),
}


def checked_names(names: str | Iterable[str]) -> list[str]:
    """The names as a list, or ValueError for one that is no check's."""
    listed = [names] if isinstance(names, str) else list(names)
    for name in listed:
        if name not in CHECKS:
            hint = suggestion(str(name), CHECKS) or f"; choose from {', '.join(CHECKS)}"
            raise ValueError(f"there is no check {name!r}{hint}")
    return listed
