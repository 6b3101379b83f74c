"""Return misplaced things to their homes, which are drawn anew for each episode.

Question:
    Can a memory hold a room's list of arbitrary pairings while it works through them? Pairings kept
    from earlier rooms earn the rest of the score.

Observation:
    The room that the player is in, its exits, its furniture and what can be seen on or in each
    piece, the inventory, and what the last command did. Each room has a list on its wall.
    Straight after `read`, every thing that belongs in this room and the piece that is its home.
    Nothing shows whether a move was right.

Actions:
    `go`, `open`, `close`, `read`, `take`, `drop` and `put`, each with its objects.

Reward:
    1 for lifting a thing that is not at home, and 1 for putting a thing at home. -1 for lifting a
    thing from its home, and -1 for putting one anywhere else, the floor too. So putting a thing
    down and lifting it again adds up to nothing.

Ending:
    Won when every thing is at home. Lost on earning -1 more than `mistakes` times, which keeps
    trial and error from replacing the lists. Score is points over 2 x `misplaced`, and at least 0.
    The time limit is 6 x (`rooms` + `misplaced`) + 2 x `containers` + 20 steps, and
    2 x `rooms` more for each further trip that a `capacity` forces.

Notes:
    A thing's home is any piece of furniture with equal chance, so common sense does not help. A
    misplaced thing starts on any other piece with equal chance.

    The control `last_list` forgets each list as it leaves the room. It lifts every misplaced thing,
    but can put one away only if it already holds it when it reads the list with its home.
    On the ladder's top rungs it can carry one thing, so lifting earns next to nothing. Each thing
    must go straight home, in a hurry, which takes the lists of other rooms and a map.

    The memoryless policy makes one sure move after each list. It often gets a second, by letting
    the first say which pair of things is misplaced: through the door or container that it shuts, or
    the thing that it lifts. It also lifts things unread when most are misplaced.

    `split` changes the things and the furniture.

Source:
    Inspired by Cleaning in AriGraph (arXiv 2407.04363), whose scoring we follow. The default has
    its numbers of rooms, surfaces, containers, things and misplaced things, and its time limit.
    There the map is fixed, homes follow from common sense, and the game is never won or lost.
"""

from __future__ import annotations

from memenvs.engine import Control, Ladder, Part
from memenvs.tasks.text.cleaning import rules
from memenvs.tasks.text.cleaning.players import LastList, Solver, memoryless
from memenvs.tasks.text.cleaning.rules import CleaningDials
from memenvs.tasks.text.cleaning.words import STORY
from memenvs.tasks.text.world.columns import world_structure
from memenvs.tasks.text.world.explorer import RECENT, part_maps
from memenvs.tasks.text.world.game import game
from memenvs.tasks.text.world.terms import Event

TASK = game(
    name="Cleaning",
    kind="binding",
    doc=__doc__,
    dials=CleaningDials,
    presets={
        "Easy": {
            "rooms": 1,
            "surfaces": 3,
            "containers": 0,
            "things": 4,
            "misplaced": 2,
            "mistakes": 0,
        },
        "Hard": {
            "rooms": 16,
            "loops": 3,
            "doors": 0.5,
            "surfaces": 32,
            "containers": 12,
            "things": 48,
            "misplaced": 20,
        },
    },
    state=rules.House,
    writing=lambda dials: Part(
        "list",
        (dials.portables, dials.slots),
        "Each thing's home in this room, straight after `read`",
    ),
    hidden=lambda dials: [
        Part("homes", (dials.portables, len(dials.stock.fixtures)), "Each thing's home"),
        Part("mistakes", 1, "Mistakes made, over `mistakes` + 1"),
    ],
    structure=lambda dials, parts: world_structure(dials, parts, of_things=["list"]),
    max_return=lambda dials: 2 * dials.misplaced,
    reset=rules.reset,
    step=rules.step,
    observe=rules.observe,
    reveal=rules.reveal,
    mask=rules.mask,
    solver=Solver,
    memoryless=memoryless,
    controls={
        "last_list": Control(LastList, "the list of the room that it is in, and its last move"),
        "recent_lists": Control(
            lambda dials: Solver(dials, lists=RECENT),
            f"the whole map, and the last {RECENT} lists",
        ),
        **part_maps(Solver, "every list", Event.PUT),
    },
    ladder=Ladder(
        "rooms, loops, surfaces, containers, things, misplaced, mistakes, capacity, spare, "
        "max_steps",
        [
            (1, 0, 2, 0, 2, 1, 0, None, 0, None),
            (1, 0, 2, 0, 3, 2, 0, None, 0, None),
            (1, 0, 3, 0, 4, 2, 0, None, 0, None),
            (2, 0, 4, 1, 6, 3, 1, None, 0, None),
            (3, 0, 6, 2, 10, 4, 1, None, 0, None),
            (4, 1, 9, 2, 15, 6, 2, None, 0, None),
            (6, 1, 13, 3, 22, 8, 2, None, 0, None),
            (9, 2, 18, 5, 33, 11, 2, None, 0, None),
            (9, 2, 18, 5, 33, 11, 2, 4, 0, 140),
            (11, 2, 18, 5, 33, 12, 2, 2, 0, 130),
            (14, 3, 18, 5, 33, 14, 2, 1, 1, 150),
            (20, 4, 18, 5, 33, 16, 2, 1, 1, 175),
            (27, 4, 18, 5, 33, 18, 2, 1, 2, 215),
            (36, 5, 18, 5, 33, 20, 2, 1, 2, 255),
            (36, 5, 18, 5, 33, 24, 2, 1, 2, 280),
            (36, 5, 18, 5, 33, 28, 2, 1, 2, 305),
        ],
        mark=[*[0.7] * 12, *[0.65] * 4],
    ),
    story=STORY,
    scene="memenvs.tasks.text.cleaning.picture:SCENE",
)
