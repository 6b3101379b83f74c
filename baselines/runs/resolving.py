"""The one place where defaults, tuned tables, stored runs, files and flags become a run."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym

from memenvs import registry
from memenvs.baselines.algorithms.catalogue import resolve_algorithm, settings_class
from memenvs.baselines.config.folder import CONFIG, MODEL, ModelRecord, read_config
from memenvs.baselines.config.run import (
    Parent,
    RunConfig,
    default_keywords,
    is_own,
    keywords_in,
    name_of,
    overlaid,
)
from memenvs.baselines.config.settings import (
    IMITATION,
    NETWORK,
    SHAPE,
    STOCK,
    UNSAID,
    RolloutSettings,
)
from memenvs.baselines.networks.block import settled
from memenvs.baselines.networks.cores.catalogue import (
    as_named,
    core_digests,
    resolve_core,
    stored_core,
)
from memenvs.baselines.reference.shipped import reference_core
from memenvs.engine.setup import Setup, ascent
from memenvs.evaluation.arenas import Stage
from memenvs.evaluation.identity import file_digests, user_code
from memenvs.evaluation.results import RESULT_FILE
from memenvs.support.files import PathLike
from memenvs.support.records import check_storable, read_stored, read_table
from memenvs.support.tensors import read_tensors

REFERENCE = "reference"
MAX_PHASES = 20
INTERIM_EPISODES = 100  # tuning episodes, on which every phase but the last is scored

_TABLES = ("dials", "core_options", "settings", "mix", "curriculum", "sweep")
_UNAIDED = RunConfig(id="", settings={"structure": False})
_DECIDED_BY_RECIPE = ("algo", "mix", "curriculum", "parent")


def resolve(*layers: RunConfig | Mapping[str, Any]) -> RunConfig:
    """The run that these keywords describe, the later over the earlier, with every value filled in.

    This imports the user's code that they name. Resolving a resolved run changes nothing, unless
    that code or a file has changed.
    """
    run = RunConfig(
        **overlaid(*(vars(one) if isinstance(one, RunConfig) else one for one in layers))
    )
    module = run.id.strip().rpartition(":")[0] or run.module
    env_id = registry.resolve(f"{module}:{run.id.rpartition(':')[2]}")
    algorithm = resolve_algorithm(run.algo)
    parent = read_parent(run.parent) if isinstance(run.parent, str) else run.parent
    before = parent.run if parent and run.algo not in STOCK else None
    usual = before.core if before and not is_own(before.core) else None
    named = run.core or usual or reference_core(env_id)
    core = None if run.algo in STOCK else resolve_core(named)
    run = dataclasses.replace(
        run,
        id=env_id,
        module=module,
        core=core and _spelled(run.core, as_named(core)),
        algo=_spelled(run.algo, algorithm) if is_own(run.algo) else run.algo,
        parent=parent,
    )
    given = {key: value for key, value in vars(run).items() if value is not None}
    names = algorithm.Settings.names()
    defaults = default_keywords(env_id, run.agent, algorithm.Settings, run.view)
    if before or {*names} <= {*run.settings, *UNSAID}:  # its core and options were chosen before
        defaults["core_options"] = {}
    whole = overlaid(defaults, network_of(before, names) if before else {}, given)
    options, settings = whole["core_options"], whole["settings"]
    if core is not None:
        options, settings = settled(core, options, settings)
    whole |= {"core_options": options, "settings": algorithm.Settings.make(settings).values()}
    if registry.is_task(env_id):
        whole |= {"dials": Setup(env_id, run.dials).dial_values, "view": run.view or "array"}
        if run.algo == IMITATION and registry.climbs(env_id, run.dials):
            # A teacher needs no climb, and the learner's episodes are too few to make one.
            whole["mix"] = {"rung": [*range(whole["dials"]["top"] + 1)], **run.mix}
        _check_rungs(run)
    run = RunConfig(**whole)
    if run.climb is None:
        fresh = issubclass(algorithm.Settings, RolloutSettings) and run.parent is None
        run = dataclasses.replace(run, climb=fresh and not _obstacle(run))
    elif run.climb and (obstacle := _obstacle(run)):
        raise ValueError(f"this run cannot climb: {obstacle}")
    tables = {name: dict(getattr(run, name)) for name in _TABLES}
    check_storable(**tables)
    # A picture shows no mask.
    wanted = run.masks is not False and run.view != "pixels" and algorithm.takes_masks(run)
    code = user_code(env_id, algorithm=algorithm) | (core_digests(core) if core else {})
    del tables["sweep"]  # which changes nothing that is learnt
    return dataclasses.replace(
        run,
        masks=wanted and Stage(env_id, run.dials, run.view).offers_masks(),
        code=code | file_digests(*tables.values()) | algorithm.inputs(run),
    )


def network_of(run: RunConfig, known: Collection[str]) -> dict[str, Any]:
    """Keywords with which another run goes on in this one's network, whatever the defaults are."""
    names = {*NETWORK, "base_width", "structure"} & {*run.settings} & {*known}
    return {"settings": {name: run.settings[name] for name in names}}


