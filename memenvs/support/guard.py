"""The guard of every output folder: lock it, compare what it holds, and name what differs."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from memenvs.support.files import PathLike
from memenvs.support.records import as_json

LOCK_FILE = ".lock"
_OTHER_DIALS = ("mix", "curriculum", "sweep")  # their keys alone would read as the run's own dials
CODE = "code"  # the key of a description that maps a role, such as "core", to a digest
FILE = (
    "file "  # begins the role of a file, and the name of the dial or option that names it follows
)
# The file by which each kind of work marks a folder as its own.
_MARKS = {
    "checkpoint.safetensors": "a training run",
    "chat.json": "a chat",
    "life.json": "a life",
    "plan.json": "a benchmark's runs",
}


@contextlib.contextmanager
def locked(folder: PathLike, wait: float = 0.0) -> Iterator[Path]:
    """Make the folder, and hold it against every other writer. A kill releases it.

    A folder that was made here and never written to is removed again.
    """
    path = Path(folder)
    if path.exists() and not path.is_dir():
        raise ValueError(f"{path} is a file, and this needs a folder")
    made = [part for part in (path, *path.parents) if not part.exists()]
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / LOCK_FILE, thread_local=False).acquire(timeout=wait)
    except Timeout:
        raise ValueError(
            f"{path} is in use by another run; wait for it to end, or choose another folder"
        ) from None
    with contextlib.ExitStack() as afterwards, lock:
        for draft in path.glob(".*.tmp"):  # left by a kill in the middle of `write_atomically`
            if draft.suffixes[-2:-1] and draft.suffixes[-2][1:].isdigit():
                draft.unlink(missing_ok=True)
        try:
            yield path
        finally:
            if made and [entry.name for entry in path.iterdir()] == [LOCK_FILE]:
                with contextlib.suppress(OSError):  # on Windows, only its release removes it
                    (path / LOCK_FILE).unlink()
                afterwards.enter_context(contextlib.suppress(OSError))
                for part in reversed(made):
                    afterwards.callback(part.rmdir)


def refuse_other_work(folder: Path, kind: str) -> None:
    """Raise FileExistsError if another kind of work than this has marked the folder."""
    for name, other in _MARKS.items():
        if other != kind and (folder / name).exists():
            raise FileExistsError(f"{folder} holds {other}; choose another folder")


def differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[str]:
    """In words, how two descriptions differ. Tables are compared key by key, in any order.

    Code of which either side has no digest cannot be compared, and does not count.
    """
    stored, wanted = as_json(dict(stored)), as_json(dict(wanted))
    found = []
    for key in stored | wanted:
        old, new = stored.get(key), wanted.get(key)
        if key == CODE and isinstance(old or {}, dict) and isinstance(new or {}, dict):
            roles = [role for role in old or {} if (new or {}).get(role, old[role]) != old[role]]
            names = (
                f"its {role.removeprefix(FILE)}"
                if role.startswith(FILE)
                else f"the code of its {role}"
                for role in roles
            )
            found += [f"{name} has changed" for name in names]
        elif isinstance(old, dict) and isinstance(new, dict):
            inner = differences(old, new)
            found += [f"in its {key}, {one}" for one in inner] if key in _OTHER_DIALS else inner
        elif key not in stored or key not in wanted:
            old, new = (repr(side[key]) if key in side else "not set" for side in (stored, wanted))
            found.append(f"its {key} is {old:.200}, and here {new:.200}")
        elif old != new:
            found.append(f"its {key} is {old!r:.200}, not {new!r:.200}")
    return found


def refuse_differences(folder: PathLike, found: Sequence[str], remedy: str = "") -> None:
    """Raise ValueError if the folder's run differs from the one that is wanted in these ways."""
    if found:
        remedy = remedy or "repeat its settings to go on with it, or choose another folder"
        raise ValueError(f"{folder} holds another run: {'; '.join(found[:5])}. So {remedy}")
