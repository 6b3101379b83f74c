"""The command line. Each command is the function `main` of the module of its name."""

from __future__ import annotations

import codecs
import contextlib
import functools
import importlib
import io
import os
import re
import sys
from collections.abc import Callable, Sequence

import memenvs
from memenvs.support.checks import suggestion

__all__ = ["main"]

COMMANDS = {
    "list": "List the ids.",
    "describe": "Show a task's rules and dials.",
    "certify": "Measure how much a task needs memory.",
    "play": "Play a task yourself.",
    "record": "Write a GIF of an episode.",
    "check": "Property-test an environment or a memory core.",
    "train": "Train an agent.",
    "evaluate": "Score a trained agent.",
    "lifelong": "Run a method through a sequence of tasks.",
    "chat": "Let a language model play.",
    "dataset": "Write an offline Minari dataset.",
    "exam": "Find out what a memory core can and cannot remember.",
    "benchmark": "Train tasks x cores x seeds.",
    "report": "Turn runs into tables and plots.",
}
_PLAIN_SIGNS = {"±": "+-", "†": "+", "‡": "#", "§": "$"}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return the exit status. MEMENVS_TRACEBACK=1 shows tracebacks."""
    _tolerate_encoding()
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if name in ("-h", "--help", "help"):
        print("usage: memenvs COMMAND [--help]\n")
        print("\n".join(f"  {command:<11}{summary}" for command, summary in COMMANDS.items()))
        return 0
    if name == "--version":
        print(memenvs.__version__)
        return 0
    try:
        if name not in COMMANDS:
            hint = suggestion(name, COMMANDS) or f"; choose from {', '.join(COMMANDS)}"
            raise ValueError(f"unknown command {name!r}{hint}")
        return _parse(name, rest)() or 0
    except KeyboardInterrupt as advice:
        print(f"memenvs: interrupted{advice}", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if os.environ.get("MEMENVS_TRACEBACK"):
            raise
        expected = isinstance(error, ValueError | OSError | ImportError | FloatingPointError)
        message = str(error) if expected else f"{type(error).__name__}: {error}"
        print(f"memenvs: {' '.join(message.split())}", file=sys.stderr)
        return 2


def _tolerate_encoding() -> None:
    """Spell a sign that the terminal's encoding lacks in ASCII, rather than fail on it."""

    def spelled(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        sign = error.object[error.start]
        return _PLAIN_SIGNS.get(sign, ascii(sign)[1:-1]), error.start + 1

    codecs.register_error("memenvs", spelled)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding.lower() != "utf-8":
        sys.stdout.reconfigure(errors="memenvs")


def _parse(name: str, arguments: Sequence[str]) -> Callable[[], int | None]:
    """The command with its arguments bound. tyro's boxed complaint becomes a ValueError."""
    import tyro

    command = importlib.import_module(f"{__name__}.{name}").main

    @functools.wraps(command)
    def bind(*positional: object, **named: object) -> Callable[[], int | None]:
        return functools.partial(command, *positional, **named)

    complaint = io.StringIO()
    try:
        with contextlib.redirect_stderr(complaint):
            return tyro.cli(bind, prog=f"memenvs {name}", args=arguments)
    except SystemExit as stop:
        if not stop.code:  # help was printed
            return lambda: 0
        text = re.sub(r"\x1b\[[\d;]*m|[\u2500-\u257f]", " ", complaint.getvalue())
        reason = " ".join(text.split("For full helptext")[0].split())
        raise ValueError(f"{reason[:300]} (see memenvs {name} --help)") from None
