"""`memenvs dataset`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import tyro

from memenvs.cli import common
from memenvs.support.progress import Bar


def main(
    id: common.Id,
    policy: Annotated[str, tyro.conf.arg(metavar="solver|random|RUN_DIR")] = "solver",
    episodes: int = 100,
    noise: float = 0.0,
    seed: int = 0,
    view: str | None = None,
    settings: common.Settings = (),
    name: str | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    core: Annotated[str | None, tyro.conf.arg(metavar="FILE:CLASS")] = None,
    greedy: bool = False,
    reference_episodes: int = 100,
) -> None:
    """Write an offline Minari dataset, with the hidden state beside each step.

    Args:
        policy: A reference player (solver, memoryless, random, or a control), or a run folder.
        episodes: Episodes to play.
        noise: The chance that an action is replaced by a random one.
        seed: Fixes the levels, the policy's draws and the noise.
        view: array, text, pixels or state; the run's or the task's own unless given.
        name: The Minari id; memenvs/<task>/<policy>-v0 unless given.
        out: The folder of datasets; $MINARI_DATASETS_PATH or ~/.minari/datasets unless given.
        overwrite: Replace a dataset of this name.
        core: For a run of your own core, my_file.py:MyCore.
        greedy: A run takes its likeliest action instead of sampling.
        reference_episodes: Episodes behind each end of Minari's normalised score; 0 for none.
    """
    from memenvs.baselines.datasets import write_dataset

    env_id, dials = common.resolve_id(id), common.parse_settings(settings)
    with Bar("Episodes") as bar:
        dataset = write_dataset(
            env_id,
            policy,
            episodes,
            name=name,
            out=out,
            noise=noise,
            seed=seed,
            view=view,
            dials=dials,
            core=core,
            greedy=greedy,
            overwrite=overwrite,
            reference_episodes=reference_episodes,
            on_progress=lambda count: bar.show(count, episodes),
        )
    metadata, path = dataset.storage.metadata, str(dataset.storage.data_path)
    figures = metadata["memenvs"]
    score = f"score {figures['score']:.3f}, " if "score" in figures else ""
    print(
        f"Wrote {dataset.total_episodes:,} episodes, {dataset.total_steps:,} steps, "
        f"{metadata['dataset_size']:,} MB: {score}return {figures['mean_return']:.3f}"
    )
    print(f"Folder: {Path(path).parent}")
    load = f"load_dataset({dataset.id!r})" if out is None else f"MinariDataset({path!r})"
    print(f"Load it with minari.{load}")
