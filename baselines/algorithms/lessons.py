"""Whole episodes with a teacher's actions, and the one reader of Minari datasets."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from memenvs.baselines.config.folder import Spaces, check_spaces
from memenvs.baselines.networks.encoder import Packer
from memenvs.baselines.networks.policy import MemoryPolicy, masks_in_view
from memenvs.engine.state import Array
from memenvs.engine.views import View
from memenvs.evaluation.foreign import flat_masks
from memenvs.support.checks import require
from memenvs.support.files import copy_of, read_json

MAX_LESSON_BYTES = 2**33


@dataclass(frozen=True)
class Lessons:
    """Episodes side by side, padded to the longest. Arrays start with (time, episode)."""

    observations: Array  # packed rows
    masks: Array | None
    actions: Array  # (time, episode, parts)
    taught: Array  # False in the padding, and where the teacher has nothing to say
    lengths: Array  # (episode,)
    hidden: Array | None = None  # the task's hidden state, if `hidden_coef` asks for it
    played: Array | None = None  # the actions that were taken, where not always the teacher's

    def minibatches(self, steps: int) -> Iterator[Array]:
        """Groups of episodes of like length, each about `steps` in size with its padding."""
        order = np.argsort(-self.lengths, kind="stable")
        while len(order):
            groups = max(1, round(len(order) * int(self.lengths[order[0]]) / steps))
            size = math.ceil(len(order) / groups)
            yield order[:size]
            order = order[size:]


def check_size(size: int, remedy: str) -> None:
    """Refuse episodes that would take this many bytes, if they could not be held."""
    if size > MAX_LESSON_BYTES:
        raise ValueError(
            f"these episodes need {size / 2**30:.0f} GiB, and the limit is "
            f"{MAX_LESSON_BYTES // 2**30} GiB; {remedy}"
        )


class Demonstration(NamedTuple):
    """Packed observations, the action on each, and their masks."""

    observations: Array
    actions: Array
    masks: Array | None = None


class Dataset:
    """A dataset's episodes in memory, as a policy reads them. A task's text is read as arrays."""

    def __init__(
        self, name: str, policy: MemoryPolicy, own: Spaces, view: View | None, use_masks: bool
    ) -> None:
        dataset = open_dataset(name)
        worded = isinstance(dataset.observation_space, spaces.Text)
        if not (worded and view is not None and view.name == "array"):
            try:
                check_spaces(own, dataset)
            except ValueError as error:
                raise ValueError(
                    f"the dataset {name} is of another task or view: {error}"
                ) from None
        self.episodes: list[Demonstration] = []
        for episode in each_episode(dataset, policy.packer):
            observations, actions = episode.observations, episode.actions
            if worded and view is not None:
                observations, actions = _from_words(view, observations, actions, name)
            rows, masks = policy.packer.pack(observations)[:-1], None
            if use_masks:
                masks = (
                    masks_in_view(view, rows)
                    if view
                    else flat_masks(episode.infos["action_mask"][:-1])
                )
            self.episodes.append(Demonstration(rows, as_taken(actions, own.action_space), masks))

    def sample(self, count: int, random: np.random.Generator) -> Lessons:
        """This many episodes, all different if the dataset has enough."""
        total = len(self.episodes)
        return lessons_of([self.episodes[i] for i in random.choice(total, count, count > total)])


def lessons_of(episodes: Sequence[Demonstration]) -> Lessons:
    """Episodes side by side. An action that was ruled out, or was no command, teaches nothing."""
    lengths = np.array([len(episode.actions) for episode in episodes])

    def padded(columns: Sequence[Any]) -> Array:
        table = np.zeros((lengths.max(), len(columns), columns[0].shape[1]), columns[0].dtype)
        for place, column in enumerate(columns):
            table[: len(column), place] = column
        return table

    observations, actions, masks = zip(*episodes, strict=True)
    taken, allowed = padded(actions), None if masks[0] is None else padded(masks)
    taught = np.arange(lengths.max())[:, None] < lengths
    if taken.dtype.kind == "i":
        taught &= (taken >= 0).all(-1)
        taken = taken.clip(0)
    if allowed is not None and taken.shape[-1] == 1:
        taught &= np.take_along_axis(allowed, taken, -1)[..., 0]
    return Lessons(padded(observations), allowed, taken, taught, lengths)


def open_dataset(name: str) -> Any:
    """The `MinariDataset` of this path or id."""
    folder = dataset_folder(name)
    import minari

    dataset = minari.MinariDataset(folder)
    if not dataset.total_episodes:
        raise ValueError(f"the dataset {name} has no episodes")
    return dataset


def each_episode(dataset: Any, packer: Packer) -> Iterator[Any]:
    """Its episodes, unless they could not all be held once they are packed."""
    check_size(dataset.total_steps * packer.size * packer.dtype.itemsize, "use a smaller dataset")
    yield from dataset.iterate_episodes()


def as_taken(actions: Any, space: Any) -> Array:
    """An episode's actions as a network's distribution has them: a row each, counted from 0."""
    rows = np.reshape(actions, (len(actions), -1))
    if isinstance(space, spaces.Box):
        return rows.astype(np.float32)
    return np.asarray(rows.astype(np.int64) - np.ravel(space.start))


def dataset_folder(name: str) -> Path:
    """The `data` folder of a dataset that is named by its path or by its Minari id."""
    require("datasets", "minari", "h5py")
    from minari.storage import get_dataset_path

    given = Path(copy_of(name))
    for folder in (given, given / "data", get_dataset_path(name) / "data"):
        if (folder / "metadata.json").is_file():
            if not {"observation_space", "action_space"} <= {*read_json(folder / "metadata.json")}:
                # Minari would then make the environment that the dataset names, importing it.
                raise ValueError(f"the dataset {name} does not record its spaces")
            return folder
    raise ValueError(f"there is no Minari dataset {name}, neither as a folder nor as an id")


def dataset_digest(name: str) -> str:
    """Of every file of a dataset."""
    digest = hashlib.sha256()
    for path in sorted(dataset_folder(name).rglob("*")):
        if path.is_file():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def _from_words(view: View, texts: Any, commands: Any, name: str) -> tuple[Array, Array]:
    words = view.setup.words
    try:
        observations = np.array([words.read(text) for text in texts])
        fits = texts[0] == words.describe(observations[0])
    except (ValueError, LookupError, TypeError):
        fits = False
    if not fits:
        raise ValueError(f"the dataset {name} is not of {view.setup.id} at these dials")
    pairs = zip(commands, observations[:-1], strict=True)
    return observations, np.array([view.parse(command, seen)[0] for command, seen in pairs])
