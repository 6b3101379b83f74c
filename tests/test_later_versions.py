"""The versions made to stop a shortcut: they do, they can be learnt, and names reach them."""

import shutil

import gymnasium as gym
import pytest
import torch

from memenvs import cli, registry
from memenvs.baselines.benchmark import stored_runs
from memenvs.baselines.reference import shipped as pretrained
from memenvs.baselines.reference.shipped import tuned_defaults
from memenvs.baselines.results.anchors import anchors
from memenvs.baselines.results.records import task_of
from memenvs.engine.manual import sections
from memenvs.engine.setup import Setup
from tests.contract.support import over
from tools import last_four, versions

EASY = [env_id for env_id in versions.later_ids() if "-Easy-" in env_id]
OLD, NEW = "memenvs/StaleFacts-Easy-v0", "memenvs/StaleFacts-Easy-v1"


@over([env_id for env_id in versions.later_ids() if env_id not in EASY])
def test_cheap_memories_close_little_of_the_gap(env_id):
    found = versions.closed(env_id)
    assert max(found.shortcut, found.repair, found.last_four) <= versions.MOST_CLOSED
    assert found.before > versions.MOST_CLOSED or env_id == "memenvs/ScavengerMaze-Hard-v1"


@over(EASY)
def test_every_published_lstm_learns_easy_within_five_cpu_minutes(env_id):
    runs = [run for run in stored_runs("defaults-v1") if (run.id, run.agent) == (env_id, "lstm")]
    assert runs
    for run in runs:
        assert anchors(task_of(run)).scale(run.score) >= 0.75 and run.cpu_seconds <= 300


@pytest.mark.parametrize(("length", "score"), [(3, 1.0), (4, 0.5)])
def test_the_trained_attack_sees_exactly_four_observations(length, score):
    with torch.random.fork_rng():
        setup = Setup("memenvs/MemoryChain-Easy-v0", {"length": length})
        found = last_four.attack(setup, steps=2000, updates=50, episodes=200)
    assert found.score == pytest.approx(score, abs=0.12)


def test_a_short_name_means_version_0_with_one_line_of_notice(caplog, capsys):
    assert cli.main(["describe", "stalefacts-easy"]) == 0
    assert OLD in capsys.readouterr().out
    assert caplog.messages == [f"stalefacts-easy means {OLD}. Its newest version is -v1."]


def test_gymnasium_follows_its_own_rule():
    with pytest.warns(UserWarning, match="latest versioned environment"):
        assert gym.make("memenvs/StaleFacts-Easy").spec.id == NEW
    with pytest.warns(DeprecationWarning, match="out of date"):
        assert gym.make(OLD).spec.id == OLD


def test_the_error_names_a_newer_version_that_has_the_weights(tmp_path, monkeypatch, capsys):
    shutil.copytree(pretrained.pretrained_folder(NEW, "lstm"), tmp_path / "StaleFacts-Easy-v1/lstm")
    monkeypatch.setattr(pretrained, "WEIGHTS", tmp_path)
    monkeypatch.setattr(pretrained, "AGENTS", tmp_path / "none")
    assert cli.main(["evaluate", "--pretrained", "StaleFacts-Easy"]) != 0
    assert f"for {OLD}, but some do for its newer version, {NEW}" in capsys.readouterr().err
    for env_id, core in ((OLD, "gru"), ("memenvs/StaleFacts-v0", "lstm"), ("Pole", "lstm")):
        with pytest.raises(ValueError, match=r"there are: StaleFacts-Easy-v1 \(lstm\)"):
            pretrained.pretrained_folder(env_id, core)
    assert registry.newer_versions(OLD) == [NEW] and not registry.newer_versions(NEW)


def test_a_version_inherits_the_settings_and_the_text_that_it_does_not_replace():
    old, new = tuned_defaults(OLD, "lstm"), tuned_defaults(NEW, "lstm")
    assert (old["hidden_size"], new["hidden_size"]) == (128, 64) and old.keys() == new.keys()
    old, new = sections(Setup(OLD).task), sections(Setup(NEW).task)
    assert [*old] == [*new]
    assert {name for name in old if old[name] != new[name]} == {"Summary", "Question", "Notes"}
