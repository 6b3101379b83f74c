"""Bounded stores of sequences: the latest ones, and an even sample of a whole life."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
import torch
from torch import Tensor

from memenvs.baselines.algorithms.collector import Rollout
from memenvs.baselines.lifelong.options import MAX_STORED
from memenvs.engine.state import Array
from memenvs.support.tensors import tensor_bytes

BITS = (8, 16, 32)
_LEVELS = 127


def checked_bits(value: Any) -> int:
    if type(value) is not int or value not in BITS:
        raise ValueError(f"stored_bits must be 8, 16 or 32, not {value!r:.80}")
    return value


def halved(tensor: Tensor) -> Tensor:
    """Real numbers in 16 bits, cut at the largest that those hold. Others stay as they are."""
    most = torch.finfo(torch.float16).max
    return tensor.clamp(-most, most).half() if tensor.is_floating_point() else tensor


def quantised(tensor: Tensor, over: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """Bytes, and the scales to multiply them by. Numbers along the axes `over` share a scale."""
    scales = tensor.abs().amax(over, keepdim=True).clamp(min=1e-30) / _LEVELS
    return (tensor / scales).round().to(torch.int8), scales


class Replay:
    """Two buffers in one block of memory: `recent` places, then `reservoir` places.

    With fewer than 32 `bits`, sequences are stored as `narrowed` gives them. With a `limit` in
    bytes, the reservoir has as many places as fit.
    """

    def __init__(
        self, recent: int, reservoir: int, bits: int = 32, limit: int | None = None
    ) -> None:
        self.recent = recent
        self.reservoir = reservoir
        self.bits, self.limit = bits, limit
        self.seen = 0  # sequences offered so far
        self.stored: Rollout | None = None
        self.layout: tuple[Tensor, ...] = ()

    def add(self, rollout: Rollout, random: np.random.Generator) -> None:
        """Offer every sequence to both buffers."""
        if self.stored is None:
            self.stored = self._allocate(rollout)
        sources: dict[int, int] = {}  # place -> sequence; a later one replaces an earlier
        for sequence in range(rollout.sequences):
            if self.recent:
                sources[self.seen % self.recent] = sequence
            place = self.seen if self.seen < self.reservoir else int(random.integers(self.seen + 1))
            if place < self.reservoir:
                sources[self.recent + place] = sequence
            self.seen += 1
        if not sources:
            return
        places = self._indices(np.array(list(sources), int))
        chosen = self._indices(np.array(list(sources.values()), int))
        kept = self.narrowed(rollout.select(chosen))
        for (target, axis), (source, _) in zip(_tensors(self.stored), _tensors(kept), strict=True):
            target.index_copy_(axis, places, source)

    def sample(self, count: int, recent_share: float, random: np.random.Generator) -> Rollout:
        """Sequences drawn with replacement, each from the recent buffer with that chance."""
        assert self.stored is not None
        from_recent = random.random(count) < (recent_share if self.recent else 0)
        sizes = np.minimum(self.seen, np.where(from_recent, self.recent, self.reservoir))
        places = random.integers(sizes) + np.where(from_recent, 0, self.recent)
        return self.widened(
            self.stored.select(self._indices(places)), self.seen + int(places.sum())
        )

    @property
    def nbytes(self) -> int:
        sequences = [] if self.stored is None else _tensors(self.stored)
        return tensor_bytes([*self.layout, *(tensor for tensor, _ in sequences)])

    def state(self) -> dict[str, Any]:
        """All that `restore` needs."""
        stored = None if self.stored is None else vars(self.stored)
        return {"seen": self.seen, "stored": stored}

    def restore(self, state: dict[str, Any]) -> None:
        self.seen = state["seen"]
        self.stored = None if state["stored"] is None else Rollout(**state["stored"])
        if self.stored is not None:
            self.reservoir = self.stored.sequences - self.recent

    def narrowed(self, rollout: Rollout) -> Rollout:
        """In 16 bits, without what replay never reads. With 8, observations take a byte a number.

        Each sequence's scale for them then follows the core's state.
        """
        if self.bits == 32:
            return rollout
        small = {k: halved(v) for k, v in vars(rollout).items() if isinstance(v, Tensor)}
        small |= {"advantages": rollout.advantages[:0], "returns": rollout.returns[:0]}
        if rollout.logits.shape[-1] < 2**15 and not rollout.actions.is_floating_point():
            small["actions"] = rollout.actions.short()
        state = tuple(map(halved, rollout.state))
        if self.bits == 8 and rollout.observations.is_floating_point():
            small["observations"], scales = quantised(rollout.observations, (0, 2))
            state += (scales[0],)
        return dataclasses.replace(rollout, state=state, **small)

    def widened(self, rollout: Rollout, seed: int) -> Rollout:
        """The inverse of `narrowed`, up to rounding. The seed is for what must be made up."""
        if self.bits == 32:
            return rollout

        def wide(tensor: Tensor) -> Tensor:
            return tensor.float() if tensor.dtype == torch.float16 else tensor

        full = {k: wide(v) for k, v in vars(rollout).items() if isinstance(v, Tensor)}
        if rollout.actions.dtype == torch.int16:
            full["actions"] = rollout.actions.long()
        state = tuple(map(wide, rollout.state))
        if rollout.observations.dtype == torch.int8:
            full["observations"], state = rollout.observations * state[-1], state[:-1]
        return dataclasses.replace(rollout, state=state, **full)

    def laid_out(self, rollout: Rollout) -> tuple[Tensor, ...]:
        """What is kept once for all sequences, from the first rollout."""
        return ()

    def _allocate(self, rollout: Rollout) -> Rollout:
        self.layout = self.laid_out(rollout)
        one = self.narrowed(rollout.select(rollout.actions.new_zeros(1, dtype=torch.long)))
        each = tensor_bytes(tensor for tensor, _ in _tensors(one))
        if self.limit is not None:
            self.reservoir = (self.limit - tensor_bytes(self.layout)) // each - self.recent
            if self.reservoir < 1:
                least = each * (self.recent + 1) + tensor_bytes(self.layout)
                raise ValueError(
                    f"stored_limit must be at least {least:,}, which holds the "
                    f"recent buffer and one more sequence, not {self.limit:,}"
                )
        size = self.recent + self.reservoir
        if each * size > MAX_STORED:
            raise ValueError(
                f"the replay buffers need {each * size / 2**30:.0f} GiB, and the limit is "
                f"{MAX_STORED // 2**30} GiB; lower recent_steps or reservoir_steps"
            )
        return one.select(rollout.actions.new_zeros(size, dtype=torch.long))

    def _indices(self, places: Array) -> Tensor:
        assert self.stored is not None
        return torch.from_numpy(places).to(self.stored.starts.device, torch.int64)


def _tensors(rollout: Rollout) -> list[tuple[Tensor, int]]:
    """Each tensor, with the axis along which its sequences lie."""
    steps = (getattr(rollout, field.name) for field in dataclasses.fields(rollout))
    found = [(tensor, 1) for tensor in steps if isinstance(tensor, Tensor)]
    return found + [(part, 0) for part in rollout.state]
