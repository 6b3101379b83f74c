"""A life's folder: whose it is, and how the life in it goes on."""

from __future__ import annotations

import json
import os
import shutil
import warnings
from pathlib import Path
from typing import Any

from memenvs.lifelong.learners import stored_bytes, unsaved_state
from memenvs.lifelong.life import LIFE_FILE, Life, life_record, load_life, save_life
from memenvs.support.guard import LOCK_FILE, differences, refuse_differences


def stored_life(life: Life, folder: Path) -> Life | None:
    """The life in a folder that `life` is to be stored in, if there is one."""
    try:
        json.dumps(life_record(life), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"a stored life's options and dials must fit JSON: {error}") from None
    if (folder / LIFE_FILE).exists():
        return load_life(folder)
    own = ("episodes", LOCK_FILE)  # what a life cut off in its first moments leaves
    if any(not name.startswith(own) for name in os.listdir(folder)):
        raise FileExistsError(f"{folder} holds other files; choose an empty or new folder")
    return None


def require_same_life(stored: Life, wanted: Life, folder: Path) -> None:
    """Refuse, naming what differs, unless the stored life is the one that is wanted."""
    seeds = differences({"seed": stored.seed}, {"seed": wanted.seed})
    refuse_differences(folder, seeds + stored.configuration.differences(wanted.configuration))


def store(life: Life, learner: Any, folder: Path) -> None:
    """Write the learner, then the life. Only then is the learner of the block before removed."""
    checkpoint = _checkpoint(life, folder)
    if life.curves and hasattr(learner, "save_state"):
        shutil.rmtree(checkpoint, ignore_errors=True)  # half written when a life was cut off
        checkpoint.mkdir()
        learner.save_state(checkpoint)
    save_life(life, folder)
    tidy(life, folder)


def tidy(life: Life, folder: Path) -> None:
    """Remove the learners of other blocks, and logs that a kill left half written."""
    for other in folder.glob("learner-*"):
        if other.name.removeprefix("learner-").isdigit() and other != _checkpoint(life, folder):
            shutil.rmtree(other, ignore_errors=True)
    for draft in folder.glob("episodes/.*.tmp"):
        draft.unlink()


def resume(learner: Any, stored: Life, folder: Path) -> bool:
    """Load the learner as it was after the stored life's last block, if all of it was saved."""
    if not stored.curves or not hasattr(learner, "load_state"):
        return False
    if lost := unsaved_state(learner):
        warnings.warn(f"the life in {folder} starts again, because {lost}", stacklevel=3)
        return False
    checkpoint = _checkpoint(stored, folder)
    if not checkpoint.is_dir() or not stored.episodes:
        raise ValueError(f"cannot go on without {checkpoint} and {folder / 'episodes'}")
    learner.load_state(checkpoint)
    if (size := stored_bytes(learner)) != stored.stored_bytes:
        warnings.warn(
            f"the learner kept {stored.stored_bytes} bytes, and after load_state it keeps {size}; "
            "if some of its state was not saved, this life will differ from an unbroken one",
            stacklevel=3,
        )
    return True


def _checkpoint(life: Life, folder: Path) -> Path:
    return folder / f"learner-{len(life.curves)}"
