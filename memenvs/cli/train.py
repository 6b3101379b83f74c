"""memenvs train"""

from __future__ import annotations

import dataclasses
import math
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from memenvs.baselines.config.folder import CONFIG, RUNGS
from memenvs.baselines.config.run import RunConfig, keywords_in, overlaid
from memenvs.baselines.config.settings import SETTINGS
from memenvs.cli import common
from memenvs.support.checks import BASELINES, require
from memenvs.support.guard import locked
from memenvs.support.progress import Bar

_SPECS = {spec.name: spec for kind in reversed([*SETTINGS.values()]) for spec in kind.specs()}
if TYPE_CHECKING:
    from memenvs.baselines.runs.training import Progress

    SettingFlags = Any
else:
    SettingFlags = dataclasses.make_dataclass(
        "Settings",
        [
            (name, Annotated[spec.kind | None, tyro.conf.arg(help=spec.help)], None)
            for name, spec in sorted(_SPECS.items())
        ],
        frozen=True,
    )

Pairs = Annotated[tyro.conf.UseAppendAction[tuple[str, ...]], tyro.conf.arg(metavar="NAME=VALUE")]
_NO_FLAGS = SettingFlags()
_PLAIN_LINES = 20  # how many progress lines a run prints when there is no terminal
_SHOWN = ("entropy", "loss")  # of an algorithm's own figures


def main(
    id: Annotated[tyro.conf.Positional[str | None], tyro.conf.arg(metavar="ID")] = None,
    core: str | None = None,
    seed: int | None = None,
    steps: str | None = None,
    out: Path | None = None,
    settings: common.Settings = (),
    core_arg: Pairs = (),
    algo: str | None = None,
    option: Pairs = (),
    view: str | None = None,
    masks: bool | None = None,
    climb: bool = True,
    mix: common.Lists = (),
    curriculum: common.Lists = (),
    sweep: common.Lists = (),
    config: Path | None = None,
    recipe: Annotated[str | None, tyro.conf.arg(metavar="reference|FILE")] = None,
    resume: Path | None = None,
    parent: Annotated[str | None, tyro.conf.arg(name="from", metavar="DIR")] = None,
    overwrite: bool = False,
    episodes: int | None = None,
    tuning: bool = False,
    references: bool = True,
    tensorboard: bool = False,
    checkpoint_seconds: float = 15.0,
    device: str | None = None,
    threads: int | None = None,
    flags: Annotated[SettingFlags, tyro.conf.arg(name="")] = _NO_FLAGS,
) -> int:
    """Train an agent into a run folder, and score it. What you leave out is tuned for the task.

    Args:
        id: Any Gymnasium id; 'memenvs/' may be left out of ours, and the newest version.
        core: A memory core (the id's reference core unless given), or my_file.py:MyCore.
        seed: The run's seed; 0 unless given.
        steps: Environment steps, such as 500000, 500k or 2M.
        out: The run folder; runs/<task>/<core>-<seed> unless given.
        core_arg: An option of the core. May be repeated.
        algo: ppo (unless given), imitation, sb3-ppo, sb3-recurrent-ppo, or my_file.py:MyAlgorithm.
        option: A setting of the algorithm, for those that have no flag. May be repeated.
        view: array, state or pixels.
        masks: False ignores the task's action masks, in training and scoring.
        climb: Where a ladder leads to the id, train on that, from its lowest rung up.
        mix: Train on each of these values of a dial. May be repeated.
        curriculum: Spend the first half of the steps on these values of a dial, in turn. May be
            repeated, with lists of one length.
        sweep: At the end, also score the agent at each of these values. May be repeated.
        config: A TOML file with any of these options. Flags win over it.
        recipe: Train in phases, as the id's published agent was, or as this TOML file says.
        resume: Go on with the run in this folder.
        parent: Train the finished run in this folder further, into a new one.
        overwrite: Replace the run that the folder holds.
        episodes: Episodes of the final evaluation; 1,000 unless given.
        tuning: Evaluate on the tuning seeds, which keeps the evaluation seeds unseen.
        references: Also play the random, memoryless and solver policies.
        tensorboard: Write TensorBoard events into the run folder.
        checkpoint_seconds: Time between checkpoints.
        device: A torch device; cpu unless given.
        threads: Torch threads; 1 unless given.
    """
    require(*BASELINES)
    from memenvs.baselines.runs.resolving import planned_run, read_run_file, recipe_phases
    from memenvs.baselines.runs.training import train_phases

    typed = {
        "id": id,
        "algo": algo,
        "core": core,
        "seed": seed,
        "steps": steps,
        "view": view,
        "masks": masks,
        "climb": None if climb else False,
        "episodes": episodes,
        "tuning": tuning or None,
        "parent": parent,
        "device": device,
        "threads": threads,
        "dials": common.parse_settings(settings),
        "core_options": common.parse_settings(core_arg, "--core-arg"),
        "settings": {name: value for name, value in vars(flags).items() if value is not None}
        | common.parse_settings(option, "--option"),
        "mix": common.parse_lists(mix, "--mix"),
        "curriculum": common.parse_lists(curriculum, "--curriculum"),
        "sweep": common.parse_lists(sweep, "--sweep"),
    }
    given = overlaid(read_run_file(config) if config else {}, keywords_in(typed, "the command"))
    if not checkpoint_seconds >= 0:
        raise ValueError(f"--checkpoint-seconds must be 0 or more, not {checkpoint_seconds}")
    if resume is None and recipe is None and not {"id", "parent"} & {*given}:
        raise ValueError("name the id to train on (see memenvs list), or a folder to --resume")
    if resume is not None and (overwrite or out not in (None, resume)):
        raise ValueError("--resume goes on in its own folder, so it takes no --out or --overwrite")

    phases = (
        [planned_run(given, resume)] if recipe is None else recipe_phases(recipe, resume, **given)
    )
    run = phases[-1]
    name = re.sub(r"^memenvs/|-v0$", "", run.id).replace("/", "-")
    ending = "-further" if run.parent else f"-{Path(recipe).stem}" if recipe else ""
    folder = resume or out or Path("runs") / name / f"{run.label}-{run.seed}{ending}"

    def announce(phase: RunConfig, into: Path) -> None:
        print(f"{phase.algo_name}, for {phase.steps:,} steps, into {into}", flush=True)

    try:
        with Bar(f"{run.label} on {name}") as bar:
            result = train_phases(
                phases,
                folder,
                resume=resume is not None,
                overwrite=overwrite,
                on_phase=announce if phases[1:] else None,
                on_progress=_reporter(bar),
                checkpoint_seconds=checkpoint_seconds,
                tensorboard=tensorboard,
                curve=False,
            )
    except KeyboardInterrupt:
        if phases[1:]:
            again = f"give the command again with {_typed(['--resume', str(folder)])}"
            print(f"memenvs: interrupted; to go on, {again}", file=sys.stderr)
            return 130
        if not (folder / CONFIG).exists():
            raise
        words = ["memenvs", "train", *([id] if id and ":" in id else []), "--resume", str(folder)]
        for key in ("core", "algo"):
            words += [f"--{key}", given[key]] if ":" in given.get(key, "") else []
        print(f"memenvs: interrupted; go on with: {_typed(words)}", file=sys.stderr)
        return 130
    _conclude(result, folder, references)
    return 0


