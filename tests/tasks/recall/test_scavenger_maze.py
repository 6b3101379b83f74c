import numpy as np
import pytest

import memenvs
from memenvs.engine.players import ReferenceAgent
from memenvs.engine.setup import Setup
from memenvs.tasks.recall.scavenger_maze.controls import Homing, Routes, Trail, TripMap
from memenvs.tasks.recall.scavenger_maze.players import DOWN, LEFT, RIGHT, UP
from memenvs.tasks.recall.scavenger_maze.rules import FIRST_OBJECT, FLOOR, WALL
from tests.tasks.recall.support import assert_hidden, started

ID, LOOPED = "memenvs/ScavengerMaze-v0", "memenvs/ScavengerMaze-v1"
MAZE = ["..R#G", ".#.#.", ".#...", ".####", "....."]


def draw(state, dials, rows):
    marks = {"#": WALL, ".": FLOOR, "R": FIRST_OBJECT, "G": FIRST_OBJECT + 1}
    inside(state, dials)[:] = [[marks[mark] for mark in row] for row in rows]
    state.places[:2] = [np.flatnonzero(state.tiles == marks[mark])[0] for mark in "RG"]


def inside(state, dials):
    inner = slice(dials.margin, -dials.margin)
    return state.tiles.reshape(dials.side, dials.side)[inner, inner]


def staged(**settings):
    """MAZE, from its top left corner, with red wanted first."""
    env, _, state = started(ID, size=5, objects=2, view_radius=1, moves_per_tile=1, **settings)
    draw(state, env.dials, MAZE)
    state.position = env.dials.junctions[0]
    state.requests[:] = np.arange(len(state.requests)) % 2
    state.most_reachable = 4  # 2 + 6 + 6 + 6 moves of 25
    return env, state


def routes_from(state, dials, start):
    """The shortest list of directions to every open tile."""
    routes, queue = {start: []}, [start]
    for here in queue:
        for direction, stride in enumerate(dials.steps.tolist()):
            if state.tiles[here + stride] != WALL and here + stride not in routes:
                routes[here + stride] = [*routes[here], direction]
                queue.append(here + stride)
    return routes


def test_one_episode_step_by_step():
    env, _ = staged()
    observation, reward, _, _, info = env.step(UP)  # into the wall
    assert observation.tolist() == [1, 1, 1, 1, 0, 0, 1, 0, 1] + [0] * 18 + [1, 0] and reward == 0
    assert info["action_mask"].tolist() == [0, 1, 1, 0]
    observation, reward, *_ = env.step(RIGHT)
    assert observation[9:18].tolist() == [0, 0, 0, 0, 0, 1, 0, 0, 0] and reward == 0
    observation, reward, *_ = env.step(RIGHT)
    assert observation[-2:].tolist() == [0, 1] and reward == 1
    assert [env.step(way)[1] for way in (LEFT, RIGHT)] == [0, 0]  # red pays no more for now
    assert [env.step(way)[1] for way in (DOWN, DOWN, RIGHT, RIGHT, UP, UP)] == [0] * 5 + [1]
    rest = [env.step(UP) for _ in range(14)]
    assert [step[2] for step in rest] == [False] * 13 + [True]
    assert (rest[-1][-1]["score"], rest[-1][-1]["is_success"]) == (0.5, True)


def test_the_window_in_words():
    env, _ = staged(view="text")
    assert env.step("right")[0] == (
        "# # #\n. @ R\n. # .\nYou can go right or left. Find the red object."
    )
    assert "You stand on the red object." in env.step("go right")[0]


def test_without_a_compass_the_window_turns_with_the_player():
    env, _ = staged(view="text", compass=False)
    assert env.step("right")[0].startswith("# R .\n# @ #\n# . .\n")  # now facing east
    assert env.step("up")[1] == 1
    assert env.step("right")[0].startswith(". . #\n# @ #\n# R .\n")  # south


def test_what_lies_outside_the_window_is_hidden():
    env, _ = staged()

    def rebuild(state):
        draw(state, env.dials, ["..R..", ".#.#.", ".#.#.", ".#.##", ".#..G"])

    assert_hidden(env, rebuild, [RIGHT, LEFT, DOWN, DOWN, UP])


@pytest.mark.parametrize(("loops", "doors"), [(0.0, 24), (1.0, 40)])
def test_mazes_are_connected_walled_in_and_varied(loops, doors):
    env, _, state = started(ID, loops=loops, objects=8)
    mazes = set()
    for seed in range(100):
        env.reset(seed=seed)
        open_tiles = np.count_nonzero(state.tiles)
        assert open_tiles == np.count_nonzero(inside(state, env.dials)) == 25 + doors
        assert len(routes_from(state, env.dials, state.position)) == open_tiles
        assert len(set(state.places.tolist())) == 9
        mazes.add((state.tiles == WALL).tobytes())
    assert len(mazes) == (1 if loops else 100)


