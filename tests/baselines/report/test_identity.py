import dataclasses

import pytest

from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.report import tables
from memenvs.baselines.report.lives import lifelong
from memenvs.baselines.results.records import Planned, TaskKey
from memenvs.baselines.runs.resolving import resolve
from memenvs.lifelong import Scenario
from memenvs.lifelong.life import Curve, Life
from memenvs.lifelong.suites import make_suite
from tests.baselines.report.helpers import CHAIN, EASY, MAZE, compared, runs


def seeds_of(found):
    return {(task.id, agent): len(entry.runs) for (task, agent), entry in found.entries.items()}


def later(group):
    return [dataclasses.replace(run, seed=run.seed + 10) for run in group]


@pytest.mark.parametrize(
    ("one", "other", "labels"),
    [
        ({}, {"algo": "imitation"}, ["a", "a (imitation)"]),
        ({"options": {"turns": 1}}, {"options": {"turns": 8}}, ["a (turns=1)", "a (turns=8)"]),
        ({}, {"core_options": {"window": 8}}, ["a", "a (window=8)"]),
        ({}, {"core_options": {"window": 8}, "name": "short"}, ["a", "short"]),
        ({"budget": 990}, {"budget": 1_500_000}, ["a (steps=990)", "a (steps=1.5M)"]),
        ({}, {"mix": {"length": [2, 4]}}, ["a", "a (aided, mixed length=[2, 4])"]),
        ({}, {"view": "text"}, ["a", "a (view=text)"]),
        (
            {"settings": {"learning_rate": 0.1}},
            {"settings": {"learning_rate": 0.2}},
            ["a (learning_rate=0.1)", "a (learning_rate=0.2)"],
        ),
        (
            {"code": {"core": "0123456789"}},
            {"code": {"core": "abcdef0123"}},
            ["a (core code=012345)", "a (core code=abcdef)"],
        ),
        ({"name": "a (imitation)"}, {"algo": "imitation"}, ["a (imitation)", "a (imitation) #2"]),
    ],
)
def test_different_configurations_are_never_averaged(one, other, labels):
    found = compared(runs("a", [0.1], **one), later(runs("a", [0.9], **other)))
    assert {run.label: run.score for run in found.runs} == dict(
        zip(labels, [0.1, 0.9], strict=True)
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"core_options": {"x": 1, "y": 2.0}}, {"core_options": {"y": 2, "x": 1}}),
        ({}, {"dials": TaskKey.of(MAZE, {}).dials}),
        ({}, {"code": {"core": "abc"}}),
        ({"budget": 990, "steps": 1003}, {"budget": 990}),
        ({}, {"name": "mine"}),
    ],
)
def test_one_configuration_is_never_split(one, other):
    found = compared(runs("a", [0.1], **one), later(runs("a", [0.9], **other)))
    assert seeds_of(found) == {(MAZE, other.get("name", "a")): 2}


def test_a_run_without_a_digest_joins_neither_of_two_versions():
    versions = [runs("a", [1], code={"core": digest}) for digest in "xy"]
    assert compared(runs("a", [1]), *versions).agents == ["a", "a (core code=x)", "a (core code=y)"]


def test_versions_of_a_core_on_different_tasks_are_not_ranked_as_one():
    found = compared(runs("a", [1], code={"core": "x"}), runs("a", [1], EASY, code={"core": "y"}))
    assert found.agents == ["a (core code=x)", "a (core code=y)"]


def test_equal_results_without_seeds_all_count():
    five = [dataclasses.replace(run, seed=None) for run in runs("mine", [1, 1, 1, 1, 0.5])]
    assert tables.scores(compared(five)).rows[0][1] == "0.90 ± 0.10 (5)"


def test_a_clash_of_seeds_names_what_differs():
    with pytest.raises(ValueError, match=r"here and there .* episodes is 1000, not 20"):
        compared(runs("a", [1], source="here"), runs("a", [0.5], episodes=20, source="there"))


