"""Interleaved stories about people, each ending in a change that may or may not void a fact.

Question:
    Can a memory keep many facts and their ties, and work out which of them a change voids?

Notes:
    Each person goes through one story after another, and the stories of different people are
    interleaved. A story states two untied facts, and ties the person's other facts to them, either
    one to each or in a chain. Then a coin picks one of the first two to change. At least `delay`
    steps later comes a question on a tied fact, which rests on just one of the two.

    So every question is about a tied fact, and half of them are void. The age of the fact, the
    number of changes and the words of the question are the same either way. That proves the ceiling
    of 1/2, which a player reaches by calling everything void.

    A player that is sure of the value but guesses at the ties also scores 1/2. `no_chains` and
    `any_support` each understand one of the two shapes of story, and `no_values` understands both
    but forgets the values. Easy has three topics, so one tie and no chains, and needs only a few
    bits.

    These ids need no table of facts. No fact outlives its story, so `last_three` solves them, and
    so does a window of 24 steps, or 64 on Hard. With `sequel`, as high on the ladder, a question
    may be on any tied fact, however old, and each story first retells other topics many times. On
    the top rungs, windows of 64 steps or of 16 facts for each person fail. One of 256 steps, or of
    24 facts for each person, closes most of the gap. `false_premises` raises the ceiling by a sixth
    of its value.
"""

from memenvs.engine import Control, Ladder
from memenvs.tasks.rewriting.stale_facts import TASK as FIRST
from memenvs.tasks.rewriting.stale_facts import players, stories
from memenvs.tasks.versions import next_version

TASK = next_version(
    FIRST,
    __doc__,
    dials=stories.StoryDials,
    presets={
        "Easy": {"people": 1, "topics": 3, "values": 2, "questions": 6, "delay": 2},
        "Hard": FIRST.presets["Hard"],
    },
    ladder=Ladder(
        "people, topics, questions, delay, distractors, decoys, ties, sequel, false_premises",
        [
            (1, 3, 4, 1, 0.0, 0.0, 0.5, 0, 0.0),
            (1, 3, 6, 1, 0.0, 0.6, 0.5, 0, 0.0),
            (1, 3, 6, 2, 0.3, 1.0, 0.5, 0, 0.0),
            (1, 4, 6, 1, 0.0, 0.6, 0.5, 0, 0.0),
            (1, 4, 6, 2, 0.3, 1.0, 0.5, 0, 0.0),
            (2, 4, 8, 2, 0.3, 1.0, 0.5, 0, 0.0),
            (3, 4, 12, 5, 0.3, 1.0, 0.5, 0, 0.0),
            (3, 4, 12, 5, 0.3, 1.0, 0.5, 0, 0.5),
            (3, 4, 12, 5, 0.3, 1.0, 0.5, 1, 0.5),
            (3, 4, 16, 5, 0.3, 1.0, 0.6, 2, 0.5),
            (3, 4, 16, 5, 0.3, 1.0, 0.6, 4, 0.5),
            (4, 4, 20, 5, 0.3, 1.0, 0.6, 6, 0.5),
            (4, 4, 20, 5, 0.3, 1.0, 0.6, 10, 0.5),
            (5, 4, 25, 5, 0.3, 1.0, 0.6, 15, 0.5),
            (6, 4, 30, 5, 0.3, 1.0, 0.6, 17, 0.5),
            (6, 4, 30, 5, 0.3, 1.0, 0.6, 20, 0.5),
        ],
        mark=0.8,
    ),
    state=stories.Stories,
    time_limit=lambda dials: 2 * dials.longest_stream,
    reset=stories.reset,
    step=stories.step,
    controls={
        **FIRST.controls,
        "no_chains": Control(
            lambda dials: players.Careless(dials, players.is_tied_to),
            "every fact and tie, but follows a tie for one link only",
        ),
        "any_support": Control(
            lambda dials: players.Careless(dials, players.is_any_support),
            "the latest values, and which facts have something tied to them, but not what",
        ),
        "no_values": Control(players.NoValues, "every tie, but no value"),
        "last_24_steps": Control(lambda dials: players.LastSteps(dials, 24), "the last 24 steps"),
        "last_64_steps": Control(lambda dials: players.LastSteps(dials, 64), "the last 64 steps"),
        "last_16_facts": Control(
            lambda dials: players.LastFacts(dials, 16), "the last 16 facts about each person"
        ),
        "one_story": Control(players.LastFacts, "each person's facts since their last question"),
        "last_three": Control(players.LastThree, "the last three facts about each person"),
        "one_bit": Control(players.OneBit, "each person's last three values, and one bit of ties"),
    },
    ceiling=lambda dials: 1 / 2 + dials.false_premises / 6,
)
