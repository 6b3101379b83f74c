import pytest

from tests.baselines.language.support import serving


@pytest.fixture
def server(tmp_path, monkeypatch):
    with serving(tmp_path / "run", monkeypatch) as server:
        yield server
