"""`memenvs list`."""

from __future__ import annotations

import memenvs
from memenvs.cli.common import print_table
from memenvs.engine.families import FAMILIES, LISTED_ON_REQUEST


def main(family: str | None = None, latest: bool = False) -> None:
    """List the ids.

    Args:
        family: Only this one: rewriting, recall, text, knapsack, ladder, probe, lifelong, skill,
            multiagent or code.
        latest: Only each task's newest version.
    """
    families = [family] if family else [*FAMILIES, *LISTED_ON_REQUEST]
    rows = [(env_id, name) for name in families for env_id in memenvs.ids(name, latest=latest)]
    print_table(("Id", "Family"), rows)
