"""A random maze with loops, seen through a small window, whose objects are asked for in turn.

Question:
    Can a memory build a map as it goes, and use it to take the short way back to a place?

Notes:
    The rules and dials are those of version 0, but every id has loops, and the default maze is
    larger. In a maze without loops there is one way to each place, and a hand on the wall finds it.
    With loops a wall leads the long way round, or round an island.

    Many loops would favour another shortcut, `homing`, which heads for where the object lies and
    ignores the walls. The default id has few enough that neither it nor a wall follower closes half
    of the gap. But it needs no lasting map: `routes` gets further with a list of moves for each
    pair of objects, `trail` by shunning the tiles of this trip, and `trip_map` by mapping each trip
    afresh. Easy is small enough for a few bits.

    The top rungs of the ladder do need one. In a large maze with few loops, heading for an object
    leads into long dead ends, and eight objects have too many routes to find by wandering.

    No player that sees only the window can score 0.99 on these ids. It has to search for each
    object once, while the player that it is measured against goes straight there.

    The memoryless player is that of version 0. No ceiling is proved.

Source:
    Inspired by the scavenger hunt of Memory Maze, arXiv 2210.13383, from which come the requests,
    the fixed length, and the size and object count of the Hard id. That is a 3D world of rooms,
    seen in the first person. The grid of corridors, the loops, the window and the episode lengths
    are our choices.
"""

from __future__ import annotations

from dataclasses import dataclass

from memenvs.engine import Control, Ladder
from memenvs.tasks.recall.scavenger_maze import TASK as FIRST
from memenvs.tasks.recall.scavenger_maze import controls
from memenvs.tasks.recall.scavenger_maze.rules import HuntDials
from memenvs.tasks.versions import next_version, redial


@dataclass(frozen=True)
class LoopDials(HuntDials):
    size: int = redial(HuntDials, "size", 11)
    objects: int = redial(HuntDials, "objects", 4)
    loops: float = redial(HuntDials, "loops", 0.2)


TASK = next_version(
    FIRST,
    __doc__,
    dials=LoopDials,
    presets={
        "Easy": {**FIRST.presets["Easy"], "loops": 0.3},
        "Hard": {**FIRST.presets["Hard"], "loops": 0.2},
    },
    ladder=Ladder(
        "size, objects, loops, moves_per_tile",
        [
            (5, 3, 0.0, 3),
            (5, 3, 0.2, 3),
            (7, 3, 0.2, 3),
            (7, 4, 0.2, 3),
            (9, 4, 0.2, 4),
            (11, 4, 0.2, 6),
            (13, 5, 0.18, 4),
            (15, 6, 0.15, 3),
            (17, 7, 0.12, 3),
            (19, 8, 0.1, 3),
            (23, 8, 0.07, 3),
            (27, 8, 0.05, 3),
            (31, 8, 0.04, 3),
            (33, 8, 0.04, 3),
            (35, 8, 0.04, 3),
        ],
        mark=[0.57, 0.63, 0.55, 0.55, *[0.5] * 11],
    ),
    controls={
        **{name: FIRST.controls[name] for name in ("last_move", "signposts", "stopwatch")},
        "homing": Control(controls.Homing, "where it is and where each object lies, but no wall"),
        "routes": Control(controls.Routes, "its shortest list of moves between each two objects"),
        "short_trail": Control(
            lambda dials: controls.Trail(dials, 24), "the same as `homing`, and its last 24 tiles"
        ),
        "trail": Control(controls.Trail, "the same as `homing`, and the tiles of this trip"),
        "trip_map": Control(controls.TripMap, "the same as `homing`, and the walls of this trip"),
    },
)
