import random

import pytest

from memenvs.tasks.text.treasure_hunt import Solver
from tests.tasks.text.support import HUNT, Game

TO_THE_BLUE_LOCKER = ("take brass key", "south")


def small(**dials):
    """Kitchen (golden), then south to the pantry (blue), then east to the backyard (red)."""
    return Game(HUNT, 0, rooms=3, keys=2, **dials)


def test_one_episode_step_by_step():
    game = small()
    assert game.text == (
        "The treasure hunt begins.\n"
        "You are in the kitchen. You see a locked golden locker. "
        "On the floor are a brass key and a folded note.\n"
        "The only exit leads south.\n"
        "You are carrying nothing."
    )
    assert game.commands == ["go south", "read folded note", "take brass key", "take folded note"]
    note = '"The brass key opens the red locker."'
    game.follow(
        [
            (
                "read note",
                0,
                f"You read the folded note. It says: {note} The paper crumbles to dust.",
            ),
            ("read folded note", 0, "You can't see that here."),
            ("unlock locker", 0, "You aren't carrying a key."),
            ("take key", 1, "You take the brass key."),
            ("drop key", 0, "You drop the brass key."),
            ("take key", 0, "You take the brass key."),
            ("n", 0, "You can't go that way."),
            ("s", 0, "You walk into the next room."),
            ("e", 0, "You walk into the next room."),
            ("open red locker", 0, "That is locked."),
            ("unlock red locker", 0, "You unlock the red locker. The key stays in the lock."),
            ("take golden key", 0, "You can't see that here."),
            ("open red locker", 0, "You open the red locker."),
            ("take golden key", 1, "You take the golden key."),
            ("w", 0, "You walk into the next room."),
            ("n", 0, "You walk into the next room."),
            ("unlock locker", 0, "You unlock the golden locker. The key stays in the lock."),
            ("open locker", 0, "You open the golden locker."),
            ("take treasure", 1, "You take the treasure. You have won!"),
        ]
    )
    wanted = {"won": True, "lost": False, "moves": 19, "points": 3, "max_points": 3, "score": 1.0}
    assert wanted.items() <= game.info.items()


def test_a_wrong_lock_loses_once_the_mistakes_are_spent():
    game = small(mistakes=1)
    assert (
        game.type(*TO_THE_BLUE_LOCKER, "unlock locker") == "The key does not fit the blue locker."
    )
    assert not game.over
    assert game.type("unlock locker").endswith("you have lost.")
    assert {"won": False, "lost": True, "score": 1 / 3}.items() <= game.info.items()


def test_a_rereadable_note_says_the_same_in_another_room():
    game = small(rereadable=True)
    first = game.type("take note", "read note")
    assert first.endswith('"The brass key opens the red locker."')
    assert game.type("south", "read note") == first


def test_nothing_but_the_note_tells_which_key_fits():
    def make_blue_the_right_locker(state):
        red, blue = 1, 2
        state.key_for[red], state.key_for[blue] = state.key_for[blue], state.key_for[red]
        state.opens[0] = state.thing_fixture[1] = blue
        state.thing_room[1] = state.fixture_room[blue]

    probes = [
        "x locker",
        "open locker",
        "take golden key",
        "x golden key",
        "unlock locker with key x",
    ]
    small().assert_hidden(make_blue_the_right_locker, [*TO_THE_BLUE_LOCKER, *probes, "e", *probes])
    game = small()
    game.type(*TO_THE_BLUE_LOCKER)
    assert "unlock blue locker" in game.commands


@pytest.mark.parametrize(("mistakes", "lowest", "highest"), [(0, 0, 2), (1000, 20, 20)])
def test_trying_every_lock_wins_only_if_mistakes_are_allowed(mistakes, lowest, highest):
    game, choices, wins = (
        Game(HUNT, rooms=6, mistakes=mistakes, max_steps=3000),
        random.Random(0),
        0,
    )
    for seed in range(20):
        game.restart(seed)
        while not game.over:
            useful = [
                c for c in game.commands if c.startswith(("open", "take")) and "note" not in c
            ]
            if game.text.startswith("You walk"):
                useful += [command for command in game.commands if command.startswith("unlock")]
            ways = [command for command in game.commands if command.startswith("go")]
            game.type(useful[0] if useful else choices.choice(ways))
        wins += game.info["won"]
    assert lowest <= wins <= highest


def test_more_keys_than_rooms_are_refused():
    with pytest.raises(ValueError, match=r"keys must be at most rooms \(3\)"):
        Game(HUNT, rooms=3, keys=4)


def test_a_low_rung_draws_its_lockers_and_rooms_from_the_whole_stock():
    game, lockers, rooms = Game("memenvs/TreasureHunt-Ladder-v0", rung=0), set(), set()
    for seed in range(100):
        places = game.restart(seed).state.fixture_room.tolist()
        present = {locker: room for locker, room in enumerate(places) if room >= 0}
        assert len(present) == game.dials.rooms
        lockers, rooms = lockers | {*present}, rooms | {*present.values()}
    assert (len(lockers), len(rooms)) == (game.dials.top.lockers, game.dials.top.rooms)


def test_in_a_hurry_the_solver_works_out_where_an_exit_leads():
    game = Game(HUNT, 0, rooms=16, loops=9, keys=8, max_steps=200)
    solver, walked = Solver(game.dials), set()
    while not game.over:
        action = solver.act(game.env.batch.look()[0])
        before = game.state.room
        game.type(game.env.setup.action_names[action])
        walked.add(frozenset((before, game.state.room)))
    ways = [
        (a, way, b) for a, own in solver.map.leads_to.items() for way, b in own.items() if b >= 0
    ]
    assert all(game.state.neighbour[a, way] == b for a, way, b in ways)
    assert {frozenset((a, b)) for a, _, b in ways} - walked
