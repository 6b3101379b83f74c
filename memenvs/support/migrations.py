"""Files of earlier releases, brought up to today's formats. Nothing else knows of those releases.

Each kind of file has a list of steps, and step n turns format n into format n + 1. Steps work on
plain data and use no default of today's code, so what an old file means can never change. Files on
disk stay as they are. tests/stored has a fixture of every format.
"""

from __future__ import annotations

import contextlib
import copy
import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from memenvs.support.files import PathLike, check_format, read_json

Record: TypeAlias = dict[str, Any]

_STOCK = ("sb3-ppo", "sb3-recurrent-ppo")
# How runs were trained before each of these settings existed.
_NO_AIDS = {"structure": False, "object_size": 16, "hidden_coef": 0.0, "hidden_parts": None}
_FIRST_PPO = _NO_AIDS | {"drift_coef": 0.0, "drift_limit": 0.7, "drift_fall_limit": 0.7}
_FIRST_PPO |= {"muon_scale": 0.0}
_FORMERLY: dict[str, Record] = {
    "memory-ppo": _FIRST_PPO,
    "imitation": _NO_AIDS | {"teacher": "solver"},
}
_FIRST_NETWORK: Record = {"block": "own", "layers": None, "convolution": 0}
_FIRST_NETWORK |= {"previous_action": False, "base_width": None}
_LAYERS = {"s5": 2, "mingru": 2, "transformer": 1, "gtrxl": 1, "hcam": 1, "mamba2": 1}
_LAYERS |= {"deltanet": 1}
# The settings that a TOML file of format 1 could have outside [settings].
_LOOSE = {*_FIRST_PPO, "hidden_size", "n_envs", "learning_rate", "lr_decay", "max_grad_norm"}
_LOOSE |= {"n_steps", "sequence_length", "gamma", "gae_lambda", "batch_size", "n_epochs"}
_LOOSE |= {"clip_range", "ent_coef", "vf_coef", "normalize_advantage", "target_kl"}
_LOOSE |= {"warmup", "own_share", "teacher", "dataset"}
_HOW_SCORED = {"seed": 0, "episodes": 1000, "tuning": False, "sweep": {}, "name": None}
_HOW_SCORED |= {"device": "cpu", "threads": 1}


class Source(NamedTuple):
    """Where a record was read, for the steps that need the files beside it."""

    path: Path
    core_file: Path | None = None  # of the user's core, where a record is about to be compared


def newest(kind: str) -> int:
    """The format that this release writes."""
    return len(_STEPS[kind]) + 1


def upgraded(kind: str, record: Record, path: PathLike, core_file: Path | None = None) -> Record:
    """A record of any release in today's format, or ValueError that names the file."""
    check_format(record, newest(kind), path)
    try:
        for step in _STEPS[kind][record["format_version"] - 1 :]:
            record = step(record, Source(Path(path), core_file))
    except (LookupError, TypeError, AttributeError) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is not valid: {problem}") from None
    return record | {"format_version": newest(kind)}


def _same(record: Record, source: Source) -> Record:
    return record


def _config_2(old: Record, source: Source) -> Record:
    """The facts of a run were spread over the file. Now they are one record, under "run"."""
    inner = old.get("run") or {}
    run = _run({**old, **inner, "parent": None}, old["masked"], old["own_core"])
    run |= {key: inner[key] for key in _HOW_SCORED if key in inner} | {"seed": old["seed"]}
    if parent := inner.get("parent"):
        facts = {key: value for key, value in parent.items() if key != "configuration"}
        run["parent"] = facts | {"run": _run(parent["configuration"], old["masked"])}
    kept = ("observation_space", "action_space", "versions", "scheduled", "structure")
    rest = {key: old[key] for key in kept if key in old}
    return {"kind": "run" if inner else "model", "run": run, **rest}