def begun_with(record: ModelRecord) -> dict[str, Any]:
    """Keywords that stand for the defaults with which a stored run began."""
    run = record.run
    if not record.other_defaults:
        return network_of(run, run.settings)
    core = {} if is_own(run.core) else {"core": run.core}
    return core | {key: getattr(run, key) for key in ("steps", "settings", "core_options")}


def read_parent(folder: PathLike) -> Parent:
    """What a child records of a finished run."""
    record = read_config(folder)
    if record.kind != "run" or not (Path(folder) / RESULT_FILE).exists():
        raise ValueError(f"{folder} holds no finished run, so it cannot be trained further")
    notes, before = read_tensors(Path(folder) / MODEL)[1], record.run.parent
    return Parent(
        run=record.run,
        checksum=notes["checksum"],
        folder=str(folder),
        steps=notes["steps"] + (before.steps if isinstance(before, Parent) else 0),
        rounds=notes["rollouts"],
        cpu_seconds=read_stored("result", Path(folder) / RESULT_FILE).get("cpu_seconds") or 0.0,
    )


def read_run_file(path: PathLike) -> dict[str, Any]:
    """The keywords of `RunConfig` that a TOML file gives."""
    return keywords_in(read_table("run file", path), path)


def planned_run(given: Mapping[str, Any], resume: PathLike | None = None) -> RunConfig:
    """A run from `RunConfig`'s keywords, on top of the run that it resumes or its parent.

    A child on another id keeps only the parent's network, and so does one of another algorithm.
    """
    source = resume or given.get("parent")
    if source is None:
        return resolve(given)
    stored = _stored_run(source, given)
    base = dict(vars(stored))
    if resume is None:
        base |= {"curriculum": {}, "climb": None}  # which have led up to where the child begins
        algo = RunConfig(id="", algo=given.get("algo", stored.algo))
        moved = registry.resolve(given.get("id", stored.id)) != stored.id
        if moved or algo.algo_name != stored.algo_name:
            names = {*SHAPE} & {*settings_class(algo.algo).names()}
            shape = {name: value for name, value in stored.settings.items() if name in names}
            base |= {"settings": shape, "steps": None}
        if moved or "view" in given:
            base["masks"] = None
        if moved:
            base |= {"dials": {}, "mix": {}, "sweep": {}}
    return resolve(base, given)


def recipe_phases(
    recipe: PathLike, resume: PathLike | None = None, **given: Any
) -> list[RunConfig]:
    """The runs of a TOML file, or of "reference", with `RunConfig`'s keywords on top of each.

    `steps` is shared out in the recipe's proportions, and a setting goes to each phase whose
    algorithm has it. They keep the network of the run that they resume, or of their parent.
    """
    if refused := [key for key in _DECIDED_BY_RECIPE if given.get(key)]:
        raise ValueError(f"a recipe decides the {refused[0]} itself; change that in its file")
    if recipe == REFERENCE:  # it has one phase, which names nothing
        if "id" not in given:
            raise ValueError("name the id whose reference recipe to train")
        return [planned_run(given, resume)]
    written, budget, settings = (
        _phases_in(recipe),
        given.pop("steps", None),
        given.pop("settings", {}),
    )
    phases, unused = [], {*settings}
    folders = phase_folders(resume, len(written)) if resume else []
    begun = {n: read_config(one) for n, one in enumerate(folders) if (one / CONFIG).exists()}
    earlier = next((record.run for record in begun.values()), None)
    for number, phase in enumerate(written):
        if str(given.get("core", phase.get("core"))).lower() != str(phase.get("core")).lower():
            phase["core_options"] = {}  # they belong to the recipe's own core
        names = settings_class(phase.get("algo", RunConfig.algo)).names()
        unused -= {*names}
        if "id" not in phase | given:
            raise ValueError(f"{recipe} names no id; give one")
        own = {name: value for name, value in settings.items() if name in names}
        former = network_of(earlier or _UNAIDED, names)  # a recipe names its own aids
        if number in begun:
            former = begun_with(begun[number])
        elif "parent" in phase:
            former = {}
        phases.append(resolve({"climb": False}, former, phase, given, {"settings": own}))
        earlier = parent.run if isinstance(parent := phases[0].parent, Parent) else earlier
    if unused:
        raise ValueError(f"no phase of this recipe has the setting {min(unused)!r}")
    for name in SHAPE:
        if len({run.settings[name] for run in phases if name in run.settings}) > 1:
            raise ValueError(f"every phase of {recipe} needs the same {name}; set it above them")
    if budget is not None:
        share = budget / sum(run.steps or 0 for run in phases)
        phases = [
            dataclasses.replace(run, steps=max(1, round((run.steps or 0) * share)))
            for run in phases
        ]
    interim = {"tuning": True, "episodes": min(INTERIM_EPISODES, phases[-1].episodes), "sweep": {}}
    return [*(dataclasses.replace(run, **interim) for run in phases[:-1]), phases[-1]]  # type: ignore[arg-type]


