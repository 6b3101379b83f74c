"""The one progress bar. It shows only on a terminal."""

from __future__ import annotations

from typing import Self

from rich import progress
from rich.console import Console


class Bar:
    """Appears at the first `show`, and is gone when it is closed."""

    def __init__(self, title: str = "") -> None:
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.fields[figures]}", markup=False),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            console=Console(),
            refresh_per_second=4,
            speed_estimate_period=600,
            transient=True,
        )
        self._task = self._bar.add_task(title, total=None, figures="")
        self.visible = self._bar.console.is_terminal

    def show(self, done: float, total: float, figures: str = "") -> None:
        if self.visible:
            self._bar.start()
            self._bar.update(self._task, completed=done, total=total, figures=figures)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
