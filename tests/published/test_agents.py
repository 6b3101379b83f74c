import pytest

import memenvs
from memenvs import registry
from memenvs.baselines.reference import shipped
from memenvs.baselines.results.folders import read_run
from memenvs.baselines.runs.resolving import recipe_phases
from memenvs.engine.setup import Setup
from tools import agents, agents_page
from tools.runs import stored

DEFAULT_IDS = [
    entry.id
    for entry in map(registry.entry, memenvs.ids(latest=True))
    if entry.task and not entry.preset and entry.name != "Chronicle"
]


def test_every_task_has_a_recipe_and_all_weights_fit_the_limit():
    assert sorted(agents.ids()) == sorted(DEFAULT_IDS) and len(DEFAULT_IDS) == 14
    files = [path for top in (shipped.AGENTS, shipped.WEIGHTS) for path in top.glob("*/*/*")]
    assert sum(path.stat().st_size for path in files) <= agents.MAX_BYTES


@pytest.mark.parametrize("env_id", DEFAULT_IDS)
def test_what_is_published_is_what_the_recipe_makes(env_id):
    last, runs = recipe_phases("reference", id=env_id)[-1], stored(agents.NAME)
    assert (last.algo, last.view, last.mix, last.curriculum) == ("memory-ppo", "array", {}, {})
    assert last.dials == Setup(env_id).dial_values
    found = {(trial.name, trial.seed): trial.run_in(runs) for trial in agents.trials(env_id)}
    assert all(found["reference", seed].cpu_seconds <= 600 for seed in agents.SEEDS)
    own = [run for run in runs if run.id == env_id and run.name != agents.WIPED]
    assert own == [*found.values()]
    weights, first = read_run(shipped.pretrained_folder(env_id)), found["reference", 0]
    assert (weights.configuration, weights.score) == (first.configuration, first.score)
    assert agents_page.closed(env_id, agents_page.score(env_id, agents.WIPED)) < 0.1
    for aid in first.aids:
        assert aid not in found[f"without {aid}", 0].aids
