"""Replay that spends as few bits as it can on each column of the observations."""

from __future__ import annotations

import dataclasses
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from memenvs.baselines.algorithms.collector import Rollout
from memenvs.baselines.lifelong.clear import Clear
from memenvs.baselines.lifelong.options import own_options
from memenvs.baselines.lifelong.replay import Replay
from memenvs.support.checks import checked_number

# For each number of bits, the even step that loses least of a standard normal number (Max, 1960).
_STEPS = {1: 1.596, 2: 0.996, 4: 0.335}
_POLICY_BITS = 4  # for the chance of each action
_FIXED: dict[str, Any] = {"stored_bits": 16, "replay_weight": 0.0, "value_cloning": 0.0}
_UNREAD = ("log_probs", "values", "rewards", "ends", "next_values")  # by cloning


class Packed(Clear):
    """`Clear`'s cloning of the policy, from a store that packs or drops columns.

    The first rollout shows which columns are flags, and each of those takes one bit. It stores no
    rewards and no values. It has those of `Clear`'s options that need none.

    Args:
        column_bits: Bits for each other column that is kept: 1, 2 or 4.
        kept_columns: The share of those that is kept. The rest are drawn afresh for each replay.
        sharpness: The power to which the stored chances are raised. Above 1, doubts are lessened.
        confidence: A step is cloned only if its likeliest action had at least this chance.
    """

    def __init__(
        self,
        env: Any,
        *,
        column_bits: int = 2,
        kept_columns: float = 1.0,
        sharpness: float = 1.0,
        confidence: float = 0.0,
        **settings: Any,
    ) -> None:
        if type(column_bits) is not int or column_bits not in _STEPS:
            raise ValueError(f"column_bits must be 1, 2 or 4, not {column_bits!r:.80}")
        self.column_bits = column_bits
        self.kept_columns = checked_number("kept_columns", kept_columns, 0.0, 1.0)
        self.sharpness = checked_number("sharpness", sharpness, 1.0, 100.0)
        self.confidence = checked_number("confidence", confidence, 0.0, 1.0)
        if taken := _FIXED.keys() & settings.keys():
            raise ValueError(f"packed has no option {min(taken)!r}; clear has")
        super().__init__(env, **_FIXED, **settings)
        sizes = self.replay.recent, self.replay.reservoir, self.stored_limit
        self.replay = PackedReplay(
            *sizes, self.column_bits, self.kept_columns, self.sharpness, self.confidence
        )

    def hyperparameters(self) -> dict[str, Any]:
        return super().hyperparameters() | {
            name: getattr(self, name) for name in own_options(Packed)
        }


class PackedReplay(Replay):
    """Keeps no state of the core, so only the steps from an episode's start on are valid."""

    def __init__(
        self,
        recent: int,
        reservoir: int,
        limit: int | None,
        column_bits: int,
        share: float,
        sharpness: float,
        confidence: float,
    ) -> None:
        super().__init__(recent, reservoir, 16, limit)
        self.column_bits, self.share = column_bits, share
        self.sharpness, self.confidence = sharpness, confidence

    def state(self) -> dict[str, Any]:
        return super().state() | {"layout": self.layout}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.layout = state["layout"]

    def narrowed(self, rollout: Rollout) -> Rollout:
        is_flag, mean, deviation, *_ = self.layout
        flags, others = (rollout.observations[..., kind] for kind in (is_flag, ~is_flag))
        if not _flags(flags).all():
            raise ValueError("a column that held only 0 and 1 has another value now; use clear")
        count, bits = round(self.share * len(mean)), self.column_bits
        levels = ((others - mean) / deviation)[..., :count] / _STEPS[bits] + 2 ** (bits - 1)
        logits = rollout.logits
        if rollout.masks is not None:
            logits = logits.masked_fill(~rollout.masks, torch.finfo(logits.dtype).min)
        odds = (logits - logits.amax(-1, keepdim=True)).exp()
        chances = odds**self.sharpness * (2**_POLICY_BITS - 1)
        valid = (
            rollout.valid & (rollout.starts.cumsum(0) > 0) & (1 / odds.sum(-1) >= self.confidence)
        )
        flags = torch.cat([flags, rollout.starts[..., None], valid[..., None]], -1)
        rows = torch.cat([_packed(flags, 1), _packed(levels.clamp(0, 2**bits - 1), bits)], -1)
        small: dict[str, Any] = {"logits": _packed(chances.round(), _POLICY_BITS), "state": ()}
        small |= {name: getattr(rollout, name)[:0] for name in (*_UNREAD, "starts", "valid")}
        return super().narrowed(dataclasses.replace(rollout, observations=rows, **small))

    def widened(self, rollout: Rollout, seed: int) -> Rollout:
        is_flag, mean, deviation, actions, *state = self.layout
        count, flag_count = round(self.share * len(mean)), len(is_flag) - len(mean) + 2
        first, rows, bits = -(-flag_count // 8), rollout.observations, self.column_bits
        flags = _unpacked(rows[..., :first], 1, flag_count)
        levels = _unpacked(rows[..., first:], bits, count) - (2**bits - 1) / 2
        scale = 2.0 if bits == 1 else _STEPS[bits]  # which keeps the variance
        dropped = *rows.shape[:2], len(mean) - count
        drawn = torch.randn(dropped, generator=torch.Generator().manual_seed(seed)).to(rows.device)
        others = mean + deviation * torch.cat([scale * levels, drawn], -1)
        order = torch.argsort(~is_flag, stable=True).argsort()
        chances = _unpacked(rollout.logits, _POLICY_BITS, int(actions))
        full: dict[str, Any] = dict.fromkeys(_UNREAD, torch.zeros_like(flags[..., 0]))
        full |= {"starts": flags[..., -2].bool(), "valid": flags[..., -1].bool()}
        return dataclasses.replace(
            super().widened(rollout, seed),
            observations=torch.cat([flags[..., :-2], others], -1)[..., order],
            logits=chances.clamp(min=0.1).log(),  # a chance that was rounded to 0 was not 0
            state=tuple(part.expand(rollout.sequences, *part.shape[1:]).clone() for part in state),
            **full,
        )

    def laid_out(self, rollout: Rollout) -> tuple[Tensor, ...]:
        rows = rollout.observations.flatten(0, 1).float()
        is_flag = _flags(rows).all(0)
        mean, deviation = rows.mean(0)[~is_flag], rows.std(0, correction=0)[~is_flag]
        blank = (torch.zeros_like(part[:1]) for part in rollout.state)
        actions = rollout.actions.new_tensor(rollout.logits.shape[-1])
        return is_flag, mean, deviation.clamp(min=1e-6), actions, *blank


def _flags(numbers: Tensor) -> Tensor:
    return (numbers == 0) | (numbers == 1)


def _packed(levels: Tensor, bits: int) -> Tensor:
    """Whole numbers below 2**bits, in bytes along the last axis."""
    shifts = torch.arange(0, 8, bits, device=levels.device)
    whole = functional.pad(levels.long(), (0, -levels.shape[-1] % len(shifts)))
    grouped = whole.reshape(*whole.shape[:-1], whole.shape[-1] // len(shifts), len(shifts))
    return (grouped << shifts).sum(-1).to(torch.uint8)


def _unpacked(rows: Tensor, bits: int, count: int) -> Tensor:
    shifts = torch.arange(0, 8, bits, dtype=torch.uint8, device=rows.device)
    levels: Tensor = (rows[..., None] >> shifts) & 2**bits - 1
    return levels.flatten(-2)[..., :count].float()
