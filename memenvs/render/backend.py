"""pygame, imported quietly, or an error that names the extra to install."""

import os

from memenvs.engine.extras import require

require("render", "pygame")
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import pygame  # noqa: E402

__all__ = ["pygame"]
