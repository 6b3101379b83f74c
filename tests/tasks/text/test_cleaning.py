import random
from collections import Counter

import pytest

from tests.tasks.text.support import CLEANING, Game


def small(**dials):
    """The kettle is at home on the table. The candle beside it belongs on the shelf."""
    return Game(CLEANING, 1, rooms=2, surfaces=2, containers=1, things=2, misplaced=1, **dials)


def test_one_episode_step_by_step():
    game = small()
    assert game.text == (
        "The house needs tidying.\n"
        "You are in the kitchen. You see an oak table and a pine shelf. "
        "On the oak table are a kettle and a candle. Pinned to the wall is a kitchen list.\n"
        "The only exit leads west.\n"
        "You are carrying nothing."
    )
    homes = '"The kettle belongs on the oak table. The candle belongs on the pine shelf."'
    won = "Everything is in its place. You have won!"
    game.follow(
        [
            (
                "read list",
                0,
                f"You read the kitchen list. It says: {homes} The paper crumbles to dust.",
            ),
            ("read kitchen list", 0, "You can't see that here."),
            ("take kettle", -1, "You take the kettle."),
            ("put kettle on table", 1, "You put the kettle on the oak table."),
            ("take candle", 1, "You take the candle."),
            ("put candle in oak chest", 0, "You can't see that here."),
            ("west", 0, "You walk into the next room."),
            ("put candle in chest", 0, "That is closed. Open it first."),
            ("open chest", 0, "You open the oak chest."),
            ("put candle in chest", -1, "You put the candle in the oak chest."),
            ("take candle from chest", 1, "You take the candle."),
            ("east", 0, "You walk into the next room."),
            ("put candle on shelf", 1, f"You put the candle on the pine shelf. {won}"),
        ]
    )
    assert {"won": True, "points": 2, "max_points": 2, "score": 1.0}.items() <= game.info.items()


@pytest.mark.parametrize("down", ["drop kettle", "put kettle on table", "put kettle on shelf"])
def test_putting_down_and_lifting_again_earns_nothing(down):
    game = small(mistakes=100)
    game.type("take kettle")
    before = game.info["points"]
    game.type(*[down, "take kettle"] * 5)
    assert game.info["points"] == before and not game.over


def test_one_mistake_too_many_loses_and_the_score_is_never_negative():
    game = small(mistakes=1)
    game.type("take kettle")
    assert not game.over
    assert game.type("drop kettle").endswith("you have lost.")
    assert {"lost": True, "points": -2, "score": 0.0}.items() <= game.info.items()


def test_nothing_but_a_list_tells_where_a_thing_belongs():
    def move_the_candles_home_to_the_chest(state):
        state.home[1] = 2

    probes = ["x candle", "x shelf", "take candle", "put candle on table", "w", "open chest"]
    small().assert_hidden(move_the_candles_home_to_the_chest, probes)


def test_homes_are_drawn_evenly_and_the_right_number_start_astray():
    game, homes = Game(CLEANING), Counter()
    for seed in range(300):
        state = game.restart(seed).state
        assert (state.home != state.thing_fixture[:33]).sum() == 11
        homes[int(state.home[0])] += 1
    assert len(homes) == 23 and max(homes.values()) < 30


@pytest.mark.parametrize(("dials", "lowest", "highest"), [({}, 0, 6), ({"mistakes": 99}, 40, 40)])
def test_trial_and_error_wins_only_if_mistakes_are_allowed(dials, lowest, highest):
    """This player never reads, but watches its points and remembers what it has tried."""
    game, choices, wins = Game("memenvs/Cleaning-Easy-v0", **dials), random.Random(0), 0
    for seed in range(40):
        takes = [command for command in game.restart(seed).commands if command.startswith("take")]
        for take in choices.sample(takes, len(takes)):
            for place in ("oak table", "pine shelf", "birch bench"):
                for command in (take, f"put {take[5:]} on {place}"):
                    if not game.over:
                        game.type(command)
                if game.reward > 0:
                    break
        wins += game.info["won"]
    assert lowest <= wins <= highest


def test_full_hands_take_nothing_more():
    game = small(capacity=1)
    game.type("take candle")
    assert "take kettle" not in game.commands
    game.type("take kettle")
    assert game.reward == 0 and game.state.carried == 1
