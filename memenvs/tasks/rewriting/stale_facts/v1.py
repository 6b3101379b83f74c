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
        "people, topics, values, questions, delay, distractors, ties, sequel, false_premises",
        [
            (1, 3, 2, 4, 1, 0.0, 0.5, 0, 0.0),
            (1, 3, 4, 6, 2, 0.3, 0.5, 0, 0.0),
            (1, 4, 4, 6, 1, 0.0, 0.0, 0, 0.0),
            (1, 4, 4, 6, 2, 0.3, 0.5, 0, 0.0),
            (2, 4, 4, 8, 3, 0.3, 0.5, 0, 0.0),
            (3, 4, 4, 12, 5, 0.3, 0.5, 0, 0.0),
            (3, 4, 4, 12, 5, 0.3, 0.5, 0, 0.5),
            (3, 4, 4, 12, 5, 0.3, 0.5, 1, 0.5),
            (3, 4, 4, 16, 5, 0.3, 0.6, 2, 0.5),
            (3, 4, 4, 16, 5, 0.3, 0.6, 4, 0.5),
            (4, 4, 4, 20, 5, 0.3, 0.6, 6, 0.5),
            (5, 4, 4, 25, 5, 0.3, 0.6, 10, 0.5),
            (5, 4, 4, 30, 5, 0.3, 0.6, 13, 0.5),
            (6, 4, 4, 30, 5, 0.3, 0.6, 16, 0.5),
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
        "last_8_facts": Control(
            lambda dials: players.LastFacts(dials, 8), "the last eight facts about each person"
        ),
        "one_story": Control(players.LastFacts, "each person's facts since their last question"),
        "last_three": Control(players.LastThree, "the last three facts about each person"),
        "one_bit": Control(players.OneBit, "each person's last three values, and one bit of ties"),
    },
    ceiling=lambda dials: 1 / 2 + dials.false_premises / 6,
)
