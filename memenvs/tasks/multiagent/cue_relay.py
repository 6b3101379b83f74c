"""A scout sees cues that go out of date, and a runner must act on the latest one later.

Question:
    Can two agents each hold, replace and hand on a fact that neither can use alone?

Observation:
    Flags for "I am the scout" (agent_0), "I am the runner" (agent_1), "we are meeting", "I am at
    a gate", "the last gate was right" and "the last gate was wrong". Then one flag per colour.
    For the scout that is a cue, shown for one step. For the runner it is the scout's signal,
    shown on the step after a meeting. There is no clock and no position.

Actions:
    Wait, or name a colour. The scout's colour is its signal at a meeting, and the runner's is its
    choice of door at a gate. At any other time naming a colour does nothing. Both walk their
    rounds by themselves, so neither can store a cue in where it stands or when it arrives.

Reward:
    1 to both when the runner opens the door of the scout's latest cue. The signals have no set
    meaning: any code that the two agree on will do.

Ending:
    After `gates` gates; won if all were right. Score is the share of right gates. The time limit
    is the length of the longest possible episode.

Notes:
    Before each gate the two meet from one to `meetings` times, and before each meeting the scout
    sees from one to `updates` cues. Neither is told which is the last, so both must overwrite.

    Cues are drawn independently, and what the runner sees at a gate does not depend on them. So a
    team in which either member has no memory scores at most 1 / `colours`.

Source:
    Our own task: a Lewis signalling game with delays on both sides, and cues that are replaced as
    in EndlessTMaze.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from memenvs.engine import (
    LOST,
    PLAYING,
    WON,
    Array,
    Control,
    Dials,
    Observation,
    Part,
    State,
    Task,
    Words,
    between,
    dial,
    rule,
)
from memenvs.engine.setup import Setup
from memenvs.engine.words import counted, join
from memenvs.render import style
from memenvs.render.blocks import (
    EMPTY,
    FOG,
    Beside,
    Block,
    Meter,
    Tile,
    cards,
    described,
    swatch,
    track,
)
from memenvs.render.scenes import Scene
from memenvs.render.stencil import Stencil

COLOURS = ("blue", "orange", "green", "pink", "yellow", "red", "cyan", "grey")
SCOUT, RUNNER = range(2)  # the agents, and the first two observed flags
MEETING, AT_GATE, WAS_RIGHT, WAS_WRONG, FIRST_COLOUR = range(2, 7)
WAIT = 0  # action c, like cue c and signal c, is the colour COLOURS[c - 1]


@dataclass(frozen=True)
class RelayDials(Dials):
    gates: int = dial(5, "Gates that the runner comes to.", low=1, high=1000)
    colours: int = dial(4, "Colours of cues, signals and doors.", low=2, high=len(COLOURS))
    updates: int = dial(3, "Most cues before a meeting. The last one counts.", low=1, high=20)
    meetings: int = dial(2, "Most meetings before a gate. The last one counts.", low=1, high=20)
    scout_delay: int = dial(5, "Steps from a cue to the next cue or the meeting.", low=1, high=1000)
    runner_delay: int = dial(10, "Steps from the last signal to the gate.", low=1, high=10_000)


class Relay(State):
    cue: int
    signal: int  # the scout's action at the last meeting
    heading_to_gate: bool  # otherwise the scout is on its way
    steps_left: int  # to the next cue, the meeting or the gate
    cues_left: int  # before the next meeting
    meetings_left: int  # before the gate, the coming one included
    just_met: bool
    verdict: int  # WAS_RIGHT or WAS_WRONG on the step after a gate, otherwise 0
    passed: int
    right: int


@rule
def show_cue(state: Relay, dials: RelayDials) -> None:
    state.cue = between(state, 1, dials.colours)  # the old cue is now misleading
    state.cues_left -= 1
    state.steps_left = dials.scout_delay


@rule
def send_scout(state: Relay, dials: RelayDials) -> None:
    state.cues_left = between(state, 1, dials.updates)
    show_cue(state, dials)


@rule
def begin_round(state: Relay, dials: RelayDials) -> None:
    state.heading_to_gate = False
    state.meetings_left = between(state, 1, dials.meetings)
    send_scout(state, dials)


@rule
def step(state: Relay, dials: RelayDials, actions: Array, rewards: Array) -> int:
    state.just_met = False
    state.verdict = 0
    if state.steps_left > 0:
        state.steps_left -= 1
        if state.steps_left == 0 and state.cues_left > 0:
            show_cue(state, dials)
        return PLAYING
    if not state.heading_to_gate:
        meet(state, dials, actions[SCOUT])
        return PLAYING
    right = actions[RUNNER] == state.cue
    rewards[SCOUT] = rewards[RUNNER] = 1.0 if right else 0.0
    state.verdict = WAS_RIGHT if right else WAS_WRONG
    state.right += right
    state.passed += 1
    if state.passed == dials.gates:
        return WON if state.right == dials.gates else LOST
    begin_round(state, dials)
    return PLAYING


@rule
def meet(state: Relay, dials: RelayDials, signal: int) -> None:
    state.signal = signal
    state.just_met = True
    state.meetings_left -= 1
    if state.meetings_left > 0:
        send_scout(state, dials)
    else:
        state.heading_to_gate = True
        state.steps_left = dials.runner_delay


@rule
def observe(state: Relay, dials: RelayDials, out: Observation) -> None:
    for agent in range(2):
        out[agent, agent] = 1.0
        out[agent, MEETING] = state.steps_left == 0 and not state.heading_to_gate
        if state.verdict:
            out[agent, state.verdict] = 1.0
    if state.heading_to_gate:
        out[RUNNER, AT_GATE] = state.steps_left == 0 and state.passed < dials.gates
    elif state.steps_left == dials.scout_delay:
        out[SCOUT, FIRST_COLOUR + state.cue - 1] = 1.0
    if state.just_met and state.signal != WAIT:
        out[RUNNER, FIRST_COLOUR + state.signal - 1] = 1.0


@rule
def reveal(state: Relay, dials: RelayDials, out: Observation) -> None:
    out[0] = state.heading_to_gate
    out[1] = state.steps_left / (dials.runner_delay if state.heading_to_gate else dials.scout_delay)
    out[2] = state.cues_left / dials.updates
    out[3] = state.meetings_left / dials.meetings
    out[4] = state.passed / dials.gates
    out[4 + state.cue] = 1.0
    if state.signal != WAIT:
        out[4 + dials.colours + state.signal] = 1.0


@rule
def must_choose(observation: Observation) -> bool:
    return bool(observation[AT_GATE] > 0 or (observation[SCOUT] > 0 and observation[MEETING] > 0))


@rule
def mask(observation: Observation, dials: RelayDials, out: Array) -> None:
    choosing = must_choose(observation)
    out[WAIT] = not choosing
    for colour in range(1, dials.colours + 1):
        out[colour] = choosing


@rule
def score(state: Relay, dials: RelayDials) -> float:
    return state.right / dials.gates


def colour_in(observation: Observation) -> int:
    """The colour that is shown, as the action that names it; WAIT if there is none."""
    flags = observation[FIRST_COLOUR:].tolist()
    return flags.index(1.0) + 1 if 1.0 in flags else WAIT


class Solver:
    """In either role: keeps the latest colour, and names it when asked."""

    def __init__(self, dials: RelayDials, stale_roles: tuple[int, ...] = ()) -> None:
        self.stale_roles = stale_roles  # these keep their first colour instead
        self.colour = WAIT

    def act(self, observation: Observation) -> int:
        role = SCOUT if observation[SCOUT] else RUNNER
        if self.colour == WAIT or role not in self.stale_roles:
            self.colour = colour_in(observation) or self.colour
        return self.colour if must_choose(observation) else WAIT


def time_limit(dials: RelayDials) -> int:
    until_last_signal = dials.meetings * (dials.updates * dials.scout_delay + 1)
    return dials.gates * (until_last_signal + dials.runner_delay + 1)


class RelayWords(Words[RelayDials]):
    aliases: ClassVar[dict[str, str]] = {
        **dict.fromkeys(["z", "continue", "walk"], "wait"),
        **{f"{verb} {name}": name for verb in ("signal", "say", "open") for name in COLOURS},
        **{f"open {name} door": name for name in COLOURS},
        "gray": "grey",
    }
    sentences: ClassVar[dict[int, str]] = {
        SCOUT: "You are the scout.",
        RUNNER: "You are the runner.",
        WAS_RIGHT: "That was the right door.",
        WAS_WRONG: "That was the wrong door.",
        MEETING: "You meet your partner.",
        AT_GATE: "You are at a gate. Which door do you open?",
    }

    def instructions(self) -> str:
        return (
            "You are one of a team of two. The scout sees a beacon, whose latest colour is that of "
            "the right door. When the two meet, the scout signals by naming a colour. At each of "
            f"{counted(self.dials.gates, 'gate')}, the runner opens a door by naming its colour. "
            "The beacon changes, so only the latest colour and the latest signal count. "
            f"Commands: wait, to walk on; {join(self.action_names[1:], 'or')}."
        )

    def describe(self, observation: Observation) -> str:
        parts = [sentence for flag, sentence in self.sentences.items() if observation[flag]]
        if colour := colour_in(observation):
            source = "The beacon shows" if observation[SCOUT] else "The scout signals"
            parts.append(f"{source} {COLOURS[colour - 1]}.")
        return " ".join(parts if len(parts) > 1 else [*parts, "You walk on."])

    def read(self, text: str) -> Observation:
        observation = np.zeros(FIRST_COLOUR + self.dials.colours, np.float32)
        for flag, sentence in self.sentences.items():
            observation[flag] = sentence in text
        if shown := re.search(r"(?:beacon shows|scout signals) (\w+)", text):
            observation[FIRST_COLOUR + COLOURS.index(shown[1])] = 1
        return observation


# The picture. What each member has before it, and the two things to be remembered.
MEETING_PLACE = Tile("cross", style.PURPLE)
GATE = Tile("arch", style.WALL)


def _colour(action: int, shape: str, blank: Tile = FOG) -> Tile:
    return swatch(COLOURS[action - 1], shape) if action else blank


def seen(setup: Setup, observation: Observation) -> list[Block]:
    blocks: list[Block] = []
    for own in np.atleast_2d(observation):
        title, shape = ("Scout", "diamond") if own[SCOUT] else ("Runner", "disc")
        blank = GATE if own[AT_GATE] else MEETING_PLACE if own[MEETING] else FOG
        card = cards([_colour(colour_in(own), shape, blank)], title, side=110)
        blocks.append(Beside([card], [described(setup, own)], 0.36))
    return blocks


def truth(setup: Setup, state: Any) -> list[Block]:
    dials = setup.dials
    cue, signal = _colour(state.cue, "diamond"), _colour(state.signal, "disc", EMPTY)
    held = Beside([cards([cue], "The latest cue", 110)], [cards([signal], "The last signal", 110)])
    if state.heading_to_gate:
        way = (dials.runner_delay, signal, GATE, "The runner heads for the gate")
    elif state.cues_left:
        way = (dials.scout_delay, cue, Tile(label="?"), "The scout heads for a new cue")
    else:
        way = (dials.scout_delay, cue, MEETING_PLACE, "The scout heads for a meeting")
    path = track(way[0] - state.steps_left, *way)._replace(side=32)
    return [held, path, Meter("Right gates", state.right, dials.gates)]


def stencil(setup: Setup) -> Stencil:
    sheet = Stencil()
    shapes = ("star", "disc", "cross", "arch", "tick", "wrong")  # in the order of the flags
    sheet.lamps(0, FIRST_COLOUR, shapes=shapes, side=9)
    colours = [style.NAMED[name] for name in COLOURS]
    sheet.lamps(FIRST_COLOUR, setup.dials.colours, colours, side=9)
    return sheet


TASK = Task(
    name="CueRelay",
    family="multiagent",
    kind="rewriting",
    doc=__doc__,
    dials=RelayDials,
    presets={
        "Easy": {"gates": 4, "colours": 3, "updates": 2, "scout_delay": 2, "runner_delay": 2},
        "Hard": {"colours": 8, "updates": 4, "meetings": 3, "scout_delay": 25, "runner_delay": 100},
    },
    state=Relay,
    agents=lambda dials: 2,
    actions=lambda dials: ["wait", *COLOURS[: dials.colours]],
    observation_parts=lambda dials: [
        Part("role", 2, "Scout or runner"),
        Part("meeting", 1, "1 while the two meet"),
        Part("at_gate", 1, "1 for the runner at a gate"),
        Part("verdict", 2, "The last gate was right, or wrong"),
        Part("colour", dials.colours, "The scout's cue, or the signal that the runner got"),
    ],
    hidden_parts=lambda dials: [
        Part("heading_to_gate", 1, "1 after the last meeting before a gate"),
        Part("steps_left", 1, "The share of the present delay that is left"),
        Part("cues_left", 1, "Before the next meeting, over `updates`"),
        Part("meetings_left", 1, "Before the gate, over `meetings`"),
        Part("progress", 1, "The share of the gates that are passed"),
        Part("cue", dials.colours, "The latest cue"),
        Part("signal", dials.colours, "The latest signal"),
    ],
    time_limit=time_limit,
    max_return=lambda dials: dials.gates,
    reset=begin_round,
    step=step,
    observe=observe,
    reveal=reveal,
    score=score,
    mask=mask,
    solver=Solver,
    memoryless=lambda observation, dials, random: int(must_choose(observation)),
    controls={
        "never_overwrite": Control(
            lambda dials: Solver(dials, (SCOUT, RUNNER)), "both keep their first colour"
        ),
        "stale_scout": Control(
            lambda dials: Solver(dials, (SCOUT,)), "the scout keeps its first cue"
        ),
        "stale_runner": Control(
            lambda dials: Solver(dials, (RUNNER,)), "the runner keeps its first signal"
        ),
    },
    ceiling=lambda dials: 1 / dials.colours,
    words=RelayWords,
    scene=Scene(seen, truth, stencil),
)
