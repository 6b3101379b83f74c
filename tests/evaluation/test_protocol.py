import dataclasses
import functools
import json

import gymnasium as gym
import numpy as np
import pytest

import memenvs
from memenvs import registry, wrappers
from memenvs.engine import dial, seeds
from memenvs.support.guard import locked

ID = "memenvs/MemoryChain-Easy-v0"


class AlwaysOne:
    def reset(self):
        pass

    def act(self, observation):
        return 1


def test_the_score_is_that_of_the_fixed_episodes_and_is_stored(tmp_path):
    cues, _ = gym.make_vec(ID, num_envs=200).reset(seed=seeds.EVALUATION_START)
    found = memenvs.evaluate(AlwaysOne(), ID, tmp_path, episodes=200, length=3)
    assert found.score == found.success_rate == (cues[:, 0] > 0).mean()
    assert found.mean_length == 4 and found.greedy_score is None
    stored = json.loads((tmp_path / "result.json").read_text())
    assert stored["format_version"] == 3 and stored["score"] == found.score
    assert (stored["agent"], stored["id"], stored["dials"]["length"]) == ("AlwaysOne", ID, 3)
    with pytest.raises(FileExistsError):
        memenvs.evaluate(AlwaysOne(), ID, tmp_path)


def test_a_model_with_predict_is_scored_sampled_and_greedy():
    class Model:
        def predict(self, observation, state, episode_start, deterministic):
            state = int(observation[0] > 0) if episode_start[0] else state
            return np.array(state if deterministic else 1 - state), state

    found = memenvs.evaluate(Model(), ID, episodes=20)
    assert (found.score, found.greedy_score) == (0, 1)


def stored(folder):
    return json.loads((folder / "result.json").read_text())


@pytest.fixture
def register(monkeypatch):
    """Registers a changed MemoryChain as a user's task, for one test."""
    monkeypatch.setattr(registry, "_entries", dict(registry._entries))
    before = set(gym.registry)
    task = registry.entry(ID).load()
    yield lambda **changes: memenvs.register(dataclasses.replace(task, presets={}, **changes))[0]
    for env_id in set(gym.registry) - before:
        del gym.registry[env_id]


def test_a_result_is_labelled_and_tuning_plays_other_episodes(tmp_path):
    cues, _ = gym.make_vec(ID, num_envs=99).reset(seed=seeds.TUNING_START)
    found = memenvs.evaluate(AlwaysOne(), "memorychain-easy", tmp_path, 3, 500, True, episodes=99)
    assert found.score == (cues[:, 0] > 0).mean()
    result = stored(tmp_path)
    assert [result[key] for key in ("id", "seed", "steps")] == [ID, 3, 500]
    assert result["episode_seeds"] == "tuning" and "references" not in result


def test_a_folder_in_use_or_of_an_unfinished_run_is_refused(tmp_path):
    with locked(tmp_path), pytest.raises(ValueError, match="in use"):
        memenvs.evaluate(AlwaysOne(), ID, tmp_path)
    (tmp_path / "checkpoint.safetensors").touch()
    with pytest.raises(FileExistsError, match="holds a training run"):
        memenvs.evaluate(AlwaysOne(), ID, tmp_path)
    assert not (tmp_path / "result.json").exists()


def test_a_dial_wins_over_an_argument_of_its_name(register, tmp_path):
    @dataclasses.dataclass(frozen=True)
    class Named(registry.entry(ID).load().dials):
        steps: int = dial(1, "A namesake.", low=1, high=9)
        tuning: bool = dial(True, "A namesake.")

    own = register(dials=Named)
    memenvs.evaluate(AlwaysOne(), own, tmp_path, seed=2, steps=7, tuning=False, episodes=2)
    result = stored(tmp_path)
    assert (result["dials"]["steps"], result["dials"]["tuning"]) == (7, False)
    assert (result["seed"], result["steps"], result["episode_seeds"]) == (2, None, "evaluation")


def test_a_result_on_a_users_task_carries_what_a_report_needs(register, tmp_path):
    own = register(kind="order", memoryless=lambda observation, dials, random: 1)
    found = memenvs.evaluate(AlwaysOne(), own, tmp_path, tuning=True, episodes=30, length=2)
    result = stored(tmp_path)
    assert list(result["references"]) == ["random", "memoryless", "solver"]
    assert (result["references"]["memoryless"], result["references"]["solver"]) == (found.score, 1)
    assert result["kind"] == "order" and list(result["code"]) == ["task"]


