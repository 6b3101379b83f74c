"""Agents share a grid that none has seen, and each gets a new goal whenever it reaches one.

Question:
    Can a memory hold a goal that was shown once, in a crowd? In a maze, as on the default and Hard
    ids, can it also build a map on the way?

Observation:
    Three square windows of side 2 x `radius` + 1, centred on the agent: walls (all that lies
    outside the map too), agents (itself too) and the goal, which is moved to the window's edge if
    it lies beyond. Then the agent's row and column, and the goal's, each as (index + 1) / side.
    The goal's window and numbers are 0 except on the step when the goal is given. With
    `reveal_map`, the walls of the whole map follow, row by row.

Actions:
    Wait, up, down, left, right. All agents move at once. A move into a wall is a wait, and so are
    both moves of a swap. When several want one cell, a seeded draw picks one, and nobody enters
    the cell of an agent that stays. Following another agent and rotating in a ring both work.

Reward:
    1 to an agent for each arrival at its goal.

Ending:
    Only at the time limit. `info["throughput"]` is all agents' arrivals per step so far. Score is
    their arrivals over the most that they could make on shortest paths, knowing the map and
    passing through each other; 0 if that is none. Half of that bound is a success.

Notes:
    Each agent's sequence of goals is fixed by the seed, whatever anyone does, which makes the
    bound exact. No player reaches it: the map has to be explored, and agents block each other.
    Starts and goals lie in the map's largest connected part. In a warehouse, goals lie directly
    above or below a shelf.

    The solver plans like Follower, on the walls that this agent has seen: A* on every step, with
    a cost for each time that it saw another agent on a cell since its last goal. It has neither
    Follower's static costs nor its learnt collision policy; when stuck, it backs away.

    The control `goal_only` keeps the goal and plans on the current window alone. On an open map,
    as in Easy, that is nearly enough.

    The memoryless policy heads for its goal while that is shown. Otherwise it does rounds, mostly
    with a wall on its left. No ceiling is proved.

Source:
    With `reveal_map` and `reveal_goals` this is lifelong pathfinding as in POGEMA (`soft`
    collisions, `on_target="restart"`) and Follower (Skrynnik and others, arXiv 2310.01207), where
    `radius` is 5. POGEMA breaks ties by agent index and shows one ring of wall around the map.
    Our generators are inspired by its toolbox and do not give the same maps.
"""

from __future__ import annotations

from memenvs.engine import Control, Each, Part, Task
from memenvs.tasks.multiagent.lifelong_pathfinding import players, rules
from memenvs.tasks.multiagent.lifelong_pathfinding.words import GridWords
from memenvs.tasks.multiagent.lifelong_pathfinding.world import Action, Grid, GridDials

__all__ = ["TASK"]

TASK = Task(
    name="LifelongPathfinding",
    family="multiagent",
    kind=lambda dials: "rewriting" if dials.map in ("random", "warehouse") else "search",
    doc=__doc__,
    dials=GridDials,
    presets={
        "Easy": {
            "map": "random",
            "size": 6,
            "density": 0.1,
            "agents": 2,
            "radius": 1,
            "max_steps": 48,
        },
        "Hard": {"size": 27, "agents": 12, "radius": 2, "max_steps": 512},
    },
    state=Grid,
    agents=lambda dials: dials.agents,
    actions=lambda dials: [action.name.lower() for action in Action],
    observation_parts=lambda dials: [
        Part("walls", (dials.window, dials.window), "The walls around the agent"),
        Part("agents", (dials.window, dials.window), "The agents around it"),
        Part(
            "goal_window",
            (dials.window, dials.window),
            "The goal, or the way to it, when it is shown",
        ),
        Part("place", 2, "Its row and column"),
        Part("goal", 2, "The goal's row and column, when it is shown"),
        Part("map", (dials.reveal_map * dials.height, dials.width), "All walls"),
    ],
    hidden_parts=lambda dials: [
        Part("map", (dials.height, dials.width), "All walls"),
        Each(
            dials.agents,
            Part("place", 2, "Each agent's row and column"),
            Part("goal", 2, "The row and column of each agent's goal"),
        ),
    ],
    time_limit=lambda dials: dials.horizon,
    max_return=lambda dials: dials.horizon,
    reset=rules.reset,
    step=rules.step,
    observe=rules.observe,
    reveal=rules.reveal,
    score=rules.score,
    mask=rules.mask,
    survived=rules.survived,
    public=("throughput",),
    solver=players.Solver,
    memoryless=players.memoryless,
    controls={"goal_only": Control(players.GoalOnly, "its goal")},
    words=GridWords,
    scene="memenvs.tasks.multiagent.lifelong_pathfinding.picture:SCENE",
)
