"""The knapsack in English, with commands or JSON tool calls as actions."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from memenvs.engine import Observation, Words
from memenvs.engine.words import join
from memenvs.tasks.knapsack import state as layout
from memenvs.tasks.knapsack import tools
from memenvs.tasks.knapsack.rules import show_amount
from memenvs.tasks.knapsack.state import LETTERS, KnapsackDials, Result

SENTENCES = {
    Result.START: "There are {count} items, item_0 to item_{last}. The capacity is {capacity}.",
    Result.LISTED: "There are {count} items, item_0 to item_{last}.",
    Result.INSPECTED: "item_{item} has class {letter}, value {value} and weight {weight}.",
    Result.REVEALED: "Allowed classes: {letters}.",
    Result.TAKEN: "You took item_{item}.",
    Result.FINISHED: "You have finished.",
    Result.UNKNOWN_ITEM: "There is no such item.",
    Result.NO_BUDGET: "You have no inspection left for item_{item}.",
    Result.ALREADY_TAKEN: "You have already taken item_{item}.",
    Result.NOT_INSPECTED: "You cannot take item_{item}: you have not inspected it.",
    Result.NOT_ALLOWED: "You cannot take item_{item}: class {letter} is not allowed.",
    Result.TOO_HEAVY: (
        "You cannot take item_{item}: it weighs {weight}, you carry {load}, "
        "and the capacity is {capacity}."
    ),
    Result.TOO_LATE: "You cannot inspect after taking an item.",
}
_NO_BUDGET_TO_REVEAL = "You have no inspection left to reveal the classes."
_TOO_EARLY = "You cannot inspect item_{item} before you reveal the classes."
_CAPACITY = " The knapsack's capacity is {capacity}."  # when it comes late
_LATE_START = SENTENCES[Result.LISTED] + " You do not know the capacity yet."
_OCCURRING = " The classes that occur are {letters}."
_BUDGET = " Inspections left: {budget}."
_AMOUNTS = {
    "budget": layout.BUDGET,
    "count": layout.COUNT,
    "capacity": layout.CAPACITY,
    "load": layout.LOAD,
    "weight": layout.WEIGHT,
    "value": layout.VALUE,
}
_FORMS = [
    (result, re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>[^.]*)", re.escape(whole + _BUDGET))))
    for result, sentence in [
        *SENTENCES.items(),
        (Result.START, _LATE_START),
        (Result.NO_BUDGET, _NO_BUDGET_TO_REVEAL),
        (Result.NO_BUDGET, _TOO_EARLY),
    ]
    for whole in (sentence, sentence + _OCCURRING * (result == Result.START), sentence + _CAPACITY)
    if whole.count("{capacity}") < 2
]


def goal(dials: KnapsackDials) -> str:
    """What the player is to do, and how it is scored."""
    par = (
        f" Both count only as far as they pass {dials.par:.0%} of the value of a greedy fill, "
        "which takes each allowed item that fits, the most valuable for its weight first."
    )
    return (
        "Fill a knapsack with as much value as its capacity allows. Each item has a hidden class, "
        "value and weight, and only some classes may be taken. You have a limited budget of "
        "inspections. Your score is the value you hold over the best possible."
    ) + par * (dials.par > 0)


class KnapsackWords(Words[KnapsackDials]):
    max_length = 400

    def instructions(self) -> str:
        commands = {
            "list_items": "list items",
            "reveal_classes": "reveal classes",
            "inspect": "inspect item_3",
            "take_item": "take item_3",
            "finish": "finish",
        }
        described = tools.descriptions(self.dials).items()
        lines = [f"- {commands[name]}: {description}" for name, description in described]
        when = "after the last inspection" if self.dials.late_capacity else "at the start"
        shown_once = f"The capacity is shown {when}, and each result only once."
        as_json = (
            'A JSON tool call also works: {"name": "inspect", "arguments": {"item_id": "item_3"}}'
        )
        first = f"{goal(self.dials)} {shown_once} Commands, one at a time:"
        return "\n".join([first, *lines, as_json])

    def reset_info(self) -> dict[str, Any]:
        return super().reset_info() | {"tools": tools.schemas(self.dials)}

    def describe(self, observation: Observation) -> str:
        result = layout.result_in(observation)
        sentence = SENTENCES[result]
        if result == Result.NO_BUDGET and not observation[layout.ITEM :].any():
            sentence = _NO_BUDGET_TO_REVEAL
        elif result == Result.NO_BUDGET and observation[layout.BUDGET]:
            sentence = _TOO_EARLY
        amounts = {name: layout.amount_in(observation, where) for name, where in _AMOUNTS.items()}
        if result == Result.START and self.dials.late_capacity and not amounts["capacity"]:
            sentence = _LATE_START
        elif amounts["capacity"] and "{capacity}" not in sentence:
            sentence += _CAPACITY
        if result == Result.START and not self.dials.strict:
            sentence += _OCCURRING
        return (sentence + _BUDGET).format(
            **amounts,
            last=amounts["count"] - 1,
            item=layout.item_in(observation),
            letter=LETTERS[layout.class_in(observation)],
            letters=join(LETTERS[index] for index in layout.classes_in(observation)),
        )

    def read(self, text: str) -> Observation:
        line = text.strip().rpartition("\n")[2]  # a reply may stand above the description
        for result, form in _FORMS:
            if found := form.fullmatch(line):
                return self._observation(result, found.groupdict())
        raise ValueError(f"this is not a description of the knapsack: {text!r:.80}")

    def _observation(self, result: Result, fields: dict[str, str]) -> Observation:
        out = np.zeros(layout.ITEM + self.dials.slots, np.float32)
        out[result] = 1
        for name in fields.keys() & _AMOUNTS.keys():
            show_amount(out, self.dials, _AMOUNTS[name], int(fields[name]))
        if "item" in fields:
            out[layout.ITEM + int(fields["item"])] = layout.MARK
        for name, start in (("letter", layout.CLASS), ("letters", layout.CLASS_SET)):
            for letter in re.findall("[A-Z]", fields.get(name, "")):
                out[start + LETTERS.index(letter)] = layout.MARK
        return out

    def parse(self, text: str, observation: Observation) -> int | str:
        dials, call = self.dials, tools.read_call(text)
        if call is None:
            reveal = "'reveal classes', " * dials.strict
            return (
                "That is not a command. Type one such as 'inspect item_3', 'take item_3', "
                f"{reveal}'list items' or 'finish'."
            )
        if isinstance(call, str):
            return call
        known = tools.descriptions(dials)
        if call.tool not in known:
            return f"There is no such tool. The tools are {join(known)}."
        if call.tool not in tools.ITEM_TOOLS:
            if call.item_id is not None:
                return f"{call.tool} takes no argument."
            actions = {"finish": dials.finish_action, "list_items": dials.list_action}
            return actions.get(call.tool, dials.reveal_action)
        number = re.fullmatch(r"(?:item)?[ _#]*([0-9]{1,9})", (call.item_id or "").strip().lower())
        if number is None or int(number[1]) >= dials.slots:
            return f"{call.tool} needs the item_id of an item that exists, such as item_3."
        return int(number[1]) + dials.slots * (call.tool == "take_item")