def _reporter(bar: Bar) -> Callable[[Progress], None]:
    """Moves the bar on a terminal, and otherwise prints a plain line now and then."""
    recent: list[Mapping[str, float]] = []
    printed_steps, printed_at = 0, time.monotonic()

    def report(progress: Progress) -> None:
        nonlocal printed_steps, printed_at
        steps, total, row = progress
        recent.append(row)
        if bar.visible:
            del recent[:-5]
            rate = steps / max(row["cpu_seconds"], 1e-3)
            figures = f"score {_mean(recent, 'score'):.3f}  {rate:,.0f} steps/s"
            bar.show(steps, total, figures.replace("nan", "-"))
            return
        printed_steps *= steps > printed_steps  # a new phase counts from 0
        due = steps * _PLAIN_LINES // total > printed_steps * _PLAIN_LINES // total
        if due or time.monotonic() - printed_at > 60:
            own = "".join(f"{name} {row[name]:.3f}  " for name in _SHOWN if name in row)
            print(
                f"{steps:>11,} / {total:,} steps  score {_mean(recent, 'score'):.3f}  "
                f"success {_mean(recent, 'success_rate'):.3f}  "
                f"return {_mean(recent, 'mean_return'):.3f}  "
                f"length {_mean(recent, 'mean_length'):.1f}  {own}"
                f"{row['cpu_seconds']:.1f} CPU s".replace("nan", "-"),
                flush=True,
            )
            recent.clear()
            printed_steps, printed_at = steps, time.monotonic()

    return report


def _mean(rows: list[Mapping[str, float]], key: str) -> float:
    """The mean over the episodes of these rows."""
    episodes = sum(row["episodes"] for row in rows)
    total = sum(row[key] * row["episodes"] for row in rows if row["episodes"])
    return total / episodes if episodes else math.nan


def _conclude(result: Mapping[str, Any], folder: Path, with_references: bool) -> None:
    from memenvs.baselines.report.run_figures import draw_curve
    from memenvs.cli.evaluate import print_scores
    from memenvs.evaluation.certificate import reference_results

    tuning = result["episode_seeds"] == "tuning"
    others = {}
    if with_references and "rungs" not in result:
        others = reference_results(result["id"], result["dials"], result["episodes"], tuning)
    print()
    print_scores({result["agent"]: result}, others, result["id"], tuning)
    if swept := result.get("sweep"):
        rows = [(*map(str, point["dials"].values()), point["score"]) for point in swept]
        print()
        common.print_table((*swept[0]["dials"], "greedy score"), rows)
    with locked(folder):
        picture = draw_curve(folder, {name: one.score for name, one in others.items()})
    print(f"\nTrained for {result['steps']:,} steps in {result['cpu_seconds']:.1f} CPU seconds.")
    if result.get("climbed"):
        print("It climbed the task's ladder to this id; --no-climb trains on the id alone.")
    if aids := result.get("aids"):
        print(f"Aids: {', '.join(aids)}.")
    if fall := result.get("fall"):
        print(
            "The training score fell from its best, {best:.2f}, to {lowest:.2f} at step {steps:,}, "
            "and ended at {last:.2f}. A lower --learning-rate may prevent that.".format(**fall)
        )
    print(f"Run folder: {folder}\nLearning curve: {picture}")
    if "rungs" in result:
        print(f"Score on each rung: {folder / RUNGS}")


def _typed(words: list[str]) -> str:
    """A command for this system's shell. To cmd.exe, single quotes are part of a name."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
