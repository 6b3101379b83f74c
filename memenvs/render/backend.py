"""pygame, imported quietly, or an error that names the extra to install."""

import os

from memenvs.support.checks import require

require("render", "pygame")
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or a window makes a program ignore SIGTERM

import pygame  # noqa: E402

__all__ = ["pygame"]
