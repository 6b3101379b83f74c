import dataclasses
import json
import os
import shutil
import signal
import types

import numpy as np
import pytest

import memenvs
from memenvs.baselines import MemoryPPO, load_agent
from memenvs.baselines.algorithms.catalogue import ALGORITHMS
from memenvs.baselines.config.progress import read_progress
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.config.settings import MemoryPPOSettings
from memenvs.baselines.cores import CORES
from memenvs.baselines.reference import shipped as defaults
from memenvs.baselines.runs.resolving import planned_run, resolve
from memenvs.baselines.runs.training import train_run
from memenvs.baselines.vector.vec_env import TaskVecEnv
from tests.baselines.toys import MAZE, TINY
from tests.baselines.tuned import retune

RUN = RunConfig(id=MAZE, steps=128, episodes=4, settings=TINY, dials={"max_steps": 13})
IMITATION = dataclasses.replace(
    RUN, algo="imitation", steps=200, settings={"hidden_size": 8, "n_envs": 4, "batch_size": 16}
)
RUNS = {
    "lstm": RUN,
    "transformer": dataclasses.replace(RUN, core="transformer"),
    "mlp": dataclasses.replace(RUN, core="mlp"),
    "masked": dataclasses.replace(RUN, id="memenvs/StaleFacts-Easy-v0", dials={}),
    "team": dataclasses.replace(RUN, id="memenvs/CueRelay-Easy-v0", dials={}, steps=256),
    "pixels": dataclasses.replace(RUN, view="pixels"),
    "mixed": dataclasses.replace(RUN, mix={"length": [2, 3]}, sweep={"length": [2, 9]}),
    "imitation": IMITATION,
    "imitating a team": dataclasses.replace(
        IMITATION, id="memenvs/CueRelay-Easy-v0", dials={}, steps=600
    ),
    "imitating answers": dataclasses.replace(
        IMITATION, id="memenvs/ShellGame-v0", dials={}, mix={"swaps": [2, 8]}
    ),
    "sb3-ppo": dataclasses.replace(RUN, algo="sb3-ppo"),
    "sb3-recurrent-ppo": dataclasses.replace(RUN, algo="sb3-recurrent-ppo"),
}


def outcome(folder):
    """All that a run leaves, apart from timings."""
    lines = [str(row | {"cpu_seconds": 0}) for row in read_progress(folder)]
    result = json.loads((folder / "result.json").read_text()) | {"cpu_seconds": 0}
    return (folder / "model.safetensors").read_bytes(), lines, result


def stop_at(steps, action):
    return lambda progress: action() if progress.steps == steps else None


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train_run(RUN, folder)
    return folder


@pytest.mark.parametrize("name", RUNS)
def test_a_resumed_run_ends_where_the_unbroken_one_does(name, tmp_path):
    def copy_at_half(folder):
        if len(read_progress(folder)) == 2:
            shutil.copytree(folder, tmp_path / "half")

    train_run(RUNS[name], tmp_path / "whole", on_checkpoint=copy_at_half, checkpoint_seconds=0)
    seen = []
    half = tmp_path / "half"
    train_run(planned_run({}, half), half, resume=True, on_progress=seen.append)
    assert len(seen) == len(outcome(half)[1]) - 2 > 0
    assert outcome(half) == outcome(tmp_path / "whole")


def test_a_kill_before_any_write_loses_nothing(unbroken, tmp_path, monkeypatch):
    """Files change only by a rename, so these are all the states that a kill can leave."""
    replace, states = os.replace, []

    def copy_then_replace(source, target):
        states.append(shutil.copytree(tmp_path / "run", tmp_path / str(len(states))))
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", copy_then_replace)
        train_run(RUN, tmp_path / "run", checkpoint_seconds=0)
    assert len(states) > 15
    for state in states:
        train_run(RUN, state, resume=True)
        assert outcome(state) == outcome(unbroken)
        assert not list(state.glob(".*.tmp"))


def test_ctrl_c_saves_the_update_under_way(unbroken, tmp_path):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            press = stop_at(64, lambda: signal.raise_signal(signal.SIGINT))
            train_run(RUN, tmp_path, on_progress=press)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert MemoryPPO.load(tmp_path).num_timesteps == 64
    assert not (tmp_path / "result.json").exists()
    train_run(RUN, tmp_path, resume=True)
    assert outcome(tmp_path) == outcome(unbroken)


