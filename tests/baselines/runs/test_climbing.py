"""A run on a default id climbs the ladder that leads to it."""

import json

import pytest

from memenvs.baselines import RunConfig, load_agent, train_run
from memenvs.baselines.algorithms.ppo import learner
from memenvs.baselines.benchmark.plans import load_plan
from memenvs.baselines.runs.resolving import planned_run, recipe_phases, resolve
from memenvs.cli import main
from memenvs.engine.setup import Setup, ascent
from tests.baselines.toys import TINY
from tests.stored import copy_stored
from tools import agents

CHAIN = "memenvs/MemoryChain-v0"


@pytest.mark.parametrize("env_id", agents.ids())
def test_each_default_id_is_the_top_of_its_ascent(env_id):
    ladder, run = ascent(env_id, {}), resolve({"id": env_id})
    assert ladder.climbs and ladder.top > 0 and ladder.dials == Setup(env_id).dials
    assert run.climb and run.algo == "memory-ppo" and not run.settings["hidden_coef"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"id": "MemoryChain-Easy"}, "not the default rung"),
        ({"dials": {"length": 7}}, "not the default rung"),
        ({"id": "StaleFacts-v0"}, "no ladder leads"),
        ({"id": "MemoryChain-Ladder"}, "no ladder leads"),
        ({"id": "CartPole-v1"}, "no ladder leads"),
        ({"algo": "imitation"}, "teacher"),
        ({"mix": {"length": [2, 30]}}, "mix or curriculum"),
    ],
)
def test_other_runs_do_not_climb_and_say_why_if_asked_to(given, cause):
    assert resolve({"id": CHAIN}, given).climb is False
    with pytest.raises(ValueError, match=cause):
        resolve({"id": CHAIN, "climb": True}, given)


def test_a_dial_that_the_ladder_leaves_alone_holds_on_every_rung():
    run = resolve({"id": "Cooking", "dials": {"split": "test"}})
    assert run.climb and {one.dials.split for one in ascent(run.id, run.dials).rungs} == {"test"}


def test_pixels_have_no_structure():
    assert resolve({"id": "Fetch"}).settings["structure"]
    assert not resolve({"id": "Fetch", "view": "pixels"}).settings["structure"]


@pytest.mark.parametrize("climbs", [True, False])
def test_it_trains_on_short_episodes_is_scored_on_the_id_and_says_so(climbs, tmp_path, capsys):
    command = "train MemoryChain --steps 256 --n-envs 2 --hidden-size 8 --episodes 4"
    flags = ["--no-references", "--out", str(tmp_path), *["--no-climb"] * (not climbs)]
    assert main([*command.split(), *flags]) == 0
    result = json.loads((tmp_path / "result.json").read_text())
    assert (result["id"], result["agent"], result["climbed"]) == (CHAIN, "gru", climbs)
    assert ("It climbed" in capsys.readouterr().out) == climbs == ("curriculum" in result["aids"])
    header, first = (row.split(",") for row in (tmp_path / "progress.csv").read_text().split()[:2])
    assert (float(first[header.index("mean_length")]) < result["mean_length"]) == climbs
    assert load_agent(tmp_path).id == CHAIN
    assert planned_run({}, tmp_path).climb == climbs
    assert not planned_run({"parent": str(tmp_path)}).climb


def test_no_point_of_a_sweep_climbs(tmp_path):
    tasks = '["Cooking", {id = "MemoryChain", sweep = {length = [10, %d]}}]'
    (tmp_path / "plan.toml").write_text(
        f'cores = "gru"\ntasks = {tasks % Setup(CHAIN).dials.length}'
    )
    assert [c.config.climb for c in load_plan(str(tmp_path / "plan.toml"))] == [True, False, False]


def test_the_entropy_bonus_falls_over_the_end_of_a_run(tmp_path, monkeypatch):
    seen, loss = [], learner.minibatch_loss

    def watched(policy, minibatch, settings, extra):
        seen.append(settings.ent_coef)
        return loss(policy, minibatch, settings, extra)

    monkeypatch.setattr(learner, "minibatch_loss", watched)
    settings = TINY | {"n_envs": 2, "n_steps": 8, "batch_size": 16, "n_epochs": 1}
    settings |= {"ent_coef": 0.2, "ent_decay": 0.5}
    train_run(RunConfig(id=CHAIN, steps=64, settings=settings, episodes=1), tmp_path, curve=False)
    assert seen == pytest.approx([0.2, 0.2, 0.2, 0.1])


def test_a_run_from_before_the_recipe_goes_on_with_what_it_left_to_the_defaults(tmp_path):
    folder = copy_stored("unfinished-run", tmp_path, 3)
    run = json.loads((folder / "config.json").read_text())["run"]
    named = {key: run[key] for key in ("id", "core", "seed", "steps", "dials", "episodes")}
    result = train_run(RunConfig(**named), folder, resume=True, curve=False)
    assert result["run"]["settings"] == run["settings"] | {"ent_decay": 0}


def test_a_child_and_a_recipe_keep_their_network_whatever_the_id_s_defaults(tmp_path):
    small = {"steps": 16, "episodes": 1, "settings": {"n_envs": 2, "n_steps": 8}}
    plain = small | {"settings": small["settings"] | {"structure": False}}
    train_run(RunConfig(id="Fetch", core="mingru", **plain), tmp_path / "first", curve=False)
    child = resolve(RunConfig(id="Fetch", parent=tmp_path / "first", **small))
    assert (child.core, child.settings["structure"], child.climb) == ("mingru", False, False)
    (tmp_path / "r.toml").write_text('[[phases]]\nalgo = "imitation"\n[[phases]]\nalgo = "ppo"')
    assert [run.aids for run in recipe_phases(tmp_path / "r.toml", id="Fetch")] == [["teacher"], []]


def test_a_resolved_run_gains_no_tuned_option_of_its_core():
    run = resolve({"id": "StaleFacts"})
    assert run.core_options and not resolve(vars(run) | {"core_options": {}}).core_options
