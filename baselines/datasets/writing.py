"""`write_dataset`: stream episodes into a draft, which becomes the dataset once it is whole."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import minari
from minari.dataset.minari_storage import MinariStorage
from minari.storage import get_dataset_path

import memenvs
from memenvs import registry
from memenvs.baselines.datasets.episodes import Recording, play_episode
from memenvs.baselines.datasets.policies import Behaviour
from memenvs.baselines.datasets.references import REFERENCE_EPISODES, scores_if_possible
from memenvs.baselines.datasets.storage import append, storable
from memenvs.engine.seeds import FOREIGN_SEEDS, MAX_EPISODES, checked_seed, training_seed
from memenvs.evaluation.identity import Configuration, file_digests, user_code
from memenvs.support.checks import checked_flag, checked_integer, checked_number
from memenvs.support.files import PathLike, read_json, write_json
from memenvs.support.guard import locked
from memenvs.support.plugins import load_named
from memenvs.support.records import convert

FORMAT = 1
DRAFT = ".draft"
CHUNK_EPISODES = 100  # episodes are written when there are this many,
CHUNK_BYTES = 2**24  # or when they are this large
_SEED_KEY = 0xDA7A  # so that a dataset does not repeat the episodes of the run of the same seed
_NAME = re.compile(r"(?:[\w-]{2,}/)*[\w-]+", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class _Source:
    """How a dataset was played, as its metadata has it under "memenvs"."""

    id: str
    dials: dict[str, Any] | None
    view: str | None
    policy: str
    noise: float
    seed: int
    greedy: bool = False
    code: dict[str, str] = field(default_factory=dict)

    def configuration(self, episodes: int) -> Configuration:
        settings = {"episodes": episodes, "noise": self.noise, "seed": self.seed}
        return Configuration(
            id=self.id,
            agent=self.policy,
            algo="dataset",
            dials=self.dials or {},
            view=self.view,
            settings=settings | {"greedy": self.greedy},
            code=self.code,
        )


@dataclass(frozen=True)
class _Metadata:
    total_episodes: int
    memenvs: _Source


def write_dataset(
    id: str,
    policy: Any = "solver",
    episodes: int = 100,
    *,
    name: str | None = None,
    out: PathLike | None = None,
    noise: float = 0.0,
    seed: int = 0,
    view: str | None = None,
    dials: Mapping[str, Any] | None = None,
    core: Any = None,
    greedy: bool = False,
    overwrite: bool = False,
    reference_episodes: int = REFERENCE_EPISODES,
    on_progress: Callable[[int], object] | None = None,
) -> Any:
    """Play episodes into a new Minari dataset, and return it as a `minari.MinariDataset`.

    Args:
        id: A task's id, or any other Gymnasium id.
        policy: A reference player's name ("solver", "memoryless", "random"), a run folder, or an
            agent with `reset()` and `act(observation)`.
        episodes: How many to play.
        name: The Minari id; by default "<namespace>/<task>/<policy>-v0".
        out: The folder of datasets; by default Minari's own.
        noise: The chance that an action is replaced by a random one.
        seed: Fixes the levels, the policy's draws and the noise.
        view: The view to record; by default the run's, or else the task's.
        dials: Keywords of `gym.make`. They go on top of a run's own.
        core: The core of a run that was trained with one of your own.
        greedy: A run takes its likeliest action instead of sampling.
        overwrite: Replace a dataset of this name, once the new one is whole.
        reference_episodes: How many the random player and the solver each play, for Minari's
            normalised score. With 0 the dataset has no reference scores.
        on_progress: Called with the number of episodes so far.
    """
    episodes = checked_integer("episodes", episodes, 1, MAX_EPISODES)
    checked_integer("reference_episodes", reference_episodes, 0, MAX_EPISODES)
    noise, seed = checked_number("noise", noise, 0, 1), checked_seed(seed)
    keywords = {**(dials or {}), **({} if view is None else {"view": view})}
    module, colon, _ = id.rpartition(":")
    id = module + colon + registry.resolve(id)  # Minari imports that module to make it again
    behaviour = Behaviour(id, policy, keywords, noise, seed, core, checked_flag("greedy", greedy))
    with behaviour.env:
        name = _default_name(id, behaviour) if name is None else _checked_name(name)
        root = Path(get_dataset_path() if out is None else out).expanduser().resolve()
        task, own = behaviour.task, not isinstance(policy, str | os.PathLike)
        source = _Source(
            id=task.setup.id if task else id,
            dials=task.setup.dial_values if task else None,
            view=task.view.name if task else None,
            policy=behaviour.name,
            noise=noise,
            seed=seed,
            greedy=greedy,
            code=file_digests(keywords)
            | user_code(
                id,
                policy=type(policy) if own else None,
                core=load_named(core) if isinstance(core, str) and ":" in core else core,
            ),
        )
        with locked(root / name) as folder:
            _recover(folder)
            _check_room(folder, source, episodes, checked_flag("overwrite", overwrite))
            with _draft(root, name) as draft:
                storage = _new_storage(draft, behaviour)
                first = training_seed(seed, _SEED_KEY)
                first = first if task else first % FOREIGN_SEEDS
                means = _fill(storage, behaviour, range(first, first + episodes), on_progress)
                storage.update_metadata(_metadata(name, source, behaviour, means))
                if task and reference_episodes:
                    storage.update_metadata(scores_if_possible(behaviour.env, reference_episodes))
        return minari.MinariDataset(root / name / "data")


def _default_name(env_id: str, behaviour: Behaviour) -> str:
    task = env_id.rpartition(":")[2].removesuffix("-v0")
    policy = behaviour.name + "-noisy" * bool(behaviour.noise)
    return _checked_name(re.sub(r"[^A-Za-z0-9_/-]", "_", f"{task}/{policy}-v0"))


def _checked_name(name: str) -> str:
    fits = isinstance(name, str) and len(name) <= 200 and _NAME.fullmatch(name)
    if not fits or "data" in name.split("/"):  # Minari takes that folder's parent for a dataset
        raise ValueError(
            "name must look like 'mine/maze-v0': up to 200 letters, digits, '-' and '_', in "
            f"folders of two or more of them that are not called 'data'; not {name!r:.80}"
        )
    return name if re.search(r".-v\d+$", name) else f"{name}-v0"


def _check_room(folder: Path, wanted: _Source, episodes: int, overwrite: bool) -> None:
    """Refuse to replace what is no dataset, or a dataset unasked. Say how that one differs."""
    path = folder / "data" / "metadata.json"
    if os.path.lexists(path.parent) and not path.is_file():
        raise FileExistsError(
            f"{path.parent} exists and is not a Minari dataset; choose another name"
        )
    if overwrite or not path.exists():
        return
    try:
        stored = convert(read_json(path), _Metadata, path)
    except ValueError:
        found = ["memenvs cannot tell how it was played"]
    else:
        theirs = stored.memenvs.configuration(stored.total_episodes)
        found = theirs.differences(wanted.configuration(episodes))
    raise FileExistsError(
        f"the dataset {folder} already exists{': ' * bool(found)}{'; '.join(found[:5])}. "
        "So replace it (--overwrite), or choose another --name"
    )


@contextlib.contextmanager
def _draft(root: Path, name: str) -> Iterator[Path]:
    """A hidden folder to write into. If all goes well it becomes the dataset's `data`."""
    folder = root / name
    (folder / DRAFT).mkdir()
    try:
        yield folder / DRAFT / "new"
        for namespace in Path(name).parents[:-1]:
            if not (marker := root / namespace / "namespace_metadata.json").exists():
                write_json(marker, {})
        if (folder / "data").exists():
            (folder / "data").rename(folder / DRAFT / "old")
        (folder / DRAFT / "new").rename(folder / "data")
    finally:
        _recover(folder)


