import random
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from memenvs.testing import check_env, inspect_env, reproduce
from memenvs.testing.catalogue import CHECKS
from memenvs.testing.listings import literal
from memenvs.testing.scripts import Subject
from memenvs.testing.snapshots import freeze
from tests.testing import faulty, faulty_tasks

WALK = "f2349e60617ffb4b"  # users store fingerprints, so this one never changes
SOLVER = {"solver": faulty.Solver()}
# The environment, the check that must fail, the fewest calls that show it, and check_env's options.
PLANTED = [
    (faulty.CrashesLate, "crash", 401, {"steps": 1500}),
    (faulty.CrashesOnARareSeed, "crash", 1, {}),
    (faulty.CrashesWhenClosedTwice, "crash", 1, {}),
    (faulty_tasks.RevealOverflows, "bounds", 2, {}),
    (faulty_tasks.RevealTooLarge, "bounds", 3, {}),
    (faulty_tasks.ScoreReadsTooFar, "bounds", 4, {}),
    (faulty_tasks.ReadSwapsCues, "words", 1, {}),
    (faulty_tasks.TextOutsideItsSpace, "words", 2, {}),
    (faulty_tasks.CommandForAnotherAction, "words", 1, {}),
    (faulty.NanReward, "step_types", 6, {}),
    (faulty.LastObservationOutside, "observation_space", 6, {}),
    (faulty.WrongDtypeInALaterEpisode, "observation_space", 25, {}),
    (faulty.SpaceIgnoresDial, "observation_space", 6, {"dials": {"length": 9}}),
    (faulty.ActionSpaceOneShort, "action_space", 2, SOLVER),
    (faulty.ResetBuildsItsOwn, "reset_matches_step", 2, {}),
    (faulty.InfoChangesType, "info_types", 2, {}),
    (faulty.Farmable, "max_return", None, {"max_return": 1}),
    (faulty.FarmableBehindALock, "farming", None, {"max_return": 1}),
    (faulty.Unseeded, "seeding", None, {}),
    (faulty.ReadsGlobal, "global_random", 1, {}),
    (faulty.ReseedsGlobal, "global_random", 1, {}),
    (faulty.Leftover, "leftover_state", 7, {}),
    (faulty.ReusedBuffer, "reused_buffers", 2, {}),
    (faulty.ExposedState, "exposed_state", 2, {}),
    (faulty.SharedByAll, "isolation", 2, {}),
    (faulty.CopyLosesTheGame, "copy", 4, {}),
    (faulty.PickleLosesTheClock, "pickle", 14, {}),
    (faulty.UnpicklableAfterRendering, "pickle", 2, {}),
    (faulty.SetOrder, "hash_seed", 1, {}),
    (faulty.BlackFrames, "render", 1, {}),
    (faulty.FrozenFrames, "render", 13, {}),
    (faulty.NeedsDisplay, "render", 1, {}),
    (faulty.RenderingDraws, "render", 2, {}),
    (faulty.TimeOutAsTermination, "time_limit", 2, {}),
    (faulty.one_flag_over_a_time_limit, "time_limit", 2, {}),
    (faulty_tasks.OneFlag, "time_limit", 2, {}),
    (faulty.LastStepWinAsTruncation, "time_limit", 6, {}),
    (faulty.HardCodedTimeOut, "hidden_time_limit", None, {}),
    (faulty.with_false_transitions, "autoreset", None, {}),
    (faulty.PlainText, "async_text", None, {}),
    (faulty.DeadDial, "dials", None, {"dials": {"noise": 0.5}}),
    (faulty.SometimesUnwinnable, "winnable", None, SOLVER),
    (faulty.CueStaysInSight, "needs_memory", None, {**SOLVER, "needs_memory": True}),
    (faulty.CueInInfo, "info_leak", None, {**SOLVER, "needs_memory": True}),
    (faulty.ChangedRules, "fingerprint", None, {"fingerprint": WALK}),
    (faulty.NoOptions, "gymnasium", None, {}),
]


def test_every_check_has_a_planted_fault():
    assert set(CHECKS) - {name for _, name, _, _ in PLANTED} == {"reset_info_types"}  # FrozenLake


@pytest.mark.parametrize(
    ("make_env", "name", "shortest", "options"), PLANTED, ids=[p[0].__name__ for p in PLANTED]
)
def test_a_planted_fault_is_found_named_and_reproduced(
    make_env, name, shortest, options, monkeypatch
):
    (finding,) = inspect_env(make_env, only=name, **{"steps": 800, **options})
    assert finding.status == "failed"

    scripts = []
    record = Subject.record
    monkeypatch.setattr(
        "memenvs.testing.scripts.Subject.record",
        lambda self, calls: scripts.append(calls) or record(self, calls),
    )
    with pytest.raises((AssertionError, ZeroDivisionError, IndexError, gym.error.Error)):
        for _ in range(30 if name == "seeding" else 1):  # an unseeded draw may agree by luck
            exec(finding.code, {"make_env": make_env, **options})
    if shortest and name != "crash":
        assert len(scripts[0]) == shortest, finding.code
    elif shortest == 1:
        assert "step" not in finding.code
    elif shortest:
        assert f"[0] * {shortest - 1}:" in finding.code


