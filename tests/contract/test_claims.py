"""What the task pages say of cheap memories, played again on a few episodes."""

import re

import pytest

from memenvs.cli.common import parse_settings
from memenvs.engine.manual import sections
from memenvs.engine.setup import Setup
from memenvs.evaluation.certificate import reference_results
from tests.contract.support import over
from tests.render.support import variants

MAP_CLAIM = r"At `(.*?)`, `memenvs certify` gives the solver ([\d.]+) and `no_map` ([\d.]+\d)"
INTRICATE = ("TreasureHunt", "Cooking", "Cleaning", "Fetch", "OpaqueKnapsack")


@over(["memenvs/TreasureHunt-v0", "memenvs/Cooking-v0"])
def test_a_map_decides_the_score_at_the_dials_on_the_page(env_id):
    usual = Setup(env_id)
    settings, *stated = re.search(
        MAP_CLAIM, " ".join(sections(usual.task)["Notes"].split())
    ).groups()
    dials = parse_settings(settings.split(", "))
    found = reference_results(env_id, dials, 60, players=("solver", "no_map"))
    assert [one.score for one in found.values()] == pytest.approx([*map(float, stated)], abs=0.1)
    assert found["solver"].score > found["no_map"].score + 0.2
    assert (
        usual.task.kind_at(Setup(env_id, dials).dials)
        == "search"
        != usual.task.kind_at(usual.dials)
    )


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
