"""Read a recipe once, find its ingredients, and cut and cook each one as it said.

Question:
    Can a memory hold a list of instructions through a long search?

Observation:
    The room that the player is in, its exits and doors, its furniture and what can be seen on or
    in each piece, the inventory, how each food in sight has been cut and cooked, and what the last
    command did. Straight after `read`, the recipe: a cut and a heat for each ingredient. The
    recipe, knife, stove and oven are in the kitchen. The barbecue is in the backyard, or in the
    kitchen if that is the only room.

Actions:
    `go`, `open`, `close`, `read`, `take`, `drop`, `slice`, `dice`, `chop`, `fry`, `roast` and
    `grill`, each with its object, then `prepare meal` and `eat meal`. Cutting needs the food and
    the knife in hand. Cooking needs the food in hand and the appliance in the room.

Reward:
    1 for each ingredient when it is first picked up, 1 for its cut and 1 for its heat, in either
    order. 1 for preparing the meal and 1 for eating it.

Ending:
    Won on eating the meal. Lost on giving an ingredient the wrong cut or heat, and on preparing
    the meal from the wrong foods. Score is points over 3 x `ingredients` + 2. The time limit is
    `rooms` x (`ingredients` + 7) + 6 x `ingredients` + 12 steps. With several `meals`, both are
    for each meal, and the last one wins.

Notes:
    These ids need no map, and no memory of where things were. The control `no_map` keeps the recipe
    and its last move, follows the wall, and does what it can in each room. A map decides the score
    on the ladder's top rungs, which ask for many `meals` in a hurry. After each one a new recipe is
    pinned up, and every food is back where it first lay. There it is not enough to know the bearing
    of each food, or to map the house afresh for each meal.

    The memoryless policy lifts every food that it finds, since that risks nothing. It reads the
    recipe with full hands and picks the best of some fixed plans. The plan's first job stays in
    sight, and serves as a code for the next ones. Then it guesses.

    `split` changes the foods. Splits also share no recipe in the array view, where a food is only
    an index: a recipe's checksum decides its split, and training gets five recipes in nine.

Source:
    Inspired by the cooking games of TextWorld, as used in AriGraph (arXiv 2407.04363). We follow
    their points. The default has the rooms and ingredients of AriGraph's base level, with doors
    and a carrying limit added, and Hard has the rooms, ingredients and limit of its hardest. Its
    middle level is `rooms=12, ingredients=4, doors=0.0, capacity=None`. In ours the recipe can be
    read once, the time limit is longer, and cooking a food twice or eating it raw is refused
    where TextWorld ends the game.
"""

from __future__ import annotations

from memenvs.engine import Control, Ladder, Part
from memenvs.tasks.text.cooking import rules
from memenvs.tasks.text.cooking.players import NoMap, Solver, memoryless
from memenvs.tasks.text.cooking.rules import BACKYARD, KITCHEN, CookingDials
from memenvs.tasks.text.cooking.words import STORY
from memenvs.tasks.text.world.columns import world_structure
from memenvs.tasks.text.world.explorer import part_maps
from memenvs.tasks.text.world.game import game
from memenvs.tasks.text.world.terms import METHODS, Event

TASK = game(
    name="Cooking",
    kind=lambda dials: "search" if dials.is_hurried(rules.time_limit(dials)) else "retention",
    doc=__doc__,
    dials=CookingDials,
    presets={
        "Easy": {"rooms": 1, "doors": 0.0, "ingredients": 4, "distractors": 0},
        "Hard": {"rooms": 12, "loops": 2, "doors": 1.0, "ingredients": 5, "distractors": 10},
    },
    state=rules.Kitchen,
    writing=lambda dials: Part(
        "recipe", (dials.foods, 2, METHODS), "Each food's cut and heat, straight after `read`"
    ),
    hidden=lambda dials: [
        Part("recipe", (dials.foods, 2, METHODS), "The cut and heat that each food needs"),
        Part("preparation", (dials.foods, 2, METHODS), "The cut and heat that each food has had"),
        Part("meals", int(dials.top.meals > 1), "The share of the meals that is still to eat"),
    ],
    structure=lambda dials, parts: world_structure(dials, parts, of_things=["recipe"]),
    max_return=lambda dials: dials.meals * (3 * dials.ingredients + 2),
    reset=rules.reset,
    step=rules.step,
    observe=rules.observe,
    reveal=rules.reveal,
    mask=rules.mask,
    solver=Solver,
    memoryless=memoryless,
    controls={
        "no_map": Control(NoMap, "the recipe, and its last move"),
        **part_maps(
            Solver, "the recipe, the bearings of the appliances", Event.ATE, (KITCHEN, BACKYARD)
        ),
    },
    ladder=Ladder(
        "rooms, loops, doors, ingredients, distractors, capacity, meals, max_steps",
        [
            (1, 0, 0.0, 2, 0, 3, 1, None),
            (1, 0, 0.0, 2, 1, 3, 1, None),
            (2, 0, 0.0, 2, 2, 4, 1, None),
            (3, 0, 0.3, 2, 3, 5, 1, None),
            (3, 0, 0.3, 3, 3, 5, 1, None),
            (5, 0, 0.3, 3, 5, 5, 1, None),
            (7, 0, 0.3, 3, 7, 5, 1, None),
            (9, 0, 0.3, 3, 7, 5, 1, None),
            (9, 1, 0.3, 3, 7, 5, 2, 120),
            (12, 2, 0.3, 3, 7, 5, 3, 140),
            (16, 4, 0.3, 3, 7, 5, 4, 160),
            (22, 5, 0.3, 3, 7, 5, 6, 215),
            (29, 5, 0.3, 2, 8, 5, 10, 290),
            (36, 5, 0.3, 2, 8, 5, 16, 450),
            (36, 5, 0.3, 2, 8, 5, 18, 490),
            (36, 5, 0.3, 2, 8, 5, 20, 530),
        ],
        mark=[*[0.7] * 11, *[0.64] * 5],
    ),
    story=STORY,
    scene="memenvs.tasks.text.cooking.picture:SCENE",
)
