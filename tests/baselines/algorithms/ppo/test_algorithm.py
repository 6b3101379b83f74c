import random

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import TransformObservation
from stable_baselines3.common import callbacks
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import memenvs
from memenvs.baselines import MemoryPPO, load_agent, make_vec_env
from tests.baselines import toys
from tests.baselines.toys import CHAIN, MAZE, TINY, Counter, Recall, same_weights, vector

SPACES = [(observations, "discrete") for observations in toys.OBSERVATIONS]
SPACES += [("box", "multi-discrete"), ("box", "box")]


def mean_return(reset, act, env, episodes=20):
    total = 0
    for seed in range(episodes):
        reset()
        observation, done = env.reset(seed=seed)[0], False
        while not done:
            observation, reward, done, *_ = env.step(act(observation))
            total += reward
    return total / episodes


@pytest.mark.parametrize(("observations", "actions"), SPACES)
def test_every_kind_of_space_is_learnt_saved_and_played(observations, actions, tmp_path):
    model = toys.quick_learner(vector(lambda: Recall(observations, actions), 32)).learn(2000)
    model.save(tmp_path)
    env, loaded, memory = Recall(observations, actions), MemoryPPO.load(tmp_path), {}

    def act(observation):
        action, memory["state"] = loaded.predict(observation, memory.get("state"), None, True)
        return action[()]

    assert (loaded.observation_space, loaded.action_space) == (
        env.observation_space,
        env.action_space,
    )
    assert mean_return(memory.clear, act, env) == 1
    agent = load_agent(tmp_path, greedy=True)
    assert mean_return(agent.reset, agent.act, env) == 1


@pytest.mark.parametrize(("core", "solves"), [("lstm", 1), ("transformer", 1), ("mlp", 0)])
def test_only_a_core_with_memory_solves_the_chain(core, solves):
    model = MemoryPPO(make_vec_env(CHAIN, 64, length=4), core, seed=0, hidden_size=16, n_steps=10)
    model.batch_size = 160
    score = memenvs.evaluate(model.learn(12_000), CHAIN, episodes=100, length=4).greedy_score
    assert score == 1 if solves else score < 0.65


@pytest.mark.parametrize("make", [toys.MaskedRecall, toys.MaskedByMethod])
@pytest.mark.parametrize("mode", [*AutoresetMode, "sb3"])
def test_masks_are_obeyed_however_they_are_given(make, mode):
    env = DummyVecEnv([make] * 4) if mode == "sb3" else vector(make, 4, mode)
    model = toys.quick_learner(env).learn(100)  # the environment raises on a masked action
    with pytest.warns(UserWarning, match="pass action_masks"):
        model.predict(np.zeros(3, np.float32))


def test_masks_and_memory_are_learnt_together(tmp_path):
    model = toys.quick_learner(vector(toys.MaskedRecall, 32)).learn(3000)
    model.save(tmp_path)
    env, agent, memory = toys.MaskedRecall(), load_agent(tmp_path, greedy=True), {}

    def act(observation):
        action, memory["state"] = model.predict(
            observation, memory.get("state"), deterministic=True, action_masks=env.mask
        )
        return action[()]

    assert mean_return(memory.clear, act, env) == 1
    assert mean_return(agent.reset, lambda seen: agent.act(seen, env.mask), env) == 1


def test_our_tasks_need_no_mask_argument(tmp_path):
    env = gym.make("memenvs/StaleFacts-Easy-v0")
    MemoryPPO(env.spec.id, seed=0, **TINY).learn(32).save(tmp_path)
    model, agent, ruled_out = MemoryPPO.load(tmp_path), load_agent(tmp_path), 0
    observation, info = env.reset(seed=0)
    for _ in range(60):
        action, _ = model.predict(observation)
        assert info["action_mask"][action] and info["action_mask"][agent.act(observation)]
        ruled_out += not info["action_mask"].all()
        observation, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            observation, info = env.reset()
    assert ruled_out > 10


def test_a_seed_fixes_the_run_and_leaves_global_generators_alone():
    before = torch.get_rng_state(), np.random.get_state()[1], random.getstate()  # noqa: NPY002
    first, again, other = (MemoryPPO(MAZE, seed=seed, **TINY).learn(96) for seed in (3, 3, 4))
    assert same_weights(first, again) and not same_weights(first, other)
    assert torch.equal(before[0], torch.get_rng_state()) and before[2] == random.getstate()
    assert np.array_equal(before[1], np.random.get_state()[1])  # noqa: NPY002


def test_a_callback_sees_every_step_and_changes_nothing():
    class Watcher(callbacks.BaseCallback):
        def _on_step(self):
            ends.extend(i["episode"]["l"] for i in self.locals["infos"] if "episode" in i)
            return True

    ends, watcher = [], Watcher()
    watched = MemoryPPO(CHAIN, seed=0, **TINY).learn(96, watcher)
    assert (watcher.n_calls, watched.num_timesteps, ends) == (24, 96, [9] * 8)
    assert same_weights(watched, MemoryPPO(CHAIN, seed=0, **TINY).learn(96))


