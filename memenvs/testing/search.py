"""`check_env`: explore an environment, run every check on what was found, and shrink the faults."""

from __future__ import annotations

import contextlib
import functools
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import gymnasium as gym

from memenvs.engine.seeds import checked_seed
from memenvs.support.checks import checked_integer, checked_number
from memenvs.testing.catalogue import CHECKS, Check, checked_names
from memenvs.testing.checks.design import variants
from memenvs.testing.exploration import Explorer
from memenvs.testing.listings import listing, literal, with_imports
from memenvs.testing.scripts import (
    Env,
    Fault,
    NotApplicable,
    NothingToCheck,
    Subject,
    Trace,
    describe,
    globals_kept,
)
from memenvs.testing.shrinking import Replay, Shrinker, attempt
from memenvs.testing.teams import is_team, make_joint

STEPS = 5000
MAX_STEPS = 1_000_000


@dataclass(frozen=True)
class Finding:
    """One check's verdict. `code` reproduces a failure or a warning, given your `make_env`."""

    name: str
    status: Literal["passed", "failed", "warning", "skipped"]
    explanation: str = ""
    code: str = ""

    def __str__(self) -> str:
        head = f"{self.name}: {self.explanation or self.status}"
        return f"{head}\n\n{textwrap.indent(self.code, '    ')}" if self.code else head


def check_env(make_env: Callable[..., Env], **options: Any) -> None:
    """Raise AssertionError, with code that reproduces each fault, unless every check passes.

    `make_env` returns a new environment on each call. The options are those of `inspect_env`.
    """
    __tracebackhide__ = True
    findings = inspect_env(make_env, **options)
    for finding in findings:
        if finding.status == "warning":
            warnings.warn(str(finding), stacklevel=2)
    if failed := [finding for finding in findings if finding.status == "failed"]:
        names = ", ".join(finding.name for finding in failed)
        raise AssertionError("\n\n".join([f"failed checks: {names}", *map(str, failed)]))
    if all(finding.status == "skipped" for finding in findings):
        raise AssertionError("\n".join(["nothing was checked", *map(str, findings)]))


def inspect_env(
    make_env: Callable[..., Env],
    *,
    skip: str | Iterable[str] = (),
    only: str | Iterable[str] | None = None,
    steps: int = STEPS,
    seed: int = 0,
    actions: Sequence[Any] = (),
    max_return: float | None = None,
    solver: Any = None,
    needs_memory: bool = False,
    dials: Mapping[str, Any] | None = None,
    fingerprint: str | None = None,
) -> list[Finding]:
    """Run the checks and return each one's verdict.

    Args:
        make_env: Returns a new Gymnasium or PettingZoo parallel environment on each call.
        skip: Names of checks to leave out.
        only: Names of the only checks to run.
        steps: About how many steps to explore. Three tenths go to the longest script.
        seed: Of the search. The same seed explores the same scripts.
        actions: Examples to try often, such as the commands of a text game.
        max_return: No episode's summed reward may be higher.
        solver: An agent with `reset()` and `act(observation)`. It leads the search deep into
            episodes, and must win: `info["is_success"]`, or else a positive return.
        needs_memory: The solver must lose when it is reset before every step, and `info` must
            not give its moves away.
        dials: Keywords of `make_env`, each with a value other than its default. Each must change
            some episode, and observations must still fit the space.
        fingerprint: What that check reported for the released rules, which must still give it.
    """
    left_out = checked_names(skip)
    chosen = list(CHECKS) if only is None else checked_names(only)
    if needs_memory and solver is None:
        raise ValueError("needs_memory=True needs a solver")
    if solver is not None and not (hasattr(solver, "reset") and hasattr(solver, "act")):
        raise TypeError("the solver needs reset() and act(observation)")
    if max_return is not None:
        max_return = checked_number("max_return", max_return, -1e300, 1e300)
    subject = Subject(
        make_env,
        max_return=max_return,
        solver=solver,
        needs_memory=needs_memory,
        dials=dict(dials or {}),
        actions=list(actions),
        fingerprint=None if fingerprint is None else str(fingerprint),
        steps=checked_integer("steps", steps, 1, MAX_STEPS),
        seed=checked_seed(seed),
    )
    with session(subject):
        search = _Search(subject)
        return [
            Finding(name, "skipped", "as asked") if name in left_out else search.verdict(name)
            for name in CHECKS
            if name in chosen
        ]


