"""Strange objects are each named once amid idle words, and later the names are asked for.

Question:
    Can a memory bind pairs in one showing, and keep them through traffic that looks the same?

Ending:
    First come the showings. Each of `words` strange objects is shown once with its name, in among
    `chatter` showings of the same objects with idle words. Each distractor phase then shows and
    names three familiar objects and asks for one of them, which needs no memory. At last the
    strange objects return together and the questions are put. Score is the share of those that
    are answered rightly, and all right is a win. The time limit is twice the steps that are
    needed, and 10 more.

Notes:
    The idle words are the rest of the vocabulary, so they differ from episode to episode. Each
    time, one is drawn with any of the objects, and it is never asked for. Nothing marks a showing
    as idle, so a player has to bind every word when it first hears it.

    At a question, what is seen does not depend on which object had the name, so a memoryless
    player scores 1 / `words`.

    An object is shown many times, so its place in a moving average no longer matches its name's.
    What is left is to list the showings in the digits of a number, as `binary_digits` does until
    float32 runs out. `packed_table` lists only each word's first showing, which mostly fits. It
    reads single bits, and is a table of pairs in disguise. Easy needs only a few such bits.

    An idle word gives itself away by coming back. So a few slots and a bit for each word go far, as
    `3_slots` and `8_slots` show, until there are many more words than slots.
"""

from __future__ import annotations

from dataclasses import dataclass

from memenvs.engine import PLAYING, Control, Ladder, below, derived, dial, rule
from memenvs.engine.words import counted
from memenvs.tasks.recall.word_learning import TASK as FIRST
from memenvs.tasks.recall.word_learning import rules
from memenvs.tasks.recall.word_learning.players import BinaryDigits, Slots
from memenvs.tasks.recall.word_learning.rules import FAMILIAR
from memenvs.tasks.recall.word_learning.words import LessonWords
from memenvs.tasks.versions import next_version, redial


@dataclass(frozen=True)
class ChatterDials(rules.WordDials):
    words: int = redial(rules.WordDials, "words", 4, low=1)
    vocabulary: int | None = redial(
        rules.WordDials,
        "vocabulary",
        None,
        help="Strange objects, and words, to draw from. None is 3 x `words`, up to 64.",
        low=3,
    )
    questions: int | None = redial(rules.WordDials, "questions", None)
    chatter: int = dial(60, "Showings with an idle word.", low=0, high=100_000)
    foils: int = dial(0, "Strange objects that first appear at the questions.", low=0, high=63)

    def check(self) -> None:
        super().check()
        if not 2 <= self.choices <= self.strange:
            raise ValueError(
                f"words + foils must be from 2 to vocabulary ({self.strange}), "
                f"not {self.words} + {self.foils}"
            )
        if self.chatter and self.strange == self.words:
            raise ValueError(
                f"vocabulary must be more than words ({self.words}), to leave some for chatter"
            )

    @derived
    def strange(self) -> int:
        return self.vocabulary or min(3 * self.words, len(rules.WORDS) - FAMILIAR)

    @derived
    def choices(self) -> int:
        return self.words + self.foils

    @derived
    def showings(self) -> int:
        return self.words + self.chatter


class NoisyLesson(rules.Lesson):
    taught: int  # names that have been given


@rule
def show(state: NoisyLesson, dials: ChatterDials) -> None:
    """A true name or an idle word, with odds that make every order of the two equally likely."""
    if below(state, dials.showings - state.position) < dials.words - state.taught:
        thing = word = state.taught
        state.taught += 1
    else:
        thing = below(state, dials.words)
        word = dials.words + below(state, dials.strange - dials.words)
    state.named = FAMILIAR + state.objects[thing]
    state.word = FAMILIAR + state.names[word]


@rule
def reset(state: NoisyLesson, dials: ChatterDials) -> None:
    rules.reset(state, dials)
    show(state, dials)


@rule
def step(state: NoisyLesson, dials: ChatterDials, action: int) -> tuple[float, int]:
    if state.position + 1 >= dials.showings:
        return rules.step(state, dials, action)
    state.position += 1
    show(state, dials)
    return 0.0, PLAYING


class ChatterWords(LessonWords):
    dials: ChatterDials

    def opening(self) -> str:
        dials = self.dials
        foils = f" The questions add {counted(dials.foils, 'new object')}, never asked for."
        return (
            f"You are shown {counted(dials.words, 'strange object')}, one at a time and each time "
            f"with a word, in {counted(dials.showings, 'showing')}. Each object's true name is "
            "said only once. Any other word is idle, and may come back with any object."
            f"{foils * bool(dials.foils)}"
        )


TASK = next_version(
    FIRST,
    __doc__,
    kind="binding",
    dials=ChatterDials,
    presets={
        "Easy": {"words": 3, "distractors": 1, "vocabulary": 4, "chatter": 3},
        "Hard": {"words": 16, "distractors": 10, "vocabulary": 64, "questions": 4, "chatter": 176},
    },
    ladder=Ladder(
        "words, foils, vocabulary, chatter, distractors",
        [
            *((1, 1, 3, 0, 0), (2, 0, 3, 0, 0), (2, 0, 3, 1, 0), (3, 0, 4, 0, 0), (3, 0, 4, 1, 0)),
            *((3, 0, 6, 3, 1), (4, 0, 8, 4, 1), (4, 0, 10, 10, 1), (4, 0, 12, 25, 2)),
            *((4, 0, None, 60, 2), (6, 0, 18, 70, 2), (8, 0, 24, 90, 3), (12, 0, 36, 130, 5)),
            *((16, 0, 48, 176, 10), (24, 0, 64, 240, 10), (32, 0, 64, 320, 10)),
        ],
        mark=[0.76] * 3 + [0.68] * 3 + [0.65] * 4 + [0.62] * 6,
    ),
    state=NoisyLesson,
    reset=reset,
    step=step,
    controls={
        **FIRST.controls,
        "binary_digits": Control(BinaryDigits, "one sum of the namings, halved at each"),
        "packed_table": Control(
            lambda dials: BinaryDigits(dials, first_only=True),
            "a table of pairs, one bit for each, packed into the digits of that sum",
        ),
        "3_slots": Control(lambda dials: Slots(dials, 3), "a bit for each word, and 3 pairs"),
        "8_slots": Control(lambda dials: Slots(dials, 8), "a bit for each word, and 8 pairs"),
    },
    words=ChatterWords,
)
