"""One life of a named method, with all that `memenvs lifelong` does for it."""

from __future__ import annotations

import contextlib
import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from memenvs.baselines.lifelong.config import LifeConfig, is_built_on_ours
from memenvs.lifelong import Life, life_metrics, load_life
from memenvs.lifelong.l2logger import check_empty, export_l2logger
from memenvs.lifelong.life import save_record
from memenvs.lifelong.protocol import OnProgress, live
from memenvs.lifelong.suites import SuiteLike
from memenvs.lifelong.summary import check_experts
from memenvs.support.files import PathLike
from memenvs.support.guard import locked

PICTURE = "life.png"


def run_method(
    suite: SuiteLike,
    method: str = "finetune",
    *,
    out: PathLike,
    experts: Sequence[PathLike] = (),
    l2logger: PathLike | None = None,
    progress: OnProgress | None = None,
    **flags: Any,
) -> Life:
    """Take a named method through a life in `out`, and draw life.png if matplotlib is installed.

    The keywords are the flags of `memenvs lifelong`, such as `seed`, `core` and `tasks`, with
    `dials` for `--set` and `options` for `--option`. The same call goes on with an interrupted
    life, and returns a finished one.
    """
    life, make = LifeConfig(suite=suite, method=method, **flags).planned()
    # These two are checked before the training, not after it.
    references = [load_life(folder) for folder in experts]
    check_experts(references, life.suite, life.scenario)
    if l2logger is not None:
        check_empty(Path(l2logger))

    with _one_thread() if is_built_on_ours(make) else contextlib.nullcontext():
        life = live(life, make, out, progress)
    if references:
        measure_against(life, references)
    if importlib.util.find_spec("matplotlib"):
        from memenvs.baselines.report.life_picture import draw_life

        with locked(out) as folder:
            draw_life(life, folder / PICTURE)
    if l2logger is not None:
        export_l2logger(life, l2logger)
    return life


def measure_against(life: Life, experts: Sequence[Life]) -> None:
    """Add the metrics that need experts to a finished life, and to its folder."""
    assert life.source is not None
    with locked(life.source) as folder:
        life.metrics = life_metrics(life, experts)
        save_record(life, folder)


def _one_thread() -> contextlib.AbstractContextManager[Any]:
    """Our networks are quickest so, and a life is then the same here as on a worker."""
    from memenvs.baselines.networks.tensors import torch_threads

    return torch_threads(1)
