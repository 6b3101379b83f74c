"""The solver, and players that know the rule but have a cheaper memory."""

from __future__ import annotations

from collections import defaultdict

from memenvs.engine import Control, Observation
from memenvs.tasks.common import Window
from memenvs.tasks.probes.quiz import NOTHING, VALUES
from memenvs.tasks.skill.rules import Card, SkillDials, card_in, used

_HELD = {"always": -1, "never": 0, "late": -2}  # which of the cards that went into a box


class Solver:
    """Keeps the colours that went into each box."""

    def __init__(self, dials: SkillDials) -> None:
        self.dials = dials
        self.boxes: defaultdict[int, list[int]] = defaultdict(list)

    def act(self, observation: Observation) -> int:
        card = card_in(observation, self.dials)
        if card is None:
            return 0
        self.see(card)
        if card.asked == NOTHING:
            return 0
        return used(self.recall(card.asked), card.number, self.dials.usage)

    def see(self, card: Card) -> None:
        if card.star != self.dials.ignored_star:
            self.boxes[card.box].append(card[self.dials.half])

    def recall(self, box: int) -> int:
        colours, place = self.boxes[box], _HELD[self.dials.overwrite]
        return colours[place] if len(colours) >= max(1, -place) else 0


class OneBox(Solver):
    def see(self, card: Card) -> None:
        super().see(card._replace(box=0))

    def recall(self, box: int) -> int:
        return super().recall(0)


class Commonest(Solver):
    def recall(self, box: int) -> int:
        return max(range(VALUES), key=self.boxes[box].count)


def last_steps(dials: SkillDials) -> Window:
    asked = slice(dials.first_box + dials.boxes, dials.first_static)
    return Window(Solver, dials, lambda observation: bool(observation[asked].any()))


CONTROLS = {
    "last_four_steps": Control(last_steps, "the last four observations"),
    "one_box": Control(OneBox, "one colour for all the boxes"),
    "commonest": Control(Commonest, "how often each box got each colour"),
}
