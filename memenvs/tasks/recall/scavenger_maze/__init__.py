"""A random maze, seen through a small window, whose coloured objects are asked for in turn.

Question:
    Can a memory keep its heading in a maze, and which way to set off for each place?

Observation:
    A square window centred on the player, which reaches `view_radius` tiles each way and sees over
    walls. It is given row by row, once for walls and then once for each object. Then one flag per
    object marks the one that is wanted. North is up; without `compass`, the direction of the last
    move is up. There is no clock and no position.

Actions:
    Move one tile up, right, down or left, as seen in the window. A move into a wall is wasted.

Reward:
    1 for stepping onto the wanted object. Another one is then wanted. Objects stay where they are,
    and the others can be walked over.

Ending:
    After `moves_per_tile` x `size` x `size` moves. Score is the objects reached over the number
    that a player given the map would reach, by shortest paths, with the same requests. Half or more
    is a success. The time limit of twice that many moves matters only in the text view.

Notes:
    No player that sees only the window can score 0.99 on these ids. It has to search for each
    object once, while the player that it is measured against goes straight there.

    With `compass`, a memoryless player cannot tell which way it came. It goes to the wanted object
    if it sees a way there, and otherwise takes a random way that is not a visible dead end.
    Without `compass`, the window shows which way it came, so it also keeps a hand on the wall, and
    prefers the outer one. No ceiling is proved. `last_move` is that wall follower, given its last
    move.

    The Easy and default mazes have no loops, so they need no map: `signposts` follows a wall, and
    learns for each pair of objects which way to set off and which hand to use. Only the Hard id
    asks for a map. In version 1 the default id does too.

Source:
    Inspired by the scavenger hunt of Memory Maze, arXiv 2210.13383, from which come the requests,
    the fixed length, and the sizes and object counts of the default and Hard ids. That is a 3D
    world of rooms, seen in the first person. The grid of corridors, the window and the episode
    lengths are our choices.
"""

from __future__ import annotations

import numpy as np

from memenvs.engine import Control, Structure, Task
from memenvs.tasks.recall.scavenger_maze import controls, players, rules
from memenvs.tasks.recall.scavenger_maze.words import HuntWords

__all__ = ["TASK"]

TASK = Task(
    name="ScavengerMaze",
    family="recall",
    kind="search",
    doc=__doc__,
    dials=rules.HuntDials,
    presets={
        "Easy": {"size": 5, "objects": 2, "view_radius": 1},
        "Hard": {"size": 15, "objects": 6, "loops": 0.1, "compass": False},
    },
    state=rules.Hunt,
    actions=lambda dials: rules.WAYS,
    observation_parts=rules.observation_parts,
    hidden_parts=rules.hidden_parts,
    structure=lambda dials, parts: Structure(
        objects={"object": np.c_[parts["objects"], parts["wanted"]]}
    ),
    time_limit=lambda dials: 2 * dials.all_moves,
    max_return=lambda dials: dials.all_moves // 2,
    reset=rules.reset,
    step=rules.step,
    observe=rules.observe,
    reveal=rules.reveal,
    score=rules.score,
    mask=rules.mask,
    solver=players.Solver,
    memoryless=players.memoryless,
    controls={
        "last_move": Control(players.WallFollower, "its last move"),
        "one_trip": Control(
            lambda dials: players.Solver(dials, keep_map=False),
            "a map, which is wiped whenever it reaches an object",
        ),
        "signposts": Control(
            controls.Signposts, "its heading, and for each pair of objects a way and a hand"
        ),
        "stopwatch": Control(
            lambda dials: controls.Signposts(dials, stopwatch=True),
            "the same as `signposts`, and how long each hand took",
        ),
    },
    words=HuntWords,
    scene="memenvs.tasks.recall.scavenger_maze.picture:SCENE",
)
