"""Every stored fixture opens, and each unfinished one goes on to its end."""

import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from memenvs.baselines import MemoryPPO, load_agent, train_run
from memenvs.baselines.benchmark import read_runs, run_benchmark, stored_runs
from memenvs.baselines.config.folder import read_config
from memenvs.baselines.cores import CORES
from memenvs.baselines.exam import run_exam
from memenvs.baselines.language import chat
from memenvs.baselines.runs.resolving import read_run_file
from memenvs.baselines.runs.training import stored_config
from memenvs.lifelong import load_life
from memenvs.support import migrations
from memenvs.support.records import read_stored
from memenvs.support.tensors import load_tree
from tests.stored import copy_stored

HERE = Path(__file__).parent
OWN = {"core": f"{HERE}/format-1/my_core.py:MyCore"}


def folders(name):
    found = sorted(path.parent.relative_to(HERE) for path in HERE.glob(f"format-*/**/{name}"))
    found = [folder for folder in found if "cores" not in folder.parts]  # they have their own test
    return pytest.mark.parametrize("folder", found, ids=str)


@folders("result.json")
def test_a_result_keeps_every_figure(folder):
    stored = json.loads((HERE / folder / "result.json").read_text())
    run = read_runs(HERE / folder)[0]
    kept = (stored.keys() & vars(run).keys()) - {"budget"}
    found = dataclasses.asdict(run)
    assert len(kept) > 10 and all(found[key] == stored[key] for key in kept)


@folders("config.json")
def test_weights_play_and_earn_their_score(folder):
    own = OWN if read_config(HERE / folder).run.core == ":MyCore" else {}
    agent, result = load_agent(HERE / folder, **own), HERE / folder / "result.json"
    found = agent.evaluate(episodes=agent.config.episodes, tuning=agent.config.tuning)
    if result.exists():
        assert found.score == pytest.approx(json.loads(result.read_text())["score"], abs=0.03)


@folders("life.json")
def test_a_life_keeps_its_scores_and_settings(folder):
    stored, life = json.loads((HERE / folder / "life.json").read_text()), load_life(HERE / folder)
    assert life.scores == stored["scores"] and len(life.episodes) == 2 * len(life.scores) - 1
    assert life.hyperparameters.items() >= (stored["hyperparameters"] | {"drift_coef": 0}).items()


@pytest.mark.parametrize(
    "path",
    sorted(HERE.glob("format-*/unfinished-*/checkpoint.*")),
    ids=lambda p: f"{p.parts[-3]}-{p.parts[-2]}",
)
def test_an_unfinished_run_goes_on_from_its_checkpoint(path, tmp_path):
    folder, seen = shutil.copytree(path.parent, tmp_path / "run"), []
    own = {"algo": f"{HERE}/format-2/my_algorithm.py:Keeper"} if "own" in path.parent.name else {}
    before, config = load_tree(path), stored_config(folder, **own)
    train_run(config, folder, resume=True, on_progress=seen.append, curve=False)
    after = load_tree(folder / path.name)
    assert seen[0].steps > before["steps"] > 0 and after["rounds"] == before["rounds"] + len(seen)
    assert after["optimizer"]["state"][0]["step"] > before["optimizer"]["state"][0]["step"] > 0
    if own:
        rounds, kept = after["rounds"], {name: part[1] for name, part in after["own"].items()}
        assert kept["notes"] == {"rounds": [*range(rounds + 1)]}
        assert (kept["total"][0], kept["counts"][0]) == (rounds, 2 * rounds)
        assert kept["head_optimizer"]["state"][0]["step"] == rounds


@folders("optimizer.safetensors")
def test_a_saved_model_has_its_optimiser(folder):
    model = MemoryPPO.load(HERE / folder)
    moments = [model.optimizer.state[weight]["exp_avg"] for weight in model.policy.parameters()]
    assert [m.shape for m in moments] == [weight.shape for weight in model.policy.parameters()]
    assert torch.cat([moment.flatten() for moment in moments]).any()


