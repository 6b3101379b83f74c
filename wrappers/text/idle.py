"""Which turns offer no decision. Only the observation is asked, so nothing hidden can leak."""

from __future__ import annotations

from memenvs.engine.setup import Setup
from memenvs.engine.state import Observation
from memenvs.tasks.recall.fetch.rules import Action as FetchAction
from memenvs.tasks.recall.fetch.rules import FetchDials
from memenvs.tasks.recall.fetch.scene import scene_in
from memenvs.tasks.rewriting.endless_tmaze import rules as endless_tmaze
from memenvs.tasks.text.world.dials import WorldDials

WAIT = "wait"


def idle_command(setup: Setup, observation: Observation) -> str | None:
    """The one sensible command on a turn that offers no decision, and None on any other turn."""
    action = _idle_action(setup, observation)
    return None if action is None else setup.words.command(action, observation)


def _idle_action(setup: Setup, observation: Observation) -> int | None:
    dials = setup.dials
    if isinstance(dials, WorldDials):  # to look is always a move, though no mask says so
        return None
    if isinstance(dials, FetchDials):
        return FetchAction.USE if scene_in(observation, dials).waiting else None
    if isinstance(dials, endless_tmaze.MazeDials):
        at_junction = endless_tmaze.may_be_junction(observation, dials)
        return None if at_junction else endless_tmaze.Action.FORWARD
    useful = setup.masks(observation).nonzero()[0]
    if len(useful) == 1:
        return int(useful[0])
    # A task whose every action is an answer calls the first one "wait" while it asks nothing.
    waiting = setup.action_names[0] != WAIT and setup.words.command(0, observation) == WAIT
    return 0 if waiting else None
