"""Checks of the parts of a `Task` that playing one view leaves untried."""

from __future__ import annotations

import traceback
from typing import TYPE_CHECKING, Any

import numpy as np

from memenvs.engine.text_space import Prose
from memenvs.testing.scripts import Env, Fault, NotApplicable, Subject, Trace, describe, perform
from memenvs.testing.teams import JointEnv

if TYPE_CHECKING:
    from memenvs.engine.batch import Batch
    from memenvs.engine.setup import Setup
    from memenvs.engine.state import Observation

_MOST_RESETS = 20  # of a script; in plain Python, making a level is slow
_ACTIONS_A_STEP = 4  # whose commands are tried, in turns


def bounds(subject: Subject, trace: Trace) -> None:
    """Compiled rules check no index, so the script is replayed with the rules as plain Python."""
    with subject.fresh() as env:
        batch = batch_of(env)
        setup, resets = batch.setup, 0
        with setup.interpreted():
            for index, call in trace:
                resets += call.method == "reset"
                if resets > _MOST_RESETS:
                    return
                try:
                    perform(env, call)
                    if not batch.started:
                        continue
                    setup.masks(batch.look())
                    hidden = setup.hidden(batch.memory)[0]
                    if setup.task.answer is not None:
                        setup.task.answer(batch.state(), setup.dials)
                except Exception as error:
                    raise Fault(f"{_place(error)} raised {describe(error)}", index) from error
                low, high = np.float32(setup.task.bounds[0]), np.float32(setup.task.bounds[1])
                for place in np.flatnonzero(~((low <= hidden) & (hidden <= high))):
                    raise Fault(
                        f"reveal wrote {hidden[place]} to out[{place}], and the task's bounds are "
                        f"{low} to {high}",
                        index,
                    )


def words(subject: Subject, trace: Trace) -> None:
    with subject.fresh() as env:
        batch = batch_of(env)
        setup = batch.setup
        if setup.task.words is None:
            raise NotApplicable("the task has no words")
        space = Prose(setup.words.max_length)
        if not isinstance(instructions := setup.words.instructions(), str):
            raise Fault(f"instructions gives {instructions!r:.80}, not a string")
        for index, call in trace:
            if perform(env, call) is not None:
                rows = batch.look().reshape(setup.team_size, -1)
                if flaw := _flaw(setup, space, rows[index % len(rows)], index):
                    raise Fault(flaw, index)


def _flaw(setup: Setup, space: Prose, observation: Observation, turn: int) -> str | None:
    text = setup.words.describe(observation.copy())
    if text not in space:
        return f"describe gives {text!r:.200}, not printable ASCII up to max_length"
    read = np.asarray(setup.words.read(text))
    if read.shape != observation.shape:
        return f"read gives shape {read.shape}, and an observation has {observation.shape}"
    for place in np.flatnonzero(read != observation):
        return (
            f"read is not the inverse of describe: from {text!r:.200} it gives {read[place]} at "
            f"[{place}], where the observation has {observation[place]}"
        )
    useful = np.flatnonzero(setup.masks(observation))
    for action in np.roll(useful, -turn * _ACTIONS_A_STEP)[:_ACTIONS_A_STEP].tolist():
        command = setup.words.command(action, observation)
        if (parsed := setup.words.parse(command, observation)) != action:
            return f"the command for action {action} is {command!r}, which parses as {parsed!r:.80}"
    return None


def batch_of(env: Env) -> Batch:
    from memenvs.engine.batch import Batch  # other packages' environments need no Numba

    inner: Any = env.unwrapped
    batch = getattr(inner.team.unwrapped if isinstance(inner, JointEnv) else inner, "batch", None)
    if not isinstance(batch, Batch):
        raise NotApplicable("it is not a single memenvs task")
    return batch


def _place(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"run as plain Python, {frame.name} ({frame.filename}, line {frame.lineno})"
