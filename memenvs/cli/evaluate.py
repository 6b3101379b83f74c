"""memenvs evaluate"""

from __future__ import annotations

import dataclasses
import json as json_module
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from memenvs.cli import common
from memenvs.registry import climbs
from memenvs.support.checks import BASELINES, require

if TYPE_CHECKING:
    from memenvs.baselines.runs.decoding import Reading
    from memenvs.baselines.runs.sweeps import Point
    from memenvs.evaluation.results import Evaluation


def main(
    folder: Annotated[tyro.conf.Positional[Path | None], tyro.conf.arg(metavar="DIR")] = None,
    pretrained: Annotated[str | None, tyro.conf.arg(metavar="ID")] = None,
    core: str | None = None,
    edited: bool = False,
    id: str | None = None,
    settings: common.Settings = (),
    sweep: common.Lists = (),
    wipe_memory_every: Annotated[int | None, tyro.conf.arg(metavar="K")] = None,
    plot: Path | None = None,
    decode: bool = False,
    episodes: int | None = None,
    tuning: bool = False,
    references: bool = True,
    json: bool = False,
    device: str = "cpu",
) -> None:
    """Score a trained agent, and find out where it fails. The run itself is never changed.

    Args:
        folder: A run folder, or a model saved from Python.
        pretrained: Instead of a folder, the weights that ship for this id.
        core: With --pretrained on an Easy id, lstm (unless given) or transformer. For a run of
            your own core, my_file.py:MyCore.
        edited: Play the weights through a core of your own whose code has changed since.
        id: Play this id instead of the run's own. It must have the same spaces.
        sweep: Score the agent at each of these values of a dial, and plot that. Repeat it for
            every combination of several dials.
        wipe_memory_every: Also score it with its memory emptied every K steps.
        plot: Where the picture of a sweep or a ladder goes; sweep-<dial>.png or sweep-rung.png in
            the run folder unless given.
        decode: Also show how well a linear probe reads each part of the hidden state from the
            agent's memory, and from the observation alone.
        episodes: Episodes to play; 1,000 unless given, or 200 on each rung of a ladder.
        tuning: Play the tuning seeds instead of the evaluation seeds.
        references: Also play the task's reference policies.
        json: Print JSON instead of a table.
        device: A torch device.
    """
    if (folder is None) == (pretrained is None):
        raise ValueError("give either a run folder or --pretrained ID")
    if plot is not None and plot.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError("--plot needs a name that ends in .png, .pdf or .svg")
    if wipe_memory_every is not None and wipe_memory_every < 1:
        raise ValueError(f"--wipe-memory-every must be at least 1, not {wipe_memory_every}")
    if decode and sweep:
        raise ValueError("--decode reads one setting of the dials; give --set instead of --sweep")
    require(*BASELINES)
    from memenvs.baselines.config.folder import read_config
    from memenvs.baselines.reference.shipped import pretrained_folder
    from memenvs.evaluation.results import RESULT_FILE, LadderEvaluation, usual_episodes

    source = folder or pretrained_folder(common.resolve_id(str(pretrained)), core)
    if folder and read_config(source).kind == "run" and not (source / RESULT_FILE).exists():
        print(f"{source} has not finished, so this is its last checkpoint.", file=sys.stderr)
    swept = common.parse_lists(sweep, "--sweep")

    from memenvs.baselines.networks.tensors import torch_threads
    from memenvs.baselines.report.run_figures import draw_sweep
    from memenvs.baselines.report.rung_figures import draw_rungs
    from memenvs.baselines.runs import decoding, sweeps
    from memenvs.baselines.runs.agents import load_agent
    from memenvs.evaluation.certificate import PLAYERS

    agent = load_agent(source, core=core if folder else None, edited=edited, device=device)
    dials = common.parse_settings(settings)
    stage = agent.stage(id, dials | {name: values[0] for name, values in swept.items()})
    env_id, episodes = stage.id, usual_episodes(stage.id, stage.dials, episodes)
    if plot is not None and not (swept or climbs(env_id, stage.dials)):
        raise ValueError("--plot needs --sweep, or a ladder")
    with torch_threads(1):
        readings = None
        if decode:
            readings = decoding.decode(agent, env_id, dials, episodes=episodes, tuning=tuning)
        points = sweeps.sweep(
            agent,
            swept,
            env_id,
            dials,
            episodes=episodes,
            tuning=tuning,
            greedy=not swept,
            wipe_every=wipe_memory_every,
            references=(PLAYERS[1:] if swept else PLAYERS) if references else (),
        )
    if json:
        _print_json(points, env_id, tuning, readings)
    elif swept:
        rows = [(*(str(p.dials[dial]) for dial in swept), *p.scores.values()) for p in points]
        common.print_table((*swept, *points[0].scores), rows, _title(env_id, episodes, tuning))
    else:
        own = {name: dataclasses.asdict(found) for name, found in points[0].agents.items()}
        print_scores(own, points[0].references, env_id, tuning)
        if readings is not None:
            _print_readings(readings)
    if swept:
        name = "-".join(re.sub(r"\W", "_", dial) for dial in swept)
        picture = plot or (folder or Path()) / f"sweep-{name}.png"
        draw_sweep(
            picture,
            f"{agent.name} on {env_id}",
            swept,
            [(p.dials, p.scores) for p in points],
            agent.dials,
        )
    elif rungs := {
        n: e.rungs for n, e in points[0].agents.items() if isinstance(e, LadderEvaluation)
    }:
        picture = draw_rungs(
            plot or (folder or Path()) / "sweep-rung.png", env_id, rungs, **stage.dials
        )
    else:
        return
    if not json:
        print(f"\nPlot: {picture}")


