"""The trajectories of each id and of each rung of a ladder, frozen as a hash.

`python -m tests.contract.trajectories NAME...` freezes those tasks' new ids. It never replaces
a hash: changed rules need a new id version. With `--check` it prints the ids that differ.

The solver's moves are stored with the hash, so that a better solver does not change it.
"""

import base64
import hashlib
import json
import sys
import zlib
from pathlib import Path

import numpy as np

from memenvs import registry
from memenvs.engine.batch import Batch
from memenvs.engine.ladders import PACE
from memenvs.engine.players import ReferenceAgent
from memenvs.engine.setup import Setup
from tests.contract.support import IDS, LADDER_IDS, TEAM_IDS

FOLDER = Path(__file__).with_name("hashes")
SEEDS = np.array([7, 2**64 - 1], np.uint64)


def _started(setup):
    batch = Batch(setup, 1 if setup.team_shape else len(SEEDS))
    batch.seed(SEEDS[: batch.size])
    return batch, batch.reset()


def _solver_moves(setup):
    batch, observations = _started(setup)
    agents = [ReferenceAgent(setup, "solver", "array") for _ in range(np.prod(batch.shape))]
    moves = []
    over = np.zeros(len(agents), bool)
    for _ in range(max(20, min(400, 2000 // len(agents)))):
        rows = observations.reshape(len(agents), -1)
        actions = [0 if over[i] else agent.act(rows[i]) for i, agent in enumerate(agents)]
        for index in over.nonzero()[0]:
            agents[index].reset()
        moves.append(np.reshape(actions, batch.shape))
        transition = batch.step(moves[-1], reset_ended=True)
        observations = transition.observations
        over = np.repeat(transition.flags[-1], len(agents) // batch.size)
    return base64.b64encode(zlib.compress(np.array(moves, "<i2").tobytes())).decode()


def digest(setup, stored_moves):
    batch, observations = _started(setup)
    moves = np.frombuffer(zlib.decompress(base64.b64decode(stored_moves)), "<i2")
    moves = moves.reshape(-1, *batch.shape)
    # RandomState's stream is frozen by NumPy. These moves follow the solver's, wrong ones too.
    random = np.random.RandomState(0).randint(len(setup.action_names), size=moves.shape)
    result = hashlib.sha256(observations.tobytes())
    if setup.on_ladder:
        result.update(repr((setup.task.ladder.marks[setup.rung], PACE, setup.time_limit)).encode())
    for actions in [*moves, *random[: len(moves) // 2]]:
        *arrays, _ = batch.step(actions, reset_ended=True)
        for values in [*arrays, setup.masks(arrays[0]), setup.hidden(batch.memory)]:
            result.update(values.tobytes())
    return result.hexdigest()[:32]


def _setups(env_id):
    """What is frozen of an id, by key: itself, or each rung of a ladder."""
    rungs = Setup(env_id).rungs
    return {env_id if one.rung is None else f"{env_id}, rung {one.rung}": one for one in rungs}


def is_unchanged(env_id):
    stored = json.loads((FOLDER / f"{registry.entry(env_id).name}.json").read_text())
    setups = _setups(env_id).items()
    return all(digest(setup, stored[key]["moves"]) == stored[key]["hash"] for key, setup in setups)


def ids_of(name):
    return [env_id for env_id in IDS + TEAM_IDS if registry.entry(env_id).name == name]


def freeze(name):
    path = FOLDER / f"{name}.json"
    frozen = json.loads(path.read_text()) if path.exists() else {}
    for env_id in ids_of(name) + [one for one in LADDER_IDS if registry.entry(one).name == name]:
        for key, setup in _setups(env_id).items():
            if key not in frozen:
                moves = _solver_moves(setup)
                frozen[key] = {"hash": digest(setup, moves), "moves": moves}
    path.write_text(json.dumps(frozen, indent=1) + "\n")


if __name__ == "__main__":
    if sys.argv[1] == "--check":
        print(
            [env_id for name in sys.argv[2:] for env_id in ids_of(name) if not is_unchanged(env_id)]
        )
    else:
        for task_name in sys.argv[1:]:
            freeze(task_name)
