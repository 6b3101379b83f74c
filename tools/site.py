"""Build the manual into build/site, offline: `python -m tools.site`. A warning is an error.

The task gallery and the references for Python and the command line are written first, into
docs/generated, which is not kept in git.
"""

from __future__ import annotations

import contextlib
import importlib
import inspect
import io
import shutil
import sys
import textwrap
from pathlib import Path

from sphinx.cmd.build import build_main

from memenvs import cli
from memenvs.engine.manual import sections
from tools.pages import newest_tasks, tasks
from tools.parts import ROOT

DOCS = ROOT / "docs"
GENERATED = DOCS / "generated"
SITE = ROOT / "build" / "site"
# Each name in these modules' `__all__` gets an entry, under the first module that has it.
PUBLIC = (
    "memenvs",
    "memenvs.wrappers",
    "memenvs.wrappers.vector",
    "memenvs.engine",
    "memenvs.engine.dials",
    "memenvs.render",
    "memenvs.testing",
    "memenvs.lifelong",
    "memenvs.lifelong.metrics",
    "memenvs.tasks.knapsack",
    "memenvs.baselines",
    "memenvs.baselines.cores",
    "memenvs.baselines.exam",
    "memenvs.baselines.benchmark",
    "memenvs.baselines.runs.training",
    "memenvs.baselines.runs.sweeps",
    "memenvs.baselines.runs.decoding",
    "memenvs.baselines.datasets",
    "memenvs.baselines.language",
    "memenvs.baselines.language.readers",
    "memenvs.baselines.language.memories",
    "memenvs.baselines.lifelong",
    "memenvs.interop.jax",
    "memenvs.interop.openenv",
    "memenvs.cli",
)


def heading(text: str, rule: str) -> str:
    return f"{text}\n{rule * len(text)}"


def gallery() -> str:
    families: dict[str, list[str]] = {}
    for title, (_, default, _) in newest_tasks().items():
        page = f"/tasks/{title}"
        card = (
            f".. container::\n\n   .. image:: ../../assets/{picture(title)}\n"
            f"      :alt: {title}\n      :loading: lazy\n      :target: ..{page}.html\n\n"
            f"   :doc:`{page}`: {' '.join(sections(default.task)['Summary'].split())}"
        )
        families.setdefault(default.task.family, []).append(textwrap.indent(card, "   "))
    parts = [
        heading("Tasks", "="),
        "In each picture, the dark panel is all that the agent sees, and the light one is what is "
        "really there. The difference is what has to be remembered. :doc:`/tasks/index` also "
        "lists the older versions.",
        ".. toctree::\n   :hidden:\n\n"
        + "\n".join(f"   /tasks/{title}" for title in ("index", *newest_tasks() | tasks())),
    ]
    for family, cards in families.items():
        parts += [heading(family.capitalize(), "-"), ".. container:: gallery", *cards]
    return "\n\n".join(parts)


def picture(title: str) -> str:
    """The file that the task's own page shows."""
    page = (DOCS / "tasks" / f"{title}.md").read_text("utf-8")
    return page.split("../../assets/")[1].split(")")[0]


def module_pages() -> dict[str, str]:
    pages: dict[str, str] = {}
    seen: dict[tuple[str, int], str] = {}
    for name in PUBLIC:
        module = importlib.import_module(name)
        parts = [heading(name, "="), f".. automodule:: {name}"]
        for public in module.__all__:
            value = getattr(module, public)
            if (first := seen.setdefault((public, id(value)), name)) != name:
                parts.append(f"`{public}` is :py:obj:`{first}.{public}`.")
            elif inspect.ismodule(value):
                parts.append(f"`{public}` is :py:mod:`{value.__name__}`.")
            elif inspect.isclass(value):
                parts.append(f".. autoclass:: {public}\n   :members:")
            elif inspect.isroutine(value) or hasattr(value, "__wrapped__"):
                parts.append(f".. autofunction:: {public}")
            else:
                shown = f"\n   :value: {value!r}" if isinstance(value, int | str) else ""
                parts.append(f".. py:data:: {public}{shown}")
        pages[name] = "\n\n".join(parts)
    return pages


def commands() -> str:
    parts = [heading("Commands", "="), "What `memenvs COMMAND --help` prints."]
    for name in cli.COMMANDS:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            cli.main([name, "--help"])
        text = textwrap.indent(printed.getvalue(), "   ")
        parts += [heading(name, "-"), f".. code-block:: text\n\n{text}"]
    return "\n\n".join(parts)


def generated() -> dict[str, str]:
    """The text of each page, by name."""
    modules = module_pages()
    contents = ".. toctree::\n   :maxdepth: 2\n\n" + "\n".join(f"   {name}" for name in modules)
    intro = "These names keep working in later releases. Anything else is internal."
    api = "\n\n".join([heading("Python", "="), intro, contents])
    return {"gallery": gallery(), "commands": commands(), "api": api, **modules}


def build(out: Path = SITE) -> int:
    shutil.rmtree(GENERATED, ignore_errors=True)
    GENERATED.mkdir()
    for name, text in generated().items():
        (GENERATED / f"{name}.rst").write_text(text + "\n", "utf-8")
    return build_main(["--fail-on-warning", "--fresh-env", "--quiet", str(DOCS), str(out)])


if __name__ == "__main__":
    sys.exit(build() or print(f"Open {SITE / 'index.html'}"))
