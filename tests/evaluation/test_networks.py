import json

import numpy as np
import pytest
from stable_baselines3.common.vec_env import VecNormalize

import memenvs
from memenvs import wrappers
from memenvs.baselines import MemoryPPO, load_agent, make_vec_env
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.runs.training import train_run

ID = "memenvs/StaleFacts-Easy-v0"
TINY = {"hidden_size": 16, "n_steps": 16, "batch_size": 64}


@pytest.mark.parametrize("view", ["array", "state"])
def test_a_run_s_result_is_reproduced_exactly(view, tmp_path):
    run = RunConfig(id=ID, view=view, steps=64, episodes=40, settings=TINY | {"n_envs": 4})
    result = train_run(run, tmp_path / "run")
    for name, load in {"agent": load_agent, "model": MemoryPPO.load}.items():
        out = tmp_path / name
        memenvs.evaluate(load(tmp_path / "run"), ID, out, seed=0, steps=64, episodes=40)
        again = json.loads((out / "result.json").read_text())
        del again["cpu_seconds"]
        assert again == {key: result[key] for key in again}


@pytest.mark.parametrize("scales_observations", [False, True])
def test_a_model_trained_behind_a_wrapper_keeps_its_masks(scales_observations, tmp_path):
    envs = VecNormalize(make_vec_env(ID, n_envs=4), norm_obs=scales_observations)
    model = MemoryPPO(envs, core="mlp", seed=0, **TINY).learn(64)
    model.save(tmp_path)
    bare = MemoryPPO.load(tmp_path, make_vec_env(ID, n_envs=4))
    expected = memenvs.evaluate(bare, ID, episodes=40)
    for agent in (model, load_agent(tmp_path)):
        assert memenvs.evaluate(agent, ID, episodes=40) == expected
    bare.view, bare.masked = None, False
    assert memenvs.evaluate(bare, ID, episodes=40).score < expected.score


def test_a_subclass_plays_through_its_own_predict():
    class Stubborn(MemoryPPO):
        def predict(self, observation, **keywords):
            return np.array(1), None

    chain = "memenvs/MemoryChain-Easy-v0"
    found = memenvs.evaluate(Stubborn(chain, seed=0, n_envs=4, **TINY), chain, episodes=50)
    assert found.score == found.greedy_score == pytest.approx(0.5, abs=0.2)


def test_a_network_is_told_of_wrappers_that_change_its_spaces():
    model = MemoryPPO(ID, seed=0, n_envs=4, **TINY)
    assert memenvs.evaluate(model, ID, wrappers=[wrappers.Noise], episodes=2).episodes == 2
    with pytest.raises(ValueError, match="model's observation space"):
        memenvs.evaluate(model, ID, wrappers=[wrappers.PreviousAction])
