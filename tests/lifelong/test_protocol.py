import dataclasses
import random

import numpy as np
import pytest
from pytest import approx

from memenvs.engine.seeds import episode_seeds
from memenvs.lifelong import Block, LifelongEnv, Scenario, life_metrics, load_life, run_life
from tests.lifelong.support import SCENARIO, SUITE, Goldfish, goldfish_life, outcome


class Plain:
    """Only `learn` and `predict`, on a single environment, with every shared generator."""

    def __init__(self, env, seed):
        self.env, self.over = env, True

    def learn(self, steps):
        for _ in range(steps):
            if self.over:
                self.env.reset()
            self.over = "score" in self.env.step(self.guess())[-1]

    def predict(self, observation, state, episode_start, deterministic):
        return np.array([self.guess() for _ in observation]), None

    def guess(self):
        return (random.randrange(2) + np.random.randint(2) + self.env.action_space.sample()) % 2  # noqa: NPY002


def test_a_life_whose_every_number_is_known():
    life = goldfish_life()
    assert life.scores == [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
    assert life.greedy_scores == [0, 0, 1] and life.steps == 360 and life.stored_bytes == 24
    for curve in life.curves:
        assert (curve.steps, curve.scores) == ([0, 30, 60, 90, 120], [[0], [0], [1], [1], [1]])
    assert [{row.task for row in rows} for rows in life.episodes[1::2]] == [{0}, {1}, {2}]
    assert [len(rows) for rows in life.episodes[::2]] == [60] * 4
    assert life.metrics == approx(
        {
            "average_performance": 1 / 3,
            "continual_world_forgetting": 2 / 3,
            "continual_world_forward_transfer": None,
            "libero_fwt": 0.6,
            "libero_nbt": 2 / 3,
            "libero_auc": (0.2 + 0.3 + 0.6) / 3,
            "l2m_performance_maintenance": -100,
            "l2m_forward_transfer_ratio": 1,
            "l2m_forward_transfer_contrast": 0,
            "l2m_backward_transfer_ratio": (1 / 101 + 1 / 101 + 1) / 3,
            "l2m_backward_transfer_contrast": -2 * (100 / 102) / 3,
            "l2m_relative_performance": None,
            "l2m_sample_efficiency": None,
            "l2m_performance_recovery": None,
        }
    )


def test_against_itself_as_the_expert_there_is_no_transfer():
    life = goldfish_life()
    expert = dataclasses.replace(life, method="experts")
    found = life_metrics(life, [expert])
    assert found["continual_world_forward_transfer"] == 0
    assert found["l2m_relative_performance"] == 1
    with pytest.raises(ValueError, match="not of 'goldfish'"):
        life_metrics(life, [life])
    with pytest.raises(ValueError, match="another scenario"):
        life_metrics(goldfish_life(Scenario.condensed(3, 60, episodes=2)), [expert])


def test_three_visits_define_recovery_and_leave_libero_undefined():
    found = goldfish_life(Scenario.dispersed(3, 180, episodes=2, curve_points=1)).metrics
    assert found["l2m_performance_recovery"] is not None and found["libero_nbt"] is None


@pytest.mark.parametrize("tuning", [False, True])
def test_every_evaluation_plays_the_fixed_seeds(tuning):
    firsts = []

    class Watcher(Plain):
        def predict(self, observation, state, episode_start, deterministic):
            firsts.extend([observation.tolist()] * bool(episode_start.all()))
            return super().predict(observation, state, episode_start, deterministic)

    scenario = Scenario.condensed(1, 10, episodes=8, curve_points=2, curve_episodes=8)
    run_life(Watcher, "Spatial", scenario, seed=7, tuning=tuning)
    env = LifelongEnv("Spatial")
    expected = [env.reset(seed=seed)[0].tolist() for seed in episode_seeds(8, tuning)]
    assert firsts.count(expected) == 4  # before, within, after, and greedily


def test_evaluation_changes_neither_the_training_nor_the_callers_generators():
    random.seed(1)
    before = random.getstate()
    seldom = dataclasses.replace(SCENARIO, episodes=1, curve_points=1)
    lives = [run_life(Plain, SUITE, scenario) for scenario in (SCENARIO, seldom)]
    assert lives[0].episodes[1::2] == lives[1].episodes[1::2] and random.getstate() == before
    assert lives[0].episodes[1::2] != run_life(Plain, SUITE, seldom, seed=1).episodes[1::2]


def test_results_say_what_the_method_was_told():
    class Warned(Plain):
        def on_task_end(self):
            pass

    brief = Scenario.condensed(1, 5, episodes=1, curve_points=1)
    plain = run_life(Plain, SUITE, brief)
    assert (plain.method, plain.task_information, plain.stored_bytes) == ("Plain", "none", None)
    assert run_life(Warned, SUITE, brief).task_information == "boundaries"
    assert run_life(Plain, SUITE, brief, observe_task=True).task_information == "identities"
    assert run_life(Goldfish, SUITE, brief).task_information == "identities"


def test_a_joint_block_mixes_its_tasks_even_in_one_environment():
    life = run_life(Plain, SUITE, SCENARIO.jointly())
    assert [row.task for row in life.episodes[1][:6]] == [0, 1, 2] * 2
    assert life.metrics["continual_world_forgetting"] is None


def test_an_interrupted_life_goes_on_from_its_last_block(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        goldfish_life(stop_at=2, out=tmp_path)
    cut = load_life(tmp_path)
    assert len(cut.curves) == 2 and not cut.complete
    resumed = goldfish_life(stop_at=0, out=tmp_path)  # a new start would be interrupted
    assert outcome(resumed) == outcome(goldfish_life()) == outcome(load_life(tmp_path))
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"life.json", "episodes", "learner-3"}
    assert goldfish_life(stop_at=3, out=tmp_path) == resumed


def test_a_folder_with_something_else_in_it_is_left_alone(tmp_path):
    goldfish_life(out=tmp_path / "life")
    before = (tmp_path / "life" / "life.json").read_bytes()
    with pytest.raises(ValueError, match="its seed is 0, not 1"):
        goldfish_life(out=tmp_path / "life", seed=1)
    with pytest.raises(FileExistsError, match="other files"):
        goldfish_life(out=tmp_path)
    assert (tmp_path / "life" / "life.json").read_bytes() == before


class Mute(Plain):
    def predict(self, observation, **keywords):
        return np.zeros(len(observation), int)


class Hoarder(Plain):
    def save_state(self, folder):
        pass


class Idle(Plain):
    def learn(self, steps):
        pass


@pytest.mark.parametrize(
    ("method", "scenario", "cause"),
    [
        (lambda env, seed: object(), SCENARIO, "needs learn"),
        (Mute, SCENARIO, r"must return \(actions, state\)"),
        (Hoarder, SCENARIO, "both save_state and load_state"),
        (Idle, SCENARIO, "took no step"),
        (Goldfish, SCENARIO.jointly(), "each block must have only one"),
        (Plain, Scenario(blocks=[Block([3], 10)]), "has task 3"),
    ],
)
def test_a_faulty_method_or_scenario_is_refused(method, scenario, cause):
    with pytest.raises(ValueError, match=cause):
        run_life(method, SUITE, scenario)
