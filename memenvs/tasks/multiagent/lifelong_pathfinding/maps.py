"""Map generators, and the searches over a map."""

from __future__ import annotations

from memenvs.engine import below, between, chance, rule
from memenvs.tasks.multiagent.lifelong_pathfinding.world import (
    MAZE,
    RANDOM,
    WAREHOUSE,
    Grid,
    GridDials,
    cell_at,
    place_of,
)

LONGEST_WALL = 8  # pieces in one stretch of a maze's wall
STRAIGHT_ON = 0.6  # the chance that a piece does not draw a new direction
SHELF_DEPTH = 2


@rule
def build_map(state: Grid, dials: GridDials) -> None:
    """Fill `walls`, and `open_cells` with a connected part that has room for every agent."""
    for cell in range(dials.padded_area):
        state.walls[cell] = 1
    from_file = len(dials.file_walls) > 0
    for row in range(dials.height):
        for column in range(dials.width):
            wall = dials.file_walls[row, column] if from_file else 0
            state.walls[cell_at(dials, row, column)] = wall
    if dials.generator == RANDOM:
        scatter_walls(state, dials)
    elif dials.generator == MAZE:
        grow_maze(state, dials)
    elif dials.generator == WAREHOUSE:
        stack_shelves(state, dials)
    find_largest_part(state, dials)
    while state.open_count <= dials.agents:  # dense random walls left only small pockets
        for _ in range(1 + dials.area // 20):
            state.walls[cell_at(dials, below(state, dials.height), below(state, dials.width))] = 0
        find_largest_part(state, dials)
    state.goal_count = state.open_count
    if dials.generator == WAREHOUSE:
        put_shelf_cells_first(state, dials)


@rule
def scatter_walls(state: Grid, dials: GridDials) -> None:
    placed = 0
    while placed < dials.wall_count:
        cell = cell_at(dials, below(state, dials.height), below(state, dials.width))
        placed += 1 - int(state.walls[cell])
        state.walls[cell] = 1


@rule
def grow_maze(state: Grid, dials: GridDials) -> None:
    """Grow walls between posts, the cells with two odd coordinates, the border's included.

    A wall grows only onto a free post, so it never closes a ring and the maze stays connected.
    """
    posts = dials.size // 2 + 2
    placed = 0
    for _ in range(4 * dials.area):
        row, column = 2 * below(state, posts) - 1, 2 * below(state, posts) - 1
        direction = below(state, 4)
        for _ in range(between(state, 1, LONGEST_WALL)):
            cell = cell_at(dials, row, column)
            if placed >= dials.wall_count:
                return
            placed += 1 - int(state.walls[cell])
            state.walls[cell] = 1
            if not chance(state, STRAIGHT_ON):
                direction = below(state, 4)
            down = (-1, 1, 0, 0)[direction]
            across = (0, 0, -1, 1)[direction]
            inside = 0 < row + 2 * down < dials.size and 0 < column + 2 * across < dials.size
            move = down * dials.stride + across
            if inside and not state.walls[cell + 2 * move] and placed + 2 <= dials.wall_count:
                state.walls[cell + move] = state.walls[cell + 2 * move] = 1
                placed += 2
                row, column = row + 2 * down, column + 2 * across


@rule
def stack_shelves(state: Grid, dials: GridDials) -> None:
    """Rows of shelves with a gap between neighbours, and a free margin all round."""
    length = between(state, 3, 5)
    aisle = between(state, 1, 3)
    margin = between(state, 1, max(1, dials.size // 8))
    across = (dials.size - 2 * margin + 1) // (length + 1)
    down = (dials.size - 2 + aisle) // (SHELF_DEPTH + aisle)
    width = across * (length + 1) - 1
    height = down * (SHELF_DEPTH + aisle) - aisle
    top = between(state, 1, dials.size - height - 1)
    left = between(state, margin, dials.size - width - margin)
    for row in range(height):
        for column in range(width):
            if row % (SHELF_DEPTH + aisle) < SHELF_DEPTH and column % (length + 1) < length:
                state.walls[cell_at(dials, top + row, left + column)] = 1


@rule
def put_shelf_cells_first(state: Grid, dials: GridDials) -> None:
    count = 0
    for index in range(state.open_count):
        cell = int(state.open_cells[index])
        row, _ = place_of(dials, cell)
        under_shelf = row > 0 and state.walls[cell - dials.stride] > 0
        if under_shelf or (row < dials.height - 1 and state.walls[cell + dials.stride] > 0):
            state.open_cells[index] = state.open_cells[count]
            state.open_cells[count] = cell
            count += 1
    if count >= 2:  # a goal must differ from the last one
        state.goal_count = count


@rule
def find_largest_part(state: Grid, dials: GridDials) -> None:
    state.search += 1
    state.open_count = 0
    for cell in range(dials.padded_area):
        if not state.walls[cell] and state.visited[cell] != state.search:
            count, _ = spread(state, dials, cell, -1, dials.area)
            if count > state.open_count:
                state.open_count = count
                for index in range(count):
                    state.open_cells[index] = state.queue[index]


@rule
def spread(state: Grid, dials: GridDials, start: int, goal: int, most: int) -> tuple[int, int]:
    """Breadth-first search, which skips the cells that search number `state.search` has visited.

    Returns the cells that it put in `queue`, and the goal's distance, or -1 if that is over `most`.
    """
    queue, visited, walls, search = state.queue, state.visited, state.walls, state.search
    queue[0] = start
    visited[start] = search
    head, tail = 0, 1
    for distance in range(1, most + 1):
        layer_end = tail
        if head == layer_end:
            break
        while head < layer_end:
            for action in range(1, 5):
                neighbour = int(queue[head]) + dials.moves[action]
                if neighbour == goal:
                    return tail, distance
                if not walls[neighbour] and visited[neighbour] != search:
                    visited[neighbour] = search
                    queue[tail] = neighbour
                    tail += 1
            head += 1
    return tail, -1
