import gymnasium as gym
import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

import memenvs
from memenvs import registry
from tests.contract.support import DEFAULT_IDS, IDS, over, play, replay


@over(IDS)
def test_text_and_array_views_play_the_same_episode(env_id):
    arrays, texts = gym.make(env_id, view="array"), gym.make(env_id, view="text")
    words = texts.unwrapped.setup.words
    for seed, player, noise in [
        (0, "solver", 0),
        (1, "solver", 0.05),
        (2, "random", 0),
        (3, "random", 1),
    ]:
        actions, seen = play(arrays, seed, steps=150, player=player, noise=noise)
        commands = [
            words.command(action, before[0]) for action, before in zip(actions, seen, strict=False)
        ]
        told = replay(texts, seed, commands)
        assert len(told[0][-1]["instructions"]) > 100
        for (observation, *rest, info), (text, *text_rest, text_info) in zip(
            seen, told, strict=True
        ):
            assert texts.observation_space.contains(text), text
            assert text == words.describe(observation) and len(text) <= words.max_length
            assert np.array_equal(words.read(text), observation), text
            assert rest == text_rest and info.get("score") == text_info.get("score")
        assert all(texts.action_space.contains(command) for command in commands)


@over(DEFAULT_IDS)
def test_solver_plays_as_well_from_words_alone(env_id):
    scores = [
        memenvs.evaluate(memenvs.solver(env_id, view=view), env_id, view=view, episodes=3)
        for view in ("text", "array")
    ]
    assert scores[0] == scores[1]


@over(DEFAULT_IDS)
def test_default_view(env_id):
    observation, info = gym.make(env_id).reset(seed=0)
    is_text_family = registry.entry(env_id).family == "text"
    assert isinstance(observation, str) == is_text_family
    if is_text_family:
        assert {"admissible_commands", "won", "lost", "moves", "points", "max_points"} <= set(info)


@over(DEFAULT_IDS)
def test_case_spaces_and_a_full_stop_do_not_matter(env_id):
    env = gym.make(env_id, view="array")
    words = env.unwrapped.setup.words
    actions, seen = play(env, 0, steps=60)
    for action, (observation, *_) in zip(actions, seen, strict=False):
        typed = f"  {words.command(action, observation).upper().replace(' ', '  ')}.\r\n"
        assert words.parse(typed, observation) == action


@over(DEFAULT_IDS)
@given(text=st.text(st.characters(), max_size=30))
@example(text="")
@example(text="\ud800 \x00")
@example(text="9" * 999)
@example(text="take \u00b2")
@example(text="go " * 400_000)
def test_text_that_is_no_command_only_advances_the_time_limit(env_id, text):
    env = gym.make(env_id, view="text").unwrapped
    before, _ = env.reset(seed=0)
    _, reply = env.view.parse(text, env.batch.look()[0])
    memory = env.batch.memory.copy()
    observation, reward, *_ = env.step(text)
    assert env.observation_space.contains(observation)
    assert env.batch.state().elapsed == 1
    if reply or len(text) > 1000 or not text:
        assert observation == f"{reply}\n{before}" and reward == 0
        env.batch.state().elapsed = 0
        assert np.array_equal(env.batch.memory, memory)
