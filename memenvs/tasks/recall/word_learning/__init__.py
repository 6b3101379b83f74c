"""Strange objects are named once, other tasks come between, and then a name is asked for.

Question:
    Can a memory keep which word and which object came at the same time?

Observation:
    One flag per object that is in view, then one flag per word for the word that is spoken, then
    "you are asked to lift it". Both lists have the familiar ones first, and familiar word i always
    names familiar object i. The strange objects and their names are drawn for each episode.

Actions:
    Wait, or lift one of the objects. Showings pass whatever the action, and a request stays until
    an object that is in view is lifted.

Reward:
    1 for lifting the strange object that was asked for, and 0.1 for a familiar one.

Ending:
    First each of `words` strange objects is shown with its name. Each distractor phase then shows
    and names three familiar objects and asks for one of them, which needs no memory. At last the
    strange objects return together and the questions are put. Score is the share of those that
    are answered rightly, and all right is a win. The time limit is twice the steps that are
    needed, and 10 more.

Notes:
    At a question, what is seen does not depend on which object had the name, so a memoryless
    player scores 1 / `words`.

    Each strange word and object is shown once, and the distractors use other flags. So a word and
    its object fade alike in one moving average of the observations, and `moving_average` solves the
    task with no table of pairs. Version 1 needs the table.

Source:
    Inspired by DeepMind's dm_fast_mapping, and its use with distractor phases in arXiv 2105.14039.
    That is a 3D world in which the player walks up to three objects. The symbolic form, the
    length of a phase and the rewards are our choices.
"""

from __future__ import annotations

from memenvs.engine import Control, Part, Structure, Task
from memenvs.tasks.recall.word_learning import players, rules
from memenvs.tasks.recall.word_learning.words import LessonWords

TASK = Task(
    name="WordLearning",
    family="recall",
    kind="retention",
    doc=__doc__,
    dials=rules.WordDials,
    presets={
        "Easy": {"distractors": 1, "vocabulary": 4, "questions": None},
        "Hard": {"words": 16, "distractors": 50, "vocabulary": 64, "questions": 4},
    },
    state=rules.Lesson,
    actions=lambda dials: ["wait", *(f"lift {thing}" for thing in rules.OBJECTS[: dials.kinds])],
    observation_parts=lambda dials: [
        Part("objects", dials.kinds, "The objects in view, the familiar ones first"),
        Part("word", dials.kinds, "The word that is spoken, the familiar ones first"),
        Part("asking", 1, "You are asked to lift it"),
    ],
    hidden_parts=lambda dials: [
        Part("named", dials.kinds, "The object that goes with the word that is spoken now"),
        Part("progress", 1, "The share of the lesson that has passed"),
    ],
    structure=lambda dials, parts: Structure(
        objects={"word": parts["word"], "object": parts["objects"]},
        actions=[("wait", {}), *(("lift", {"object": thing}) for thing in range(dials.kinds))],
    ),
    time_limit=lambda dials: 2 * (dials.first_question + dials.asked) + 10,
    # A hair over, for the rounding of a sum of tenths.
    max_return=lambda dials: dials.asked + dials.distractors * (rules.DISTRACTOR_REWARD + 1e-9),
    reset=rules.reset,
    step=rules.step,
    observe=rules.observe,
    reveal=rules.reveal,
    score=rules.score,
    mask=rules.mask,
    solver=players.Solver,
    memoryless=players.memoryless,
    controls={
        "last_word": Control(lambda dials: players.Solver(dials, span=1), "the last strange pair"),
        "last_6_showings": Control(
            lambda dials: players.Solver(dials, span=6, choosy=False), "six pairs, familiar or not"
        ),
        "moving_average": Control(players.MovingAverage, "one fading sum of all observations"),
        "gated_average": Control(
            players.GatedAverage, "one fading sum of the showings whose word is strange and new"
        ),
    },
    ceiling=lambda dials: 1 / dials.choices,
    words=LessonWords,
    scene="memenvs.tasks.recall.word_learning.picture:SCENE",
)
