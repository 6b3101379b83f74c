"""Runs cannot be mixed up: locks, checksums, edited code, parents, and users' algorithms."""

import dataclasses
import json
import re
import shutil
from pathlib import Path

import pytest

import memenvs
from memenvs.baselines import MemoryPPO, load_agent, train_run
from memenvs.baselines.config.folder import read_config
from memenvs.baselines.config.progress import read_progress
from memenvs.baselines.runs.resolving import planned_run
from memenvs.cli import main
from tests.baselines.runs.test_training import RUN, outcome, stop_at
from tests.baselines.toys import MAZE, OWN_CORE, TINY, same_weights
from tests.stored import FIRST_PPO, copy_stored

PAGE = Path(__file__).parents[3] / "docs" / "own-algorithm.md"
HOARDER = """
import numpy as np
import torch

from memenvs.baselines import Algorithm


class Hoarder(Algorithm):
    def setup(self):
        self.critic = torch.nn.Linear(3, 1)
        self.shift = torch.nn.Parameter(torch.zeros(1))
        self.fitter = torch.optim.Adam([*self.critic.parameters(), self.shift])
        self.seen, self.history = np.zeros(2), []
        self._unsaved = object()

    def iterate(self):
        rollout = self.collect()
        self.seen += self.random.random(2)
        self.history.append(float(self.seen.sum()))
        self.noise = getattr(self, "noise", 0) + torch.randn(1)
        guess = self.critic(rollout.observations) + self.shift + self.noise
        (guess - sum(self.history)).square().mean().backward()
        self.fitter.step()
        self.fitter.zero_grad()
        self.fitter.param_groups[0]["lr"] *= 0.5
        values = self.policy.evaluate(rollout).values
        self.descend((values - guess[..., 0].detach()).square().mean())
        return {"guess": guess.mean()}
"""
OWN_SETTINGS = {"hidden_size": 8, "n_envs": 4, "n_steps": 8}


def interrupted(run, folder):
    def stop():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_run(run, folder, on_progress=stop_at(64, stop))
    return folder


def own_run(tmp_path, source=HOARDER, name="Hoarder"):
    (tmp_path / "mine.py").write_text(source)
    return dataclasses.replace(RUN, algo=f"{tmp_path}/mine.py:{name}", settings=OWN_SETTINGS)


def test_a_users_algorithm_resumes_exactly_with_all_that_it_keeps(tmp_path):
    run = own_run(tmp_path)
    result = train_run(run, tmp_path / "whole")
    half = interrupted(run, tmp_path / "half")
    with pytest.raises(ValueError, match=r"--algo my_file\.py:Hoarder"):
        planned_run({}, half)
    train_run(planned_run({"algo": run.algo}, half), half, resume=True)
    assert outcome(half) == outcome(tmp_path / "whole")
    assert (result["algo"], "guess" in read_progress(half)[0]) == ("Hoarder", True)
    assert load_agent(half).evaluate(episodes=4).score == result["score"]


