"""Rendering works with no display, shows something, and leaves the episode alone."""

from __future__ import annotations

import dataclasses
import functools
import os
from unittest import mock

import gymnasium as gym
import numpy as np

from memenvs.testing.scripts import Fault, NotApplicable, Subject, Trace, describe, perform
from memenvs.testing.snapshots import Snapshot, freeze

_LONGEST_SCRIPT = 150  # frames are slow, so only the start of a script is drawn
_CHANGES = 4  # different observations, among which the frame must change


def render(subject: Subject, trace: Trace) -> None:
    frames: set[Snapshot] = set()
    observations: set[Snapshot] = set()
    # Wayland and the sound server are both found through XDG_RUNTIME_DIR.
    with mock.patch.dict(os.environ, XDG_RUNTIME_DIR=os.devnull, SDL_AUDIODRIVER="dummy"):
        for name in ("DISPLAY", "WAYLAND_DISPLAY"):
            os.environ.pop(name, None)
        with _drawing(subject).fresh() as env:
            observation = None
            for index, call in list(trace)[:_LONGEST_SCRIPT]:
                result = perform(env, call)
                trace.expect(index, result, "rendering changed the episode")
                observation = result["observation"] if result else observation
                if call.method != "fork" and (len(frames) > 1 or index > 3 * _CHANGES):
                    continue
                try:
                    frame = env.render()
                except (ImportError, gym.error.DependencyNotInstalled) as error:
                    raise NotApplicable(describe(error)) from None
                except Exception as error:
                    message = f"with no display, render raised {describe(error)}"
                    raise Fault(message, index) from None
                subject.spent += 100
                if problem := _flaw(frame, env.render_mode):
                    raise Fault(f"with no display, the frame {problem}", index)
                frames.add(freeze(frame))
                observations.add(freeze(observation))
                if len(frames) == 1 and len(observations) >= _CHANGES and index >= 3 * _CHANGES:
                    raise Fault("observations change, but every frame is the same", index)


def _drawing(subject: Subject) -> Subject:
    """The subject, or the same environment in a mode that returns frames."""
    with subject.fresh() as env:
        if env.render_mode in ("rgb_array", "ansi"):
            return subject
        modes = [m for m in ("rgb_array", "ansi") if m in env.metadata.get("render_modes", ())]
        if not modes:
            raise NotApplicable("it has no 'rgb_array' or 'ansi' mode")
        if env.spec is None or any(layer.kwargs is None for layer in env.spec.additional_wrappers):
            raise NotApplicable("make_env gives no render_mode, and no spec to make one from")
        maker = functools.partial(gym.make, env.spec, render_mode=modes[0])
    try:
        maker().close()
    except TypeError as error:
        raise Fault(f"it declares the mode {modes[0]!r}, but refuses it: {error}", 0) from None
    return dataclasses.replace(subject, make_env=maker)


def _flaw(frame: object, mode: str | None) -> str:
    if mode == "ansi":
        text = frame.getvalue() if hasattr(frame, "getvalue") else frame
        return "" if isinstance(text, str) and text.strip() else f"is {text!r:.80}, not text"
    if not isinstance(frame, np.ndarray):
        return f"is {frame!r:.80}, not an array"
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3:
        return f"is {frame.dtype} of shape {frame.shape}, not uint8 of (height, width, 3)"
    return "is blank" if not frame.size or not frame.any() or frame.min() == 255 else ""
