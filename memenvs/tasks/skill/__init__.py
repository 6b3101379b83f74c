"""Cards go into boxes, by a rule made of four parts. Each step asks what one box holds.

Question:
    Can a learner reuse what to remember, what to ignore, when to overwrite, and what to answer?

Observation:
    A card: the colours of its top and bottom half, its box, and perhaps a star. A question: a box,
    and a number from 0 to 3. Then a flag for the task's `sign`, and `static` random numbers that
    mean nothing. The rule is not shown. A box that holds nothing yet is not asked for.

Actions:
    Name a colour. The card of this step is already in its box.

Reward:
    +1 for each right answer, at once.

Ending:
    After `steps` cards. Score is the share of right answers among the questions whose card was
    shown four or more steps before. Every episode has such a question.

Notes:
    Every colour is drawn evenly and independently of all else. So every memoryless policy scores
    one quarter, and so does any player that sees only the last four observations.

    The static stands for all that a camera sees and a task does not need. It makes experience
    costly to store, and a small sample of it easy to learn by heart. The suite turns it on, and
    the text view leaves it out.

Source:
    Ours. These are the tasks of the lifelong suite Skills.
"""

from __future__ import annotations

from memenvs.engine import Part, Task
from memenvs.tasks.probes.quiz import COLOURS, VALUES
from memenvs.tasks.skill import players, rules
from memenvs.tasks.skill.words import SkillWords


def _observation_parts(dials: rules.SkillDials) -> list[Part]:
    colours = [
        Part("top", VALUES, "The colour of the card's top half, one-hot"),
        Part("bottom", VALUES, "That of its bottom half"),
    ]
    flags = [
        Part("number", VALUES, "The question's number, one-hot"),
        Part("star", 1, "1 if the card has a star"),
        Part("sign", rules.SIGNS, "The task's sign, one-hot"),
        Part("box", dials.boxes, "The card's box, one-hot"),
        Part("asked", dials.boxes, "The box that is asked for, if any"),
    ]
    if dials.mixed:
        return [*flags, Part("picture", dials.spots, "The colours, mixed with random bits")]
    return colours + flags + [Part("static", dials.static, "Random numbers")] * (dials.static > 0)


TASK = Task(
    name="Skill",
    family="skill",
    kind=lambda dials: "retention" if dials.overwrite == "never" else "rewriting",
    doc=__doc__,
    dials=rules.SkillDials,
    state=rules.Table,
    actions=lambda dials: COLOURS,
    observation_parts=_observation_parts,
    hidden_parts=lambda dials: [Part("held", (dials.boxes, VALUES), "The colour in each box")],
    bounds=(-1.0, 1.0),
    time_limit=lambda dials: 2 * dials.steps + 10,
    max_return=lambda dials: float(dials.steps),
    reset=rules.reset,
    step=rules.step,
    observe=rules.observe,
    reveal=rules.reveal,
    score=rules.score,
    answer=rules.answer,
    solver=players.Solver,
    memoryless=lambda observation, dials, random: 0,
    controls=players.CONTROLS,
    ceiling=lambda dials: 1 / VALUES,
    words=SkillWords,
    scene="memenvs.tasks.skill.picture:SCENE",
)
