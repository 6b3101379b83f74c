"""What every shipped plan and stored file resolves to, and which runs count as the same.

The pins were taken from the release that wrote format 2. A change of defaults must move none.
"""

import gzip
import json
import re
from pathlib import Path

import pytest

from memenvs.baselines.benchmark.plans import load_plan
from memenvs.baselines.benchmark.variants import agents
from memenvs.baselines.config.folder import read_config
from memenvs.baselines.cores import CORES
from memenvs.baselines.exam import syllabus
from memenvs.baselines.report.comparison import compare
from memenvs.baselines.report.profile import EXAMS
from memenvs.baselines.results.folders import read_folders
from memenvs.baselines.results.published import stored_runs
from memenvs.baselines.results.records import Results
from memenvs.evaluation.identity import preset_dials

HERE = Path(__file__).parent
FIELDS = ("id", "agent", "algo_name", "steps", "dials", "view", "core_options", "settings")
FIELDS += ("mix", "curriculum", "sweep", "seed", "episodes", "tuning")
PUBLISHED = ("quick", "rewriting", "exam")
NETWORK = {"block": "own", "convolution": 0, "previous_action": False, "base_width": None}


def spelled(config):
    """As that release had it: each core in its own block, whose layers were an option."""
    found = {name: getattr(config, name) for name in FIELDS}
    settings = dict(config.settings)
    assert not config.climb and settings.pop("ent_decay", 0) == 0
    if config.core is None:
        return found | {"settings": settings}
    assert {name: settings.pop(name) for name in NETWORK} == NETWORK
    layers, usual = settings.pop("layers"), 2 if config.core in ("s5", "mingru") else 1
    options = {**config.core_options, **({} if layers == usual else {"layers": layers})}
    return found | {"settings": settings, "core_options": options}


def cells_of(cells):
    return {
        cell.folder.as_posix(): [spelled(cell.config), cell.seeds, cell.learning_rates]
        for cell in cells
    }


def plans():
    names = ("coverage", "headline", "quick-1", "rewriting-1")
    return {name.removesuffix("-1"): cells_of(load_plan(name)) for name in names}


def exams():
    def cells(algo):
        sitting = syllabus.Sitting(algo=algo, seeds=(0,), steps=1000, version=1)
        return syllabus.probe_cells(agents(CORES), [*EXAMS[1]], sitting)

    return {algo: cells_of(cells(algo)) for algo in ("imitation", "ppo")}


def fixtures():
    folders = [path.parent for path in HERE.glob("format-[12]/**/progress.csv")]
    return {f.relative_to(HERE).as_posix(): spelled(read_config(f).run) for f in folders}


def groups(results):
    found = compare(results)
    together = {}
    for run in (*found.runs, *found.exam_runs):
        key = f"{run.id} {json.dumps(run.dials, sort_keys=True)} {run.algo} {run.label}"
        together.setdefault(key, []).append([run.seed, run.score])
    return together


def published():
    return {name: groups(Results(stored_runs(f"{name}-1"))) for name in PUBLISHED}


def reports():
    names = ("benchmark", "stock-run", "chat", "evaluation", "exam", "aided", "run-from-dataset")
    folders = [folder for name in names for folder in HERE.glob(f"format-[12]/{name}")]
    return {path.relative_to(HERE).as_posix(): groups(read_folders([path])) for path in folders}


def with_later_dials(pinned):
    """A dial that a task has gained since counts at its id's own value."""

    def whole(env_id, dials):
        return {**preset_dials(env_id), **dials}

    def key_of(found):
        return f"{found[1]} {json.dumps(whole(found[1], json.loads(found[2])), sort_keys=True)}"

    if isinstance(pinned, list):
        return [*map(with_later_dials, pinned)]
    if not isinstance(pinned, dict):
        return pinned
    if {"id", "dials"} <= pinned.keys():
        return pinned | {"dials": whole(pinned["id"], pinned["dials"])}
    return {re.sub(r"^(\S+) (\{.*\})", key_of, k): with_later_dials(v) for k, v in pinned.items()}


@pytest.mark.parametrize("pin", [plans, exams, fixtures, published, reports])
def test_nothing_has_moved(pin):
    pinned = json.loads(gzip.decompress((HERE / "format-2" / "pins.json.gz").read_bytes()))
    now, then = json.loads(json.dumps(pin())), pinned[pin.__name__]
    if pin is published:  # the others are retired
        then = {name: then[name] for name in PUBLISHED}
    assert with_later_dials(now) == with_later_dials(then)
