"""What the docs show of each ladder, from its stored certificates. Run it to draw the figures."""

from __future__ import annotations

from collections.abc import Sequence

import memenvs
from memenvs import registry
from memenvs.baselines.results.ladders import stored_certificates
from memenvs.engine.setup import Setup
from memenvs.evaluation.certificate import Certificate
from memenvs.evaluation.results import RUNG_EPISODES
from memenvs.support.files import write_atomically
from tools.parts import ROOT, table

FIGURE = "assets/{}-ladder.png"


def built_in() -> list[str]:
    return [env_id for env_id in memenvs.ids("ladder") if env_id.startswith("memenvs/")]


def best_control(rungs: Sequence[Certificate]) -> str | None:
    """The cheap memory that closes most of the gap on any of these rungs, and that share."""
    shares = [(one.closed(s) or 0.0, name) for one in rungs for name, s in one.controls.items()]
    return "`{1}`, {0:z.0%}".format(*max(shares)) if shares else None


def section(setup: Setup) -> list[str]:
    """For the page of the task at this setup."""
    ladder, title = setup.task.ladder, registry.entry(setup.id).title
    own = [env_id for env_id in built_in() if registry.entry(env_id).title == title]
    if ladder is None or not (own or ladder.reach):
        return []
    if not own:
        values = ", ".join(map(str, ladder.rungs))
        return [
            f"One agent can play every rung of this task's ladder: `{ladder.dial}` at {values}."
        ]
    rows = [
        (
            f"{rung}" + " (default id)" * (rung == setup.default_rung),
            *map(str, setting.values()),
            found.memoryless,
            best_control([found]),
            found.solver,
        )
        for rung, (setting, found) in enumerate(
            zip(ladder.settings, stored_certificates(own[-1]), strict=True)
        )
    ]
    header = (
        "Rung",
        *(f"`{name}`" for name in ladder.names),
        "Memoryless",
        "Best control",
        "Solver",
    )
    return [
        "## Ladder",
        f"`{own[-1]}` [climbs these rungs by itself](../ladders.md). A score above a player's line "
        f"shows more memory than that player has. Each plays {RUNG_EPISODES} episodes on a rung.",
        f"![Each player's score against the rung](../../{FIGURE.format(setup.task.name)})",
        table(header, rows, "A control is shown with the share of the gap that it closes."),
    ]


def parts() -> dict[str, str]:
    rows = []
    for env_id in built_in():
        entry, found = registry.entry(env_id), stored_certificates(env_id)
        rows.append(
            (
                f"[{entry.name}](tasks/{entry.title}.md#ladder)",
                len(found),
                Setup(env_id).default_rung,
                min(one.gap for one in found),
                best_control(found[-3:]),
            )
        )
    header = ("Ladder", "Rungs", "Default id's", "Smallest gap", "Best control on the top three")
    return {"ladders": table(header, rows)}


def draw() -> None:
    from memenvs.baselines.report.rung_figures import draw_rungs
    from tools.palette import paletted

    for env_id in built_in():
        path = draw_rungs(ROOT / FIGURE.format(registry.entry(env_id).name), env_id)
        write_atomically(path, paletted(path.read_bytes(), 24))


if __name__ == "__main__":
    draw()
