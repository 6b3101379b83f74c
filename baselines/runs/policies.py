"""A policy as it is typed on a command line. Torch is imported only if it names a run."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from memenvs.support.checks import require, suggestion


def load_run(folder: Any, players: list[str], core: Any, greedy: bool, seed: int) -> Any:
    """The agent of a policy that is none of these players' names."""
    if not Path(folder).is_dir():
        raise ValueError(
            f"the policy must be {', '.join(players)} or a run folder, not {str(folder)!r:.200}"
            + suggestion(str(folder), players)
        )
    require("baselines", "torch", "stable_baselines3", "safetensors")
    from memenvs.baselines.runs.agents import load_agent

    return load_agent(folder, core=core, greedy=greedy, seed=seed)
