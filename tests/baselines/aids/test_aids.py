import dataclasses

import gymnasium as gym
import numpy as np
import pytest
import torch

import memenvs
from memenvs.baselines import MemoryPPO, RunConfig, make_vec_env, train_run
from memenvs.baselines.algorithms.hidden_loss import HiddenLoss
from memenvs.baselines.algorithms.imitation import solver_lessons
from memenvs.baselines.config.progress import read_progress
from memenvs.baselines.config.run import Parent
from memenvs.baselines.report import tables
from memenvs.baselines.report.comparison import compare
from memenvs.baselines.results.records import Results, Run
from memenvs.engine import Structure
from memenvs.engine.setup import Setup
from tests.baselines.toys import CHAIN, TINY

CUBES = "memenvs/ColorCubes-v0"
AIDED = {"structure": True, "object_size": 4, "hidden_coef": 0.1}


def test_hidden_state_alone_teaches_the_core_to_hold_the_cue():
    settings = {"n_envs": 32, "n_steps": 18, "batch_size": 144, "hidden_size": 16}
    model = MemoryPPO(CHAIN, "gru", hidden_coef=1.0, hidden_parts="cue", seed=0, **settings)
    rollouts = []
    model.after_rollout = rollouts.append
    last = model.learn(12_000) and rollouts[-1]
    assert torch.equal(last.hidden[last.starts], last.observations[last.starts][:, :1])
    with model.hidden_loss.listening():
        model.policy.evaluate(last)
    asked = last.observations[..., 1] > 0
    assert asked.any() and model.hidden_loss(last.hidden, asked) < 0.1  # with no memory, 1


def test_an_object_s_hidden_state_is_read_from_its_own_core():
    model = MemoryPPO(CUBES, **TINY | AIDED, hidden_parts="target, score", seed=0)
    loss, seen = HiddenLoss(model.env, model.policy, model.settings), torch.rand(2, 1, 43)
    assert [tuple(read.weight.shape) for read in loss.readout] == [(1, 4), (1, 8)]
    with loss.listening():
        starts, actions = torch.ones(2, 1, dtype=torch.bool), torch.zeros(2, 1, 1, dtype=torch.long)
        model.policy(seen, model.policy.initial_state(1), starts, actions)
    hidden = torch.tensor([[[1.0, 0, 2, 3]], [[9.0, 9, 9, 9]]])
    assert loss(hidden, torch.tensor([[True], [False]])) == 1 + 4 + 9  # readouts begin at zero


