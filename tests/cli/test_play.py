import io
import os
import subprocess
import sys

import gymnasium as gym
import pytest

import memenvs
from memenvs.cli import main
from tests.render.support import own_task

HUNT = "memenvs/TreasureHunt-Easy-v0"


@pytest.fixture
def play(monkeypatch, capsys):
    monkeypatch.setattr("memenvs.render.play.seat.MOST_MOVES", 100)

    def run(typed, *arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed, newline=""))
        assert main(["play", *arguments, "--seed", "1"]) == 0
        return " ".join(capsys.readouterr().out.split())

    return run


def winning_commands(env_id):
    env, agent = gym.make(env_id, view="text"), memenvs.solver(env_id, view="text")
    text, info = env.reset(seed=1)
    while "score" not in info:
        yield (command := agent.act(text))
        text, _, _, _, info = env.step(command)


def test_a_text_task_is_played_at_a_prompt_whatever_the_line_ends(play):
    commands = list(winning_commands(HUNT))
    plain = play("\n".join(commands), HUNT)
    assert "you 1.00 memoryless" in plain and "solver 1.00" in plain
    assert play("\ufeff" + "\r\n".join(commands).upper(), HUNT) == plain


def test_slips_and_help_cost_no_move_and_enter_waits(play):
    *waits, answer = winning_commands("memenvs/MemoryChain-Easy-v0")
    typed = "dance\n?\n" * 40 + "\n" * len(waits) + answer
    shown = play(typed, "MemoryChain-Easy", "--terminal")
    assert "not a command" in shown and "you 1.00" in shown


@pytest.mark.parametrize("typed", ["", "quit\n"])
def test_stopping_early_gives_no_score(play, typed):
    shown = play(typed, "StaleFacts")
    assert "no score" in shown and "solver" not in shown


def test_a_team_and_a_suite(play):
    assert "You are the runner" in play("", "CueRelay", "--terminal", "--agent", "1")
    tasks = {play("", "LifelongMixed", "--terminal", "--task", k).split()[0] for k in "01"}
    assert len(tasks) == 2


def test_a_task_without_words(play):
    with own_task() as env_id:
        shown = play("up\n?\n" + "Forward\n" * 11, env_id, "--terminal")
    assert "Commands: forward, left, right." in shown and "you 0.00" in shown


def test_the_code_environment(play):
    typed = "x = 6\nx *= 7\n\nprint(x)\n\nfinish()\n\n"
    shown = play(typed, "OpaqueKnapsackCode", "--set", "preset=Easy")
    assert '"output": "42' in shown and "you 0.00" in shown


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_shows_one_turn_at_a_time():
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "memenvs", "play", "EndlessTMaze", "--terminal"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        for wanted, typed in ((b"sign points", b"forw\t\n"), (b"1 step down", b"quit\n")):
            while b"> " not in shown.partition(wanted)[2]:
                shown += os.read(ours, 4096)
            os.write(ours, typed)
    os.close(ours)
    assert process.returncode == 0
    assert b"sign points" not in shown.rpartition(b"\x1b[2J")[2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["CartPole-v1"], "another package"),
        (["EndlessTMaze", "--agent", "1"], "--agent"),
        (["EndlessTMaze", "--task", "1"], "--task"),
        (["LifelongGoal", "--task", "5"], "from 0 to 4"),
        (["EndlessTMaze", "--seed", "-1"], "seed"),
        (["EndlessTMaze", "--set", "lenght=3"], "length"),
        (["EndlessTMaze"], "--terminal"),
    ],
)
def test_mistakes_get_one_line(arguments, cause, capsys, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    assert main(["play", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
