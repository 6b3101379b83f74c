import pytest

import memenvs
from memenvs.cli import COMMANDS, main
from memenvs.cli.common import parse_settings
from memenvs.engine.families import FAMILIES, LISTED_ON_REQUEST


def test_list_shows_every_id(capsys):
    assert main(["list"]) == 0
    assert set(memenvs.ids() + memenvs.ids("lifelong")) <= set(capsys.readouterr().out.split())


@pytest.mark.parametrize("family", FAMILIES + LISTED_ON_REQUEST)
def test_describe_works_on_every_family(family, capsys):
    assert main(["describe", memenvs.ids(family)[0]]) == 0
    assert len(capsys.readouterr().out) > 300


def test_certify_with_dials_and_a_short_id(capsys):
    assert main(["certify", "endlesstmaze", "--episodes", "20", "--set", "corridors=2"]) == 0
    assert "0.375" in capsys.readouterr().out  # the ceiling for two corridors


@pytest.mark.parametrize("command", COMMANDS)
def test_help(command, capsys):
    assert main([command, "--help"]) == 0
    assert f"memenvs {command}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("trian", "did you mean 'train'"),
        ("certify", "ID"),
        ("certify EndlessMaze", "did you mean 'memenvs/EndlessTMaze-v0'"),
        ("certify EndlessTMaze --episodes many", "many"),
        ("certify EndlessTMaze --fast", "--fast"),
        ("certify EndlessTMaze --set lenght=3", "did you mean 'length'"),
        ("certify EndlessTMaze --set length", "name=value"),
        ("certify LifelongGoal", "lifelong family"),
        ("list --family mazes", "unknown family"),
    ],
)
def test_a_mistake_gets_one_line(arguments, cause, capsys):
    assert main(arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_settings_are_values_never_code():
    settings = ["a=3", "b=NONE", "c = True", "d=-1e-2", "e=print(1)", "min-length=paper"]
    expected = {"a": 3, "b": None, "c": True, "d": -0.01, "e": "print(1)", "min_length": "paper"}
    assert parse_settings(settings) == expected
