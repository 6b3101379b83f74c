"""Cooking in words: its rules, and the text that is read."""

from __future__ import annotations

import re

from memenvs.engine.words import counted
from memenvs.tasks.text.cooking.players import recipe_in
from memenvs.tasks.text.cooking.rules import CUT, HEAT, CookingDials, time_limit
from memenvs.tasks.text.world.prose import Story
from memenvs.tasks.text.world.scene import Scene
from memenvs.tasks.text.world.terms import CUTS, HEATS, METHODS, Kind, Named


def explain(dials: CookingDials) -> str:
    barbecue = "backyard" if dials.rooms > 1 else "kitchen"
    limit = f" You can carry {dials.capacity} things at a time." if dials.capacity else ""
    if dials.meals > 1:
        limit += (
            f" You win after {dials.meals} meals. When you have eaten one, a new recipe is pinned "
            "up in the kitchen, and every food is back where it first lay, uncut and raw."
        )
    return (
        f"Cook a meal and eat it. The house has {counted(dials.rooms, 'room')}. A recipe in the "
        f"kitchen names {counted(dials.ingredients, 'ingredient')} and says how to cut and cook "
        "each. Food may be anywhere, even inside closed furniture. To slice, dice or chop a food, "
        "carry it and the knife. To cook it, carry it to the stove to fry or the oven to roast, "
        f"both in the kitchen, or to the barbecue in the {barbecue} to grill. Cut and cook in "
        "either order. Then carry all the ingredients to the kitchen, prepare the meal and eat "
        "it. You lose if you cut or cook an ingredient the wrong way, or prepare the meal from "
        "the wrong foods. Taking, cutting and cooking an ingredient earn a point each, and so do "
        f"preparing and eating the meal.{limit}"
    )


def write_recipe(scene: Scene, dials: CookingDials) -> str:
    recipe = recipe_in(scene)
    return " ".join(
        f"{CUTS[recipe[food, CUT]].capitalize()} and {HEATS[recipe[food, HEAT]]} "
        f"the {dials.stock.things[food].name}."
        for food, stage in recipe
        if stage == CUT
    )


def read_recipe(text: str, scene: Scene, dials: CookingDials) -> list[int]:
    writing = []
    for cut, heat, name in re.findall(r"(\w+) and (\w+) the (.+?)\.", text):
        start = dials.stock.things.index(Named(name, Kind.FOOD)) * 2 * METHODS
        writing += [start + CUTS.index(cut.lower()), start + METHODS + HEATS.index(heat)]
    return writing


STORY = Story(
    opening="You are hungry, and it is time to cook.",
    won="It is delicious. You have won!",
    lost="That is not what the recipe said, and you have lost.",
    rules=explain,
    time_limit=time_limit,
    commands=(*(f"{method} X" for method in CUTS + HEATS), "prepare meal", "eat meal"),
    write=write_recipe,
    read=read_recipe,
)
