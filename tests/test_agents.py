import pytest

import memenvs
from memenvs import cli, registry
from memenvs.baselines import load_agent, train_recipe
from memenvs.baselines.config.folder import read_config
from memenvs.baselines.reference import shipped as pretrained
from memenvs.baselines.results.folders import read_run
from memenvs.baselines.runs.resolving import recipe_phases
from memenvs.engine.setup import Setup
from tools import agents, agents_page

DEFAULT_IDS = [
    entry.id
    for entry in map(registry.entry, memenvs.ids(latest=True))
    if entry.task and not entry.preset and entry.name != "Chronicle"
]


def test_every_task_has_a_recipe_and_all_weights_fit_the_limit():
    assert sorted(agents.ids()) == sorted(DEFAULT_IDS) and len(DEFAULT_IDS) == 14
    files = [path for top in (pretrained.AGENTS, pretrained.WEIGHTS) for path in top.glob("*/*/*")]
    assert sum(path.stat().st_size for path in files) <= agents.MAX_BYTES


@pytest.mark.parametrize("env_id", DEFAULT_IDS)
def test_what_is_published_is_what_the_recipe_makes(env_id):
    last, stored = recipe_phases("reference", id=env_id)[-1], agents.published()
    assert (last.algo, last.view, last.mix, last.curriculum) == ("memory-ppo", "array", {}, {})
    assert last.dials == Setup(env_id).dial_values
    found = {(job.name, job.seed): agents.run_of(job, stored) for job in agents.jobs(env_id)}
    assert all(found["reference", seed].cpu_seconds <= 600 for seed in agents.SEEDS)
    own = [run for run in stored if run.id == env_id and run.name != agents.WIPED]
    assert own == [run for run in found.values() if run]
    shipped, first = read_run(pretrained.pretrained_folder(env_id)), found["reference", 0]
    assert (shipped.configuration, shipped.score) == (first.configuration, first.score)


@pytest.mark.parametrize("env_id", DEFAULT_IDS)
def test_a_shipped_agent_still_earns_its_score_and_needs_its_memory(env_id):
    folder = pretrained.pretrained_folder(env_id)
    agent, stored = load_agent(folder), read_run(folder)
    found = agent.evaluate(episodes=24, greedy=False)
    assert abs(found.score - stored.score) <= 0.05 + 3 * found.score_error
    assert agents_page.closed(env_id, agents_page.score(env_id, agents.WIPED)) < 0.1
    parent = read_config(folder).run.parent
    assert parent is None or parent.folder.startswith("runs/")


def test_a_small_version_of_a_recipe_learns(tmp_path):
    given = {"id": "memenvs/ColorCubes-v0", "steps": 120_000, "seed": 7, "episodes": 50}
    assert train_recipe("reference", tmp_path, tuning=True, **given)["score"] > 0.5


def test_the_commands_find_a_default_id_s_agent_without_a_core(tmp_path, capsys):
    assert cli.main(["evaluate", "--pretrained", "ColorCubes", "--episodes", "5"]) == 0
    gif = tmp_path / "cubes.gif"
    assert (
        cli.main(["record", "--pretrained", "ColorCubes", "--steps", "2", "--out", str(gif)]) == 0
    )
    assert "gru" in capsys.readouterr().out and gif.exists()
    assert cli.main(["evaluate", "--pretrained", "StaleFacts"]) != 0
    assert "its newer version, memenvs/StaleFacts-v1" in capsys.readouterr().err
