"""Read map files: MovingAI's, the two kinds of warehouse that derive from it, and POGEMA's.

The formats disagree on '@' and 'T', so the header decides what a character means.
"""

from __future__ import annotations

import os
import re
import string
from typing import NamedTuple

import numpy as np

from memenvs.engine import Array
from memenvs.support.checks import suggestion
from memenvs.support.files import PathLike, read_text

MAX_SIDE = 8192
MAX_CELLS = 2**22

Lines = list[tuple[int, str]]  # with their numbers


class _Legend(NamedTuple):
    free: str
    blocked: str


# Water cannot be entered from land. E and S are the League of Robot Runners' stations.
_MOVINGAI = _Legend(".GSE", "@OTW")
_KIVA = _Legend(".ER", "@")  # endpoints, and the robots' homes
_POGEMA = _Legend(".@$!" + string.ascii_uppercase, "#")  # marks for starts and goals

_SIDE = re.compile(r"(height|width)\s+(\d{1,9})", re.ASCII)
_KIVA_SIDES = re.compile(r"(\d{1,9})\s*,\s*(\d{1,9})", re.ASCII)
_YAML_NAME = re.compile(r"""["']?(.+?)["']?\s*:\s*[|>][-+]?""")


def read_map(path: PathLike) -> Array:
    """The map as an int8 array with 1 for a wall. Case and blank lines do not matter.

    One of the maps in a POGEMA YAML file is named as "maps.yaml:name".
    """
    named = re.fullmatch(r"(.+\.ya?ml):(.+)", os.fspath(path), re.IGNORECASE)
    file, name = (named[1], named[2]) if named else (os.fspath(path), None)
    numbered = enumerate(read_text(file).split("\n"), start=1)
    lines = [(number, line.strip()) for number, line in numbered if line.strip()]
    if not lines:
        raise ValueError(f"{file} is empty")
    first = lines[0][1].lower()
    if first.split()[0] in ("type", "height", "width"):
        return _movingai(file, lines)
    if sides := _KIVA_SIDES.fullmatch(first):
        rows = [line for line in lines[1:] if not line[1].isdigit()]  # skip the counts
        return _walls(file, rows, int(sides[1]), int(sides[2]), _KIVA)
    if file.lower().endswith((".yaml", ".yml")):
        lines = _chosen(file, lines, name)
    return _pogema(file, lines)


def _movingai(file: str, lines: Lines) -> Array:
    sides: dict[str, int] = {}
    rest = iter(lines)
    for number, line in rest:
        if line.lower() == "map":
            break
        if side := _SIDE.fullmatch(line.lower()):
            if sides.setdefault(side[1], int(side[2])) != int(side[2]):
                raise ValueError(f"{file}, line {number}: a second, different {side[1]}")
        elif line.lower().split()[0] != "type":
            raise ValueError(
                f"{file}, line {number}: expected 'type octile', 'height N', 'width N' or 'map', "
                f"not {line[:40]!r}"
            )
    for name in ("height", "width"):
        if name not in sides:
            raise ValueError(f"{file} needs a line '{name} N'")
    return _walls(file, list(rest), sides["height"], sides["width"], _MOVINGAI)


def _pogema(file: str, rows: Lines) -> Array:
    used = set("".join(row for _, row in rows))
    if used <= set("".join(_MOVINGAI)) and used & set(_MOVINGAI.blocked):
        raise ValueError(
            f"{file} has no header and no '#', so its walls are unclear. Begin it with the lines "
            f"'type octile', 'height {len(rows)}', 'width {len(rows[0][1])}' and 'map', "
            "or draw walls as '#'"
        )
    if not set(rows[0][1].upper()) <= set("".join(_POGEMA)) or used <= set(string.ascii_letters):
        raise ValueError(
            f"{file}, line {rows[0][0]}: expected 'type octile' or a row of '.' and '#', "
            f"not {rows[0][1][:40]!r}"
        )
    return _walls(file, rows, len(rows), len(rows[0][1]), _POGEMA)


def _chosen(file: str, lines: Lines, name: str | None) -> Lines:
    """The rows under one name. POGEMA writes each map as `name: |-` and then its rows."""
    maps: dict[str, Lines] = {}
    rows: Lines = []  # until the first name, comments and "---"
    for number, line in lines:
        if heading := _YAML_NAME.fullmatch(line):
            rows = maps[heading[1]] = []
        elif not line.startswith("# "):
            rows.append((number, line))
    maps = {title: rows for title, rows in maps.items() if rows}
    if not maps:
        raise ValueError(f"{file} has no map: expected a line 'name: |-', and then rows")
    if name is None and len(maps) > 1:
        raise ValueError(
            f"{file} has {len(maps):,} maps; name one, as in '{file}:{next(iter(maps))}'"
        )
    if name is not None and name not in maps:
        hint = suggestion(name, maps) or f"; it has {', '.join(maps):.200}"
        raise ValueError(f"{file} has no map {name!r}{hint}")
    return maps[name or next(iter(maps))]


def _walls(file: str, rows: Lines, height: int, width: int, legend: _Legend) -> Array:
    if not (1 <= height <= MAX_SIDE and 1 <= width <= MAX_SIDE and height * width <= MAX_CELLS):
        raise ValueError(
            f"{file} is {height:,} by {width:,}; a side may have 1 to {MAX_SIDE:,} cells, "
            f"and a map {MAX_CELLS:,}"
        )
    unknown = re.compile(f"[^{re.escape(''.join(legend))}]", re.ASCII | re.IGNORECASE)
    for count, (number, row) in enumerate(rows):
        if strange := unknown.search(row):
            free = legend.free.replace(string.ascii_uppercase, " or a letter")
            raise ValueError(
                f"{file}, line {number}: {strange[0]!r} is neither free ({free}) "
                f"nor blocked ({legend.blocked})"
            )
        if len(row) != width:
            raise ValueError(f"{file}, line {number}: {len(row)} cells, but the width is {width}")
        if count == height:
            raise ValueError(f"{file}, line {number}: more rows than the height of {height}")
    if len(rows) < height:
        raise ValueError(f"{file} has {len(rows)} rows, but the height is {height}")
    cells = np.frombuffer("".join(row for _, row in rows).upper().encode(), np.uint8)
    return np.isin(cells.reshape(height, width), list(legend.blocked.encode())).astype(np.int8)
