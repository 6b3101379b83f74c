"""Import the code that a user names, as in `--core my_file.py:MyCore`.

This runs the user's code. Call it only with a name that the user gave in this call or on this
command line, never with one read from a stored run.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from memenvs.support.checks import require
from memenvs.support.files import copy_of

_PREFIX = "_memenvs_user_"


class _Source(NamedTuple):
    """Where one of the user's modules came from, and what its file then held."""

    folder: str  # on sys.path
    file: Path
    content: bytes


_sources: dict[str, _Source] = {}
_files: dict[str, list[str]] = {}  # named files that are up to date, and the folders they search
_added: list[str] = []  # to sys.path


def load_named(name: str) -> Any:
    """The object named "path/to/file.py:Name" or "package.module:Name"."""
    source, _, attribute = name.rpartition(":")
    if not source or not attribute.isidentifier():
        raise ValueError(f"{name!r} must look like my_file.py:MyClass or my_module:MyClass")
    module = import_named(source)
    if not hasattr(module, attribute):
        raise ValueError(f"{source} defines no {attribute}")
    return getattr(module, attribute)


def import_named(module_or_file: str) -> ModuleType:
    """Import "package.module" or "path/to/file.py", or raise ValueError with the cause.

    Modules are found among the installed ones, then from the current directory. A file can also
    import its neighbours, and its package's modules by relative or full name. Code that was
    imported here runs again only after it, or a module of the user's that it imported, is edited.
    """
    file = Path(copy_of(module_or_file)).resolve() if module_or_file.endswith(".py") else None
    if file and not file.is_file():
        raise ValueError(f"there is no file {module_or_file}")
    homes = [_root(file), file.parent] if file else []
    folders = list(dict.fromkeys(map(str, [*homes, Path.cwd()])))
    _forget_outdated(folders)
    _search_in(folders)
    known = set(sys.modules)
    try:
        return _import_file(file, folders) if file else importlib.import_module(module_or_file)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"importing {module_or_file} failed: {cause}") from error
    finally:
        _remember(set(sys.modules) - known, folders)


def _import_file(file: Path, folders: list[str]) -> ModuleType:
    """Under a name of its own, so that its classes lead back to it whatever is imported later."""
    digest = hashlib.sha256(bytes(file) + b"\0" + file.read_bytes()).hexdigest()[:12]
    name = ".".join([*file.parent.relative_to(_root(file)).parts, _PREFIX + digest])
    if name not in _files:
        spec = importlib.util.spec_from_file_location(name, file, submodule_search_locations=None)
        assert spec is not None and spec.loader is not None
        _drop_bytecode(file)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        _files[name] = folders
        plain = PathFinder.find_spec(file.stem)
        if plain and plain.origin and Path(plain.origin).resolve() == file:
            sys.modules.setdefault(file.stem, module)  # `import my_file` must not run it again
    return sys.modules[name]


def _root(file: Path) -> Path:
    """The folder from which the file's package is imported. A package may lack `__init__.py`."""
    root = file.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    if root == file.parent and root.is_relative_to(here := Path.cwd()):
        return here if all(map(str.isidentifier, root.relative_to(here).parts)) else root
    return root


def _search_in(folders: list[str]) -> None:
    """Search these after what is installed, and before the folders of earlier imports."""
    own = [folder for folder in sys.path if folder not in _added]
    _added[:] = [folder for folder in dict.fromkeys(folders + _added) if folder not in own]
    sys.path[:] = own + _added
    importlib.invalidate_caches()


def _remember(names: set[str], folders: list[str]) -> None:
    for name in names:
        # Some libraries put objects in sys.modules that answer to any attribute.
        path = Path(str(inspect.getattr_static(sys.modules[name], "__file__", "")))
        top = name.partition(".")[0]
        if top == "memenvs" or _PREFIX in name or path.suffix != ".py":
            continue
        for folder in folders:
            if path == Path(folder, f"{top}.py") or path.is_relative_to(Path(folder, top)):
                _sources[name] = _Source(folder, path, path.read_bytes())


def _forget_outdated(folders: list[str]) -> None:
    """Forget a folder's modules if one was edited, or now stands in the way of its namesake."""
    outdated = set()
    for folder, file, content in _sources.values():
        place = file.relative_to(folder)
        shadows = folder not in folders and any(Path(new, place).exists() for new in folders)
        if shadows or not file.is_file() or file.read_bytes() != content:
            outdated.add(folder)
    packages = set()
    for name, source in list(_sources.items()):
        if source.folder in outdated:
            packages.add(name.partition(".")[0])
            _drop_bytecode(_sources.pop(name).file)
    for name in list(sys.modules):
        if name.partition(".")[0] in packages and _PREFIX not in name:
            del sys.modules[name]
    for name in [name for name, searched in _files.items() if outdated.intersection(searched)]:
        del _files[name]
    sys.path[:] = [folder for folder in sys.path if folder not in outdated or folder not in _added]
    _added[:] = [folder for folder in _added if folder not in outdated]


def _drop_bytecode(file: Path) -> None:
    # Python trusts it after an edit that keeps the file's size and second.
    with contextlib.suppress(OSError):
        Path(importlib.util.cache_from_source(str(file))).unlink()


def load(entry_point: str) -> Any:
    """Import what one of our own "package.module:name" strings points to."""
    module, name = entry_point.split(":")
    return getattr(importlib.import_module(module), name)


def on_first_use(
    package: str, homes: Mapping[str, str], needs: Sequence[str] = ()
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`, which import each name from the module below it.

    `needs` is an extra, and the modules that it brings.
    """

    def get(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        if needs:
            require(*needs)
        return load(f"{package}.{homes[name]}:{name}")

    return get, lambda: sorted({*vars(sys.modules[package]), *homes})