def _recover(folder: Path) -> None:
    """Remove a draft, first putting back a dataset that was moved aside and never replaced."""
    draft = folder / DRAFT
    if (draft / "old").exists() and (draft / "new").exists() and not (folder / "data").exists():
        (draft / "old").rename(folder / "data")
    if draft.exists():
        shutil.rmtree(draft)


def _new_storage(folder: Path, behaviour: Behaviour) -> Any:
    env = behaviour.env
    spec = env.spec
    try:
        assert spec is not None
        spec.to_json()
    except (TypeError, ValueError):  # it holds a function; the episodes are still of use
        spec = None
    observed = storable(env.observation_space, "observation")
    acted = storable(env.action_space, "action")
    if observed is None or acted is None:
        space = env.action_space if acted is None else env.observation_space
        raise ValueError(f"Minari cannot store this environment: it has the space {space!r:.200}")
    return MinariStorage.new(folder, observed, acted, spec, "hdf5", jpeg_encoding=False)


def _fill(
    storage: Any, behaviour: Behaviour, seeds: range, on_progress: Callable[[int], object] | None
) -> dict[str, float]:
    """Play and store the episodes a chunk at a time, and return their mean figures."""
    names = {"rewards_sum": "mean_return", "score": "score", "is_success": "success_rate"}
    totals: dict[str, float] = {}
    chunk: list[Recording] = []
    size = 0
    for count, seed in enumerate(seeds, 1):
        chunk.append(episode := play_episode(behaviour, seed, storage))
        for key in names.keys() & episode.summary.keys():
            totals[key] = totals.get(key, 0.0) + episode.summary[key]
        size += episode.size
        if len(chunk) == CHUNK_EPISODES or size >= CHUNK_BYTES or count == len(seeds):
            append(storage, [(each.columns, each.summary) for each in chunk])
            chunk, size = [], 0
        if on_progress:
            on_progress(count)
    return {name: totals[key] / len(seeds) for key, name in names.items() if key in totals}


def _metadata(
    name: str, source: _Source, behaviour: Behaviour, means: dict[str, float]
) -> dict[str, Any]:
    task = behaviour.task
    record = {"format_version": FORMAT, "version": memenvs.__version__, **vars(source), **means}
    if task and task.view.is_text:
        record["instructions"] = task.setup.words.instructions()
    noisy = f", with {behaviour.noise:.1%} random actions" * bool(behaviour.noise)
    return {
        "dataset_id": name,
        "minari_version": minari.__version__,
        "algorithm_name": behaviour.name,
        "description": f"Episodes of {record['id']} played by {behaviour.name}{noisy}.",
        "requirements": [f"memenvs>={memenvs.__version__}"] if task else [],
        "memenvs": record,
    }
