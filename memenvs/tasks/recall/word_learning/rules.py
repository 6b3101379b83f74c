"""WordLearning's dials and rules."""

from __future__ import annotations

from dataclasses import dataclass

from memenvs.engine import (
    LOST,
    PLAYING,
    WON,
    Array,
    Dials,
    Observation,
    State,
    array,
    below,
    derived,
    dial,
    rule,
)
from memenvs.tasks.common import deal, raised

FAMILIAR_OBJECTS = ("ball", "book", "cup", "hat", "key", "shoe")
COLOURS = ("red", "green", "blue", "yellow", "purple", "cyan", "orange", "white")
SHAPES = ("cone", "ring", "star", "cube", "cross", "arch", "disc", "wedge")
# Strange object i has shape i % 8. Its colour shifts too, so that the first eight differ in both.
OBJECTS = FAMILIAR_OBJECTS + tuple(
    f"{COLOURS[(index + index // 8) % 8]} {SHAPES[index % 8]}" for index in range(64)
)
_ONSETS = ("d", "w", "f", "z", "bl", "t", "k", "m")
_RIMES = ("ax", "ug", "ep", "iv", "orp", "ulo", "eeb", "ib")
WORDS = FAMILIAR_OBJECTS + tuple(
    _ONSETS[(index + index // 8) % 8] + _RIMES[index % 8] for index in range(64)
)
FAMILIAR = len(FAMILIAR_OBJECTS)
PHASE_OBJECTS = 3
PHASE_STEPS = PHASE_OBJECTS + 1
DISTRACTOR_REWARD = 0.1
WAIT = 0  # action i + 1 lifts object i


@dataclass(frozen=True)
class WordDials(Dials):
    words: int = dial(3, "Strange objects that are named.", low=2, high=32)
    distractors: int = dial(
        2, f"Distractor phases, of {PHASE_STEPS} steps each.", low=0, high=10_000
    )
    vocabulary: int | None = dial(
        None, "Strange objects, and names, to draw from. None is twice `words`.", low=2, high=64
    )
    questions: int | None = dial(
        1, "Different names that are asked for. None asks for all.", low=1, high=32
    )

    def check(self) -> None:
        if self.strange < self.words:
            raise ValueError(
                f"vocabulary must be at least words ({self.words}), not {self.vocabulary}"
            )
        if self.asked > self.words:
            raise ValueError(f"questions must be at most words ({self.words}), not {self.asked}")

    @derived
    def strange(self) -> int:
        return self.vocabulary or 2 * self.words

    @derived
    def kinds(self) -> int:
        """How many objects have a flag, and how many words."""
        return FAMILIAR + self.top.strange

    @derived
    def choices(self) -> int:
        """Objects in view at a question."""
        return self.words

    @derived
    def asked(self) -> int:
        return self.questions or self.words

    @derived
    def showings(self) -> int:
        """Steps before the first distractor phase."""
        return self.words

    @derived
    def first_question(self) -> int:
        return self.showings + self.distractors * PHASE_STEPS


class Lesson(State):
    position: int
    word: int  # the one that is spoken now
    named: int  # the object that it names
    asking: bool
    correct: int
    # Strange object objects[i] is called names[i]. Both count from the first strange one.
    objects: Array = array(lambda dials: dials.top.strange)
    names: Array = array(lambda dials: dials.top.strange)
    question_order: Array = array(lambda dials: dials.words)
    familiar: Array = array(lambda dials: FAMILIAR)  # this phase's come first


@rule
def reset(state: Lesson, dials: WordDials) -> None:
    deal(state, state.objects)
    deal(state, state.names)
    deal(state, state.question_order)
    set_scene(state, dials)


@rule
def set_scene(state: Lesson, dials: WordDials) -> None:
    if dials.showings <= state.position < dials.first_question:
        beat = (state.position - dials.showings) % PHASE_STEPS
        if beat == 0:
            deal(state, state.familiar)
        state.asking = beat == PHASE_OBJECTS
        state.named = state.familiar[below(state, PHASE_OBJECTS) if state.asking else beat]
        state.word = state.named
        return
    state.asking = state.position >= dials.first_question
    pair = state.position
    if state.asking:
        pair = state.question_order[state.position - dials.first_question]
    state.named = FAMILIAR + state.objects[pair]
    state.word = FAMILIAR + state.names[pair]


@rule
def on_offer(state: Lesson, dials: WordDials, thing: int) -> bool:
    """Whether an object is among those of the current request."""
    if state.word < FAMILIAR:
        shelf, count, wanted = state.familiar, PHASE_OBJECTS, thing
    else:
        shelf, count, wanted = state.objects, dials.choices, thing - FAMILIAR
    found = False
    for place in range(count):
        found |= shelf[place] == wanted
    return found


@rule
def step(state: Lesson, dials: WordDials, action: int) -> tuple[float, int]:
    reward = 0.0
    if state.asking:
        if not on_offer(state, dials, action - 1):
            return 0.0, PLAYING
        if action - 1 == state.named:
            strange = state.named >= FAMILIAR
            state.correct += strange
            reward = 1.0 if strange else DISTRACTOR_REWARD
    if state.position + 1 == dials.first_question + dials.asked:
        return reward, WON if state.correct == dials.asked else LOST
    state.position += 1
    set_scene(state, dials)
    return reward, PLAYING


@rule
def observe(state: Lesson, dials: WordDials, out: Observation) -> None:
    if not state.asking:
        out[state.named] = 1.0
    elif state.word < FAMILIAR:
        for place in range(PHASE_OBJECTS):
            out[state.familiar[place]] = 1.0
    else:
        for place in range(dials.choices):
            out[FAMILIAR + state.objects[place]] = 1.0
    out[dials.kinds + state.word] = 1.0
    out[2 * dials.kinds] = state.asking


@rule
def mask(observation: Observation, dials: WordDials, out: Array) -> None:
    asking = observation[2 * dials.kinds] > 0
    out[WAIT] = not asking
    for thing in range(dials.kinds):
        out[thing + 1] = asking and observation[thing] > 0


@rule
def reveal(state: Lesson, dials: WordDials, out: Observation) -> None:
    out[state.named] = 1.0
    out[dials.kinds] = state.position / (dials.first_question + dials.asked)


@rule
def score(state: Lesson, dials: WordDials) -> float:
    return state.correct / dials.asked


def scene_in(observation: Observation, dials: WordDials) -> tuple[list[int], int, bool]:
    """The objects in view, the word, and whether it is a request."""
    word = raised(observation[dials.kinds : -1]) or 0
    return observation[: dials.kinds].nonzero()[0].tolist(), word, bool(observation[-1])
