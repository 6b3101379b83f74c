import json
import pickle

import numpy as np
import pytest
import torch
from gymnasium import spaces

from memenvs.baselines import MemoryPPO, load_agent
from memenvs.baselines.config.folder import space_from_record, space_record
from memenvs.baselines.runs.resolving import planned_run
from memenvs.baselines.runs.training import train_run
from tests.baselines.toys import MAZE, OWN_CORE, TINY, same_weights
from tests.stored import copy_stored


@pytest.fixture
def saved(tmp_path):
    MemoryPPO(MAZE, seed=0, **TINY).save(tmp_path / "model")
    return tmp_path / "model"


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    for key, value in changes.items():
        (config if key in config else config["run"])[key] = value
    (folder / "config.json").write_text(json.dumps(config))


def test_a_loaded_model_plays_and_trains_on_as_the_saved_one(tmp_path, monkeypatch):
    model = MemoryPPO(MAZE, "transformer", core_options={"window": 5}, seed=0, gamma=0.7, **TINY)
    model.learn(64).save(tmp_path)
    for module, name in ((pickle, "load"), (pickle, "loads"), (torch, "load")):
        monkeypatch.delattr(module, name)
    loaded = MemoryPPO.load(tmp_path, MAZE)
    assert (loaded.settings, loaded.num_timesteps) == (model.settings, 64)
    observations = np.random.default_rng(0).random((50, 3))
    assert np.array_equal(model.predict(observations)[0], loaded.predict(observations)[0])
    model.set_env(MAZE)
    for own in (model, loaded):
        own.learn(64, reset_num_timesteps=False)
    assert same_weights(model, loaded)  # which needs the optimiser's state too


def test_a_run_of_the_first_format_plays_and_resumes(tmp_path):
    """format-1 was stopped one update before its end. It stands for users' runs: never redo it."""
    folder = copy_stored("unfinished-run", tmp_path)
    assert load_agent(folder).evaluate(episodes=50).greedy_score == 1
    result = train_run(planned_run({}, folder), folder, resume=True)
    assert (result["steps"], result["greedy_score"]) == (16_320, 1)


def test_an_own_core_loads_only_when_named(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_CORE + f"# {tmp_path}")
    name = f"{tmp_path}/mine.py:Leaky"
    model = MemoryPPO(MAZE, name, core_options={"keep": 0.5}, seed=0, **TINY).learn(32)
    model.save(tmp_path / "model")
    for load in (MemoryPPO.load, load_agent):
        with pytest.raises(ValueError, match=r"my_file\.py:Leaky"):
            load(tmp_path / "model")
    with pytest.raises(ValueError, match="core Leaky, not gru"):
        MemoryPPO.load(tmp_path / "model", core="gru")
    loaded = MemoryPPO.load(tmp_path / "model", core=name)
    assert same_weights(model, loaded) and loaded.policy.core.blocks[0].mixer.keep == 0.5


def test_names_in_a_folder_import_nothing(saved, monkeypatch):
    (saved / "planted.py").write_text(OWN_CORE + f"# {saved}")
    monkeypatch.syspath_prepend(saved)
    edit_config(saved, id="planted:Planted-v1")
    MemoryPPO.load(saved)
    with pytest.raises(ValueError, match="never imports code"):
        load_agent(saved).evaluate()
    for name in ("planted:Leaky", f"{saved}/planted.py:Leaky"):
        edit_config(saved, core=name)
        with pytest.raises(ValueError, match="never imports code"):
            MemoryPPO.load(saved)
    assert not (saved / "imported").exists()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 99}, "upgrade memenvs"),
        ({"seed": "zero"}, "Expected `int`.*seed"),
        ({"algo": "dqn"}, "unknown algorithm"),
        ({"algo": "imitation"}, "a run of imitation"),
        ({"core": "gru"}, "do not fit"),
        ({"action_space": {"type": "Graph"}}, "spaces .* are bad"),
    ],
)
def test_a_bad_config_is_explained(saved, changes, cause):
    edit_config(saved, **changes)
    with pytest.raises(ValueError, match=cause):
        MemoryPPO.load(saved)


def test_missing_and_damaged_files_are_explained(saved):
    weights = saved / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:100])
    with pytest.raises(ValueError, match="damaged"):
        MemoryPPO.load(saved)
    with pytest.raises(ValueError, match="no such folder"):
        MemoryPPO.load(saved / "elsewhere")


def test_saving_replaces_a_model_but_nothing_else(saved, tmp_path):
    other = MemoryPPO(MAZE, seed=1, **TINY)
    other.save(saved)
    assert same_weights(other, MemoryPPO.load(saved))
    (tmp_path / "config.json").write_text('{"mine": 1}')
    with pytest.raises(ValueError, match="memenvs did not write it"):
        other.save(tmp_path)
    assert (tmp_path / "config.json").read_text() == '{"mine": 1}'


def test_spaces_survive_strict_json():
    space = spaces.Dict(
        z=spaces.Box(np.array([-np.inf, 0], np.float32), np.array([0.1, np.inf], np.float32)),
        a=spaces.Tuple([spaces.MultiBinary([2, 2]), spaces.MultiDiscrete([2, 3], start=[1, -1])]),
    )
    found = space_from_record(json.loads(json.dumps(space_record(space), allow_nan=False)))
    assert found == space and list(found) == list(space)
