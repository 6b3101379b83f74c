"""An agent is scored as it was trained, through every entry point, or the call is refused."""

import functools
import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy as maskable_evaluation
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor, VecNormalize

import memenvs
from memenvs.baselines import MemoryPPO, RunConfig, load_agent, make_vec_env, train_run
from memenvs.baselines.algorithms.stock import Stock
from memenvs.baselines.benchmark import read_runs
from memenvs.baselines.runs.resolving import resolve
from memenvs.cli import main
from memenvs.evaluation.sb3 import origin_of
from memenvs.wrappers import Flicker

CHAIN, HUNT = "memenvs/MemoryChain-Easy-v0", "memenvs/TreasureHunt-Easy-v0"
TINY = {"hidden_size": 4, "n_envs": 4, "n_steps": 8, "batch_size": 32}
CORE = """
from memenvs.baselines.cores import CORES

class Mine(CORES["mlp"]):
    def forward(self, x, state, starts):
        return 2 * super().forward(x, state, starts)[0], state
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(out="run", id=CHAIN, **given):
    given = {"steps": 32, "episodes": 6, "settings": TINY} | given
    return train_run(RunConfig(id=id, **given), out, curve=False)


def flickering():
    return Flicker(gym.make(f"memenvs:{CHAIN}", length=2), probability=0.1)


@pytest.mark.parametrize(
    "make",
    [
        lambda: train(dials={"length": 2}) and load_agent("run"),
        lambda: train(dials={"length": 2}) and MemoryPPO.load("run"),
        lambda: MemoryPPO(VecMonitor(make_vec_env(CHAIN, 2, length=2))),
        lambda: PPO("MlpPolicy", gym.make(CHAIN, length=2)),
        lambda: memenvs.solver(CHAIN, length=2),
    ],
)
def test_its_dials_carry_over_to_its_own_id_unless_others_are_given(make):
    agent = make()
    assert memenvs.evaluate(agent, CHAIN, episodes=2).mean_length == 3
    assert memenvs.evaluate(agent, CHAIN, episodes=2, length=5).mean_length == 6
    assert memenvs.evaluate(agent, "MemoryChain", episodes=2).mean_length > 6


def test_the_keywords_of_another_packages_environment_carry_over():
    MemoryPPO(gym.make("FrozenLake-v1", is_slippery=False)).save("model")
    assert load_agent("model").stage().dials == {"is_slippery": False}


@pytest.mark.parametrize("kind", ["ours", "saved", "agent", "stock"])
def test_it_sees_normalised_observations_if_it_was_trained_on_them(kind):
    envs = VecNormalize(make_vec_env(CHAIN, 4), norm_reward=False)
    model = PPO("MlpPolicy", envs, n_steps=16) if kind == "stock" else MemoryPPO(envs, **TINY)
    model.learn(64)
    if kind in ("saved", "agent"):
        model.save("model")
        model = MemoryPPO.load("model") if kind == "saved" else load_agent("model")
    network = (
        model.policy.features_extractor if kind == "stock" else model.as_trained().network.encoder
    )
    seen = []
    network.register_forward_pre_hook(lambda module, given: seen.append(given[0].numpy().ravel()))
    memenvs.evaluate(model, CHAIN, episodes=1)
    raw = gym.make(CHAIN).reset(seed=2**63)[0]
    assert np.allclose(seen[0], envs.normalize_obs(raw), atol=1e-5) and not np.allclose(
        seen[0], raw
    )


def test_a_stock_model_that_has_lost_its_normalisation_is_refused():
    PPO("MlpPolicy", VecNormalize(make_vec_env(CHAIN, 4)), n_steps=16).learn(64).save("stock")
    with pytest.raises(ValueError, match="trained behind VecNormalize"):
        memenvs.evaluate(PPO.load("stock"), CHAIN, episodes=1)


def test_it_is_refused_without_the_wrappers_that_it_was_trained_behind(capsys):
    model = MemoryPPO(flickering(), hidden_size=4)
    model.save("model")
    stock = PPO("MlpPolicy", flickering())
    for agent in (model, MemoryPPO.load("model"), load_agent("model"), stock):
        with pytest.raises(ValueError, match="trained behind Flicker"):
            memenvs.evaluate(agent, CHAIN, episodes=1)
        for wrappers in ([], [functools.partial(Flicker, probability=0.1)]):
            assert memenvs.evaluate(agent, CHAIN, episodes=1, wrappers=wrappers).mean_length == 3
    for command in (["evaluate", "model"], ["dataset", CHAIN, "--policy", "model", "--out", "d"]):
        assert main(command) == 2 and "trained behind Flicker" in capsys.readouterr().err


@pytest.mark.parametrize("batch", [DummyVecEnv, SubprocVecEnv, gym.vector.AsyncVectorEnv])
def test_the_task_and_its_wrappers_are_seen_in_any_batch(batch):
    envs = batch([lambda: Flicker(gym.make(f"memenvs:{CHAIN}", length=2), probability=0.1)])
    origin = origin_of(envs)
    envs.close()
    assert (origin.id, origin.dials["length"], origin.wrappers) == (CHAIN, 2, ["Flicker"])


def test_an_edited_core_is_refused_until_that_is_accepted(capsys):
    Path("mine.py").write_text(CORE)
    train(core="mine.py:Mine")
    Path("mine.py").write_text(CORE + "# a remark\n")
    before = load_agent("run", core="mine.py:Mine").config.code
    Path("mine.py").write_text(CORE.replace("2 *", "3 *"))
    for load in (load_agent, MemoryPPO.load):
        with pytest.raises(ValueError, match="code of Mine has changed"):
            load("run", core="mine.py:Mine")
    assert load_agent("run", core="mine.py:Mine", edited=True).config.code != before
    command = ["evaluate", "run", "--core", "mine.py:Mine", "--episodes", "2"]
    assert (main(command), main([*command, "--edited"])) == (2, 0)


def test_a_result_of_evaluate_keeps_the_run_and_its_aids():
    train(algo="imitation", settings={"hidden_size": 4, "n_envs": 2})
    memenvs.evaluate(load_agent("run"), CHAIN, "again", episodes=6)
    memenvs.evaluate(load_agent("run"), CHAIN, "longer", episodes=6, length=9)
    again, longer, run = read_runs(".")
    assert (again.configuration, again.seed, again.score) == (run.configuration, 0, run.score)
    assert (again.aids, longer.aids) == (["teacher"], ["teacher", "curriculum"])


def test_weights_keep_their_aids_through_a_model():
    train(view="state")
    MemoryPPO.load("run").save("model")
    memenvs.evaluate(load_agent("model"), CHAIN, "result", episodes=2)
    assert read_runs("result")[0].aids == ["hidden state"]


@pytest.mark.parametrize(
    ("given", "masks"),
    [
        ({}, True),
        ({"algo": "sb3-ppo"}, True),
        ({"masks": False}, False),
        ({"algo": "imitation", "masks": False, "settings": {"n_envs": 2}}, False),
        ({"algo": "sb3-recurrent-ppo"}, False),
    ],
)
def test_it_plays_with_masks_just_if_it_trained_with_them(given, masks):
    result = train(id=HUNT, **given)
    agent, env = load_agent("run"), gym.make(HUNT, view="array")
    (observation, info), ruled_out = env.reset(seed=0), 0
    while "score" not in info:
        action = agent.act(observation, info["action_mask"])
        ruled_out += not info["action_mask"][action]
        observation, *_, info = env.step(action)
    assert result["masks"] == agent.config.masks == (not ruled_out) == masks
    agents = [agent, MemoryPPO.load("run")] if "algo" not in given else [agent]
    assert all(memenvs.evaluate(one, HUNT, episodes=6).score == result["score"] for one in agents)


def test_stock_ppo_trains_with_masks_where_there_are_any():
    models = [Stock(resolve({"id": one, "algo": "sb3-ppo"})).model for one in (HUNT, CHAIN)]
    assert [type(model) for model in models] == [MaskablePPO, PPO]


def test_a_state_that_is_dropped_in_mid_episode_is_refused():
    envs = make_vec_env(HUNT, 2)
    with pytest.raises(ValueError, match="middle of an episode"):
        maskable_evaluation(MemoryPPO(envs, "gru"), envs, n_eval_episodes=2)


def test_outputs_that_are_not_finite_are_an_error():
    model = MemoryPPO(CHAIN, **TINY)
    with torch.no_grad():
        model.policy.output.bias[0] = torch.nan
    model.save("model")
    observation = gym.make(CHAIN).reset()[0]
    plays = [model.predict, load_agent("model").act, lambda _: load_agent("model").evaluate()]
    for play in plays:
        with pytest.raises(FloatingPointError, match="not finite"):
            play(observation)


class Doubled(gym.Wrapper):
    def step(self, action):
        *outcome, info = self.env.step(action)
        return *outcome, info | {key: 2 * info[key] for key in info.keys() & {"score"}}


@pytest.mark.parametrize(
    ("wrapper", "cause"),
    [
        (functools.partial(gym.wrappers.TimeLimit, max_episode_steps=2), "without a score"),
        (Doubled, "scores run from 0 to 1"),
    ],
)
def test_a_score_that_our_task_did_not_give_is_an_error(wrapper, cause):
    for agent in (memenvs.solver(CHAIN), MemoryPPO(CHAIN, seed=0, **TINY)):
        with pytest.raises(ValueError, match=cause):
            memenvs.evaluate(agent, CHAIN, wrappers=[wrapper], episodes=20)


def test_a_file_is_known_by_its_content():
    def on_map(out, name, row, seed):
        Path(name).write_text(f"........\n{row}\n" * 3 + "........\n" * 2)
        dials = {"map": name, "max_steps": 10}
        train(out, "LifelongPathfinding-Easy", dials=dials, seed=seed, episodes=2)

    on_map("runs/0", "a.map", ".......#", 0)
    on_map("runs/1", "b.map", ".......#", 1)
    on_map("runs/2", "a.map", ".######.", 2)
    first, moved, redrawn = read_runs("runs")
    assert first.configuration == moved.configuration != redrawn.configuration
    assert first.references == moved.references != redrawn.references
    with pytest.raises(ValueError, match="its map has changed"):
        load_agent("runs/0").evaluate(episodes=2)
    again = load_agent("runs/0").evaluate(dials={"map": "b.map"}, episodes=2)
    assert again.score == first.score
    Path("a.map").unlink()
    assert main(["report", "runs", "--out", "report"]) == 0
    rows = Path("report/summary.csv").read_text().splitlines()[1:]
    assert sorted(row.split(",")[3] for row in rows) == ["1", "2"]


def test_a_folder_can_be_moved_with_or_without_its_parent():
    Path("recipe.toml").write_text("[[phases]]\nsteps = 32\n[[phases]]\nsteps = 32\n")
    command = ["train", CHAIN, "--recipe", "recipe.toml", "--episodes", "2", "--n-envs", "2"]
    assert main([*command, "--no-references", "--out", "run"]) == 0
    score = json.loads(Path("run/result.json").read_text())["score"]
    shutil.move("run", "moved")
    for again in (command, ["train"]):
        Path("moved/result.json").unlink()
        assert main([*again, "--no-references", "--resume", "moved"]) == 0
        assert json.loads(Path("moved/result.json").read_text())["score"] == score
        shutil.rmtree("moved/phase-1", ignore_errors=True)
