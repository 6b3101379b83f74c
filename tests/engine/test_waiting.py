import threading

from memenvs.engine import cache


def test_a_long_compile_says_once_why_it_waits(monkeypatch, caplog):
    monkeypatch.setattr(cache, "_told", threading.Event())
    monkeypatch.setattr(cache, "_Cache", lambda function: cache.numba.core.caching.NullCache())
    for patience, lines in (600, 0), (0, 1), (0, 1):
        monkeypatch.setattr(cache, "PATIENCE", patience)
        assert cache.cached_njit(lambda number: number + 1)(1) == 2
        assert caplog.text.count("compiling") == lines
