import os
import subprocess
import sys
from pathlib import Path

import pytest

from memenvs import registry
from tests.contract import players, rows
from tests.contract.support import IDS, LADDER_IDS, TEAM_IDS, over
from tests.contract.trajectories import is_unchanged


@over(IDS + TEAM_IDS + LADDER_IDS)
def test_rules_have_not_changed_under_their_id(env_id):
    assert is_unchanged(env_id)


@over(IDS + TEAM_IDS)
def test_words_and_reference_players_have_not_changed(env_id):
    assert players.digests(env_id) == players.stored(registry.entry(env_id).name)[env_id]


@over(IDS + TEAM_IDS)
def test_a_checkpoint_still_fits_its_state_row(env_id):
    assert rows.digest(env_id) == rows.stored()[env_id]


@pytest.mark.parametrize("name", sorted({registry.entry(i).name for i in IDS + TEAM_IDS}))
def test_plain_python_with_another_hash_seed_plays_the_same(name):
    finished = subprocess.run(
        [
            sys.executable,
            "-W",
            "error::RuntimeWarning",
            "-m",
            "tests.contract.trajectories",
            "--check",
            name,
        ],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONHASHSEED": "4242"},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert finished.stdout == "[]\n", finished.stderr