def _run(flat: Record, masks: bool, own_core: bool = False) -> Record:
    """From the keys of an old config.json or configuration. A parent had its child's masks."""
    algo, code = flat["algo"], dict(flat.get("code") or {})
    core = None if algo in _STOCK else flat.get("core") or flat["agent"]
    if "dataset" in code:
        code["file dataset"] = code.pop("dataset")
    core = f":{core}" if own_core or "core" in code else core
    options = dict(flat.get("core_options", flat.get("options")) or {})
    network = _network(core, options) if core else {}
    return _HOW_SCORED | {
        "id": flat["id"] or "",
        "algo": algo if algo in (*_FORMERLY, *_STOCK) else f":{algo}",
        "core": core,
        "steps": flat.get("steps"),
        "dials": flat["dials"],
        "view": flat["view"],
        "masks": masks,
        "core_options": options,
        "settings": _FORMERLY.get(algo, {}) | network | flat["settings"],
        "mix": flat.get("mix", {}),
        "curriculum": flat.get("curriculum", {}),
        "parent": {"run": _run(flat["parent"], masks)} if flat.get("parent") else None,
        "code": code,
    }


def _network(core: str, options: Record) -> Record:
    """Each core had its own block. The layers of ours were an option, which this takes out."""
    layers = options.pop("layers", _LAYERS[core]) if core in _LAYERS else 1
    return _FIRST_NETWORK | {"layers": layers}


def _unclimbed(run: Record) -> Record:
    """No run climbed a ladder to its id, and PPO's entropy bonus stayed as it began."""
    parent = run.get("parent")
    return {"climb": False, **run, "settings": _steady(run["settings"])} | (
        {"parent": parent | {"run": _unclimbed(parent["run"])}} if parent else {}
    )


def _steady(settings: Record) -> Record:
    return {"ent_decay": 0.0} | settings if {"ent_coef", "clip_range"} <= {*settings} else settings


def _run_3(old: Record, source: Source) -> Record:
    return old | {"run": _unclimbed(old["run"])} if old.get("run") else old


def _config_3(old: Record, source: Source) -> Record:
    """PPO's defaults were also others."""
    return _run_3(old, source) | {"other_defaults": True}


def _config_at(path: Path) -> Record | None:
    """An outside agent's folder may have a config.json of its own."""
    found = read_json(path) if path.is_file() else {}
    ours = "format_version" in found and "observation_space" in found
    return upgraded("config", found, path) if ours else None


def _result_1(old: Record, source: Source) -> Record:
    """A result now holds its run. The first chats kept their options under "chat"."""
    if config := _config_at(source.path.with_name("config.json")):
        run = config["run"]
        return old | {"run": run, "masks": run["masks"], "versions": config.get("versions", {})}
    if "algo" not in old and isinstance(chat := old.get("chat"), dict):
        asked = source.path.with_name("chat.json")
        known = (read_json(asked) if asked.is_file() else {}) | chat
        settings = {name: known.get(name) for name in ("model", "memory", "temperature")}
        old = old | {"algo": "chat", "settings": settings}
        old["options"] = chat.get("memory_options", {})
    if old.get("algo") == "chat":
        return old | {"masks": old.get("settings", {}).get("moves") == "choice"}
    return old