def print_scores(
    agents: Mapping[str, Mapping[str, Any]],
    references: Mapping[str, Evaluation],
    env_id: str,
    tuning: bool,
) -> None:
    """Print agents' evaluations above those of the reference players."""
    rows = [*agents.items(), *((name, dataclasses.asdict(e)) for name, e in references.items())]
    if not env_id.startswith("memenvs/") and not any(row["success_rate"] for _, row in rows):
        rows = [(name, {**row, "success_rate": None}) for name, row in rows]  # it may report none
    keys = ("score", "score_error", "success_rate", "mean_return", "mean_length", "greedy_score")
    ladders = [figures["rungs"] for figures in agents.values() if "rungs" in figures]
    score = "height" if ladders else "score"
    common.print_table(
        ("player", score, "error", "success", "return", "length", f"greedy {score}"),
        [(name, *(figures[key] for key in keys)) for name, figures in rows],
        title=_title(env_id, rows[0][1]["episodes"], tuning) + " on each rung" * bool(ladders),
    )
    if ladders:
        rungs = [
            (number, *(one["score"] for one in own), own[0]["memoryless"], own[0]["solver"])
            for number, own in enumerate(zip(*ladders, strict=True))
        ]
        print()
        common.print_table(("rung", *agents, "memoryless", "solver"), rungs)


def _title(env_id: str, episodes: int, tuning: bool) -> str:
    return f"{env_id}, {episodes:,} {'tuning' if tuning else 'evaluation'} episodes"


def _print_readings(readings: Mapping[str, Reading]) -> None:
    print()
    common.print_table(
        ("hidden part", "measure", "chance", "observation", "memory", "core's output"),
        [(name, *dataclasses.astuple(reading)) for name, reading in readings.items()],
        title="What a linear probe reads from each source, on episodes that it was not fitted on",
    )


def _print_json(
    points: list[Point], env_id: str, tuning: bool, readings: Mapping[str, Reading] | None
) -> None:
    results = [
        {"dials": dials, "players": {n: dataclasses.asdict(e) for n, e in (own | others).items()}}
        for dials, own, others in points
    ]
    seeds = "tuning" if tuning else "evaluation"
    record: dict[str, Any] = {
        "format_version": 1,
        "id": env_id,
        "episode_seeds": seeds,
        "results": results,
    }
    if readings is not None:
        record["decoded"] = {name: vars(reading) for name, reading in readings.items()}
    print(json_module.dumps(record, indent=1))
