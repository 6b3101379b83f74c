"""Train a policy that sees only the last four observations: `python -m tools.last_four [ID...]`.

It is an attack on a task's claim to need a longer memory. The teacher, and whether to sample the
actions, are chosen on the tuning seeds. With no id, those of later versions that have no published
figure are trained. `make docs` shows the figures.
"""

from __future__ import annotations

import dataclasses
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn

from memenvs import registry
from memenvs.baselines.config.settings import IMITATION, OWN_NETWORK
from memenvs.baselines.results.folders import read_run
from memenvs.baselines.results.published import publish
from memenvs.baselines.results.records import Results, Run
from memenvs.baselines.runs.agents import load_agent
from memenvs.baselines.runs.resolving import resolve
from memenvs.engine.setup import Setup
from tools import versions
from tools.runs import stored, train_runs

WINDOW = 4  # observations, the current one included
SETTINGS = {"hidden_size": 128, "own_share": 0.0, "batch_size": 256, "n_envs": 16, "n_epochs": 2}
RUN = {"algo": IMITATION, "steps": 300_000, "settings": SETTINGS, "tuning": True, "episodes": 100}
# A solver's moves may rest on a map. A control that needs only the window is easier to copy.
TEACHERS = ("solver", "last_move")
State = tuple[torch.Tensor]


class LastFour(nn.Module):
    """A core whose state is nothing but the inputs of the last three steps."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.input_size, self.linear = input_size, nn.Linear(WINDOW * input_size, hidden_size)

    def initial_state(self, batch: int) -> State:
        return (torch.zeros(batch, WINDOW - 1, self.input_size),)

    def forward(
        self, x: torch.Tensor, state: State, starts: torch.Tensor
    ) -> tuple[torch.Tensor, State]:
        inputs = torch.cat([state[0].transpose(0, 1), x]).unfold(0, WINDOW, 1)
        episodes = nn.functional.pad(starts.cumsum(0), (0, 0, WINDOW - 1, 0)).unfold(0, WINDOW, 1)
        windows = inputs.transpose(2, 3) * (episodes == episodes[..., -1:])[..., None]
        return self.linear(windows.flatten(2)).relu(), (windows[-1, :, 1:],)


def attack(env_id: str, out: Path) -> Run:
    """Train on each teacher, and score the best policy on the evaluation episodes."""
    given = {"id": env_id, "core": f"{__file__}:LastFour"}
    teachers = [name for name in TEACHERS if name in ("solver", *Setup(env_id).task.controls)]
    runs = {
        Path(name): resolve(RUN, given, {"settings": OWN_NETWORK | {"teacher": name}})
        for name in teachers
    }
    train_runs(runs, out)
    best = max(
        (read_run(out / name) for name in runs),
        key=lambda run: max(run.score, run.greedy_score or 0),
    )
    found = vars(load_agent(best.source, core=given["core"]).evaluate())
    figures = {name: value for name, value in found.items() if name in vars(best)}
    details = {"greedy": (best.greedy_score or 0) > best.score}
    return dataclasses.replace(best, **figures, episode_seeds="evaluation", details=details)


def main(names: Sequence[str]) -> None:
    torch.set_num_threads(1)
    runs = {run.id: run for run in stored(versions.ATTACKS)}
    missing = [env_id for env_id in versions.later_ids() if env_id not in runs]
    for env_id in [*map(registry.resolve, names)] or missing:
        with tempfile.TemporaryDirectory() as folder:
            runs[env_id] = attack(env_id, Path(folder))
        print(f"{env_id}: {versions.attack_score(runs[env_id]):.3f}", flush=True)
        publish(versions.ATTACKS, Results([runs[i] for i in versions.later_ids() if i in runs]))


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except ValueError as error:
        sys.exit(str(error))
