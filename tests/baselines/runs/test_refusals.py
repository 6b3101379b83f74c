"""What can be refused is refused before anything is deleted or trained."""

import json
from pathlib import Path

import gymnasium as gym
import pytest

import memenvs
from memenvs import registry
from memenvs.baselines import MemoryPPO, RunConfig, make_vec_env, train_run
from memenvs.baselines.config.run import keywords_in, parse_steps
from memenvs.baselines.language import chat
from memenvs.baselines.runs.resolving import resolve
from memenvs.cli import main
from memenvs.cli.common import parse_lists
from memenvs.lifelong import make_suite

CHAIN = "memenvs/MemoryChain-Easy-v0"
PHASES = '[[phases]]\nalgo = "imitation"\nsteps = 9\n[[phases]]\nsteps = 9\n'
TRAIN = ["train", CHAIN, "--episodes", "2", "--no-references", "--n-envs", "2", "--out", "run"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder="run"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("how", [["--recipe", "recipe.toml"], ["--steps", "9"]])
def test_a_refused_command_deletes_nothing(how):
    Path("recipe.toml").write_text(PHASES)
    assert main([*TRAIN, *how]) == 0
    before = contents()
    mistakes = [
        ["--core", "lstn"],
        ["--core-arg", "windw=3"],
        ["--structure", "True"],
        ["--sweep", "bits=1,2"],
        ["--hidden-coef", "1", "--hidden-parts", "nothing"],
        ["--device", "nowhere"],
        ["--core", "transformer", "--core-arg", "window=4096", "--n-envs", "65536"],
    ]
    for mistake in mistakes:
        assert main([*TRAIN, *how, "--overwrite", *mistake]) == 2 and contents() == before


def test_a_mistake_in_a_later_phase_is_refused_before_the_first_trains():
    Path("recipe.toml").write_text(PHASES + "dials.bits = 2\n")
    assert main([*TRAIN, "--recipe", "recipe.toml"]) == 2 and not contents()


def test_a_cores_state_counts_towards_the_limit_on_size():
    with pytest.raises(ValueError, match=r"core's state .* lower n_envs"):
        MemoryPPO(CHAIN, "transformer", core_options={"window": 4096}, n_envs=65536)


def test_another_kind_of_work_is_not_overwritten():
    chat(CHAIN, "solver", memory="none", episodes=3, out="run")
    before = contents()
    with pytest.raises(FileExistsError, match="holds a chat"):
        train_run(RunConfig(id=CHAIN, steps=1), "run", overwrite=True)
    assert contents() == before


def test_asking_for_fewer_episodes_does_not_shrink_a_chats_result():
    for episodes in (3, 1):
        chat(CHAIN, "solver", memory="none", episodes=episodes, out="run")
    assert json.loads(Path("run/result.json").read_text())["episodes"] == 3


@pytest.mark.filterwarnings("ignore:.*latest versioned")
def test_a_name_without_a_version_means_the_newest_everywhere():
    name = "memenvs/StaleFacts-Easy"
    found = {
        gym.make(name).spec.id,
        registry.resolve("stalefacts-easy"),
        resolve({"id": name}).id,
        make_vec_env(name, 1).setup.id,
        memenvs.solver(name).setup.id,
        memenvs.certify(name, 1).id,
        MemoryPPO(name).view.setup.id,
        make_suite([name]).tasks[0].id,
        chat(name, "solver", memory="none", episodes=1, out="chat").run.id,
    }
    assert found == {f"{name}-v1"} and registry.resolve("CartPole") == "CartPole-v1"


@pytest.mark.parametrize("text", ["2.000", "500.000", "1.500k", "1,500M", "1,5M", "2.5", 500.0])
def test_steps_that_read_in_two_ways_are_refused(text):
    with pytest.raises(ValueError, match="steps"):
        parse_steps(text)


def test_steps_that_read_in_one_way_are_read():
    texts = ["2,000", "2 000", "2e3", "2k", "0.002M", "2000.0", 2e3, 2000]
    assert {keywords_in({"steps": text}, "a file")["steps"] for text in texts} == {2000}


def test_a_thousands_comma_in_a_list_is_refused():
    with pytest.raises(ValueError, match="two ways"):
        parse_lists(["length=500,1,000"], "--mix")


def test_resolving_leaves_no_value_implicit_and_changes_nothing_the_second_time():
    config = resolve({"id": "Cooking"})
    assert resolve(config) == config
    assert {name for name, value in vars(config).items() if value is None} == {"parent", "name"}
