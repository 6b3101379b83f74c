import copy
from pathlib import Path

import gymnasium as gym
import pytest

import memenvs
from memenvs.baselines.language import certify_idle
from memenvs.wrappers import History, MergeIdle, PrunableHistory, Scratchpad
from memenvs.wrappers.text.idle import idle_command
from tests.baselines.language.readers import CHAIN

EASY = [name for name in memenvs.ids() + memenvs.ids("probe") if "-Easy-" in name]


@pytest.mark.parametrize("env_id", EASY)
def test_no_move_beats_the_one_made_on_an_idle_turn(env_id):
    """Each other move earns no more, and leads to the same state or makes no progress."""
    env, solver = gym.make(env_id, view="text").unwrapped, memenvs.solver(env_id, view="text")
    text, info = env.reset(seed=0)
    for _ in range(40):
        observation, move = env.batch.look()[0], solver.act(text)
        if idle := idle_command(env.setup, observation):
            assert idle == move
            ours = copy.deepcopy(env).step(idle)
            for action in range(min(4, len(env.setup.action_names))):
                other = copy.deepcopy(env).step(env.setup.words.command(action, observation))
                assert other[1] <= ours[1] and other[0] in (ours[0], text)
        text, *_, info = env.step(move)
        if "score" in info:
            break


@pytest.mark.parametrize("name", ["EndlessTMaze-Easy", "MemoryChain-Easy", "StaleFacts-Easy"])
def test_a_task_goes_on_needing_memory(name):
    found = certify_idle(name, episodes=8)
    assert found.same_contexts and found.calls < found.calls_with_notes <= found.turns / 2
    assert max(found.memoryless, found.window) < 0.7 and found.full == 1


def test_the_certificate_notices_a_window_that_counts_calls(monkeypatch):
    def as_one_turn(self, turns, reply=None):
        for turn in turns[:1]:
            self._record(turn)

    monkeypatch.setattr(History, "take_in", as_one_turn)
    found = certify_idle(CHAIN, episodes=8)
    assert not found.same_contexts and found.window == 1


def test_notes_are_written_once_for_a_run_and_the_question_comes_alone():
    env = MergeIdle(Scratchpad(gym.make(CHAIN, view="text")))
    context, info = env.reset(seed=0)
    assert info["idle"] and "instructions" in info and context in env.observation_space
    assert context.count("Time passes") == 7 and "code is 1" in context and "?" not in context
    context, reward, *_, info = env.step("<note>1</note><action>zero</action>")
    assert context == "## Your note\n1\n\n## Now\nWhat was digit 1 of the code?"
    assert (reward, info["idle"], info["move"]) == (0, False, "")
    assert env.step("one")[1:4] == (1, True, False)


def test_a_long_run_is_shown_in_parts_and_loses_no_turn():
    env = MergeIdle(PrunableHistory(gym.make(CHAIN, view="text", length=1000)))
    context, info = env.reset(seed=0)
    sizes = []
    while info["idle"]:
        sizes.append(len(context.rpartition("## Now")[2]))
        context, *_, info = env.step("")
    assert len(sizes) == 3 and max(sizes) < 8200 and "\n[1000] Time passes." in context


@pytest.mark.parametrize("memory", [History, Scratchpad])
def test_an_episode_may_end_before_its_first_decision(memory):
    env = MergeIdle(memory(gym.make(CHAIN, view="text", max_steps=3)))
    assert env.reset(seed=0)[1]["idle"]
    *_, truncated, info = env.step("")
    assert truncated and info["score"] == 0


def test_only_a_text_memory_on_a_task_can_merge():
    with pytest.raises(ValueError, match="around a text memory"):
        MergeIdle(gym.make(CHAIN, view="text"))


def test_the_published_saving_is_what_the_certificate_gives():
    found = certify_idle("WordLearning-v0", episodes=30)
    page = (Path(__file__).parents[3] / "docs/chat.md").read_text()
    assert f"WordLearning-v0 from {found.turns:.0f} calls to {found.calls:.0f}" in page
    assert found.same_contexts and found.full == 1 and found.window < 0.3