@pytest.mark.parametrize(
    ("make_env", "name"),
    [
        (faulty.Unseeded, "seeding"),
        (faulty.ReadsGlobal, "global_random"),
        (faulty.RenderingDraws, "render"),
        (faulty.CrashesOnARareSeed, "crash"),
    ],
)
def test_a_fault_is_not_reported_again_under_other_names(make_env, name):
    findings = inspect_env(make_env, steps=150, skip="hash_seed")
    assert [finding.name for finding in findings if finding.status == "failed"] == [name]


def test_the_sound_original_passes_everything():
    findings = inspect_env(
        lambda **dials: faulty.Walk(render_mode="rgb_array", **dials),
        steps=1000,
        max_return=1,
        needs_memory=True,
        fingerprint=WALK,
        dials={"length": 9, "max_steps": 5},
        **SOLVER,
    )
    skipped = {finding.name for finding in findings if finding.status != "passed"}
    assert skipped == {"bounds", "words", "hidden_time_limit", "autoreset", "async_text"}


def test_a_check_that_checked_nothing_is_not_passed():
    class UnusedLimit(faulty.Walk):
        def reset(self, **keywords):
            self.max_steps = 50  # so the check's own value is lost
            return super().reset(**keywords)

    class NeverStarts(faulty.Walk):
        def reset(self, **keywords):
            raise OSError

    assert inspect_env(UnusedLimit, only="time_limit", steps=100)[0].status == "skipped"
    findings = inspect_env(NeverStarts, steps=50, max_return=1, skip="hash_seed")
    assert "passed" not in {finding.status for finding in findings}
    assert "`raise OSError`" in findings[0].explanation
    with pytest.raises(AssertionError, match="nothing was checked"):
        check_env(faulty.Walk, only="max_return")


def test_frozen_lake_passes_with_its_one_true_warning():
    with pytest.warns(UserWarning, match=r"info\['prob'\] is int from reset"):
        check_env(lambda: gym.make("FrozenLake-v1"), steps=300, skip="hash_seed")


def test_a_space_of_the_users_own_is_no_fault():
    class Mission(gym.Space):
        def contains(self, x):
            return x == "go"

    def make_env():
        space = gym.spaces.Dict(mission=Mission())
        return gym.wrappers.TransformObservation(faulty.Walk(), lambda _: {"mission": "go"}, space)

    check_env(make_env, steps=20, only=["reset_matches_step", "observation_space"])


def test_the_error_holds_the_code_and_a_check_can_be_skipped():
    with pytest.raises(AssertionError, match=r"(?s)failed checks: reused_buffers.*reset\(seed=0\)"):
        check_env(faulty.ReusedBuffer, steps=100, skip="hash_seed")
    check_env(faulty.ReusedBuffer, steps=100, skip=["hash_seed", "reused_buffers", "gymnasium"])


def test_a_reproduction_passes_once_the_fault_is_fixed():
    with reproduce(faulty.Walk, "copy") as env:
        observation, _ = env.reset(seed=0)
        env.copy()
        env.step(0)
    assert observation[0] == 0


def test_the_search_outlasts_random_play():
    class Balanced(gym.Wrapper):
        def step(self, action):
            assert self.env.get_wrapper_attr("_elapsed_steps") < 120
            return super().step(action)

    (finding,) = inspect_env(lambda: Balanced(gym.make("CartPole-v1")), only="crash", steps=700)
    assert finding.status == "failed"


def test_the_callers_generators_are_left_alone():
    before = freeze([random.getstate(), np.random.get_state()])  # noqa: NPY002
    inspect_env(faulty.ReseedsGlobal, steps=50, only="global_random")
    assert freeze([random.getstate(), np.random.get_state()]) == before  # noqa: NPY002


def test_listed_actions_are_exact():
    action = {"a": (np.float32([0.1, -np.inf]),), "b": np.int8(3), "c": "it's\n", "d": np.True_}
    assert freeze(eval(literal(action))) == freeze(action)


def test_mistakes_are_named():
    env = faulty.Walk()
    with pytest.raises(TypeError, match="lambda"):
        check_env(env)
    with pytest.raises(ValueError, match="new environment on each call"):
        check_env(lambda: env)
    with pytest.raises(ValueError, match="did you mean 'pickle'"):
        check_env(faulty.Walk, skip=["pickel"])
    with pytest.raises(ValueError, match="steps must be"):
        check_env(faulty.Walk, steps=10**9)


def test_checking_needs_no_heavy_package():
    code = "import sys, memenvs.testing; print({'hypothesis', 'numba', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
