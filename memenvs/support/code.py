"""A digest of a user's code, so that runs of two versions of it never pass for one another."""

from __future__ import annotations

import ast
import functools
import hashlib
import inspect
import sys
import sysconfig
import textwrap
import types
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
_LIBRARIES = {"memenvs", "stable_baselines3", "sb3_contrib", "abc", "typing", "builtins"}
_DEFINITIONS = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def code_digest(*things: Any) -> str | None:
    """Of the files that define these classes or functions, and the local modules that they import.

    Comments, docstrings, layout and the files' places do not count. A script or notebook holds the
    experiment too, so there only the definitions that are reached count. None for our own code.
    """
    texts = {text for part in _parts(things) for text in _texts(part)}
    return hashlib.sha256("\0".join(sorted(texts)).encode()).hexdigest()[:16] if texts else None


def source_files(*things: Any) -> list[Path]:
    """The files that `code_digest` reads, for sending to another machine."""
    return sorted(part for part in _parts(things) if isinstance(part, Path))


def _parts(things: tuple[Any, ...]) -> list[Any]:
    """The files, and a script's definitions and constants, that these things depend on."""
    found: list[Any] = []
    seen: set[Any] = set()
    waiting = [(thing, True) for thing in things]
    while waiting:
        thing, named = waiting.pop()
        if isinstance(thing, functools.partial):
            thing = thing.func
        key = thing if isinstance(thing, Path) else id(thing)
        if key in seen:
            continue
        seen.add(key)
        if isinstance(thing, Path):
            found.append(thing)
            waiting += [(path, False) for path in _imported(thing) if _is_local(path)]
            continue
        name = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", None)
        if not isinstance(name, str) or name.partition(".")[0] == "memenvs":
            continue
        file = getattr(sys.modules.get(name), "__file__", None)
        if name in ("__main__", "__mp_main__") or (file is None and name not in sys.modules):
            if isinstance(thing, type | types.FunctionType):
                found.append(thing)
                reached = list(_reached(thing))
                found += [pair for pair in reached if _is_constant(pair[1])]
                waiting += [(value, False) for _, value in reached]
        elif file and file.endswith(".py") and (named or _is_local(Path(file))):
            waiting.append((Path(file).resolve(), False))
    return found


def _texts(part: Any) -> Iterator[str]:
    if isinstance(part, Path):
        yield _without_comments(part.read_bytes())
    elif isinstance(part, tuple):
        yield repr(part)
    else:
        for function in _functions(part):
            try:
                yield _without_comments(textwrap.dedent(inspect.getsource(function)))
            except (OSError, SyntaxError):  # typed at a prompt
                constants = [c for c in function.__code__.co_consts if _is_constant(c)]
                yield repr((function.__code__.co_code, function.__code__.co_names, constants))


def _functions(thing: Any) -> Iterator[types.FunctionType]:
    for member in vars(thing).values() if isinstance(thing, type) else [thing]:
        member = getattr(member, "__func__", getattr(member, "fget", member))
        if isinstance(member := inspect.unwrap(member), types.FunctionType):
            yield member


def _reached(thing: Any) -> Iterator[tuple[str, Any]]:
    """A definition's bases and attributes, and the globals that its code names."""
    if isinstance(thing, type):
        yield from (("base", base) for base in thing.__bases__)
        yield from (pair for pair in vars(thing).items() if not pair[0].startswith("__"))
    for function in _functions(thing):
        codes = [function.__code__]
        for code in codes:
            codes += [inner for inner in code.co_consts if isinstance(inner, types.CodeType)]
            known = function.__globals__
            yield from ((name, known[name]) for name in code.co_names if name in known)


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, int | float | str)


def _without_comments(source: str | bytes) -> str:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, _DEFINITIONS) and ast.get_docstring(node) is not None:
            node.body = node.body[1:]
    return ast.unparse(tree)


def _imported(file: Path) -> Iterator[Path]:
    """The files of all modules that an import statement in this file names. None is run."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _locate(alias.name, [str(file.parent), *sys.path])
        elif isinstance(node, ast.ImportFrom):
            folders = [str(file.parents[max(0, node.level - 1)])]
            for alias in node.names:
                name = ".".join(filter(None, [node.module, alias.name]))
                yield from _locate(name, folders if node.level else folders + sys.path)


def _locate(name: str, folders: list[str]) -> Iterator[Path]:
    if name.partition(".")[0] == "memenvs":
        return
    for part in name.split("."):
        spec = PathFinder.find_spec(part, folders)
        if spec is None:
            return
        if spec.origin and spec.origin.endswith(".py"):
            yield Path(spec.origin).resolve()
        folders = list(spec.submodule_search_locations or ())


def _is_local(path: Path) -> bool:
    installed = {"site-packages", "dist-packages"}.intersection(path.parts)
    return not installed and not path.resolve().is_relative_to(_STANDARD_LIBRARY)


def own_classes(model: Any) -> list[type]:
    """Those of an object's classes that the user wrote."""
    kinds = type(model).__mro__
    return [kind for kind in kinds if kind.__module__.partition(".")[0] not in _LIBRARIES]
