"""What the task pages say of cheap memories, played again on a few episodes."""

import pytest

from memenvs.engine.setup import Setup
from memenvs.evaluation.certificate import reference_results
from tests.contract.support import over
from tests.render.support import variants

MAPS = ("solver", "no_map")
INTRICATE = ("TreasureHunt", "Cooking", "Cleaning", "Fetch", "OpaqueKnapsack")


@over(["memenvs/TreasureHunt-Ladder-v0", "memenvs/Cooking-Ladder-v0"])
def test_a_map_decides_the_score_on_the_top_rung(env_id):
    top = Setup(env_id).rungs[-1]
    solver, no_map = reference_results(env_id, top.dial_values, 5, players=MAPS).values()
    assert solver.score > no_map.score + 0.4
    assert top.task.kind_at(top.dials) == "search" != top.task.kind_at(top.task.dials())


@over([f"memenvs/{name}-v0" for name in INTRICATE])
def test_the_players_with_little_memory_cope_with_any_dials(env_id):
    for setup in variants(env_id):
        players = ["memoryless", *setup.task.controls]
        found = reference_results(env_id, setup.dial_values, 2, players=players)
        assert all(0 <= one.score <= 1 for one in found.values()), setup.dials


def test_one_room_of_cleaning_gives_up_two_points_half_of_the_time():
    """Three of the six pairs of strays lie in the ring, and each of the others earns one point."""
    (found,) = reference_results(
        "memenvs/Cleaning-Easy-v0", {}, 200, players=["memoryless"]
    ).values()
    assert found.score == pytest.approx(1.5 / 4, abs=0.03)