@pytest.mark.parametrize(
    "dials", [{}, {"loops": 0.3, "objects": 6}, {"size": 5, "objects": 8, "moves_per_tile": 1}]
)
def test_shortest_paths_on_the_true_map_score_exactly_one(dials):
    env, _, state = started(ID, **dials)
    for seed in range(10):
        env.reset(seed=seed)
        route, info = [], {}
        while "score" not in info:
            goal = state.places[state.requests[state.reached]]
            route = route or routes_from(state, env.dials, state.position)[goal]
            *_, info = env.step(route.pop(0))
        assert info["score"] == 1


def test_the_solver_scores_the_same_with_and_without_a_compass():
    scores = [
        memenvs.evaluate(memenvs.solver(ID, compass=compass), ID, episodes=10, compass=compass)
        for compass in (True, False)
    ]
    assert scores[0] == scores[1] and scores[0].score > 0.85


def test_the_solver_recovers_when_its_moves_are_overruled():
    env, observation, _ = started(ID)
    agent, info, random = memenvs.solver(ID), {}, np.random.default_rng(0)
    while "score" not in info:
        action = agent.act(observation)
        if env.batch.state().moved < 50:
            action = int(random.integers(4))
        observation, _, _, _, info = env.step(action)
    assert info["score"] > 0.6


def test_only_loops_make_a_map_worth_more_than_signposts():
    def score(env_id, player):
        agent = ReferenceAgent(Setup(env_id), player)
        return memenvs.evaluate(agent, env_id, episodes=12).score

    assert score(ID, "last_move") < 0.65 and score(ID, "signposts") > 0.75
    assert score(LOOPED, "signposts") < 0.5 and score(LOOPED, "solver") > 0.9


@pytest.mark.parametrize("compass", [True, False])
def test_homing_knows_where_things_lie_and_routes_lead_to_their_objects(compass):
    env, _, state = started(LOOPED, compass=compass)
    start, side = state.position, env.dials.side
    for player in (Routes(env.dials), homing := Homing(env.dials)):
        observation, info = env.reset(seed=0)
        while "score" not in info:
            observation, _, _, _, info = env.step(player.act(observation))
        for (here, there), route in getattr(player, "routes", {}).items():
            tiles = state.places[here] + np.cumsum(env.dials.steps[route[::-1]])
            assert tiles[-1] == state.places[there] and (state.tiles[tiles] != WALL).all()
        assert info["score"] > 0.1
    for thing, place in homing.places.items():
        assert start + place.real + side * place.imag == state.places[thing]


def test_a_trail_and_a_trip_map_are_wiped_at_each_object_but_the_places_stay():
    env, *_ = started(LOOPED)
    for player in (Trail(env.dials), TripMap(env.dials)):
        observation, reached = env.reset(seed=0)[0], 0
        while reached < 6:
            observation, reward, *_ = env.step(player.act(observation))
            reached += reward
        player.act(observation)
        kept = (len(player.trail), 1) if isinstance(player, Trail) else (len(player.is_wall), 25)
        assert kept[0] == kept[1] and len(player.places) == 4


def test_a_low_rung_has_any_of_the_top_rungs_colours_and_pays_for_the_one_asked_for():
    env, *_ = started("memenvs/ScavengerMaze-Ladder-v0", rung=0, view="state")
    columns, asked = env.setup.columns, set()
    for seed in range(40):
        observation, _ = env.reset(seed=seed)
        wanted = columns.observation.split(observation)["wanted"].argmax()
        hidden = columns.state.split(observation)
        assert hidden["places"].sum() == 3 * 2 and hidden["maze"][5:].all()
        solver, reward = ReferenceAgent(env.setup, "solver", "state"), 0
        while not reward:
            observation, reward, *_ = env.step(solver.act(observation))
        assert np.array_equal(
            columns.state.split(observation)["position"], hidden["places"][wanted]
        )
        asked.add(wanted)
    assert len(asked) == 8


def test_the_columns_name_the_window_and_the_maze():
    env, state = staged(view="state")
    observation = env.step(RIGHT)[0]
    seen, hidden = (
        p.split(observation) for p in (env.setup.columns.observation, env.setup.columns.state)
    )
    assert seen["walls"].tolist() == [[1, 1, 1], [0, 0, 0], [0, 1, 0]]
    assert seen["objects"][0, 5] == seen["objects"].sum() == seen["wanted"][0] == 1
    assert np.array_equal(hidden["maze"], inside(state, env.dials) == WALL)
    assert hidden["places"].argmax(-1).tolist() == [[0, 2], [0, 4]]
    assert hidden["position"].argmax(-1).tolist() == [0, 1]


def test_an_even_size_is_refused():
    with pytest.raises(ValueError, match="size must be odd, not 10"):
        started(ID, size=10)
