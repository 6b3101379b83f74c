"""The test that every core must pass, with explanations for the author of a new one."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn

from memenvs.baselines.networks.cores.base import State, checked_size
from memenvs.baselines.networks.cores.catalogue import build_core, resolve_core
from memenvs.baselines.networks.cores.outside import LayerCore

TIME, BATCH = 150, 5  # longer than two default attention windows
# The steps at which an episode starts, for each row.
STARTS: list[list[int]] = [[], [0, 9, 18, 27, 100], [1, 2, 3, 64, 149], [40, 63, 65], [75]]
CUE_GAP = 8
LONG_EPISODE = 10_000
TOLERANCE = 1e-4  # relative to the largest output: sums in another order round differently


class Finding(NamedTuple):
    """The outcome of one check."""

    name: str
    status: Literal["passed", "failed", "skipped"]
    explanation: str


def check_core(core: str | type[nn.Module], /, **options: Any) -> None:
    """Raise AssertionError, explaining each fault, unless the core passes `inspect_core`."""
    failed = [found for found in inspect_core(core, **options) if found.status == "failed"]
    if failed:
        raise AssertionError("\n".join(f"{found.name}: {found.explanation}" for found in failed))


def inspect_core(core: str | type[nn.Module], /, **options: Any) -> list[Finding]:
    """Run every check on a core: a built-in name, a class or "my_file.py:MyCore".

    Options go to its constructor. `input_size` is 48 and `hidden_size` 64 unless they are given.
    """
    found = resolve_core(core)
    input_size = checked_size("input_size", options.pop("input_size", 48))
    hidden_size = checked_size("hidden_size", options.pop("hidden_size", 64))
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        subject = _Subject(build_core(found, input_size, hidden_size, **options), input_size)
        findings = [_attempt("shapes", partial(_shapes, subject, hidden_size))]
        for name, check in _CHECKS.items():
            broken = [f.name for f in findings[:2] if f.status == "failed"]
            if broken:  # every comparison below would fail too, and mislead
                findings.append(Finding(name, "skipped", f"fix '{broken[0]}' first"))
            else:
                findings.append(_attempt(name, partial(check, subject)))
    return findings


class _Fault(Exception):
    """A check failed; the message explains."""


class _NotApplicable(Exception):
    """A check does not apply; the message says why."""


class _Subject:
    """A core, and a rollout with starts at the borders, back to back, and in one row never."""

    def __init__(self, core: Any, input_size: int) -> None:
        self.core = core
        for parameter in core.parameters():  # a weight that starts at zero could hide a fault
            parameter.detach().add_(0.01 * torch.randn_like(parameter))
        self.x = torch.randn(TIME, BATCH, input_size)
        self.starts = torch.zeros(TIME, BATCH, dtype=torch.bool)
        for row, steps in enumerate(STARTS):
            self.starts[steps, row] = True

    @torch.no_grad()
    def run(
        self, x: Tensor, starts: Tensor, piece: int = TIME, state: State | None = None
    ) -> tuple[Tensor, State]:
        """Feed a sequence `piece` steps at a time."""
        state = self.core.initial_state(x.shape[1]) if state is None else state
        outputs = []
        for inputs, flags in zip(x.split(piece), starts.split(piece), strict=True):
            y, state = self.core(inputs.clone(), state, flags.clone())
            outputs.append(y)
        return torch.cat(outputs), state


def _attempt(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, "passed", check())
    except _Fault as fault:
        return Finding(name, "failed", str(fault))
    except _NotApplicable as reason:
        return Finding(name, "skipped", str(reason))
    except Exception as error:
        ours = (__file__, str(Path(torch.__file__).parent))
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
        where = f" at {Path(theirs[-1].filename).name}:{theirs[-1].lineno}" if theirs else ""
        return Finding(name, "failed", f"the core raised {type(error).__name__}{where}: {error}")


def _expect_same(found: Tensor, expected: Tensor, fault: str) -> None:
    gap = float((found - expected).abs().max())
    if not gap <= TOLERANCE * float(expected.abs().max()) + 1e-7:
        raise _Fault(fault.replace("<gap>", f"{gap:.2g}"))


def _layout(state: object, batch: int, source: str) -> list[tuple[tuple[int, ...], torch.dtype]]:
    if not isinstance(state, tuple) or not all(isinstance(part, Tensor) for part in state):
        raise _Fault(
            f"{source} must give the state as a tuple of tensors, not {type(state).__name__}; "
            "for one tensor write (hidden,)"
        )
    for index, part in enumerate(state):
        if part.shape[:1] != (batch,):
            raise _Fault(
                f"{source} gave state[{index}] the shape {tuple(part.shape)} for a batch of "
                f"{batch}; the batch must come first, so that the trainer can pick out rows"
            )
    return [(tuple(part.shape), part.dtype) for part in state]


def _shapes(subject: _Subject, hidden_size: int) -> str:
    for time, batch in ((7, 3), (1, BATCH), (1, 1)):
        state = subject.core.initial_state(batch)
        before = _layout(state, batch, "initial_state")
        x, starts = subject.x[:time, :batch].clone(), subject.starts[:time, :batch].clone()
        result = subject.core(x, state, starts)
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[0], Tensor)):
            raise _Fault("forward must return the pair (y, state)")
        y, state = result
        if y.shape != (time, batch, hidden_size) or y.dtype != x.dtype:
            raise _Fault(
                f"y must be {x.dtype} of shape (time, batch, hidden_size) = "
                f"{(time, batch, hidden_size)}, not {y.dtype} of shape {tuple(y.shape)}"
            )
        after = _layout(state, batch, "forward")
        if after != before and not isinstance(subject.core, LayerCore):
            raise _Fault(
                f"the state went from {before} to {after}; it must keep its shapes and types, "
                "so keep a history in a buffer of fixed size"
            )
        if not y.isfinite().all():
            raise _Fault(f"y holds NaN or infinity within the first {time} steps")
    return "outputs are (time, batch, hidden_size), and the state keeps its shapes, batch first"


def _repeatable(subject: _Subject) -> str:
    _, state = subject.run(subject.x[:27], subject.starts[:27])
    arguments = (subject.x[27:50], subject.starts[27:50], *state)
    outputs = []
    for _ in range(2):
        x, starts, *parts = copies = [argument.clone() for argument in arguments]
        with torch.no_grad():
            outputs.append(subject.core(x, tuple(parts), starts)[0])
        for copy, argument in zip(copies, arguments, strict=True):
            if not torch.allclose(copy, argument, rtol=0, atol=0, equal_nan=True):
                raise _Fault(
                    "forward changed x, starts or the state in place, and the trainer uses them "
                    "again; write `h = h * keep`, not `h *= keep` or `h[starts] = 0`"
                )
    _expect_same(
        outputs[0],
        outputs[1],
        "the same call twice gave outputs <gap> apart. Remove dropout and other sampling (or draw "
        "from a counter in the state), and keep all memory in the state, none on self",
    )
    return "the same call gives the same result and leaves its arguments alone"


def _stepping(subject: _Subject) -> str:
    whole, _ = subject.run(subject.x, subject.starts)
    for piece in (1, 32):
        _expect_same(
            subject.run(subject.x, subject.starts, piece)[0],
            whole,
            f"feeding {piece} at a time gave outputs <gap> away from one call on all {TIME} steps. "
            "The agent acts step by step and learns from sequences, so the state must carry all "
            "that later steps use, and `starts` must be read at every step",
        )
    return "stepping and whole-sequence calls agree, across episode starts"


def _episodes(subject: _Subject) -> str:
    for piece in (TIME, 32):
        whole, _ = subject.run(subject.x, subject.starts, piece)
        for row, steps in enumerate(STARTS):
            for step in steps:
                x = subject.x.clone()
                x[:step, row] = 3 * torch.randn_like(x[:step, row])
                fault = (
                    f"after an episode start at step {step}, outputs still depend on the episode "
                    "before (by <gap>). Where starts[t] is true, put that row's whole state back "
                    "to its initial value before reading x[t]"
                )
                end = step + 32
                other, _ = subject.run(x[:end], subject.starts[:end], piece)
                _expect_same(other[step:, row], whole[step:end, row], fault)
                if piece == TIME:  # a clock that runs on would not show in the test above
                    fresh, _ = subject.run(subject.x[step:end], subject.starts[step:end])
                    _expect_same(fresh[:, row], whole[step:end, row], fault)
    return "nothing crosses an episode start"


def _rows(subject: _Subject) -> str:
    whole, _ = subject.run(subject.x, subject.starts)
    for row in range(BATCH):
        alone, _ = subject.run(subject.x[:, row, None], subject.starts[:, row, None])
        _expect_same(
            alone[:, 0],
            whole[:, row],
            f"row {row} alone gave outputs <gap> away from the same row in a batch. Rows are "
            "separate environments: look for batch norm, a sum or reshape over the wrong "
            "dimension, or one row's start resetting the others",
        )
    return "rows of a batch do not affect each other"


def _future(subject: _Subject) -> str:
    whole, _ = subject.run(subject.x, subject.starts)
    for step in (1, 13, 70, TIME - 1):
        x, starts = subject.x.clone(), subject.starts.clone()
        x[step:], starts[step] = 3 * torch.randn_like(x[step:]), ~starts[step]
        _expect_same(
            subject.run(x, starts)[0][:step],
            whole[:step],
            f"changing the inputs from step {step} on moved earlier outputs by <gap>. The agent "
            "cannot see the future: use a causal mask, and normalise over features, not time",
        )
    return "no output depends on a later input"


def _gradients(subject: _Subject) -> str:
    if not subject.core.initial_state(BATCH):
        raise _NotApplicable("the core has no state, so it is not meant to remember")
    with_starts = subject.starts[: CUE_GAP + 1].clone()
    for starts in (with_starts, torch.zeros_like(with_starts)):
        x = subject.x[: CUE_GAP + 1].clone().requires_grad_()
        y, _ = subject.core(x, subject.core.initial_state(BATCH), starts)
        subject.core.zero_grad()
        if y.requires_grad:
            (y[-1] * torch.randn_like(y[-1])).sum().backward()
        for name, tensor in [("x", x), *subject.core.named_parameters()]:
            if tensor.grad is not None and not tensor.grad.isfinite().all():
                raise _Fault(
                    f"the gradient of {name} holds NaN or infinity; look for log(0) or sqrt(0)"
                )
    if x.grad is None or not x.grad[0].any():
        raise _Fault(
            f"an output has no gradient with respect to the input {CUE_GAP} steps before it, so a "
            "reward cannot teach the agent what to store. Look for detach(), no_grad(), or a "
            "window shorter than that"
        )
    return f"gradients reach a cue {CUE_GAP} steps back"


def _ratio(subject: _Subject) -> str:
    """Act and then learn as PPO does: other rows, other mode, from a state stored midway."""
    x, starts, rows = subject.x[50:82], subject.starts[50:82], torch.tensor([3, 0, 2])
    subject.core.eval()
    try:
        _, stored = subject.run(subject.x[:50], subject.starts[:50], 1)
        acted, _ = subject.run(x, starts, 1, stored)
    finally:
        subject.core.train()
    replayed, _ = subject.core(x[:, rows], tuple(part[rows] for part in stored), starts[:, rows])
    head = torch.randn(acted.shape[-1], 4) / (acted.norm(dim=-1).mean() + 1e-9)
    old, new = ((y.detach() @ head).log_softmax(-1) for y in (acted[:, rows], replayed))
    _expect_same(
        (new - old).exp(),
        torch.ones_like(old),
        "before any update, PPO's probability ratio is <gap> away from 1. A minibatch replayed "
        "from its stored state, in train() mode and with gradients, must give what the agent "
        "computed while acting in eval() mode",
    )
    return "the PPO ratio is 1 before the first update"


def _finite(subject: _Subject) -> str:
    state, piece, steps = subject.core.initial_state(2), 100, LONG_EPISODE
    if isinstance(subject.core, LayerCore):  # each call reads the whole episode again
        piece = steps = LONG_EPISODE // 10
    for done in range(piece, steps + 1, piece):
        x = torch.randn(piece, 2, subject.x.shape[-1])
        x[:, 1] = subject.x[0, 0]  # an input that never changes piles up fastest
        y, state = subject.run(x, torch.zeros(piece, 2, dtype=torch.bool), state=state)
        if not y.isfinite().all() or any(part.isnan().any() for part in state):
            raise _Fault(
                f"the output or state overflowed within {done:,} steps of one episode. Keep "
                "decay factors at or below 1, or bound the state"
            )
    return f"outputs stay finite over {steps:,} steps"


_CHECKS: dict[str, Callable[[_Subject], str]] = {
    "repeatable": _repeatable,
    "stepping": _stepping,
    "episodes": _episodes,
    "rows": _rows,
    "future": _future,
    "gradients": _gradients,
    "ratio": _ratio,
    "finite": _finite,
}
