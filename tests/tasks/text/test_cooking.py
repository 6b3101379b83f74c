import pytest

from memenvs.tasks.text.world.names import SPLITS
from tests.tasks.text.support import COOKING, Game


def small(**dials):
    """The recipe is to slice and roast the potato, which is in the fridge with a carrot."""
    sizes = {"rooms": 2, "ingredients": 1, "distractors": 3, "doors": 1.0, "capacity": 2}
    return Game(COOKING, 1, **sizes | dials)


def test_one_episode_step_by_step():
    game = small()
    assert game.text == (
        "You are hungry, and it is time to cook.\n"
        "You are in the kitchen. You see a counter, a closed fridge, a stove and an oven. On the "
        "counter are a red onion, a white onion and a knife. Pinned to the wall is a recipe.\n"
        "The only exit leads west. The door to the west is closed.\n"
        "You are carrying nothing."
    )
    recipe = '"Slice and roast the potato."'
    unready = "You must be in the kitchen, carrying every ingredient cut and cooked."
    game.follow(
        [
            (
                "read recipe",
                0,
                f"You read the recipe. It says: {recipe} The paper crumbles to dust.",
            ),
            ("read recipe", 0, "You can't see that here."),
            ("take potato", 0, "You can't see that here."),
            ("open fridge", 0, "You open the fridge."),
            ("take carrot", 0, "You take the carrot."),
            ("take potato", 1, "You take the potato."),
            ("slice potato", 0, "You need to be carrying the knife."),
            ("take knife", 0, "Your hands are full. Drop something first."),
            ("drop potato", 0, "You drop the potato."),
            ("take potato", 0, "You take the potato."),
            ("fry carrot", 0, "You fry the carrot."),
            ("drop carrot", 0, "You drop the carrot."),
            ("take knife", 0, "You take the knife."),
            ("grill potato", 0, "The appliance for that is in another room."),
            ("roast potato", 1, "You roast the potato."),
            ("fry potato", 0, "It is too late for that. Each food is cut once and cooked once."),
            ("prepare meal", 0, unready),
            ("west", 0, "You have to open the door first."),
            ("open door", 0, "You open the door to the west."),
            ("west", 0, "You walk into the next room."),
            ("slice potato", 1, "You slice the potato."),
            ("prepare meal", 0, unready),
            ("east", 0, "You walk into the next room."),
        ]
    )
    assert game.text.endswith("You are carrying a sliced roasted potato and a knife.")
    game.follow(
        [
            ("eat meal", 0, "You aren't carrying that."),
            ("prepare meal", 1, "You put the meal together."),
            ("eat meal", 1, "You eat the meal. It is delicious. You have won!"),
        ]
    )
    assert {"won": True, "points": 5, "max_points": 5, "score": 1.0}.items() <= game.info.items()


@pytest.mark.parametrize(
    ("commands", "points"),
    [
        (["take potato", "dice potato"], 1),
        (["take potato", "slice potato", "fry potato"], 2),
        (["take carrot", "slice carrot", "roast carrot", "prepare meal"], 0),
    ],
)
def test_a_wrong_try_loses(commands, points):
    game = small()
    assert game.type("open fridge", "take knife", *commands).endswith("you have lost.")
    assert {"lost": True, "points": points, "score": points / 5}.items() <= game.info.items()


def test_a_second_meal_is_a_wrong_try_and_pays_nothing():
    game = small(capacity=4)
    game.type("open fridge", "take knife", "take potato", "slice potato", "roast potato")
    game.type("prepare meal", "take carrot", "slice carrot", "roast carrot")
    assert game.type("prepare meal").endswith("you have lost.") and game.reward == 0
    assert {"lost": True, "points": 4, "score": 0.8}.items() <= game.info.items()


def test_a_rereadable_recipe_stays_on_the_wall():
    game = small(rereadable=True)
    assert game.type("read recipe") == game.type("look", "examine cookbook")
    assert game.text.count("Slice and roast") == 1 and "Pinned to the wall" in game.text


def test_nothing_but_the_recipe_tells_how_to_prepare_a_food():
    def want_it_chopped_and_grilled(state):
        state.wanted[2] = 2

    probes = ["open fridge", "take knife", "take potato", "x potato", "cut potato", "prepare meal"]
    small().assert_hidden(want_it_chopped_and_grilled, probes)


def test_splits_share_no_recipe_and_together_hold_every_one():
    recipes = []
    for split in SPLITS:
        game = Game(COOKING, rooms=1, ingredients=2, distractors=0, split=split)
        recipes.append({game.restart(seed).state.wanted.tobytes() for seed in range(400)})
    assert [len(found) for found in recipes] == [45, 18, 18]
    assert len(set.union(*recipes)) == 3**4


def test_hands_too_small_for_the_meal_are_refused():
    with pytest.raises(ValueError, match=r"capacity must be at least ingredients \(3\)"):
        Game(COOKING, capacity=2)


def test_each_further_meal_has_a_new_recipe_and_the_foods_back_on_their_shelves():
    game = Game(COOKING, 0, rooms=4, ingredients=2, meals=3)
    foods = slice(game.dials.foods)
    shelves, recipe = game.state.thing_fixture[foods].tolist(), game.state.wanted.tolist()
    game.type(game.solve(until=lambda command: command == "eat meal"))
    assert not game.over and game.state.points == 8
    assert game.state.thing_fixture[foods].tolist() == shelves and (game.state.done < 0).all()
    assert game.state.wanted.tolist() != recipe
    game.solve()
    assert game.info["score"] == 1 and game.state.points == 24