def _ledger_1(old: Record, source: Source) -> Record:
    """A cell had an "identity", or at first a flat "recipe", in place of a run's record."""
    grid = ("learning_rates", "tuning_seeds", "tuning_share")
    algo = old.get("algo") or (old["agent"] if old["agent"] in _STOCK else "memory-ppo")
    configs = map(_config_at, sorted(source.path.parent.rglob("config.json")))
    begun: Record = next((config["run"] for config in configs if config), {})
    flat, defaults = old.get("identity"), old.get("defaults", {})
    if flat is None:
        settings = dict(old["recipe"])
        flat = {key: settings.pop(key) for key in ("id", "dials", "steps", "episodes", *grid)}
        options, digest = settings.pop("core_options"), settings.pop("core_digest")
        flat |= {"agent": old["agent"], "algo": algo, "settings": settings, "sweep": {}}
        flat |= {"view": begun.get("view"), "options": begun.get("core_options", options)}
        # The digest was of the file's bytes. If those are unchanged, the code counts as unknown.
        if digest and source.core_file:
            now = hashlib.sha256(source.core_file.read_bytes()).hexdigest()
            flat["code"] = {} if now.startswith(digest) else {"core": digest}
        defaults = settings | {"steps": flat["steps"]}  # any value may have been a default
        if len(flat["learning_rates"]) == 1:
            defaults["learning_rate"] = flat["learning_rates"][0]
    run = _run(flat, begun.get("masks", False), str(begun.get("core")).startswith(":"))
    run |= {"episodes": flat["episodes"], "sweep": flat["sweep"], "name": old.get("name")}
    run["settings"]["learning_rate"] = flat["learning_rates"][0]
    cell = {key: flat[key] for key in grid} | {"seeds": old["seeds"], "beside": old.get("beside")}
    formerly = _FORMERLY.get(algo, {}) if "recipe" in old else {}
    formerly = formerly | (_FIRST_NETWORK if run["core"] else {})
    return cell | {"config": run, "defaults": formerly | defaults | {"masks": run["masks"]}}


def _ledger_2(old: Record, source: Source) -> Record:
    run = _unclimbed(old["config"])
    later = {
        key: run["settings"][key] for key in run["settings"].keys() - old["config"]["settings"]
    }
    beside = old.get("beside")
    beside = f"{beside}-1" if beside in ("exam", "quick", "rewriting") else beside
    defaults = {"climb": False} | later | old["defaults"]
    return old | {"config": run, "defaults": defaults, "beside": beside}


def _life_1(old: Record, source: Source) -> Record:
    """A life left out the settings that came after it, and kept their values under "formerly"."""
    known, code = dict(old.get("hyperparameters", {})), dict(old.get("code") or {})
    former = dict(old.get("formerly", {}))
    if {"core", "n_epochs"} <= known.keys():
        known["core_options"] = dict(known.get("core_options", {}))
        former |= _FIRST_PPO | _network(known["core"], known["core_options"])
    if {"reservoir_steps", "policy_cloning"} <= known.keys():
        former |= {"stored_bits": 32, "stored_limit": None}
    if digests := known.pop("dataset_digests", None):
        code["file datasets"] = "+".join(digests)
    new = {key: value for key, value in old.items() if key != "formerly"}
    return new | {"hyperparameters": former | known, "code": code}


def _life_2(old: Record, source: Source) -> Record:
    return old | {"hyperparameters": _steady(old["hyperparameters"])}


def _chat_1(old: Record, source: Source) -> Record:
    """There was one way to play."""
    way = {"seeds": "evaluation", "seed": 0, "moves": "text", "merge_idle": False}
    return way | {"stream": None, "trials": 1} | old


def _chat_2(old: Record, source: Source) -> Record:
    """It did not say at which server its model answered."""
    return old | {"servers": [None]}


def _export_1(old: Record, source: Source) -> Record:
    """A tool call's arguments were JSON text. This step is given the lines one by one."""
    new = copy.deepcopy(old)
    for call in new["messages"][-1].get("tool_calls", ()):
        with contextlib.suppress(ValueError, TypeError):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    return new


def _transcript_1(old: Record, source: Source) -> Record:
    """Every turn was a move. This step is given the lines one by one."""
    return {"moves": old["turns"]} | old if old["type"] == "end" else old


def _exam_1(old: Record, source: Source) -> Record:
    """It had only the probes, of the exam's first version."""
    return old | {"heights": {}, "exam_version": 1}


def _run_file_1(old: Record, source: Source) -> Record:
    """Settings could stand at the top, and the view among the dials."""
    loose = {key: old[key] for key in old if key.strip().lower().replace("-", "_") in _LOOSE}
    new = {key: value for key, value in old.items() if key not in loose}
    if loose:
        new["settings"] = loose | new.get("settings", {})
    if isinstance(dials := new.get("dials"), dict) and "view" in dials:
        new |= {"view": dials["view"], "dials": {k: v for k, v in dials.items() if k != "view"}}
    if isinstance(new.get("phases"), list):
        new["phases"] = [_run_file_1(p, source) if type(p) is dict else p for p in new["phases"]]
    return new


