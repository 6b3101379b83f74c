import dataclasses

import numpy as np
import pytest
import torch

from memenvs.baselines.lifelong import Tame
from memenvs.lifelong import Scenario, life_metrics, load_life, make_suite, run_life
from memenvs.lifelong.life import Curve, Routing
from tests.lifelong.support import goldfish_life, outcome

ROLLOUT = 16 * 16
SUITE = make_suite("Skills-v0", tasks=3, static=4)


def lived(order, out=None, progress=None, **options):
    made = []

    def make(env, **given):
        made.append(Tame(env, **given))
        return made[0]

    plan = Scenario.condensed(3, 8 * ROLLOUT, order=order, episodes=10, curve_points=1)
    given = {"options": {"hidden_size": 8} | options, "out": out, "progress": progress}
    return run_life(make, SUITE, plan, num_envs=16, **given), made[0]


def weights(network):
    return torch.cat([weight.detach().flatten() for weight in network.parameters()])


def test_it_adds_an_expert_for_a_new_task_and_recalls_one_for_an_old_task(tmp_path):
    life, model = lived([0, 1, 0, 2])
    assert life.task_information == "none"
    assert life.routing.switches == [(9 * ROLLOUT, 1), (17 * ROLLOUT, 0), (25 * ROLLOUT, 2)]
    assert life.routing.played == [[(task, 160)] for task in range(3)]
    assert life.metrics["detection_delay"] == ROLLOUT and life.metrics["routing_accuracy"] == 1
    assert life.scores[2][1] == life.scores[4][1]  # a shelved expert forgets nothing

    def interrupt(life, steps):
        if len(life.curves) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lived([0, 1, 0, 2], tmp_path, interrupt)
    resumed, twin = lived([0, 1, 0, 2], tmp_path)
    assert outcome(resumed) == outcome(life) and load_life(tmp_path).routing == life.routing
    assert torch.equal(weights(twin.policy), weights(model.policy))


def test_rounded_experts_stay_close_and_within_the_limit():
    alone = weights(lived([0])[1].policy)
    life, model = lived([0, 1, 2], stored_bits=8, stored_limit=5000, warm_start=False)
    assert life.metrics["experts"] == 2 and 1000 < life.stored_bytes <= 5000
    assert life.metrics["detected_changes"] == 0.5 and life.routing.played[2] == [(1, 160)]
    life, model = lived([0, 1], stored_bits=8)
    assert 0 < (weights(model._network(0)) - alone).abs().max() < 0.01


def test_one_observation_is_routed_like_a_batch():
    _, model = lived([0, 1])
    seen = np.zeros(model.observation_space.shape, np.float32)
    seen[13] = 1  # the first task's sign
    action, state = model.predict(seen, action_masks=[0, 0, 1, 0])
    assert action == 2 and model.routed_to(state).tolist() == [0]


def test_the_routing_metrics_on_a_worked_example():
    life = goldfish_life()
    curves = [Curve([0, 100], [[0.0], [0.0]])] * 3
    # A false alarm in block 1, block 2 noticed after 30 steps and left again, block 3 missed.
    switches = [(80, 1), (130, 2), (190, 1)]
    played = [[(0, 10)], [(1, 5), (2, 15)], [(0, 10), (1, 10)]]
    found = life_metrics(
        dataclasses.replace(life, curves=curves, routing=Routing(switches, played))
    )
    assert found.items() >= {"experts": 3, "detected_changes": 0.5, "false_alarms": 2}.items()
    assert (found["detection_delay"], found["routing_accuracy"]) == (30, (1 + 0.75 + 0.5) / 3)
