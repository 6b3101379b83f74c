"""`memenvs certify`."""

from __future__ import annotations

import memenvs
from memenvs.cli.common import Id, Rung, Settings, id_and_dials, print_table, print_wide_table


def main(id: Id, episodes: int | None = None, settings: Settings = (), rung: Rung = None) -> None:
    """Measure how much a task needs memory.

    Args:
        episodes: How many of the fixed evaluation episodes each player plays; 1,000 unless given,
            or 200 on each rung of a ladder.
    """
    from memenvs.engine.manual import remembers
    from memenvs.engine.setup import Setup
    from memenvs.evaluation.certificate import REQUIRED_GAP, RUNG_GAP, LadderCertificate

    env_id, dials = id_and_dials(id, settings, rung)
    setup, found = Setup(env_id, dials), memenvs.certify(env_id, episodes, **dials)
    if isinstance(found, LadderCertificate):
        lines = [*((str(n), one) for n, one in enumerate(found.rungs)), ("height", found)]
        table = [[label, *(f"{one.players[p]:.3f}" for p in found.players)] for label, one in lines]
        title = f"{found.id}, {found.episodes:,} episodes on each rung"
        print_wide_table(("Rung", *found.players), table, title)
        return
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
    asked, of = (RUNG_GAP, "rung") if setup.on_ladder else (REQUIRED_GAP, "task")
    verdict = "at least" if found.gap >= asked else "less than"
    print(f"\nMemory is worth {found.gap:.3f}, {verdict} the {asked} that we ask of a {of}.")