def _plan_file_1(old: Record, source: Source) -> Record:
    """Its tasks were spelt like such run files, and one word stood for the first PPO's settings."""
    new, tasks = dict(old), old.get("tasks", [])
    tasks = tasks if isinstance(tasks, list) else [tasks]
    new["tasks"] = [_run_file_1(task, source) if type(task) is dict else task for task in tasks]
    if new.get("recipe") == "first-release":
        del new["recipe"]
        new["algo_settings"] = {"ppo": _FIRST_PPO | _FIRST_NETWORK | {"ent_decay": 0.0}}
    return new


def _tensors_2(old: Record, source: Source) -> Record:
    """Checkpoints and optimisers were flat, with paths for names. Now they are trees."""
    if "tree" in old or source.path.name not in ("checkpoint.safetensors", "optimizer.safetensors"):
        return old

    def under(prefix: str) -> Record:
        return {n.removeprefix(prefix): {"tensor": n} for n in old["names"] if n.startswith(prefix)}

    def table(items: Mapping[Any, Any]) -> Record:
        return {"dict": [[key, value] for key, value in items.items()]}

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return table({key: plain(item) for key, item in value.items()})
        return {"list": [*map(plain, value)]} if isinstance(value, list) else value

    def optimizer(prefix: str, rates: list[float]) -> Record:
        places = sorted({int(name.partition("/")[0]) for name in under(prefix)})
        state = table({place: table(under(f"{prefix}{place}/")) for place in places})
        return table({"state": state, "rates": plain(rates)})

    if source.path.name == "optimizer.safetensors":
        return old | {"tree": table({"optimizer": optimizer("", [])})}
    own = {}
    for name, (kind, value) in old.get("own", {}).items():
        prefix = f"own/{name}/"
        if kind in ("module", "optimizer"):
            state = table(under(prefix)) if kind == "module" else optimizer(prefix, value)
        else:
            state = plain(value) if kind == "plain" else {kind: prefix + kind}
        own[name] = {"list": [kind if kind in ("module", "optimizer") else "value", state]}
    slots: list[Record] = []
    while env := under(f"env{len(slots) or ''}/"):
        state = under(f"state{len(slots) or ''}/")
        arrays = {name: {"array": node["tensor"]} for name, node in env.items()}
        slots.append(
            table(arrays | {"state": {"tuple": [state[n] for n in sorted(state, key=int)]}})
        )
    tree = {"policy": table(under("model/")), "optimizer": optimizer("optimizer/", [])}
    counts = {"steps": old["steps"], "rounds": old["rollouts"], "cpu_seconds": old["cpu_seconds"]}
    return old | {"tree": table(tree | counts | {"own": table(own), "slots": {"list": slots}})}


def _report_1(old: Record, source: Source) -> Record:
    """The page did not list the files beside it."""
    files = ["report.md", "report.tex"]
    files += [f"{name}.tex" for name in ("scaled", "solved", "costs", "training", "lifelong")]
    files += [f"{name}.csv" for name in ("runs", "summary", "ranking", "curves", "lifelong")]
    drawn = ("ranking", "scores", "profile")
    return {"files": files + [f"{n}.{kind}" for n in drawn for kind in ("tex", "png", "pdf")]}


_STEPS: dict[str, list[Callable[[Record, Source], Record]]] = {
    "config": [_same, _config_2, _config_3],
    "result": [_result_1, _run_3],
    "ledger": [_ledger_1, _ledger_2],
    "life": [_life_1, _life_2],
    "chat": [_chat_1, _chat_2],
    "transcript": [_transcript_1, _same],  # the third may leave out what a context repeats
    "export": [_export_1],
    "exam": [_exam_1],
    "run file": [_run_file_1],
    "plan file": [_plan_file_1],
    "scenario file": [],
    "tensors": [_same, _tensors_2],
    "report": [_report_1],
}