def test_the_manuals_algorithm_is_short_and_learns(tmp_path):
    source = re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    settings = {"hidden_size": 16, "n_envs": 64, "n_steps": 6, "learning_rate": 0.01}
    task = {"id": "memenvs/MemoryChain-v0", "dials": {"length": 2}, "steps": 30_000, "episodes": 50}
    run = dataclasses.replace(own_run(tmp_path, source, "ActorCritic"), settings=settings, **task)
    assert train_run(run, tmp_path / "run")["greedy_score"] == 1 and source.count("\n") < 60


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("self._unsaved", "self.buffer", "cannot hold the algorithm's buffer"),
        ("np.zeros(2), []", "np.zeros(2), [{1, 2}]", "cannot hold the algorithm's history"),
        ("Hoarder(Algorithm)", "Hoarder", "must subclass"),
        ("def iterate", "def update", "needs a method iterate"),
        ('{"guess"', '{"steps"', "needs a new name"),
    ],
)
def test_a_mistake_in_an_algorithm_is_explained(old, new, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        train_run(own_run(tmp_path, HOARDER.replace(old, new)), tmp_path / "run")


@pytest.mark.parametrize("role", ["core", "algorithm"])
def test_edited_code_is_another_run_but_a_comment_is_not(role, tmp_path):
    run, source = own_run(tmp_path), HOARDER
    if role == "core":
        source = OWN_CORE
        run = dataclasses.replace(RUN, core=own_run(tmp_path, source, "Leaky").algo)
    folder = interrupted(run, tmp_path / "run")
    (tmp_path / "mine.py").write_text(source + "\nLIMIT = 2\n")
    with pytest.raises(ValueError, match=f"code of its {role} has changed"):
        train_run(run, folder, resume=True)
    (tmp_path / "mine.py").write_text("# Mine.\n" + source)
    assert train_run(run, folder, resume=True)["steps"] == 128


@pytest.mark.parametrize("how", ["resume", "overwrite"])
def test_a_folder_that_is_being_trained_is_refused(how, tmp_path):
    def second(progress):
        with pytest.raises(ValueError, match="in use"):
            train_run(RUN, tmp_path, **{how: True})
        refusals.append(progress.steps)

    refusals = []
    train_run(RUN, tmp_path, on_progress=second)
    assert refusals == [32, 64, 96, 128]


@pytest.mark.parametrize("name", ["model.safetensors", "checkpoint.safetensors"])
def test_a_flipped_bit_is_noticed(name, tmp_path):
    path = interrupted(RUN, tmp_path) / name
    content = bytearray(path.read_bytes())
    content[-40] ^= 1
    path.write_bytes(content)
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        load_agent(tmp_path) if name.startswith("model") else train_run(RUN, tmp_path, resume=True)


def test_a_finished_run_trains_further_into_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="no finished run"):
        train_run(planned_run({"parent": str(interrupted(RUN, Path("first")))}), "second")
    train_run(RUN, "first", resume=True)
    before = outcome(Path("first"))
    command = "train --from first --steps 64 --no-references --out"
    assert main([*command.split(), "first", "--overwrite"]) == 2
    assert main([*command.split(), "still", "--learning-rate", "0"]) == 0
    assert same_weights(MemoryPPO.load("first"), MemoryPPO.load("still"))
    assert (
        main(["train", "--from", "still", "--algo", "imitation", "--steps", "9", "--out", "last"])
        == 0
    )
    parent = read_config("last").run.parent
    assert (parent.folder, parent.steps, parent.run.parent.run.steps) == (
        "still",
        192,
        128,
    )
    assert json.loads(Path("last/result.json").read_text())["budget"] == 201
    assert outcome(Path("first")) == before


def test_a_child_resumes_exactly_without_its_parent(tmp_path):
    train_run(RUN, tmp_path / "parent")
    child = planned_run({"parent": str(tmp_path / "parent")})
    train_run(child, tmp_path / "whole")
    half = interrupted(child, tmp_path / "half")
    shutil.rmtree(tmp_path / "parent")
    train_run(planned_run({}, half), half, resume=True)
    assert outcome(half) == outcome(tmp_path / "whole")


def test_a_model_whose_schedule_is_lost_plays_but_trains_only_when_it_is_given_one(tmp_path):
    MemoryPPO(MAZE, learning_rate=lambda left: 0.01 * left, **TINY).save(tmp_path / "new")
    for folder in (tmp_path / "new", copy_stored("scheduled-model", tmp_path, 2)):
        model = MemoryPPO.load(folder, load_agent(folder).id)
        assert 0 <= memenvs.evaluate(model, load_agent(folder).id, episodes=2).score <= 1
        with pytest.raises(ValueError, match="schedule"):
            model.learn(1)
        assert MemoryPPO.load(folder, learning_rate=lambda left: left).lr_schedule(0.5) == 0.5


def test_released_runs_keep_the_recipe_that_they_began_with(tmp_path):
    folder = copy_stored("unfinished-run", tmp_path)
    saved = MemoryPPO.load(copy_stored("saved-model", tmp_path))
    for settings in (planned_run({}, folder).settings, vars(saved.settings)):
        assert FIRST_PPO.items() <= settings.items()
    with pytest.raises(ValueError, match=r"its drift_coef is 0\.0, not 1\.0"):
        train_run(planned_run({"settings": {"drift_coef": 1.0}}, folder), folder, resume=True)


def test_a_released_stock_run_earns_its_score(tmp_path):
    folder = copy_stored("stock-run", tmp_path)
    stored = json.loads((folder / "result.json").read_text())
    (folder / "result.json").unlink()
    del stored["format_version"]
    assert stored.items() <= train_run(planned_run({}, folder), folder, resume=True).items()


@pytest.mark.parametrize("name", ["unfinished-imitation", "unfinished-child"])
def test_runs_of_the_second_format_resume(name, tmp_path):
    folder = copy_stored(name, tmp_path, version=2)
    begun = read_progress(folder)
    result = train_run(planned_run({}, folder), folder, resume=True)
    assert len(result["sweep"]) == 2 and result["steps"] >= result["budget"]
    assert str(read_progress(folder)[: len(begun)]) == str(begun)