@pytest.mark.parametrize("name", ["lstm", "sb3-ppo"])
def test_a_loss_that_is_not_finite_keeps_the_last_checkpoint(name, tmp_path, monkeypatch):
    advance = TaskVecEnv.advance

    def poisoned(env, actions):
        return advance(env, actions)._replace(rewards=np.full(4, np.nan))

    train_run(RUNS[name], tmp_path / "whole")
    folder = tmp_path / "broken"
    with monkeypatch.context() as patch, pytest.raises(FloatingPointError, match="last good"):
        poison = stop_at(64, lambda: patch.setattr(TaskVecEnv, "advance", poisoned))
        train_run(RUNS[name], folder, on_progress=poison, checkpoint_seconds=0)
    assert read_progress(folder)[-1]["steps"] == 64
    train_run(RUNS[name], folder, resume=True)
    assert outcome(folder) == outcome(tmp_path / "whole")


def test_a_run_is_replaced_only_when_asked(unbroken, tmp_path):
    folder = shutil.copytree(unbroken, tmp_path / "run")
    (folder / "notes.txt").write_text("mine")
    other = dataclasses.replace(RUN, seed=1)
    with pytest.raises(FileExistsError, match="--overwrite"):
        train_run(other, folder)
    with pytest.raises(ValueError, match="its seed is 0, not 1"):
        train_run(other, folder, resume=True)
    with pytest.raises(ValueError, match="unknown core"):
        train_run(dataclasses.replace(RUN, core="lsmt"), folder, overwrite=True)
    with pytest.raises(FileExistsError, match="holds a run"):
        MemoryPPO.load(folder).save(folder)
    assert train_run(RUN, folder, resume=True) == json.loads((folder / "result.json").read_text())
    assert outcome(folder) == outcome(unbroken)
    assert train_run(other, folder, overwrite=True)["seed"] == 1
    assert outcome(folder)[0] != outcome(unbroken)[0]
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["lstm", "masked", "pixels", "sb3-ppo", "sb3-recurrent-ppo"])
def test_the_stored_result_is_that_of_playing_one_episode_at_a_time(name, tmp_path):
    run = dataclasses.replace(RUNS[name], episodes=12)
    result = train_run(run, tmp_path)
    agent = load_agent(tmp_path, greedy=True)
    plain = types.SimpleNamespace(reset=agent.reset, act=agent.act)  # hides the network
    singly = memenvs.evaluate(plain, run.id, view=agent.view, episodes=12, **run.dials)
    assert singly.score == pytest.approx(result["greedy_score"])
    found = vars(memenvs.evaluate(load_agent(tmp_path), run.id, episodes=12, **run.dials))
    assert found == {key: result[key] for key in found}
    for n_envs in (1, 5):
        again = dataclasses.asdict(agent.evaluate(episodes=12, n_envs=n_envs))
        assert again == pytest.approx({key: result[key] for key in again})


def test_another_package_s_task_is_scored_by_its_return(tmp_path):
    result = train_run(dataclasses.replace(RUN, id="CartPole-v1", dials={}), tmp_path)
    assert result["score"] == result["mean_return"] == result["mean_length"] > 5


def test_later_tables_of_tuned_defaults_win(tmp_path, monkeypatch):
    retune(
        monkeypatch,
        tmp_path,
        "[EndlessTMaze]\nsteps = 1\ngamma = 0.1\nn_envs = 1\nn_steps = 1\n"
        "[EndlessTMaze.hcam]\ngamma = 0.2\nn_envs = 2\nn_steps = 2\ncore_options = {heads = 2}\n"
        "[EndlessTMaze.Easy]\nn_envs = 3\nn_steps = 3\nhcam.n_steps = 4\n",
    )
    run = resolve(RunConfig(id=MAZE, core="hcam", settings={"n_epochs": 5}))
    found = [run.settings[key] for key in ("gamma", "n_envs", "n_steps", "n_epochs")]
    assert (run.steps, found, run.core_options) == (1, [0.2, 3, 4, 5], {"heads": 2})


def test_every_shipped_config_is_valid():
    ids = memenvs.ids() + memenvs.ids("multiagent")
    tables = {*CORES, *ALGORITHMS, "Easy", "Default", "Hard", "core_options"}
    known = {"core", "steps", *MemoryPPOSettings.names()}
    for name, top in defaults.read_toml(defaults.SETTINGS).items():
        assert name == "recipe" or f"memenvs/{name}-v0" in ids
        for table in (top, *(top.get(preset, {}) for preset in ("Easy", "Default", "Hard"))):
            assert all(k in (tables if isinstance(v, dict) else known) for k, v in table.items())
    for env_id in ids:
        for core in CORES:
            assert resolve(RunConfig(id=env_id, core=core)).steps > 0
