"""Numba's disk cache, made safe to lose: a damaged, full or read-only one only costs a compile.

Numba trusts its files. It raises on a damaged index or a failed write, and runs whatever machine
code a data file holds, even if that is damaged or was left there for another signature.
"""

# Numba's cache has no types.
# mypy: allow-subclassing-any

from __future__ import annotations

import contextlib
import functools
import hashlib
import logging
import pickle
import threading
from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

PATIENCE = 4.0  # seconds of compiling after which the user is told why nothing happens
_told = threading.Event()


def cached_njit(function: Callable[..., Any], **options: Any) -> Any:
    """`numba.njit(function, cache=True)`, with this cache."""
    compiled = numba.njit(function, **options)
    if not numba.config.DISABLE_JIT:
        with contextlib.suppress(RuntimeError, OSError):  # no folder can be written
            compiled._cache = _Cache(function)
        compiled._compiler.compile = functools.partial(_explained, compiled._compiler.compile)
    return compiled


def _explained(compile: Callable[..., Any], *arguments: Any) -> Any:
    timer = threading.Timer(PATIENCE, _tell)
    timer.start()
    try:
        return compile(*arguments)
    finally:
        timer.cancel()
        timer.join()


def _tell() -> None:
    if not _told.is_set():
        _told.set()
        logging.getLogger("memenvs").warning("memenvs: compiling; later runs will use a cache")


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self._cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)


class _CheckedFiles(IndexDataCacheFile):
    """Each data file has a checksum, and says what it was compiled for."""

    def save(self, key: Any, data: Any) -> None:
        content = self._dump(((key, self._version, self._source_stamp), data))
        super().save(key, (hashlib.sha256(content).digest(), content))

    def load(self, key: Any) -> Any:
        checksum, content = super().load(key) or (None, b"")
        if checksum != hashlib.sha256(content).digest():
            return None
        label, data = pickle.loads(content)
        return data if label == (key, self._version, self._source_stamp) else None

    def _load_index(self) -> Any:
        try:
            return dict(super()._load_index())
        except Exception:  # the next save replaces it
            return {}
