import pytest

import memenvs
from memenvs import registry
from memenvs.baselines.reference import shipped
from memenvs.baselines.results.folders import read_run
from tools import agents, agents_page, studies
from tools.runs import stored

DEFAULT_IDS = [
    entry.id
    for entry in map(registry.entry, memenvs.ids(latest=True))
    if entry.task and not entry.preset and entry.name != "Chronicle"
]


def test_every_task_has_an_agent_and_all_weights_fit_the_limit():
    assert sorted(agents.ids()) == sorted(DEFAULT_IDS) and len(DEFAULT_IDS) == 14
    files = [path for top in (shipped.AGENTS, shipped.WEIGHTS) for path in top.glob("*/*/*")]
    assert sum(path.stat().st_size for path in files) <= agents.MAX_BYTES


@pytest.mark.parametrize("env_id", DEFAULT_IDS)
def test_what_is_published_is_what_the_defaults_make_from_reward_alone(env_id):
    runs = stored(agents.NAME)
    found = {(trial.role, trial.config.seed): trial.run_in(runs) for trial in agents.trials(env_id)}
    for run in (found[agents.REFERENCE, seed] for seed in agents.SEEDS):
        assert run.cpu_seconds <= 600 and {*run.aids} <= {"curriculum", "structure"}
    own = [run for run in runs if run.id == env_id and run.name != agents.WIPED]
    assert own == [*filter(None, found.values())]
    weights, first = read_run(shipped.pretrained_folder(env_id)), found[agents.REFERENCE, 0]
    assert (weights.configuration, weights.score) == (first.configuration, first.score)
    assert agents_page.closed(env_id, agents_page.score(env_id, agents.WIPED)) < 0.1


@pytest.mark.parametrize("name", sorted(agents.PAIRED))
def test_a_recurrent_agent_and_a_transformer_are_published_and_the_better_ships(name):
    env_id = registry.resolve(name)
    first, second = agents_page.runs(env_id), agents_page.runs(env_id, agents.SECOND)
    assert [run.agent for run in first + second].count("transformer") == len(second) == 3
    assert max(run.cpu_seconds for run in second) <= 600
    assert round(agents_page.score(env_id, agents.SECOND), 2) <= round(agents_page.score(env_id), 2)


def test_most_of_each_gap_is_closed():
    closed = {
        registry.entry(one).name: agents_page.closed(one, agents_page.score(one))
        for one in DEFAULT_IDS
    }
    half = {name for name, share in closed.items() if share >= 0.5}
    assert len(half) >= 12 and half >= agents.PAIRED
    assert sum(share >= 0.9 for share in closed.values()) >= 9


@pytest.mark.parametrize("study", studies.STUDIES)
def test_every_arm_of_a_study_is_published_as_planned(study):
    runs = stored(studies.NAME)
    for configs in studies.arms(study).values():
        assert len(studies.found(configs, runs)) == len(studies.SEEDS)
