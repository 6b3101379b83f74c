"""Play at a prompt. A terminal shows one turn at a time, since scrollback would be a memory."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import gymnasium as gym
from rich.console import Console

from memenvs.engine.views import View
from memenvs.engine.words import normalise
from memenvs.render.ansi import stacked
from memenvs.render.play.seat import Seat
from memenvs.render.renderer import title_of
from memenvs.render.scenes import scene_of

QUIT = ("quit", "exit")
IDLE = ("wait", "continue")  # what an empty line means, if the task has it


class Page:
    """Standing text, and below it the current turn."""

    def __init__(self, console: Console, title: str, rules: str, hint: str) -> None:
        self._console, self._standing = console, (title, rules, hint)
        self._begun = False

    def show(self, turn: str) -> None:
        console = self._console
        console.clear()
        if console.is_alt_screen or not self._begun:
            for text, look in zip(self._standing, ("bold", "dim", "dim"), strict=True):
                console.print(text, style=look, end="\n\n")
        self._begun = True
        console.print(turn, soft_wrap=not console.is_terminal)


@contextlib.contextmanager
def _page(title: str, rules: str, hint: str) -> Iterator[Page]:
    console = Console(markup=False, highlight=False, emoji=False)
    with console.screen(hide_cursor=False):
        yield Page(console, title, rules, hint)


def _ask(prompt: str) -> str | None:
    """A line, or None if the person has quit or the input has ended."""
    try:
        line = input(prompt).removeprefix("\ufeff").removesuffix("\r")
    except EOFError:
        line = QUIT[0]
    if not sys.stdin.isatty():
        print()
    return None if line.strip().lower() in QUIT else line


def _complete_from(commands: Iterable[str]) -> None:
    if sys.stdin.isatty():
        with contextlib.suppress(ImportError):  # not every platform has readline
            import readline

            def match(start: str, index: int) -> str | None:
                return [*(each for each in commands if each.startswith(start)), None][index]

            readline.set_auto_history(False)
            readline.set_completer_delims("")
            readline.set_completer(match)
            readline.parse_and_bind("tab: complete")


def play(seat: Seat) -> float | None:
    """Play one episode by typing commands. The score, or None if the person quits."""
    setup, note = seat.setup, ""
    idle = next((word for word in IDLE if not _parse(seat, word)[1]), "")
    hint = "Type ? for the commands that are useful now, or quit. Mistyping costs no move."
    hint += f" Enter alone means '{idle}'." * bool(idle)
    with _page(f"{title_of(setup)}, seed {seat.game.seed}", seat.rules(), hint) as page:
        while seat.game.score is None:
            commands = seat.commands().values()
            page.show(f"{note}\n{_turn(seat)}".lstrip("\n"))
            _complete_from(commands)
            if (line := _ask("> ")) is None:
                return None
            line, note = line.strip() or idle, ""
            if line.lower() in ("?", "help"):
                note = f"Commands: {', '.join(commands)}.\n"
            elif line:
                action, note = _parse(seat, line)
                if not note:
                    seat.move(action)
    if sys.stdout.isatty():
        print(_turn(seat), end="\n\n")
    return seat.game.score


def _turn(seat: Seat) -> str:
    setup = seat.setup
    if setup.task.words is None:
        return "\n".join(stacked(scene_of(setup).seen(setup, seat.observation)))
    return setup.words.describe(seat.observation)


def _parse(seat: Seat, line: str) -> tuple[int, str]:
    if seat.setup.task.words is not None:
        return View(seat.setup, "text").parse(line, seat.observation)
    names = [normalise(name) for name in seat.setup.action_names]
    if normalise(line) in names:
        return names.index(normalise(line)), ""
    return 0, "That is not a command. Type ? to list them."


def play_code(env: gym.Env[Any, Any], title: str, seed: int) -> float | None:
    """Play the code environment by typing blocks of Python, which run in its sandbox."""
    observation, info = env.reset(seed=seed)
    hint = "An empty line ends a block. Type quit to stop."
    with _page(f"{title}, seed {seed}", info["instructions"], hint) as page:
        while "score" not in info:
            page.show(observation)
            lines: list[str] = []
            while (line := _ask("... " if lines else ">>> ")) != "" or not lines:
                if line is None:
                    return None
                lines += [line] * bool(line)
            observation, _, _, _, info = env.step("\n".join(lines))
    return float(info["score"])
