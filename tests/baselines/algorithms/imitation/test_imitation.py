import dataclasses
import json

import numpy as np
import pytest

import memenvs
from memenvs.baselines import RunConfig, load_agent, make_vec_env, train_run
from memenvs.baselines.algorithms.imitation import solver_lessons
from memenvs.baselines.algorithms.lessons import Lessons
from memenvs.baselines.config.settings import Settings
from memenvs.baselines.cores import CORES
from memenvs.baselines.datasets import write_dataset
from memenvs.baselines.networks.policy import MemoryPolicy
from tests.contract.support import over
from tests.stored import copy_stored

CHAIN = "memenvs/MemoryChain-Easy-v0"
SMALL = {"hidden_size": 16, "n_envs": 32, "batch_size": 64, "warmup": 0, "learning_rate": 0.01}
RUN = RunConfig(
    id=CHAIN, dials={"length": 3}, algo="imitation", steps=6000, episodes=50, settings=SMALL
)


def with_settings(run, **settings):
    return dataclasses.replace(run, settings={**run.settings, **settings})


@over([i for i in memenvs.ids() + memenvs.ids("multiagent") if "Easy" in i])
def test_the_solver_advises_from_the_observations_of_whoever_plays(env_id):
    env = make_vec_env(env_id, 3)
    team = env.num_envs // 3
    policy = MemoryPolicy(env.observation_space, env.action_space, CORES["mlp"], {}, Settings())
    moves, advance = [], env.advance
    env.advance = lambda actions: moves.append(actions) or advance(actions)
    lessons, played = solver_lessons(env, policy, 2, 1, np.random.default_rng(0))
    assert (len(played), len(lessons.lengths)) == (team, 2 * team)
    assert played[:, 3].tolist() == lessons.lengths[:team].tolist()
    for slot, length in enumerate(lessons.lengths):
        solver, advice = env.setup.task.solver(env.dials), []
        for observation, move in zip(lessons.observations[:length, slot], moves, strict=False):
            advice.append(solver.act(observation))
            if move[slot] != advice[-1] and hasattr(solver, "follow"):
                solver.follow(move[slot])
        assert lessons.actions[:length, slot, 0].tolist() == advice
        assert not lessons.taught[length:, slot].any()
    assert lessons.taught[: lessons.lengths[-1], -1].all()


def test_the_learner_meets_its_own_mistakes():
    env = make_vec_env("memenvs/EndlessTMaze-v0", 16)
    policy = MemoryPolicy(env.observation_space, env.action_space, CORES["mlp"], {}, Settings())
    lessons, played = solver_lessons(env, policy, 16, 8, np.random.default_rng(0))
    assert played[:, 0].mean() < 0.5
    assert len({*lessons.lengths[8:]}) == 1 < len({*lessons.lengths[:8]})


def test_minibatches_hold_each_episode_once_with_little_padding():
    lengths = np.array([100, 3, 90, 4, 3, 5, 4, 4])
    groups = list(Lessons(None, None, None, None, lengths).minibatches(200))
    assert [sorted(lengths[group]) for group in groups] == [[90, 100], [3, 3, 4, 4, 4, 5]]


@pytest.mark.parametrize(
    ("core", "settings", "score"),
    [("gru", {}, 1), ("transformer", {"sequence_length": 2}, 1), ("mlp", {}, 0.5)],
)
def test_it_learns_what_the_core_can_hold(core, settings, score, tmp_path):
    run = dataclasses.replace(with_settings(RUN, **settings), core=core)
    result = train_run(run, tmp_path)
    assert result["greedy_score"] == pytest.approx(score, abs=0.2 * (score < 1))
    assert (result["algo"], result["agent"], result["budget"]) == ("imitation", core, 6000)
    assert load_agent(tmp_path).evaluate(episodes=50).score == result["score"]


@pytest.mark.parametrize("view", ["array", "text"])
def test_offline_it_learns_what_the_dataset_does(view, tmp_path):
    class Contrary:
        def reset(self):
            self.solver = memenvs.solver(CHAIN, view, length=3)

        def act(self, observation):
            action = self.solver.act(observation)
            return 1 - action if view == "array" else "zero" if action == "one" else "one"

    options = {"episodes": 20, "view": view, "dials": {"length": 3}, "name": "wrong-v0"}
    write_dataset(CHAIN, Contrary(), out=tmp_path, **options)
    run = with_settings(RUN, dataset=str(tmp_path / "wrong-v0"))
    assert train_run(run, tmp_path / "run")["greedy_score"] == 0
    write_dataset(CHAIN, "solver", out=tmp_path, overwrite=True, **options)
    with pytest.raises(ValueError, match="dataset has changed"):
        train_run(run, tmp_path / "run", resume=True)


def test_what_cannot_be_imitated_is_explained(tmp_path):
    maze = copy_stored("dataset", tmp_path) / "memenvs/EndlessTMaze-Easy/solver-v0"
    for run, cause in [
        (dataclasses.replace(RUN, id="CartPole-v1", dials={}), "no solver"),
        (with_settings(RUN, dataset=str(tmp_path / "absent")), "no Minari dataset"),
        (with_settings(RUN, dataset=str(maze)), "another task or view"),
        (with_settings(RUN, gamma=0.5), "no setting 'gamma'"),
    ]:
        with pytest.raises(ValueError, match=cause):
            train_run(run, tmp_path / "run")
    metadata = json.loads((maze / "data/metadata.json").read_text())
    del metadata["action_space"]
    (maze / "data/metadata.json").write_text(json.dumps(metadata))
    with pytest.raises(ValueError, match="does not record its spaces"):
        train_run(with_settings(RUN, dataset=str(maze)), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_sweep_answered_ahead_has_the_protocols_greedy_scores(tmp_path):
    mixed = {"mix": {"swaps": [1, 4]}, "sweep": {"swaps": [1, 4, 9]}}
    run = dataclasses.replace(RUN, id="memenvs/ShellGame-v0", dials={}, **mixed)
    swept = train_run(run, tmp_path)["sweep"]
    agent = load_agent(tmp_path)
    played = [agent.evaluate(dials=point["dials"], episodes=50).greedy_score for point in swept]
    assert [point["score"] for point in swept] == pytest.approx(played)
    assert played[0] > 0.5 > played[2]