def test_a_broken_solver_costs_only_the_references(register, tmp_path):
    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        memenvs.evaluate(AlwaysOne(), register(solver=lambda dials: 1 / 0), tmp_path, episodes=2)
    assert "references" not in stored(tmp_path)


class Bonus(gym.RewardWrapper):
    def __init__(self, env, size):
        super().__init__(env)
        self.size = size

    def reward(self, reward):
        return self.size


def test_wrappers_are_applied_and_recorded(tmp_path):
    blind = functools.partial(wrappers.Flicker, probability=1.0)
    found = memenvs.evaluate(memenvs.solver(ID), ID, tmp_path / "a", wrappers=[blind], episodes=50)
    assert found.score < 0.7 and not stored(tmp_path / "a")["code"]
    assert stored(tmp_path / "a")["wrappers"] == [
        {"name": "Flicker", "arguments": {"probability": 1.0}}
    ]

    def both(env):
        return gym.wrappers.ClipReward(Bonus(env, 3), -np.inf, 2)

    found = memenvs.evaluate(AlwaysOne(), ID, tmp_path / "b", wrappers=[both], episodes=2, length=3)
    assert found.mean_return == 8 and list(stored(tmp_path / "b")["code"]) == ["wrappers"]
    assert stored(tmp_path / "b")["wrappers"] == [
        {"name": "Bonus", "arguments": {"size": 3}},
        {"name": "ClipReward", "arguments": {"min_reward": "-Infinity", "max_reward": 2}},
    ]


def test_another_package_s_id_is_scored_by_its_return(tmp_path):
    class Still:
        def predict(self, observation, state, episode_start, deterministic):
            return np.zeros(1, np.float32), None

    found = memenvs.evaluate(Still(), "Pendulum-v1", tmp_path, episodes=2, max_episode_steps=5)
    assert found.score == found.mean_return == found.greedy_score < 0 and found.mean_length == 5
    assert stored(tmp_path)["dials"] == {"max_episode_steps": 5}


class FirstAllowed:
    def reset(self):
        pass

    def act(self, observation, action_mask):
        return int(np.flatnonzero(action_mask)[0])


class MaskedModel:
    def predict(self, observation, state, episode_start, deterministic, action_masks=None):
        return np.flatnonzero(action_masks)[0], None


@pytest.mark.parametrize("agent", [FirstAllowed(), MaskedModel()])
def test_an_agent_that_takes_masks_gets_them(agent):
    masked = "memenvs/StaleFacts-Easy-v0"
    env, taken, scores = gym.make(masked), [], []
    for seed in seeds.episode_seeds(20):
        info = env.reset(seed=seed)[1]
        while "score" not in info:
            taken.append(first := info["action_mask"].argmax())
            info = env.step(first)[4]
        scores.append(info["score"])
    found = memenvs.evaluate(agent, masked, episodes=20)
    assert any(taken) and found.score == pytest.approx(np.mean(scores))
    assert memenvs.evaluate(agent, "CueRelay-Easy", episodes=2).mean_length > 1


def test_a_model_that_only_hands_keywords_on_gets_no_masks():
    class Forwarding:
        def predict(self, observation, **keywords):
            assert set(keywords) == {"state", "episode_start", "deterministic"}
            return 0, None

    assert memenvs.evaluate(Forwarding(), "StaleFacts-Easy", episodes=1).episodes == 1


def test_mistakes_are_named():
    with pytest.raises(TypeError, match="reset"):
        memenvs.evaluate(object(), ID)
    with pytest.raises(TypeError, match="class or a function"):
        memenvs.evaluate(AlwaysOne(), ID, wrappers=["Flicker"])
    with pytest.raises(ValueError, match="wrappers are for one"):
        memenvs.evaluate(AlwaysOne(), "CueRelay", wrappers=[wrappers.Flicker])
    with pytest.raises(ValueError, match="seed must be"):
        memenvs.evaluate(AlwaysOne(), ID, seed=-1)
    with pytest.raises(ValueError, match="episodes must be"):
        memenvs.certify(ID, episodes=0)
    with pytest.raises(ValueError, match="view='text'"):
        memenvs.solver(ID).act("The code is 1.")
    with pytest.raises(ValueError, match="same id, view and dials"):
        memenvs.evaluate(memenvs.solver(ID), ID, bits=3)


def test_training_tuning_and_evaluation_seeds_are_apart():
    firsts = sorted(seeds.training_seed(run) for run in range(50))
    assert min(np.diff(firsts)) > 2**24 and firsts[-1] + 2**24 < seeds.TUNING_START
    assert seeds.episode_seeds(10**6, tuning=True)[-1] < seeds.episode_seeds(1)[0]