@contextlib.contextmanager
def session(subject: Subject) -> Iterator[None]:
    """Make sure of `make_env`; afterwards stop any workers and restore the global generators."""
    with globals_kept(), warnings.catch_warnings(), subject.resources:
        warnings.simplefilter("ignore")  # hundreds of environments would each repeat theirs
        if isinstance(subject.make_env, gym.Env) or not callable(subject.make_env):
            raise TypeError(
                "make_env must be a function that makes an environment, such as "
                f"lambda: gym.make('CartPole-v1'), not {subject.make_env!r:.80}"
            )
        with subject.fresh() as first:
            if is_team(first):
                subject.make_env = functools.partial(make_joint, subject.make_env)
        with subject.fresh() as first, subject.fresh() as second:
            if not isinstance(first, gym.Env):
                raise TypeError(
                    "make_env must return a gymnasium.Env or a PettingZoo ParallelEnv, "
                    f"not {first!r:.80}"
                )
            if first.unwrapped is second.unwrapped:
                raise ValueError("make_env must make a new environment on each call")
        yield


class _Search:
    """The scripts explored on one subject, and the verdicts so far."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.verdicts: dict[str, Finding] = {}

    @functools.cached_property
    def traces(self) -> list[Trace]:
        return Explorer(self.subject).traces()

    @functools.cached_property
    def turned(self) -> list[_Search]:
        return [_Search(variant) for variant in variants(self.subject)]

    def verdict(self, name: str) -> Finding:
        if name not in self.verdicts:
            try:
                self.verdicts[name] = self._run(name)
            except NotApplicable as reason:
                self.verdicts[name] = Finding(name, "skipped", str(reason))
        return self.verdicts[name]

    def _run(self, name: str) -> Finding:
        check, subject = CHECKS[name], self.subject
        status: Literal["warning", "failed"] = "warning" if check.warns else "failed"
        try:
            if name == "action_space" and not self._has_outside_actions():
                raise NotApplicable("no solver or actions were given, and info lists no commands")
            if check.survey:
                check.survey(subject, self.traces)
            failure = check.replay and self._first_failure(check, check.replay)
        except NotApplicable:
            raise
        except Exception as error:
            self._excuse(name)
            fault = error if isinstance(error, Fault) else Fault(f"it raised {describe(error)}")
            return Finding(name, status, str(fault), fault.code or self._rerun(name))
        if failure is None:
            return Finding(name, "passed")
        self._excuse(name)
        failure.run()
        code = listing(name, failure.subject, failure.calls)
        return Finding(name, status, str(failure.fault), code)

    def _has_outside_actions(self) -> bool:
        """Whether the scripts hold actions that were not drawn from the space itself."""
        infos = (result["info"] for _, result in self.traces[0].results())
        listed = any("'admissible_commands'" in str(info) for info in infos)
        return self.subject.solver is not None or bool(self.subject.actions) or listed

    def _first_failure(self, check: Check, replay: Replay) -> Shrinker | None:
        """A script that has nothing to check is passed over, but some script must have."""
        searches = [self, *(self.turned if check.per_dial else ())]
        explored = ((one.subject, t) for one in searches for t in one.traces[: check.scripts])
        checked, idle = False, None
        for subject, trace in check.hunt(self.subject) if check.hunt else explored:
            try:
                if not trace.snapshots and check is not CHECKS["crash"]:
                    raise NothingToCheck("its first reset raises")
                fault = attempt(replay, subject, trace)
            except NothingToCheck as reason:
                idle = reason
                continue
            if fault:
                return Shrinker(replay, subject, trace, fault, Explorer(subject).simple)
            checked = True
        if idle and not checked:
            raise idle
        return None

    def _excuse(self, name: str) -> None:
        """Raise NotApplicable if this check's failure may be an echo of another's."""
        # Gymnasium's checker stops at its first complaint, which ours would have made better.
        for needed in list(self.verdicts) if name == "gymnasium" else CHECKS[name].needs:
            # Without repeatable episodes no replay means anything, even if that check is skipped.
            known = needed == "seeding" or needed in self.verdicts
            if known and self.verdict(needed).status == "failed":
                raise NotApplicable(f"it cannot be judged while {needed} fails")

    def _rerun(self, name: str) -> str:
        """The reproduction of a fault that no single script shows."""
        subject = self.subject
        options = {
            "only": repr(name),
            "steps": subject.steps != STEPS and subject.steps,
            "seed": subject.seed,
            "actions": subject.actions and literal(subject.actions),
            "max_return": name == "farming" and repr(subject.max_return),
            "solver": subject.solver is not None and "solver",
            "needs_memory": name in ("needs_memory", "info_leak"),
            "fingerprint": name == "fingerprint" and repr(subject.fingerprint),
            "dials": name == "dials" and literal(subject.dials),
        }
        given = ", ".join(f"{key}={value}" for key, value in options.items() if value)
        return with_imports(f"check_env(make_env, {given})", "check_env")
