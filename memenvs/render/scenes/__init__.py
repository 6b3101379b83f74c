"""One module for each task, named after it, that defines SCENE."""

from __future__ import annotations

import importlib
import re

from memenvs.engine.setup import Setup
from memenvs.render.blocks import Scene


def scene_of(setup: Setup) -> Scene:
    """The task's own scene, or the generic one for a task that a user has registered."""
    module = "generic"
    if setup.id.startswith("memenvs/"):
        module = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", setup.task.name).lower()
    scene: Scene = importlib.import_module(f"{__name__}.{module}").SCENE
    return scene
