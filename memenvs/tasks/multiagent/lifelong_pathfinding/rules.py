"""Goals, moves, collisions and what each agent sees."""

from __future__ import annotations

import numpy as np

from memenvs.engine import PLAYING, Array, Observation, below, rule, shuffle
from memenvs.tasks.multiagent.lifelong_pathfinding.maps import build_map, spread
from memenvs.tasks.multiagent.lifelong_pathfinding.world import (
    GOAL_ROW,
    ROW,
    Grid,
    GridDials,
    cell_at,
    place_of,
)

SUCCESS = 0.5  # of the bound


@rule
def reset(state: Grid, dials: GridDials) -> None:
    build_map(state, dials)
    state.goal_seed = below(state, 2**53)
    for agent in range(dials.agents):
        cell = int(state.open_cells[below(state, state.open_count)])
        while state.occupant[cell]:
            cell = int(state.open_cells[below(state, state.open_count)])
        state.occupant[cell] = agent + 1
        state.start[agent] = state.position[agent] = cell
        state.goal[agent] = goal_after(state, agent, 0, cell)
        state.goal_is_new[agent] = True
        state.order[agent] = agent


@rule
def goal_after(state: Grid, agent: int, arrivals: int, cell: int) -> int:
    """An agent's next goal, from a stream of its own that no action can disturb."""
    shared_stream = state.stream
    state.stream = state.goal_seed + agent * 2**32 + arrivals
    goal = cell
    while goal == cell:
        goal = int(state.open_cells[below(state, state.goal_count)])
    state.stream = shared_stream
    return goal


@rule
def step(state: Grid, dials: GridDials, actions: Array, rewards: Array) -> int:
    choose_targets(state, dials, actions)
    settle_conflicts(state, dials)
    # Everyone leaves before anyone arrives, or a follower would be wiped from the grid.
    for agent in range(dials.agents):
        state.occupant[state.position[agent]] = 0
    arrivals = 0
    for agent in range(dials.agents):
        cell = int(state.target[agent])
        state.position[agent] = cell
        state.occupant[cell] = agent + 1
        state.claimant[cell] = 0
        state.goal_is_new[agent] = cell == state.goal[agent]
        if state.goal_is_new[agent]:
            rewards[agent] = 1.0
            state.arrivals[agent] += 1
            state.goal[agent] = goal_after(state, agent, int(state.arrivals[agent]), cell)
        arrivals += int(state.arrivals[agent])
    state.steps += 1
    state.throughput = arrivals / state.steps
    return PLAYING


@rule
def choose_targets(state: Grid, dials: GridDials, actions: Array) -> None:
    """Where each agent wants to be, with moves into walls and swaps turned into waits."""
    position, target = state.position, state.target
    for agent in range(dials.agents):
        cell = position[agent] + dials.moves[actions[agent]]
        target[agent] = position[agent] if state.walls[cell] else cell
    for agent in range(dials.agents):
        other = int(state.occupant[target[agent]]) - 1
        if other >= 0 and target[other] == position[agent]:
            target[agent], target[other] = position[agent], position[other]


@rule
def settle_conflicts(state: Grid, dials: GridDials) -> None:
    """Give each cell one claimant: the agent that stays on it, or else the first in a shuffle."""
    shuffle(state, state.order)
    for turn in range(dials.agents):
        agent = int(state.order[turn])
        cell = state.target[agent]
        if cell != state.position[agent] and not state.claimant[cell]:
            state.claimant[cell] = agent + 1
            continue
        while agent >= 0:  # it stays, which stops whoever had claimed its cell, and so on back
            cell = state.position[agent]
            state.target[agent] = cell
            follower = int(state.claimant[cell]) - 1
            state.claimant[cell] = agent + 1
            agent = follower


@rule
def observe(state: Grid, dials: GridDials, out: Observation) -> None:
    walls, occupant, sights = state.walls, state.occupant, dials.sights
    for agent in range(dials.agents):
        seen = out[agent]
        seen_agents = seen[len(sights) :]
        position = int(state.position[agent])
        for sight in range(len(sights)):
            cell = np.uint64(position + sights[sight])  # unsigned: no check for a negative index
            seen[sight] = walls[cell]
            seen_agents[sight] = occupant[cell] > 0
        write_place(dials, position, seen, dials.places_start + ROW)
        if dials.reveal_goals or state.goal_is_new[agent]:
            write_goal(dials, position, int(state.goal[agent]), seen)
    if dials.reveal_map:
        first = out[0, dials.map_start :]
        write_map(state, dials, first)
        for agent in range(1, dials.agents):
            other = out[agent, dials.map_start :]
            for index in range(dials.area):
                other[index] = first[index]


@rule
def write_place(dials: GridDials, cell: int, out: Observation, index: int) -> None:
    row, column = place_of(dials, cell)
    out[index] = (row + 1) / dials.height
    out[index + 1] = (column + 1) / dials.width


@rule
def write_goal(dials: GridDials, position: int, goal: int, out: Observation) -> None:
    row, column = place_of(dials, position)
    goal_row, goal_column = place_of(dials, goal)
    line = dials.radius + max(-dials.radius, min(dials.radius, goal_row - row))
    offset = dials.radius + max(-dials.radius, min(dials.radius, goal_column - column))
    out[(2 * dials.window + line) * dials.window + offset] = 1.0
    write_place(dials, goal, out, dials.places_start + GOAL_ROW)


@rule
def write_map(state: Grid, dials: GridDials, out: Observation) -> None:
    for row in range(dials.height):
        walls, line = state.walls[cell_at(dials, row, 0) :], out[row * dials.width :]
        for column in range(dials.width):
            line[column] = walls[column]


@rule
def reveal(state: Grid, dials: GridDials, out: Observation) -> None:
    write_map(state, dials, out)
    for agent in range(dials.agents):
        write_place(dials, int(state.position[agent]), out, dials.area + 4 * agent + ROW)
        write_place(dials, int(state.goal[agent]), out, dials.area + 4 * agent + GOAL_ROW)


@rule
def mask(observation: Observation, dials: GridDials, out: Array) -> None:
    centre = dials.window**2 // 2
    for action, offset in enumerate((0, -dials.window, dials.window, -1, 1)):
        out[action] = observation[centre + offset] == 0


@rule
def most_arrivals(state: Grid, dials: GridDials) -> int:
    """The arrivals of agents that know the map and pass through each other."""
    total = 0
    for agent in range(dials.agents):
        cell, steps_left, arrivals = int(state.start[agent]), dials.horizon, 0
        while True:
            goal = goal_after(state, agent, arrivals, cell)
            state.search += 1
            _, distance = spread(state, dials, cell, goal, steps_left)
            if distance < 0:
                break
            cell, steps_left, arrivals = goal, steps_left - distance, arrivals + 1
        total += arrivals
    return total


@rule
def score(state: Grid, dials: GridDials) -> float:
    arrivals = 0
    for agent in range(dials.agents):
        arrivals += int(state.arrivals[agent])
    if arrivals == 0:
        return 0.0
    if state.bound == 0:
        state.bound = most_arrivals(state, dials)
    return arrivals / state.bound


@rule
def survived(state: Grid, dials: GridDials) -> bool:
    return score(state, dials) >= SUCCESS
