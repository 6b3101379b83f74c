import pytest

from memenvs.lifelong import Block, Scenario

TOML = """episodes = 20

[[blocks]]
task = 1
steps = 500

[[blocks]]
tasks = [0, 2]
steps = 1_000
"""


def test_condensed_visits_each_task_once_in_order():
    assert Scenario.condensed(2, 7).blocks == (Block([0], 7), Block([1], 7))
    assert [b.tasks for b in Scenario.condensed(3, 7, order=[2, 0]).blocks] == [(2,), (0,)]


def test_dispersed_reshuffles_each_pass_and_keeps_the_budget():
    blocks = Scenario.dispersed(6, 1000).blocks
    passes = [tuple(block.tasks[0] for block in blocks[at : at + 6]) for at in (0, 6, 12)]
    assert all(sorted(order) == list(range(6)) for order in passes) and len(set(passes)) == 3
    assert [block.steps for block in blocks] == [334] * 6 + [333] * 12
    assert blocks != Scenario.dispersed(6, 1000, order_seed=1).blocks


def test_joint_training_has_the_same_budget():
    assert Scenario.condensed(2, 7).jointly().blocks == (Block([0, 1], 7),) * 2


@pytest.mark.parametrize("saved", [TOML, "\ufeff" + TOML.replace("\n", "\r\n")])
def test_a_toml_file(saved, tmp_path):
    (tmp_path / "s.toml").write_bytes(saved.encode())
    expected = Scenario(blocks=[Block([1], 500), Block([0, 2], 1000)], episodes=20)
    assert Scenario.read(tmp_path / "s.toml") == expected


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("episodes", "episode", "did you mean 'episodes'"),
        ("episodes = 20", "format_version = 2", "upgrade memenvs"),
        ("steps = 500", "steps = 0", "block 1: steps must be an integer"),
        ("steps = 500", "", "block 1: it needs steps"),
        ("task = 1", "task = true", "block 1: each task"),
        ("[0, 2]", "[2, 2]", "block 2: a block lists each task once"),
        ("[[blocks]]", "[blocks]", "not valid TOML"),
        (TOML, "", r"needs \[\[blocks\]\]"),
    ],
)
def test_a_faulty_file_names_the_fault(old, new, cause, tmp_path):
    (tmp_path / "s.toml").write_text(TOML.replace(old, new))
    with pytest.raises(ValueError, match=cause):
        Scenario.read(tmp_path / "s.toml")
