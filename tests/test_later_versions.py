"""The versions made to stop a shortcut: the attack on them, and how names reach them."""

import shutil

import gymnasium as gym
import pytest
import torch

from memenvs import cli, registry
from memenvs.baselines.networks.cores.checks import inspect_core
from memenvs.baselines.reference import shipped as pretrained
from memenvs.baselines.reference.shipped import tuned_defaults
from memenvs.engine.manual import sections
from memenvs.engine.setup import Setup
from tools.last_four import LastFour

OLD, NEW = "memenvs/StaleFacts-Easy-v0", "memenvs/StaleFacts-Easy-v1"


def test_the_attack_keeps_the_contract_of_a_core_and_sees_exactly_four_inputs():
    failed = [name for name, status, _ in inspect_core(LastFour) if status == "failed"]
    assert failed == ["gradients"]  # which should reach further back than it sees
    core, inputs = LastFour(3, 64), torch.ones(8, 1, 3, requires_grad=True)
    outputs, _ = core(inputs, core.initial_state(1), torch.zeros(8, 1, dtype=torch.bool))
    outputs[-1].sum().backward()
    assert inputs.grad.flatten(1).any(1).tolist() == [False] * 4 + [True] * 4


def test_a_name_without_a_version_means_the_newest(capsys):
    assert cli.main(["describe", "stalefacts-easy"]) == 0
    assert NEW in capsys.readouterr().out
    with pytest.warns(UserWarning, match="latest versioned environment"):
        assert gym.make("memenvs/StaleFacts-Easy").spec.id == NEW
    with pytest.warns(DeprecationWarning, match="out of date"):
        assert gym.make(OLD).spec.id == OLD


def test_the_error_names_a_newer_version_that_has_the_weights(tmp_path, monkeypatch, capsys):
    shutil.copytree(pretrained.pretrained_folder(NEW, "lstm"), tmp_path / "StaleFacts-Easy-v1/lstm")
    monkeypatch.setattr(pretrained, "WEIGHTS", tmp_path)
    monkeypatch.setattr(pretrained, "AGENTS", tmp_path / "none")
    assert cli.main(["evaluate", "--pretrained", OLD]) != 0
    assert f"for {OLD}, but some do for its newer version, {NEW}" in capsys.readouterr().err
    for env_id, core in ((OLD, "gru"), ("memenvs/StaleFacts-v0", "lstm"), ("Pole", "lstm")):
        with pytest.raises(ValueError, match=r"there are: StaleFacts-Easy-v1 \(lstm\)"):
            pretrained.pretrained_folder(env_id, core)
    assert registry.newer_versions(OLD) == [NEW] and not registry.newer_versions(NEW)


def test_a_version_inherits_the_settings_and_the_text_that_it_does_not_replace():
    assert tuned_defaults(OLD, "lstm") == tuned_defaults(NEW, "lstm")
    old, new = sections(Setup(OLD).task), sections(Setup(NEW).task)
    assert [*old] == [*new]
    assert {name for name in old if old[name] != new[name]} == {"Summary", "Question", "Notes"}