def test_a_benchmark_and_its_plan_go_on_as_they_began(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = copy_stored("benchmark", tmp_path, 2)
    assert not run_benchmark(HERE / "format-2/plan.toml", folder, seeds=2, workers=1, report=False)
    runs = read_runs(folder)
    assert len(runs) == 6 and len({run.configuration for run in runs}) == 3
    assert {run.agent: run.masks for run in runs} == {"gru": True, "MyCore": True, "sb3-ppo": False}


def test_an_exam_is_not_trained_again_and_keeps_its_file_beside_another_algorithms(tmp_path):
    folder = copy_stored("exam", tmp_path, 2)
    before = json.loads((folder / "exam.json").read_text())
    weights = {path: path.read_bytes() for path in folder.rglob("model.safetensors")}
    asked = {"core_options": {"hidden_size": 4}, "probes": "ShellGame", "seeds": 1, "steps": 1}
    exams = [
        run_exam("gru", folder, **asked, workers=1, algo=algo) for algo in ("imitation", "ppo")
    ]
    assert [exam.file.name for exam in exams] == ["exam.json", "exam-memory-ppo.json"]
    after = json.loads((folder / "exam.json").read_text())["outcomes"]["gru"]["ShellGame"]
    assert before["outcomes"]["gru"]["ShellGame"].items() <= after.items()
    assert all(path.read_bytes() == content for path, content in weights.items())


def test_a_chat_is_not_played_again(tmp_path):
    folder = copy_stored("chat", tmp_path, 2)
    before = (folder / "transcripts/000000.jsonl").read_bytes()
    asked = {"memory": "window", "episodes": 2, "dials": {"length": 2}, "out": folder}
    assert chat("memenvs/MemoryChain-Easy-v0", "solver", **asked).score == 1
    assert (folder / "transcripts/000000.jsonl").read_bytes() == before


def test_a_run_file_may_have_loose_settings_only_in_its_first_format(tmp_path):
    found = read_run_file(HERE / "format-2/run.toml")
    assert (found["settings"], found["view"]) == ({"n_steps": 8, "hidden_size": 4}, "state")
    (tmp_path / "run.toml").write_text("format_version = 2\nn_steps = 8")
    with pytest.raises(ValueError, match="unknown key 'n_steps'"):
        read_run_file(tmp_path / "run.toml")


@pytest.mark.parametrize("kind", ["config", "ledger"])
def test_an_old_file_that_lacks_a_key_is_named(kind):
    with pytest.raises(ValueError, match=r"old\.json is not valid: it has no"):
        migrations.upgraded(kind, {"format_version": 1}, "old.json")


@pytest.mark.parametrize("core", CORES)
def test_every_cores_weights_give_the_outputs_that_they_gave(core):
    played = json.loads((HERE / "format-2/cores/played.json").read_text())
    policy = MemoryPPO.load(HERE / "format-2/cores" / core).policy
    state = policy.initial_state(1)
    for time, seen in enumerate(played["observations"]):
        logits, state = policy.logits(seen, state, np.array([time in played["starts"]]))
        assert logits[0].tolist() == pytest.approx(played["logits"][core][time], abs=1e-4)


def test_the_exams_tasks_are_not_trained_again_and_an_old_exam_has_no_heights(tmp_path):
    folder = copy_stored("exam", tmp_path, 4)
    before = json.loads((folder / "exam.json").read_text())
    options = {"hidden_size": 4, "leak": 0}
    asked = {"core_options": options, "tasks": "MemoryChain", "seeds": 1, "steps": 1}
    assert run_exam("gru", folder, part="tasks", **asked, workers=1).heights == before["heights"]
    assert not [*folder.rglob("checkpoint.safetensors")]
    assert read_stored("exam", HERE / "format-2/exam/exam.json")["heights"] == {}


@pytest.mark.parametrize("plan", ["quick", "rewriting"])
def test_an_old_benchmark_keeps_the_rivals_that_were_trained_as_it_was(plan):
    path = HERE / "format-2/benchmark/TreasureHunt-Easy-v0/gru/plan.json"
    old = json.loads(path.read_text()) | {"beside": plan}
    rivals = stored_runs(migrations.upgraded("ledger", old, path)["beside"])
    assert {run.settings["block"] for run in rivals} == {"own"}
    assert {run.settings["block"] for run in stored_runs(plan)} == {"shared"}