@pytest.mark.parametrize("ablated", [[CHAIN], [CHAIN, MAZE]])
def test_an_ablation_leaves_the_main_agent_its_name_on_every_task(ablated):
    def trained(env_id, score, **changes):
        config = resolve(RunConfig(id=env_id, settings=changes))
        fields = {"algo": config.algo, "steps": config.steps, "settings": dict(config.settings)}
        return runs("lstm", [score], env_id, **fields)

    main = [trained(CHAIN, 1.0), trained(MAZE, 0.6)]
    narrow = [trained(env_id, 0.5, hidden_size=8, learning_rate=0.5) for env_id in ablated]
    found = compared(*narrow, *main)
    assert found.agents == ["lstm (hidden_size=8)", "lstm"]
    assert [len(found.entry(task, "lstm").runs) for task in found.tasks] == [1, 1]


def test_the_main_agent_is_the_one_set_up_like_its_rivals():
    def wide(agent, env_id, width):
        return runs(agent, [1], env_id, settings={"hidden_size": width})

    main = [wide(a, env_id, n) for a in "ab" for env_id, n in ((MAZE, 32), (EASY, 48))]
    before, after = compared(*main), compared(*main, wide("a", MAZE, 8))
    assert after.agents == ["a", "b", "a (hidden_size=8)"]
    assert tables.ranks(after)["a"].value == tables.ranks(before)["a"].value


def test_a_plans_missing_seeds_are_its_own_agents():
    planned = [Planned(id=MAZE, agent="a", seeds=[0, 1, 2])]
    others = runs("a", [1] * 3, algo="imitation"), runs("a", [1], core_options={"x": 1})
    found = compared(*others, runs("a", [1, 1]), planned=planned)
    missing = {agent: entry.missing for (_, agent), entry in found.entries.items()}
    assert missing == {"a": 1, "a (imitation)": 0, "a (x=1)": 0}


def test_a_plans_variant_that_equals_the_main_agent_on_one_task_hides_neither():
    planned = [Planned(id=MAZE, agent="a", name=name, seeds=[0]) for name in (None, "wide")]
    found = compared(runs("a", [1]), runs("a", [1], name="wide"), planned=planned)
    assert seeds_of(found) == {(MAZE, "a"): 1, (MAZE, "wide"): 1}
    assert not any(entry.missing for entry in found.entries.values())


def test_a_users_task_keeps_its_references_and_kind():
    references = {"random": 0.4, "memoryless": 0.5, "solver": 1.0}
    found = compared(runs("a", [0.75], "user/Unimported-v0", references=references, kind="order"))
    assert tables.scores(found).rows[0][1:] == ["0.75 (1)", "0.50", "1.00"]
    assert tables.profile(found).rows == [["order", "1", "0.50"]]
    assert tables.notes(found) == []


def life(score, seed=0, **fields):
    usual = {"method": "ewc", "options": {}, "view": "array", "observe_task": False}
    usual |= {"num_envs": None, "episode_seeds": "evaluation", "task_information": "none"}
    return Life(
        seed=seed,
        suite=make_suite([MAZE]),
        scenario=Scenario.condensed(1, 100),
        scores=[[0.0], [score]],
        curves=[Curve([0, 100], [[0.0], [score]])],
        metrics={"average_performance": score},
        **usual | fields,
    )


def test_lives_follow_the_same_rules():
    lives = [life(0.2, options={"a": 1, "b": 2}), life(0.4, 1, options={"b": 2, "a": 1})]
    lives += [lives[0], life(0.7, code={"method": "x"}), life(0.9, code={"method": "y"})]
    assert [(row[2], *row[4:6]) for row in lifelong(lives).rows] == [
        ("ewc (a=1, b=2)", "2", "0.30 ± 0.10"),
        ("ewc (method code=x)", "1", "0.70"),
        ("ewc (method code=y)", "1", "0.90"),
    ]
    with pytest.raises(ValueError, match="first and second are both seed 0"):
        lifelong([life(1.0, source="first"), life(0.5, source="second")])
