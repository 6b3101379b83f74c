"""`memenvs certify`."""

from __future__ import annotations

import memenvs
from memenvs.cli.common import Id, Settings, parse_settings, print_table, resolve_id


def main(id: Id, episodes: int = 1000, settings: Settings = ()) -> None:
    """Measure how much a task needs memory.

    Args:
        episodes: How many of the fixed evaluation episodes each player plays.
    """
    from memenvs.engine.manual import remembers
    from memenvs.engine.setup import Setup
    from memenvs.evaluation.certificate import REQUIRED_GAP

    setup = Setup(resolve_id(id), parse_settings(settings))
    found = memenvs.certify(setup.id, episodes, **parse_settings(settings))
    rows: list[tuple[str, float | None, str | None, str]] = [
        (
            f"control: {name}" if name in found.controls else name,
            score,
            None if (share := found.closed(score)) is None else f"{share:z.0%}",
            remembers(setup.task, name),
        )
        for name, score in found.players.items()
    ]
    rows.insert(2, ("memoryless ceiling (proved, in expectation)", found.ceiling, None, ""))
    header = ("Player", "Score", "Gap closed", "Remembers")
    print_table(header, rows, f"{found.id}, {found.episodes:,} episodes")
    verdict = "at least" if found.gap >= REQUIRED_GAP else "less than"
    print(f"\nMemory is worth {found.gap:.3f}, {verdict} the {REQUIRED_GAP} that we ask of a task.")