@pytest.mark.parametrize("algo", ["ppo", "imitation"])
def test_a_curriculum_takes_the_first_half_in_order(algo, tmp_path):
    settings = {"n_envs": 4, "hidden_size": 8} | ({"n_steps": 30} if algo == "ppo" else {})
    stages = {"length": [1, 4]}
    config = RunConfig(id=CHAIN, algo=algo, steps=960, curriculum=stages, settings=settings)
    result = train_run(dataclasses.replace(config, episodes=2), tmp_path)
    rows = read_progress(tmp_path)
    for before, row in zip([{"steps": 0}, *rows], rows, strict=False):
        assert row["mean_length"] == (2, 5, 9, 9)[int(before["steps"]) // 240]
    assert result["mean_length"] == 9 and "curriculum" in result["aids"]


@pytest.mark.parametrize("algo", ["ppo", "imitation"])
def test_a_run_with_every_aid_resumes_exactly(algo, tmp_path):
    settings = AIDED | (TINY if algo == "ppo" else {"hidden_size": 8, "n_envs": 2})
    config = RunConfig(
        id=CUBES, algo=algo, steps=160, curriculum={"phases": [1]}, settings=settings, episodes=2
    )

    def stop(progress):
        if progress.steps > 40:
            raise KeyboardInterrupt

    result = train_run(config, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train_run(config, tmp_path / "cut", on_progress=stop)
    with pytest.raises(ValueError, match="curriculum"):
        train_run(dataclasses.replace(config, curriculum={}), tmp_path / "cut", resume=True)
    train_run(config, tmp_path / "cut", resume=True)
    whole, cut = ((tmp_path / name / "model.safetensors").read_bytes() for name in ("whole", "cut"))
    assert whole == cut
    teacher = ["teacher"] * (algo == "imitation")
    assert result["aids"] == [*teacher, "hidden state", "curriculum", "structure"]


@pytest.mark.parametrize(
    ("env_id", "teacher"),
    [
        ("memenvs/ScavengerMaze-Easy-v1", "solver"),
        ("memenvs/TreasureHunt-v0", "solver"),
        ("memenvs/TreasureHunt-v0", "no_map"),
    ],
)
def test_a_teacher_follows_the_learner_s_moves(env_id, teacher, monkeypatch):
    setup, made = Setup(env_id), []
    make = {"solver": setup.task.solver, **setup.task.controls}[teacher]
    env = make_vec_env(env_id, 4)
    watched = {teacher: lambda dials: made.append(make(dials)) or made[-1]}
    monkeypatch.setattr(env.setup, "task", dataclasses.replace(setup.task, controls=watched))
    policy = MemoryPPO(env, hidden_size=8, seed=0).policy  # which moves at random
    truths = []

    def reveal():
        truths.append([env.setup.layout.view(row.copy()) for row in env.batch.memory])
        for slot, player in enumerate(made):
            beliefs[slot].append(getattr(getattr(player, "walker", None), "_last_move", None))
        return np.zeros((4, 1))

    beliefs = [[] for _ in range(4)]
    lessons, _ = solver_lessons(env, policy, 4, 4, np.random.default_rng(0), teacher, reveal)
    for slot, player in enumerate(made):
        states = [row[slot] for row in truths[: lessons.lengths[slot]]]
        if "Maze" in env_id:
            assert len(player.views) == len({state.position for state in states})
        elif teacher == "solver":
            for room, ways in player.map.leads_to.items():
                assert all(to in (-1, states[0].neighbour[room, way]) for way, to in ways.items())
        else:
            for old, new, way in zip(states, states[1:], beliefs[slot][1:], strict=False):
                assert old.room == new.room or old.neighbour[old.room, way] == new.room


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"settings": {"hidden_coef": 1, "hidden_parts": "cues"}}, "no hidden part 'cues'.*cue"),
        ({"algo": "imitation", "settings": {"teacher": "me"}}, "no teacher 'me'"),
        ({"curriculum": {"length": [1, 2], "bits": [1]}}, "lists of one length"),
        ({"curriculum": {"length": []}}, "lists of one length"),
        ({"curriculum": {"lenght": [1]}}, "no dial 'lenght'"),
        ({"curriculum": {"bits": [2]}}, "space"),
        ({"curriculum": {"length": [1]}, "algo": "sb3-ppo"}, "takes no curriculum"),
        ({"id": "CartPole-v1", "settings": {"hidden_coef": 1}}, "needs a task's hidden state"),
        ({"id": CUBES, "view": "pixels", "settings": {"structure": True}}, "array or state view"),
    ],
)
def test_an_aid_that_cannot_work_is_refused_before_anything_is_written(given, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train_run(RunConfig(**{"id": CHAIN, "steps": 1} | given), tmp_path)
    assert not list(tmp_path.glob("*.json"))


def test_hidden_state_needs_the_task_s_own_batch():
    with pytest.raises(ValueError, match="name the task by its id"):
        MemoryPPO(gym.make(CHAIN), hidden_coef=1.0)


def test_a_report_never_ranks_together_agents_that_had_different_help():
    def runs(env_id, agent, score, masks=True, **how):
        config = RunConfig(id=env_id, core=agent, **how)
        given = {"algo": "memory-ppo", "episodes": 1000, "settings": config.settings}
        given |= {"id": env_id, "agent": agent, "config": config, "masks": masks}
        return [Run(seed=seed, score=score + seed / 99, **given) for seed in range(3)]

    taught = Parent(run=RunConfig(id=CHAIN, algo="imitation"))
    found = compare(
        Results(
            runs(CHAIN, "gru", 0.6)
            + runs(CHAIN, "lstm", 0.7)
            + runs(CHAIN, "mlp", 0.8, masks=False)
            + runs(CHAIN, "s5", 0.9, parent=taught)
            + runs(CHAIN, "ffm", 0.85, parent=taught)
            + runs(CHAIN, "lstm", 0.95, settings={"hidden_coef": 1.0})
            + runs(CUBES, "gru", 0.9, settings={"structure": True})  # plain on the other task
        )
    )
    assert found.help["s5 (aided)"] == ("teacher",) and found.help["gru (aided)"] == ("structure",)
    shown = {table.name: table for table in tables.rankings(found)}
    assert {name: [row[0].split()[0] for row in shown[name].rows] for name in shown} == {
        "ranking": ["lstm", "gru"],
        "unmasked": ["mlp"],
        "aided": ["s5", "ffm"],
        "aided-2": ["lstm"],
        "aided-3": ["gru"],
    }
    assert "s5 (aided): teacher" in shown["aided"].caption
    assert tables.best_on(found, found.tasks[0]) == {"lstm"}
    assert len(tables.ranked_pairs(found)) == 1


@pytest.fixture
def own_task():
    task = dataclasses.replace(
        Setup(CHAIN).task,
        name="Aided",
        structure=lambda dials, parts: Structure(
            objects={"bit": np.c_[parts["cue"], parts["query"]]}, hidden={"cue": "bit"}
        ),
    )
    added = memenvs.register(task, "mine")
    yield "mine/Aided-Easy-v0"
    for env_id in added:
        del memenvs.registry._entries[env_id], gym.registry[env_id]


def test_every_aid_works_on_a_user_s_task(own_task, tmp_path):
    settings = AIDED | {"hidden_size": 8, "own_share": 0.0, "warmup": 0, "learning_rate": 0.02}
    config = RunConfig(
        id=own_task,
        algo="imitation",
        steps=20_000,
        curriculum={"length": [2]},
        settings=settings | {"batch_size": 128},
        episodes=50,
    )
    result = train_run(config, tmp_path)
    assert len(result["aids"]) == 4 and result["greedy_score"] == 1
