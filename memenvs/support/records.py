"""Stored records as typed values. msgspec checks them, and we name the file in its errors."""

from __future__ import annotations

import contextlib
import importlib.metadata
import json
import os
import platform
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import msgspec

from memenvs.support import VERSION
from memenvs.support.checks import suggestion
from memenvs.support.files import (
    MAX_TEXT_BYTES,
    PathLike,
    read_json,
    read_toml,
    write_json,
)
from memenvs.support.migrations import newest, upgraded

Record = TypeVar("Record")


def convert(value: Any, kind: type[Record], source: PathLike) -> Record:
    """Plain data as a dataclass or `msgspec.Struct`. Keys that it does not have are ignored."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise ValueError(f"{source} is not valid: {error}") from None


def read_stored(kind: str, path: PathLike, limit: int = MAX_TEXT_BYTES) -> dict[str, Any]:
    """A JSON file that any release wrote, in today's format."""
    return upgraded(kind, read_json(path, limit), path)


def write_stored(kind: str, path: PathLike, record: Mapping[str, Any]) -> None:
    """Write a JSON file under the version of today's format."""
    write_json(path, {"format_version": newest(kind), **record})


def read_table(kind: str, path: PathLike) -> dict[str, Any]:
    """A TOML file that a person wrote, in today's format. Its `format_version` may be left out."""
    found = upgraded(kind, {"format_version": 1} | _with_nones(read_toml(path)), path)
    del found["format_version"]
    return found


def typed_options(table: Mapping[str, Any], kind: type[Record], source: PathLike) -> Record:
    """Like `convert`, with keys as `known_keys` reads them."""
    names = [field.name for field in msgspec.inspect.type_info(kind).fields]  # type: ignore[attr-defined]
    return convert(known_keys(table, names, source), kind, source)


def known_keys(table: Mapping[str, Any], names: Sequence[str], source: PathLike) -> dict[str, Any]:
    """A table in which "N-Steps" reads as "n_steps". An unknown key is refused."""
    for spelling in table:
        if plain_key(spelling) not in names:
            hint = suggestion(plain_key(spelling), names) or f"; the keys are {', '.join(names)}"
            raise ValueError(f"{source} has the unknown key {spelling!r}{hint}")
    return {plain_key(key): value for key, value in table.items()}


def plain_key(spelling: str) -> str:
    """A key or flag as Python spells it."""
    return spelling.strip().lower().replace("-", "_")


def as_json(value: Any) -> Any:
    """A value as strict JSON gives it back, the same in every process. Foreign things are text."""

    def plain(thing: Any) -> Any:
        if hasattr(thing, "tolist") and not isinstance(thing, type):
            return thing.tolist()
        if isinstance(thing, os.PathLike):
            return os.fspath(thing)
        return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(thing))

    return json.loads(json.dumps(value, default=plain), parse_constant=str)


def check_storable(**tables: Any) -> None:
    """Refuse options that JSON cannot hold, before anything is trained or written."""
    for name, table in tables.items():
        try:
            json.dumps(table, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must be plain JSON values to be saved: {error}") from None


def package_versions(*packages: str) -> dict[str, str]:
    """Of memenvs, Python, and those of these packages that are installed."""
    versions = {"memenvs": VERSION, "python": platform.python_version()}
    for package in packages:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return versions


def _with_nones(value: Any) -> Any:
    """TOML has no null, so people write "none"."""
    if isinstance(value, dict):
        return {key: _with_nones(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_nones(item) for item in value]
    return None if isinstance(value, str) and value.lower() == "none" else value
