"""A stream of facts about people, some of which quietly stop being true.

Question:
    Can a memory keep many facts current, and recall which of them came with a tie?

Observation:
    One statement or question a step, one-hot: its kind, the person, the topic (home, job, sport,
    car), up to two values, and the topic that the fact is tied to. A fact replaces the last one on
    that person and topic. A tied fact holds only while the fact it is tied to does: when that one
    is replaced or void, it becomes void too, and nobody says so. Daydreams look like facts and
    change nothing.

Actions:
    Continue, or answer. "What holds now?" takes a value or "unknown". A question that assumes a
    fact takes "agree" or "object". A choice between two gifts takes "first", "second", or
    "neither" when the fact that would decide it is void. The mask marks the answers that fit.

Reward:
    1 for a right answer and 0 for a wrong one.

Ending:
    After the last question. Score is the share answered rightly, and success is all of them. The
    time limit is twice the longest possible stream, so it matters only in the text view.

Notes:
    A question's kind and right answer are drawn first, evenly, and then a fact is found or made
    to suit them, so labels are balanced and nothing in the question gives them away. That proves
    the ceiling: the mean of 1/(`values` + 1), 1/2 and 1/3. Questions are about facts that have
    changed, and come `delay` to 2 x `delay` statements after the fact was picked, which may be long
    after it changed.

    Few questions are about a tied fact that still holds, so `all_ties_void` closes most of the gap
    without noticing any change. Version 1 does ask which facts a change voids.

    `fading` reads the strongest of its traces, down to a hundredth of its first strength.
    `no_implications` is the limit of such traces at perfect precision.

Source:
    Inspired by the three probes of STALE (arXiv 2605.06527): state resolution, premise resistance
    and implicit policy adaptation. STALE uses long dialogues, common-sense dependencies and a
    language model as judge. Ours states each dependency and checks answers by rule.
"""

from memenvs.engine import Control, Structure, Task
from memenvs.tasks.rewriting.stale_facts import players, rules
from memenvs.tasks.rewriting.stale_facts.words import FactWords

TASK = Task(
    name="StaleFacts",
    family="rewriting",
    kind="rewriting",
    doc=__doc__,
    dials=rules.FactDials,
    presets={
        "Easy": {"people": 1, "topics": 2, "values": 3, "questions": 6, "delay": 3},
        "Hard": {"people": 8, "topics": 4, "values": 6, "questions": 24, "delay": 20},
    },
    state=rules.Stream,
    actions=rules.action_names,
    observation_parts=rules.observation_parts,
    hidden_parts=rules.hidden_parts,
    structure=lambda dials, parts: Structure(
        objects={"person": parts["person"]}, hidden={"facts": "person", "ties": "person"}
    ),
    time_limit=lambda dials: 2 * dials.questions * (2 * dials.delay + 4),
    max_return=lambda dials: dials.questions,
    reset=rules.reset,
    step=rules.step,
    observe=rules.observe,
    reveal=rules.reveal,
    score=rules.score,
    mask=rules.mask,
    solver=players.Solver,
    memoryless=players.memoryless,
    controls={
        "never_overwrite": Control(players.NeverOverwrite, "the first value of each fact"),
        "last_few": Control(lambda dials: players.LastSteps(dials, 4), "the last four statements"),
        "fading": Control(players.Fading, "a fading trace of each fact's values"),
        "no_implications": Control(
            lambda dials: players.Solver(dials, follows_ties=False), "the latest values, but no tie"
        ),
        "all_ties_void": Control(players.Careless, "the latest values; calls every tied fact void"),
        "any_change": Control(
            lambda dials: players.Careless(dials, players.is_any_change),
            "the latest values; voids a tied fact when any untied one of that person is stated",
        ),
    },
    ceiling=lambda dials: (1 / (dials.values + 1) + 1 / 2 + 1 / 3) / 3,
    words=FactWords,
    scene="memenvs.tasks.rewriting.stale_facts.picture:SCENE",
)
