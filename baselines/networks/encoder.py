"""From any observation to a vector: each is packed into one row, which a small network reads."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from memenvs.baselines.networks.kernels.fused import is_stock, stock_weights
from memenvs.baselines.networks.kernels.layers import EPSILON, encode
from memenvs.engine.state import Array

NUMBERS, CATEGORIES, IMAGE = range(3)  # the order of the parts of a packed row
MAX_CATEGORIES = 2**20


class Leaf(NamedTuple):
    """One array inside an observation."""

    kind: int
    path: tuple[Any, ...]  # the keys and indices that lead to it
    space: Any

    @property
    def size(self) -> int:
        return math.prod(self.space.shape)

    def find(self, observations: Any) -> Array:
        for key in self.path:
            observations = observations[key]
        return np.asarray(observations)


class Packer:
    """Packs a batch of observations, however nested, into one array of rows."""

    def __init__(self, space: spaces.Space[Any]) -> None:
        self.leaves = sorted(_leaves(space, ()), key=lambda leaf: leaf.kind)
        if not self.leaves:
            raise ValueError("the observation space is empty")
        self.size = sum(leaf.size for leaf in self.leaves)
        only_images = all(leaf.kind == IMAGE for leaf in self.leaves)
        self.dtype = np.dtype(np.uint8 if only_images else np.float32)

    def pack(self, observations: Any) -> Array:
        """A new array of shape (batch, size). One observation alone gives one row."""
        parts = [leaf.find(observations).reshape(-1, leaf.size) for leaf in self.leaves]
        return np.concatenate(parts, axis=1, dtype=self.dtype, casting="unsafe")

    def is_batch(self, observations: Any) -> bool:
        """Whether there is a leading batch axis. ValueError if the shapes fit neither way."""
        for leaf in self.leaves:
            try:
                shape = leaf.find(observations).shape
            except (KeyError, IndexError, TypeError):
                raise ValueError(f"the observation has no part {list(leaf.path)}") from None
            if leaf.space.shape not in (shape, shape[1:]):
                raise ValueError(
                    f"this model takes observations of shape {leaf.space.shape}, or a batch of "
                    f"them, not {shape}; give it the view and dials that it was trained with"
                )
        return bool(shape != leaf.space.shape)


class Encoder(nn.Module):
    """Sums a linear map of numbers, embeddings of categories and a CNN of each image."""

    offsets: Tensor
    firsts: Tensor  # the row of `actions` at which each part of an action begins

    def __init__(self, packer: Packer, width: int) -> None:
        super().__init__()
        numbers, categories, images = (
            [leaf for leaf in packer.leaves if leaf.kind == kind] for kind in range(3)
        )
        self.sizes = [sum(leaf.size for leaf in group) for group in (numbers, categories)]
        self.sizes += [leaf.size for leaf in images]
        self.numbers = nn.Linear(self.sizes[0], width) if numbers else None
        self.categories = self._embedding(categories, width) if categories else None
        self.images = nn.ModuleList(ImageEncoder(leaf.space.shape, width) for leaf in images)
        # Keeps the core's input at one scale, whether 3 numbers are observed or 500.
        self.norm = nn.LayerNorm(width)
        self.actions: nn.Embedding | nn.Linear | None = None

    def hear(self, distribution: Any) -> None:
        """From now on also read the previous action, which at first changes nothing."""
        width, counts = len(self.norm.weight), getattr(distribution, "counts", None)
        if counts is None:
            self.actions = nn.Linear(distribution.size, width, bias=False)
        else:
            self.actions = nn.Embedding(1 + distribution.size, width)  # row 0 is for none
            self.register_buffer("firsts", torch.tensor([1, *counts[:-1]]).cumsum(0), False)
        nn.init.zeros_(self.actions.weight)

    def coded(self, actions: Tensor) -> Tensor:
        """Actions as `forward` reads them. Zeros stand for none."""
        return actions if isinstance(self.actions, nn.Linear) else actions + self.firsts

    def no_actions(self, batch: int) -> Tensor:
        if isinstance(self.actions, nn.Linear):
            return self.actions.weight.new_zeros(batch, self.actions.in_features)
        return self.firsts.new_zeros(batch, len(self.firsts))

    def forward(self, rows: Tensor, *previous: Tensor) -> Tensor:
        if weights := self.kernel_weights():
            return encode(rows, *weights, *previous)[0]
        numbers, categories, *images = rows.split(self.sizes, dim=-1)
        kind = self.norm.weight.dtype
        parts = [read(image.to(kind)) for read, image in zip(self.images, images, strict=True)]
        if self.numbers is not None:
            parts.append(self.numbers(numbers.to(kind)))
        if self.categories is not None:
            parts.append(self.categories(categories.long() + self.offsets).sum(-2))
        if isinstance(self.actions, nn.Linear):
            parts.append(self.actions(previous[0].to(kind)))
        elif self.actions is not None:
            parts.append(self.actions(*previous).sum(-2))
        return torch.relu_(self.norm(sum(parts[1:], parts[0])))

    def kernel_weights(self) -> tuple[Tensor, ...]:
        """The weights, as `encode` takes them. Empty if the layers must be called instead."""
        actions = self.actions
        if any(self.sizes[1:]) or not (actions is None or is_stock(actions, nn.Embedding)):
            return ()
        weights = stock_weights((self.numbers, nn.Linear), (self.norm, nn.LayerNorm))
        if not weights or self.norm.eps != EPSILON:
            return ()
        return weights if actions is None else (*weights, actions.weight)

    def _embedding(self, leaves: list[Leaf], width: int) -> nn.Embedding:
        counts = np.concatenate([category_counts(leaf.space) for leaf in leaves])
        if counts.sum() > MAX_CATEGORIES:
            raise ValueError(f"observations may have {MAX_CATEGORIES:,} categories in all")
        starts = np.concatenate([np.ravel(leaf.space.start) for leaf in leaves])
        offsets = torch.as_tensor(counts.cumsum() - counts - starts)
        self.register_buffer("offsets", offsets, persistent=False)
        embedding = nn.Embedding(int(counts.sum()), width)
        nn.init.normal_(embedding.weight, std=(3 * int(counts.sum())) ** -0.5)  # as a Linear's
        return embedding


class ImageEncoder(nn.Module):
    """Strided convolutions until the picture is at most 8 x 8, then a linear map."""

    def __init__(self, shape: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.shape = shape
        self.channels_last = shape[2] <= shape[0]
        channels, height, across = (shape[2], *shape[:2]) if self.channels_last else shape
        layers: list[nn.Module] = []
        while not layers or max(height, across) > 8:
            if not layers and min(height, across) >= 32:
                kernel, stride, padding = 4, 4, 0
            else:
                kernel, stride, padding = 3, 2 if max(height, across) > 8 else 1, 1
            out = 32 if layers else 16
            layers += [nn.Conv2d(channels, out, kernel, stride, padding), nn.ReLU()]
            channels = out
            height, across = ((n + 2 * padding - kernel) // stride + 1 for n in (height, across))
        linear = nn.Linear(channels * height * across, width)
        self.layers = nn.Sequential(*layers, nn.Flatten(), linear)
        for layer in self.layers:
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight)

    def forward(self, rows: Tensor) -> Tensor:
        images = rows.reshape(-1, *self.shape) / 255.0
        if self.channels_last:
            images = images.permute(0, 3, 1, 2)
        features: Tensor = self.layers(images)
        return features.reshape(*rows.shape[:-1], -1)


def category_counts(space: Any) -> Array:
    """How many values each entry of a Discrete or MultiDiscrete space has."""
    return np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).astype(np.int64)


def _leaves(space: spaces.Space[Any], path: tuple[Any, ...]) -> Iterator[Leaf]:
    if isinstance(space, spaces.Dict):
        for key, part in space.spaces.items():
            yield from _leaves(part, (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, part in enumerate(space.spaces):
            yield from _leaves(part, (*path, index))
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        yield Leaf(CATEGORIES, path, space)
    elif isinstance(space, spaces.Box | spaces.MultiBinary):
        is_image = len(space.shape) == 3 and space.dtype == np.uint8
        yield Leaf(IMAGE if is_image else NUMBERS, path, space)
    else:
        raise ValueError(
            f"cannot learn from {type(space).__name__} observations; use Box, Discrete, "
            "MultiDiscrete, MultiBinary, or a Tuple or Dict of them (on our tasks, view='array')"
        )
