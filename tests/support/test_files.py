import pytest

from memenvs.support import files
from memenvs.support.checks import require
from memenvs.support.plugins import load_named


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_saved_forms_read_the_same(tmp_path, encoding, newline):
    path = tmp_path / "plan.toml"
    path.write_bytes(f'{newline}name = "caf\u00e9"{newline}steps = 3{newline}'.encode(encoding))
    assert files.read_toml(path) == {"name": "caf\u00e9", "steps": 3}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[1]", "JSON object"),
        (b"{", "not valid JSON"),
        (b"\xe9", "not UTF-8"),
        (b" " * 99, "limit"),
    ],
)
def test_bad_files_are_explained(tmp_path, content, message):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        files.read_json(tmp_path / "bad.json", limit=50)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    files.write_atomically(tmp_path / "kept", "old")
    with pytest.raises(TypeError):
        files.write_atomically(tmp_path / "kept", 3)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_later_format_asks_for_an_upgrade():
    with pytest.raises(ValueError, match="upgrade memenvs"):
        files.check_format({"format_version": 2}, 1, "result.json")


def test_a_missing_package_names_its_extra():
    with pytest.raises(ImportError, match=r"\.\[render\]"):
        require("render", "numpy", "no_such_package")


def test_loading_a_users_class(tmp_path):
    (tmp_path / "mine.py").write_text("class Mine:\n    size = 3\n")
    (tmp_path / "broken.py").write_text("1 / 0\n")
    assert load_named(f"{tmp_path}/mine.py:Mine").size == 3
    for name, message in [
        ("mine.py:Yours", "defines no Yours"),
        ("broken.py:X", "ZeroDivision"),
        ("gone.py:X", "no file"),
    ]:
        with pytest.raises(ValueError, match=message):
            load_named(f"{tmp_path}/{name}")
