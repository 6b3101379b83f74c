"""The code in the docs runs.

A page's Python blocks run in order, as one script in an empty folder. A comment on the line before
a block changes that: `file: NAME` saves the block, `not-run: REASON` skips it, and `run` runs the
`memenvs` commands of a shell block.
"""

import contextlib
import functools
import io
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from memenvs import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"(?:^<!-- (.*?) -->\n+)?^```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
FLAG = r"--[a-z][\w-]*"


def script_of(page):
    lines = []
    for note, language, code in BLOCK.findall(page.read_text()):
        if note.startswith("file:"):
            lines.append(f"__import__('pathlib').Path({note[5:].strip()!r}).write_text({code!r})")
        elif note == "run":
            for command in code.replace("\\\n", " ").splitlines():
                program, *arguments = shlex.split(command, comments=True) or [""]
                if program == "memenvs":
                    lines.append(f"assert __import__('memenvs.cli').cli.main({arguments!r}) == 0")
        elif language == "python" and not note.startswith("not-run:"):
            lines.append(code)
    return "\n".join(lines)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if script_of(page)], ids=lambda page: page.name
)
def test_the_code_on_a_page_runs(page, tmp_path):
    (tmp_path / "page.py").write_text(script_of(page))
    finished = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr


def test_links_lead_somewhere():
    targets = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!http)([^)#\s]+)[^)]*\)", BLOCK.sub("", page.read_text()))
    ]
    assert targets and not [target for target in targets if not target.exists()]


def test_the_readme_lists_every_page_and_the_gallery_every_task():
    for index, folder in (("README.md", "docs"), ("docs/tasks/index.md", "docs/tasks")):
        text, home = (ROOT / index).read_text(), (ROOT / index).parent
        pages = {*(ROOT / folder).glob("*.md")} - {ROOT / index}
        assert pages and not [page for page in pages if f"({page.relative_to(home)})" not in text]


def test_generated_pages_are_current():
    from tools.pages import pages

    stale = [path.name for path, content in pages().items() if path.read_text() != content]
    assert not stale, "run `make docs`"


@functools.cache
def flags_of(command):
    with contextlib.redirect_stdout(io.StringIO()) as shown:
        assert cli.main([command, "--help"]) == 0, command
    return set(re.findall(FLAG, shown.getvalue()))


def test_commands_and_their_flags_exist(monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    text = "".join(page.read_text() for page in PAGES).replace("\\\n", " ")
    shell = "".join(code for _, language, code in BLOCK.findall(text) if language == "sh")
    named = re.findall(r"`memenvs (\w+)([^`]*)`", text) + re.findall(
        r"(?m)^memenvs (\w+)([^#\n]*)", shell
    )
    assert len(named) > 100
    for command, rest in named:
        assert set(re.findall(FLAG, rest)) <= flags_of(command), command
