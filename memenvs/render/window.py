"""A window of its own for each user, so that environments open and close independently."""

from __future__ import annotations

import os
import sys

from memenvs.render.backend import pygame


class NoDisplayError(OSError):
    """There is nowhere to show a window."""


class Window:
    """Opens on construction, or raises NoDisplayError."""

    def __init__(self, title: str, size: tuple[int, int]) -> None:
        _start_display()
        self.size = size
        self._window = pygame.Window(title, size)
        self._clock = pygame.time.Clock()

    def show(self, frame: pygame.Surface, per_second: int = 0) -> None:
        """Show a frame, after waiting for its turn if `per_second` is given."""
        self._clock.tick(per_second)
        self._window.get_surface().blit(frame, (0, 0))
        self._window.flip()

    def dismissed(self) -> bool:
        """Handle waiting events, and say whether the close button was pressed."""
        pygame.event.clear([pygame.MOUSEMOTION])  # or they would fill the queue
        closed = False
        for event in pygame.event.get(pygame.WINDOWCLOSE):
            if event.window is self._window:
                closed = True
            elif event.window is not None:
                pygame.event.post(event)
        return closed

    def close(self) -> None:
        if pygame.display.get_init():
            self._window.destroy()


def _start_display() -> None:
    chosen = os.environ.get("SDL_VIDEODRIVER")
    desktop = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    reason = "neither DISPLAY nor WAYLAND_DISPLAY is set"
    if chosen or desktop or sys.platform != "linux":
        try:
            pygame.display.init()
        except pygame.error as error:
            reason = str(error)
        else:
            # Without a screen, SDL quietly falls back to a driver that shows nothing.
            if chosen or pygame.display.get_driver() not in ("offscreen", "dummy"):
                return
            pygame.display.quit()
            reason = f"the display {desktop!r} does not answer"
    raise NoDisplayError(
        f"cannot open a window: {reason}. Without a display, use render_mode='rgb_array' or "
        "'ansi', `memenvs record`, or `memenvs play --terminal`"
    )
