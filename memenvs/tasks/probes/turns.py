"""The rule of the exam's probes that keeps an answer out of the player's own actions."""

from __future__ import annotations

import dataclasses
import textwrap
from typing import Any

from memenvs.engine import Array, Control, Dials, Observation, Task, rule
from memenvs.engine.manual import sections
from memenvs.engine.task import Player
from memenvs.tasks.probes import quiz
from memenvs.tasks.probes.controls import LastAction
from memenvs.tasks.probes.quiz import NOTHING, answer, is_question
from memenvs.tasks.versions import with_text

WAIT = 0
FINE = 0.1
VOID = NOTHING - 1  # in place of an answer that cannot count

_ACTIONS = "{} On a step that asks nothing, wait with action 0. The mask allows nothing else there."
_REWARD = f"""+1 for each right answer, at once. An answer out of turn costs {FINE}, and the next
run of questions then earns nothing. So no action can carry a note to a question."""
_TOLD = "If you answer when nothing is asked, your next answers do not count."


@rule
def step(state: Any, dials: Dials, action: int) -> tuple[float, int]:
    if answer(state, dials) != NOTHING:
        return quiz.step(state, dials, VOID if state.spoiled else action)
    follows_question = state.position > 0 and state.answers[state.position - 1] != NOTHING
    state.spoiled = action != WAIT or (state.spoiled and not follows_question)
    return 0.0 if action == WAIT else -FINE, quiz.step(state, dials, VOID)[1]


@rule
def mask(observation: Observation, dials: Dials, out: Array) -> None:
    out[: len(out) if observation[len(observation) - 1] else 1] = 1


class InTurn:
    """A player that waits until it is asked, unless its actions are its memory."""

    def __init__(self, player: Player) -> None:
        self.player = player

    def act(self, observation: Observation) -> int:
        action = self.player.act(observation)
        speaks = is_question(observation) or isinstance(self.player, LastAction)
        return action if speaks else WAIT


def in_turn(task: Task[Any]) -> Task[Any]:
    """The probe, with the rule that only a question may be answered."""

    class Turns(task.state):  # type: ignore[name-defined, misc]
        spoiled: bool  # by an answer out of turn

    def waiting(control: Any) -> Control:
        return Control(lambda dials: InTurn(control(dials)), control.remembers)

    def words(dials: Any, names: Any) -> Any:
        found: Any = task.words and task.words(dials, names)
        found.warning = f"{_TOLD} "
        return found

    how = sections(task)["Actions"].removesuffix(" Actions on other steps do nothing.")
    text = {"Actions": textwrap.fill(_ACTIONS.format(how), 96), "Reward": _REWARD}
    controls = {name: waiting(control) for name, control in task.controls.items()}
    rules: dict[str, Any] = {"state": Turns, "step": step, "mask": mask}
    changed = dataclasses.replace(task, **rules, controls=controls, words=words)
    return with_text(changed, sections(task) | text)
