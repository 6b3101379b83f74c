import dataclasses

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces

import memenvs
from memenvs.baselines import MemoryPPO, load_agent
from memenvs.baselines.config.settings import AidSettings
from memenvs.baselines.cores import CORES
from memenvs.baselines.networks.structured import StructuredPolicy
from memenvs.engine import Structure
from memenvs.engine.setup import Setup

BANDIT = "memenvs/RepeatingBandit-Easy-v0"
# Column 0 belongs to nobody. Three things have two columns each, and two shelves one.
SHELVES = Structure(
    objects={"thing": [[1, 2], [3, 4], [5, -1]], "shelf": [6, 7]},
    actions=[
        ("wait", {}),
        *(("take", {"thing": thing}) for thing in (2, 0)),
        *(("put", {"thing": thing, "shelf": shelf}) for thing in range(3) for shelf in (1, 0)),
        ("dust", {"shelf": 1}),
    ],
)
DECLARING = [one for one in memenvs.ids() if "Lifelong" not in one and "Code" not in one]
DECLARING = [one for one in DECLARING if Setup(one).task.structure]


def policy_of(structure, core="gru", size=8):
    torch.manual_seed(0)
    given = spaces.Box(0, 1, (size,)), spaces.Discrete(len(structure.actions) or 2)
    settings = AidSettings(hidden_size=16, object_size=8, previous_action=False)
    return StructuredPolicy(*given, CORES[core], {}, settings, structure)


@pytest.mark.parametrize("core", ["gru", "transformer", "deltanet", "mlp"])
def test_steps_equal_a_sequence_and_a_start_empties_every_memory(core):
    policy, seen = policy_of(SHELVES, core), torch.rand(6, 3, 8)
    starts = torch.zeros(6, 3, dtype=torch.bool)
    starts[0] = starts[3, 1] = True
    whole, _ = policy(seen, policy.initial_state(3), starts)
    state = policy.initial_state(3)
    for time in range(6):
        one, state = policy(seen[time, None], state, starts[time, None])
        torch.testing.assert_close(one[0], whole[time], atol=1e-4, rtol=1e-4)
    afresh, _ = policy(seen[3:, 1:2], policy.initial_state(1), starts[3:, 1:2])
    torch.testing.assert_close(afresh, whole[3:, 1:2], atol=1e-4, rtol=1e-4)
    assert all(len(part) == 3 for part in state)


def test_each_action_is_scored_from_its_own_objects():
    choices = policy_of(SHELVES).choices
    by_verb = torch.tensor([1000.0, 2000, 3000, 4000, -1])  # wait, take, put, dust, the value
    things = torch.tensor([[10.0], [20], [30]]), torch.tensor([[1.0], [2], [3]])
    shelves = torch.tensor([[40.0], [50]]), torch.tensor([[100.0], [7]])
    puts = [3007, 3100, 3014, 3200, 3021, 3300]
    assert choices(by_verb, [things, shelves]).tolist() == [1000, 2030, 2010, *puts, 4050, -1]


def test_the_same_surroundings_read_the_same_anywhere_but_the_rim_shows():
    cells = np.arange(25).reshape(5, 5)
    policy = policy_of(Structure(planes=[cells], centre=cells + 25, radius=1), size=50)

    def read(player, wall):
        padded = torch.zeros(51)
        padded[[wall, 25 + player]] = 1
        return policy.surroundings(padded, torch.zeros(16))

    assert torch.equal(read(6, 7), read(18, 19)) and torch.equal(read(6, 24), read(18, 0))
    assert not torch.equal(read(6, 7), read(6, 5)) and not torch.equal(read(6, 7), read(0, 1))


@pytest.mark.parametrize("env_id", DECLARING)
def test_a_task_s_structure_fits_its_arrays_and_names_its_actions(env_id):
    setup = Setup(env_id)
    found = setup.structure
    for name, (verb, about) in zip(setup.action_names, found.actions, strict=False):
        assert not about or verb == "step" or name.startswith(verb)
        stock = getattr(setup.dials, "stock", None)
        for kind, place in about.items() if stock else ():
            assert (stock.things if kind == "thing" else stock.fixtures)[place].name in name
    for part, kind in found.hidden.items():
        rows, count = len(setup.columns.hidden.get(part, ())), len(found.objects[kind])
        assert rows <= count or rows % count == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"objects": {}, "actions": ()}, "needs objects or planes"),
        ({"objects": {"thing": [[1, 2], [3]]}}, "all of one length"),
        ({"objects": {"thing": [0.5]}}, "column numbers"),
        ({"objects": {"thing": range(5000)}}, "4,096 objects"),
        ({"actions": [("take", {"thing": 3})]}, "thing 3, which does not exist"),
        ({"actions": [("take", {"thing": 0}), ("take", {})]}, "the same kinds"),
        ({"actions": [("wait", {}), ("wait", {})]}, "score alike"),
        ({"hidden": {"homes": "room"}}, "'room', which has no objects"),
        ({"planes": [[[0, 1]]], "centre": [[2]], "radius": 1}, "must have the shape"),
        ({"planes": [[[0, 1]]], "centre": [[2, 3]]}, "radius must be from 1"),
    ],
)
def test_a_bad_structure_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        dataclasses.replace(SHELVES, **change)


def test_a_structure_must_fit_its_environment():
    with pytest.raises(ValueError, match="names column 5, but the observation has 4"):
        MemoryPPO(gym.make("CartPole-v1"), structure=SHELVES)
    with pytest.raises(ValueError, match="has 10 actions, not 8"):
        MemoryPPO(BANDIT, structure=SHELVES)
    with pytest.raises(ValueError, match="give MemoryPPO a Structure"):
        MemoryPPO(gym.make("CartPole-v1"), structure=True)
    with pytest.raises(ValueError, match="MemoryChain declares no structure"):
        MemoryPPO("memenvs/MemoryChain-v0", structure=True)


def test_a_saved_model_keeps_a_structure_of_the_user_s_own(tmp_path):
    pairs = Structure(objects={"body": [[0, 1], [2, 3]]})
    model = MemoryPPO(gym.make("CartPole-v1"), structure=pairs, n_steps=8, seed=0).learn(16)
    model.save(tmp_path)
    loaded, seen = MemoryPPO.load(tmp_path), np.ones((1, 4), np.float32)
    assert loaded.policy.structure == pairs
    logits = [
        policy.logits(seen, policy.initial_state(1), np.ones(1, bool))[0]
        for policy in (model.policy, loaded.policy, load_agent(tmp_path).as_trained().network)
    ]
    assert np.array_equal(logits[0], logits[1]) and np.array_equal(logits[0], logits[2])