def test_stable_baselines_callbacks(tmp_path):
    evaluation = callbacks.EvalCallback(
        make_vec_env(CHAIN, 2), eval_freq=8, best_model_save_path=str(tmp_path), verbose=0
    )
    checkpoints = callbacks.CheckpointCallback(16, str(tmp_path))
    stop = callbacks.StopTrainingOnMaxEpisodes(2)
    model = MemoryPPO(CHAIN, seed=0, **TINY)
    model.learn(10_000, [evaluation, checkpoints, stop], progress_bar=True)
    assert model.num_timesteps == 4 * 18
    assert -1 <= evaluation.last_mean_reward <= 1
    assert MemoryPPO.load(tmp_path / "best_model").num_timesteps in (32, 64)
    assert MemoryPPO.load(tmp_path / "rl_model_64_steps.zip").num_timesteps == 64


def test_tensorboard_gets_the_usual_figures(tmp_path):
    MemoryPPO(CHAIN, seed=0, tensorboard_log=str(tmp_path), **TINY).learn(96)
    events = EventAccumulator(str(tmp_path / "MemoryPPO_1")).Reload()
    assert [(e.step, e.value) for e in events.Scalars("rollout/ep_len_mean")] == [(64, 9), (96, 9)]
    assert {"train/value_loss", "rollout/success_rate"} < set(events.Tags()["scalars"])


def test_evaluate_policy_carries_and_resets_the_memory():
    env = VecNormalize(DummyVecEnv([Recall] * 32), norm_obs=False)
    model = toys.quick_learner(env).learn(2000)
    assert evaluate_policy(model, DummyVecEnv([lambda: Monitor(Recall())] * 3), 30) == (1, 0)


def test_the_value_of_a_time_limited_task_is_its_endless_return():
    def first_value(**ending):
        blind = vector(lambda: TransformObservation(Counter(**ending), np.zeros_like, None), 4)
        settling = {"learning_rate": 0.02, "lr_decay": 0.5}
        model = MemoryPPO(blind, "mlp", seed=0, gamma=0.8, **TINY | settling)
        return toys.collect(model.learn(2000)).values.mean().item()

    assert first_value(terminated=False, truncated=True) == pytest.approx(5, abs=0.2)
    assert first_value() < 2.5


def test_schedules_decay_and_target_kl():
    def rates(model, *budgets):
        seen = []
        model.after_step = lambda: seen.append(model.optimizer.param_groups[0]["lr"])
        for steps in budgets:
            model.learn(steps, reset_num_timesteps=False)
        return seen

    one_step = TINY | {"n_epochs": 1, "batch_size": 32, "seed": 0, "lr_decay": 0.0}
    scheduled = MemoryPPO(MAZE, **one_step, learning_rate=lambda remaining: remaining / 8)
    assert rates(scheduled, 128) == [4 / 32, 3 / 32, 2 / 32, 1 / 32]
    decayed = MemoryPPO(MAZE, **one_step | {"lr_decay": 0.5}, learning_rate=0.5)
    assert rates(decayed, 128, 128) == pytest.approx([0.5, 0.5, 0.5, 0.25] * 2)
    stopped = MemoryPPO(MAZE, **one_step | {"n_epochs": 9}, learning_rate=0.1, target_kl=1e-6)
    assert len(rates(stopped, 32)) == 1


def test_a_loss_that_is_not_finite_leaves_the_weights():
    model, fresh = (MemoryPPO(Counter(reward=np.nan), seed=0, **TINY) for _ in range(2))
    with pytest.raises(FloatingPointError, match="not finite"):
        model.learn(8)
    assert same_weights(model, fresh)


def test_the_device_is_honoured():
    model = MemoryPPO(MAZE, "mlp", device="meta", **TINY)
    assert {parameter.device.type for parameter in model.policy.parameters()} == {"meta"}
    with pytest.raises(ValueError, match="cannot use the device 'cuda:99'"):
        MemoryPPO(MAZE, device="cuda:99")


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"core": "lsmt"}, "did you mean 'lstm'"),
        ({"learnin_rate": 0.1}, "did you mean 'learning_rate'"),
        ({"gamma": 2}, "gamma"),
        ({"n_steps": 10, "sequence_length": 4}, "must divide"),
        ({"core_options": {"window": 3}}, "no option 'window'"),
        ({"seed": -1}, "seed"),
    ],
)
def test_mistakes_are_named(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        MemoryPPO(MAZE, **keywords)


def test_what_cannot_be_played_is_refused():
    with pytest.raises(ValueError, match="view='array'"):
        MemoryPPO(gym.make(MAZE, view="text"))
    model = MemoryPPO(MAZE, **TINY)
    with pytest.raises(ValueError, match=r"shape \(3,\)"):
        model.predict(np.zeros(4))
    with pytest.raises(ValueError, match="state is for 1 environments, not 2"):
        model.predict(np.zeros((2, 3)), model.predict(np.zeros(3))[1])
    with pytest.raises(ValueError, match="observation space"):
        model.set_env(CHAIN)