def phase_folders(out: PathLike, count: int) -> list[Path]:
    """The last phase is the run in `out`, and the others lie inside it."""
    return [*(Path(out, f"phase-{number}") for number in range(1, count)), Path(out)]


def check_id(env_id: str | None, folder: PathLike) -> None:
    """Refuse a stored id that cannot be made without importing something."""
    if not env_id or not (env_id in gym.registry or registry.is_task(env_id)):
        known = f"{env_id!r:.80}, which is not registered" if env_id else "no known id"
        raise ValueError(
            f"{folder} was trained on {known}, and a folder never imports code; "
            "give the id, as module:id if a module has to register it"
        )


def _obstacle(run: RunConfig) -> str | None:
    """Why a run cannot train on the ladder that ends at its id, if it cannot."""
    if run.algo == IMITATION:
        return "a teacher needs no climb"
    if run.mix or run.curriculum:
        return "its mix or curriculum already chooses the dials"
    try:
        ascent(run.id, run.dials)
    except ValueError as error:
        return str(error)
    return None


def _check_rungs(run: RunConfig) -> None:
    """Refuse a mix, curriculum or sweep whose settings could not be the rungs of one ladder."""
    first = Setup(run.id, run.variants(run.mix)[0])
    for dials in run.variants(run.mix) + run.stages + run.variants(run.sweep):
        other = Setup(run.id, dials)
        if what := first.spaces.difference(other.spaces):
            changed = [f"{k}={v}" for k, v in dials.items() if first.dial_values.get(k) != v]
            climbing = None if first.on_ladder else registry.ladder_id(run.id)
            raise ValueError(
                f"{', '.join(changed)} changes the spaces, in {what}, and one network has one pair"
                + (f"; the rungs of {climbing} all share theirs" if climbing else "")
            )


def _spelled(given: Any, found: Any) -> Any:
    """A user's class by the place that they gave, unless that has it under another name."""
    placed = isinstance(given, str) and is_own(found) and name_of(given) == name_of(found)
    return given if placed else found


def _stored_run(folder: PathLike, given: Mapping[str, Any]) -> RunConfig:
    """The run that a folder holds, once `given` has named all of the user's code in it."""
    record = read_config(folder)
    if record.kind != "run":
        raise ValueError(f"{folder} was not made by memenvs train, so it cannot be resumed")
    run = record.run
    if "id" not in given:
        check_id(run.id, folder)
    if is_own(run.algo) and "algo" not in given:
        raise ValueError(
            f"{folder} was trained with an algorithm of your own, and a folder never imports "
            f"code; name it with --algo my_file.py:{run.algo_name:.80}"
        )
    if run.core is not None:
        stored_core(run, given.get("core"), folder, edited=True)  # resuming compares the code
    return run


def _phases_in(path: PathLike) -> list[dict[str, Any]]:
    """The keywords of each [[phases]] table, on top of what stands above them."""
    table = read_table("run file", path)
    phases = table.pop("phases", None)
    listed = isinstance(phases, list) and all(isinstance(phase, dict) for phase in phases)
    if not listed or not 1 <= len(phases) <= MAX_PHASES:
        raise ValueError(f"{path} is no recipe: it needs 1 to {MAX_PHASES} tables [[phases]]")
    common, *own = (keywords_in(one, path) for one in (table, *phases))
    if any("parent" in one for one in (common, *own[1:])):
        raise ValueError(f"in {path}, only the first phase may have a parent")
    return [overlaid(common, phase) for phase in own]
