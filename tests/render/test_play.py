"""The window, driven by its own events. The prompt is tested in tests/cli/test_play.py."""

import numpy as np
import pytest

from memenvs.engine.setup import Setup
from memenvs.render import drawing
from memenvs.render.backend import pygame
from memenvs.render.play import windowed
from memenvs.render.play.seat import Seat, scoreboard
from memenvs.render.play.windowed import PAGE, key_pages
from memenvs.render.window import Window
from tests.contract.support import over
from tests.render.support import PIXEL_IDS, own_task

MAZE = Setup("memenvs/EndlessTMaze-v0", {"corridors": 1, "length": 2})


def press(name):
    return pygame.event.Event(pygame.KEYDOWN, key=pygame.key.key_code(name), unicode="")


@pytest.fixture
def session(monkeypatch):
    """Plays with scripted events, then Esc; gives the scoreboards and the frames."""
    pygame.display.init()

    def run(seat, events):
        frames, waiting = [], iter([*events, press("escape")])
        monkeypatch.setattr(pygame.event, "wait", lambda timeout: next(waiting))
        monkeypatch.setattr(Window, "show", lambda _, frame: frames.append(drawing.to_array(frame)))
        return list(windowed.play(seat)), frames

    return run


def test_a_won_and_a_lost_episode(session):
    turn = "left" if Seat(MAZE, 7).observation[1] else "right"
    click = pygame.event.Event(pygame.MOUSEBUTTONDOWN, button=1, pos=(40, windowed.PANELS[1] + 9))
    won = [press("up"), press("x"), click, press(turn), press("up")]  # x, and the last, do nothing
    (first, second), _ = session(Seat(MAZE, 7), [*won, press("return"), *[press("up")] * 3])
    assert (first[0], first[1][1], second[0], second[1][1]) == (
        7,
        ["you", "1.00", ""],
        8,
        ["you", "0.00", ""],
    )
    assert first[1][3] == ["solver", "1.00", "1.00 (100)"]
    assert first[1][2][0] == "memoryless" and 0.3 < float(first[1][2][2].split()[0]) < 0.7


def test_the_window_shows_neither_hidden_state_nor_a_clock(session):
    seats = [Seat(Setup("memenvs/MemoryChain-v0"), 0) for _ in range(2)]
    for seat, steps in zip(seats, (1, 5), strict=True):
        for _ in range(steps):
            seat.move(0)
    seats[1].game.state().cue[:] ^= True
    (_, [first]), (_, [second]) = (session(seat, []) for seat in seats)
    assert np.array_equal(first, second)


def test_closing_the_window_gives_no_score(session):
    assert session(Seat(MAZE, 0), [press("up"), pygame.event.Event(pygame.QUIT)])[0] == []


@over(PIXEL_IDS)
def test_every_useful_move_has_a_key_and_the_rules_fit_a_window(env_id):
    seat = Seat(Setup(env_id), 0)
    (keys,) = key_pages(seat.setup.action_names, seat.commands())
    assert set(seat.commands()) <= set(keys.values())
    rules = windowed._without_typing(seat.rules())
    assert 60 < len(rules) < 800 and "@" not in rules


def test_many_actions_come_in_pages(session):
    with own_task(actions=lambda dials: [f"move {n}" for n in range(PAGE + 2)]) as env_id:
        seat, moves = Seat(Setup(env_id), 0), []
        seat.move = moves.append
        session(seat, map(press, ["2", "tab", "2", "tab", "a"]))
    assert moves == [1, PAGE + 1, 10]


def test_rivals_take_the_persons_seat_in_a_team(monkeypatch):
    monkeypatch.setattr("memenvs.render.play.seat.MOST_MOVES", 1000)
    setup = Setup("memenvs/CueRelay-Easy-v0")
    _, _, memoryless, solver = scoreboard(setup, 0, 0.5, agent=1)
    assert float(memoryless[2].split()[0]) < 0.6 and solver[2].startswith("1.00")
