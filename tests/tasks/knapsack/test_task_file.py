import json

import gymnasium as gym
import pytest

import memenvs
from memenvs.tasks.knapsack import export_task
from memenvs.tasks.knapsack.task_file import read_task
from tests.contract.support import plain
from tests.tasks.knapsack.support import ID, ITEMS, last_step, record, started

MISSING = object()


def played(env_id, **reset):
    env, agent = gym.make(env_id), memenvs.solver(env_id)
    steps = [env.reset(**reset)]
    while "score" not in steps[-1][-1]:
        steps.append(env.step(agent.act(steps[-1][0])))
    return steps


@pytest.mark.parametrize("env_id", memenvs.ids("knapsack"))
def test_an_exported_task_plays_as_its_seed_does(env_id, tmp_path):
    export_task(tmp_path / "task.json", seed=7, id=env_id)
    from_file = played(env_id, seed=1, options={"task": tmp_path / "task.json"})
    assert plain(from_file) == plain(played(env_id, seed=7))


def test_an_export_has_the_published_fields(tmp_path):
    export_task(tmp_path / "task.json", seed=2**40)
    saved = json.loads((tmp_path / "task.json").read_text())
    top = "difficulty family generated_at nl private public reference run_name schema_version"
    assert list(saved) == [*top.split(), "seed", "task_id"]
    best = [saved["private"]["items"][name] for name in saved["reference"]["optimal_item_ids"]]
    assert sum(item["value"] for item in best) == saved["reference"]["optimal_value"]
    assert sum(item["weight"] for item in best) == saved["reference"]["optimal_weight"]
    assert saved["difficulty"]["optimal_set_size"] == len(best)


def test_the_code_id_exports_with_its_own_dials(tmp_path):
    code_id = "memenvs/OpaqueKnapsackCode-v0"
    export_task(tmp_path / "code.json", seed=3, id=code_id, preset="Easy", runtime="stateless")
    export_task(tmp_path / "easy.json", seed=3, id="memenvs/OpaqueKnapsack-Easy-v0")
    assert read_task(tmp_path / "code.json") == read_task(tmp_path / "easy.json")
    with pytest.raises(ValueError, match="needs an OpaqueKnapsack id"):
        export_task(tmp_path / "other.json", seed=3, id="memenvs/MemoryChain-v0")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding, tmp_path):
    text = json.dumps(record(), indent=2).replace("\n", "\r\n")
    (tmp_path / "task.json").write_bytes(f"\r\n{text}\r\n".encode(encoding))
    assert read_task(str(tmp_path / "task.json")) == read_task(record())


def test_a_file_may_pass_the_generators_ranges():
    task = record([("Z", 900, 999_999)] * 65, capacity=2000, budget=70, allowed="Z")
    steps = played(ID, options={"task": task})
    assert steps[-1][-1]["score"] == 1
    assert all(gym.make(ID).observation_space.contains(step[0]) for step in steps[:3])
    assert "value 999999 and weight 900" in last_step("inspect 64", task)[0]


def test_more_items_need_more_room():
    task = record(ITEMS * 14)
    with pytest.raises(ValueError, match="file_items=70"):
        started(task)
    assert "70 items" in started(task, file_items=70)[1]


def test_case_does_not_matter():
    assert read_task(record(allowed=["a", "B "]) | {"family": "Knapsack"}) == read_task(record())


def test_the_order_of_a_file_does_not_show():
    task = record()
    task["public"]["item_ids"].reverse()
    assert read_task(task) == read_task(record())


def test_classes_may_be_words_and_an_empty_list_allows_all():
    items = [("tools", 1, 5), ("gems", 1, 7)]
    assert "not allowed" in last_step("inspect 0, take 0", record(items, allowed=["gems"]))[0]
    assert read_task(record(items, allowed=[])).optimum == 12


def test_with_nothing_to_take_the_score_is_one():
    assert last_step("finish", record(capacity=0))[4]["score"] == 1


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("schema_version", "pythonformer.task.v2"),
        ("family", MISSING),
        ("private", []),
        ("public.capacity", -1),
        ("public.capacity", 10**12),
        ("public.capacity", float("nan")),
        ("public.inspect_budget", True),
        ("public.allowed_classes", "AB"),
        ("public.item_ids", []),
        ("public.item_ids", ["item_0"]),
        ("public.item_ids", [f"item_{index % 5}" for index in range(6)]),
        ("private.items.item_3", MISSING),
        ("private.items.item_3.weight", 2.5),
        ("private.items.item_3.value", "40"),
        ("private.items.item_3.class", None),
        ("reference.optimal_value", 91),
    ],
)
def test_a_fault_names_its_field(field, value, tmp_path):
    section = task = record() | {"reference": {"optimal_value": 90}}
    *parents, key = field.split(".")
    for parent in parents:
        section = section[parent]
    section[key] = value
    if value is MISSING:
        del section[key]
    (tmp_path / "task.json").write_text(json.dumps(task))
    with pytest.raises(ValueError, match=f"task.json: {field} "):
        read_task(tmp_path / "task.json")


def test_a_capacity_too_large_to_solve_quickly_is_refused():
    with pytest.raises(ValueError, match=r"public\.capacity .* too large .* limit is 500,000"):
        read_task(record(ITEMS * 20, capacity=500_001))


def test_a_refused_file_leaves_the_episode_as_it_was(tmp_path):
    env, *_ = started()
    env.step("inspect 2")
    (tmp_path / "cut.json").write_text('{"family": ')
    for source, cause in [("cut.json", "not valid JSON"), ("absent.json", "cannot read")]:
        with pytest.raises(ValueError, match=cause):
            env.reset(seed=1, options={"task": tmp_path / source})
    assert env.step("take 2")[1] == 50 / 90
