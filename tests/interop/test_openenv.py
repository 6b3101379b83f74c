"""OpenEnv's own client and harness types, against a server on loopback."""

import asyncio
import contextlib
import functools
import pickle
import re
import time
import types
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import memenvs
from memenvs import wrappers
from memenvs.baselines.language import readers

pytest.importorskip("openenv")

from openenv import GenericEnvClient
from openenv.core import LLMResponse, ToolCall
from openenv.core.harness import (
    HarnessRunLimits,
    MCPHarnessAdapter,
    ModelStepResult,
    build_harness_rollout_func,
)

from memenvs.interop.openenv import MemoryHarness, Sessions, make_app, serving
from memenvs.interop.openenv.server import Reply
from memenvs.tasks.knapsack.scripted import PersistentAgent

ID, DIALS, ROOM = "memenvs/Chronicle-Easy-v0", {"pages": 8, "questions": 5}, 300


@pytest.fixture(scope="module")
def url():
    with serving(make_app(ID, "scratchpad", {"characters": ROOM}, DIALS, sessions=8)) as found:
        yield found


def connect(url):
    return GenericEnvClient(base_url=url).sync()


class Writer:
    """A model that keeps all it needs in its note, or with `room=0` tries to do without."""

    def __init__(self, room=ROOM):
        self.room, self.prompts = room, []
        self.memory = wrappers.Scratchpad(gym.make(ID, **DIALS), characters=room or 1)

    def reply(self, context):
        reading = readers.reading_for(self.memory.unwrapped.setup)
        return readers.reply(reading, self.memory, context)

    def __call__(self, messages, tools, sampling):
        self.prompts.append((messages, tools, sampling))
        reply = LLMResponse(self.reply(messages[-1]["content"]))
        return ModelStepResult(reply, [len(self.prompts)], [7, 8], [-0.5, -0.25])


def test_two_clients_in_turn_play_what_the_wrapper_plays(url):
    with connect(url) as first, connect(url) as second:
        games = []
        for client, seed in ((first, 3), (second, 2**63)):
            env = wrappers.Scratchpad(gym.make(ID, **DIALS), characters=ROOM)
            text, info = env.reset(seed=seed)
            assert client.reset(seed=seed).observation == {
                "instructions": info["instructions"],
                "text": text,
                "score": None,
                "metadata": {},
            }
            games.append([client, env, text])
        writer = Writer()
        for _ in range(8 + 5):
            for game in games:
                client, env, text = game
                step = client.step({"reply": writer.reply(text)})
                game[2], reward, over, _, info = env.step(writer.reply(text))
                seen = step.observation
                assert (seen["text"], step.reward, step.done) == (game[2], reward, over)
                assert (seen["score"], seen["instructions"]) == (info.get("score"), "")
        assert step.done and seen["score"] == 1 and second.state()["step_count"] == 13
        with pytest.raises(RuntimeError, match="call reset"):
            second.step({"reply": "continue"})


def test_the_harness_sends_only_the_instructions_and_the_memory(url):
    scores, limits = [], HarnessRunLimits(max_turns=16, sampling={"temperature": 0.5})
    for writer in (Writer(), Writer(room=0)):
        with contextlib.closing(Sessions(url).create("a prompt", seed=1)) as session:
            assert session.verify([]).env_reward is None
            rollout = MemoryHarness().run_white_box(writer, session, limits)
            scores.append(session.verify(rollout.messages).env_reward)
        pages = [messages[1]["content"].rpartition("## Now\n") for messages, *_ in writer.prompts]
        assert all(len(note) <= ROOM + len("## Your note\n\n\n") for note, *_ in pages)
        for messages, tools, sampling in writer.prompts:
            assert [message["role"] for message in messages] == ["system", "user"]
            assert (messages[0], tools, sampling) == (rollout.messages[0], [], limits.sampling)
        assert [event.payload["prompt_ids"] for event in rollout.events] == [
            [turn] for turn in range(1, 14)
        ]
    assert scores[0] == 1 and scores[1] < 0.5


def test_openenvs_own_harness_keeps_the_transcript(url):
    sizes = []

    def model_step(messages, tools, sampling):
        sizes.append(len(messages))
        call = ToolCall("0", tools[0].name, {"reply": "continue"})
        return ModelStepResult(LLMResponse("", [call]))

    with contextlib.closing(Sessions(url).create(None, seed=1)) as session:
        MCPHarnessAdapter().run_white_box(model_step, session, HarnessRunLimits(max_turns=3))
    assert sizes == [2, 4, 6]


def test_rollouts_of_one_prompt_play_one_episode(url):
    writers = []
    rollouts = build_harness_rollout_func(
        session_factory=Sessions(url),
        harness_adapter=MemoryHarness(),
        model_step_builder=lambda trainer, session: writers.append(Writer()) or writers[-1],
    )(["one", "one", [{"role": "user", "content": "two"}]], None)
    assert writers[0].prompts == writers[1].prompts != writers[2].prompts
    assert rollouts["env_reward"] == [1, 1, 1] and len(rollouts["logprobs"][0]) == 2 * 13
    assert rollouts["verify_metrics"][0]["invalid_moves"] == 0


def test_a_limit_that_would_cut_episodes_short_is_refused(url):
    with (
        contextlib.closing(Sessions(url).create(None)) as session,
        pytest.raises(ValueError, match="max_turns is 10, but an episode may take 16 turns"),
    ):
        MemoryHarness().run_white_box(Writer(), session, HarnessRunLimits())


def test_odd_replies_and_mistakes_leave_the_game_as_it_is(url):
    with connect(url) as client:
        with pytest.raises(RuntimeError, match="call reset"):
            client.step({"reply": "continue"})
        page = client.reset(episode_id="mine").observation["text"].rpartition("## Now\n")[2]
        for wrong, message in (({"seed": -1}, "seed must be"), ({"pages": 3}, "not pages")):
            with pytest.raises(RuntimeError, match=message):
                client.reset(**wrong)
        for reply in ("", None, "<note>\ud800" + "x" * ROOM + "</note>"):
            assert client.step({"reply": reply}).observation["text"].endswith(page)
        assert not client.step({"reply": 3}).observation["text"].endswith(page)  # an answer
        counts = {"episode_id": "mine", "step_count": 4, "invalid_moves": 3, "memory_errors": 1}
        assert counts.items() <= client.state().items()
    assert Reply.model_json_schema()["required"] == ["reply"]  # verifiers needs exactly one


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Chronicel"], "did you mean"),
        (["CueRelay"], "single-agent"),
        ([ID, "reflexion"], "learns across episodes"),
        ([ID, "graph"], "needs llm"),
        ([ID, "scratchpad", {"turns": 2}], "no option 'turns'"),
        ([ID, "none", {}, {"pages": 0}], "pages must be"),
    ],
)
def test_a_mistake_is_named_before_the_server_starts(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_app(*arguments)


@pytest.mark.parametrize(
    ("env_id", "memory"), [("memenvs/Cooking-Easy-v0", "retrieval"), ("OpaqueKnapsackCode", "none")]
)
def test_other_ids_and_memories(env_id, memory):
    is_code = env_id.endswith("Code")
    solver = PersistentAgent() if is_code else memenvs.solver(env_id, view="text")

    def model_step(messages, tools, sampling):
        move = solver.act(messages[1]["content"].rpartition("## Now\n")[2])
        return ModelStepResult(LLMResponse(f"```python\n{move}\n```" if is_code else move))

    with (
        serving(make_app(env_id, memory)) as url,
        contextlib.closing(Sessions(url).create(None, seed=0)) as session,
    ):
        verdict = session.verify(MemoryHarness().run_white_box(model_step, session).messages)
    assert verdict.env_reward > 0.6 and verdict.metrics["invalid_moves"] == 0


def test_the_page_runs():
    page = (Path(__file__).parents[2] / "docs" / "openenv.md").read_text()
    first, second, _ = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(first + second, {})


def recipe(url, seed):
    """What the page gives to TRL's trainer, whose classes only keep their arguments here."""
    page = (Path(__file__).parents[2] / "docs" / "openenv.md").read_text()
    code = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1]
    code = re.sub(r"^from (trl|datasets)\b.*$|^SEED = .*$", "", code, flags=re.M)
    given = {}
    names = {"url": url, "SEED": seed, "AsyncGRPOConfig": types.SimpleNamespace}
    names["Dataset"] = types.SimpleNamespace(from_list=list)
    names["HarnessAsyncGRPOTrainer"] = lambda **keywords: given.update(keywords) or trainer
    trainer = types.SimpleNamespace(train=lambda: None)
    exec(code, names)
    return pickle.loads(pickle.dumps(given))  # TRL sends them to its rollout process


def test_the_recipes_rollouts_as_trl_makes_them(url):
    """The calls are those of `_HarnessRolloutLoop._run_session` in TRL 1.21."""

    def episode(seed, group, row):
        given, writer = recipe(url, seed), Writer()
        limits = HarnessRunLimits(max_turns=given["args"].max_tool_calling_iterations)
        prompt = given["train_dataset"][row]["prompt"]
        session = given["harness_session_factory"]().create(prompt, seed=group, episode_id="x")
        with contextlib.closing(session):
            rollout = given["harness_adapter"].run_white_box(writer, session, limits)
            assert session.verify(rollout.messages).env_reward == 1
        return writer.prompts[0][0][1]["content"]

    first, same, *others = (
        episode(*one) for one in [(0, 0, 0), (0, np.int64(0), 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
    )
    assert first == same and len({first, *others}) == 4


def test_trls_own_rollout_loop_if_it_is_installed(url):
    """A loopback server stands in for vLLM, and a tokenizer of bytes for a model's."""
    harness = pytest.importorskip("trl.experimental.async_grpo.openenv_harness")
    import aiohttp
    import tokenizers
    import trl
    from accelerate import PartialState
    from fastapi import FastAPI
    from transformers import PreTrainedTokenizerFast

    letters = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    vocabulary = {letter: number for number, letter in enumerate(sorted(letters.alphabet()))}
    bytewise = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    bytewise.pre_tokenizer, bytewise.decoder = letters, tokenizers.decoders.ByteLevel()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=bytewise, eos_token="<|im_end|>")
    tokenizer.chat_template = (
        Path(trl.__file__).parent / "chat_templates/qwen2_5.jinja"
    ).read_text()
    vllm, writer, given = FastAPI(), Writer(), recipe(url, 0)

    @vllm.post("/v1/completions")
    def complete(request: dict):
        context = tokenizer.decode(request["prompt"]).split("user\n")[-1].split("<|im_end|>")[0]
        ids = tokenizer.encode(writer.reply(context) + "<|im_end|>")
        likeliest = [{f"token_id:{token}": 0.0} for token in ids]
        logprobs = {"token_logprobs": [0.0] * len(ids), "top_logprobs": likeliest}
        return {"choices": [{"token_ids": ids, "logprobs": logprobs}]}

    async def rollouts():
        async with aiohttp.ClientSession() as loop.session:
            prompts = [row["prompt"] for row in given["train_dataset"][:2]]
            return [await loop.generate_one(prompts[group], [], group) for group in (0, 0, 1)]

    PartialState(cpu=True)
    shared = ["rollout_buffer", "token_allowance", "heartbeat_value", "failed_event"]
    with serving(vllm) as address:
        settings = vars(given["args"]) | {"vllm_server_base_url": address, "use_cpu": True}
        loop = harness.HarnessAsyncGRPOTrainer.loop_cls(
            config=harness.AsyncGRPOConfig(**settings),
            model_name="tiny",
            dataset=given["train_dataset"],
            reward_funcs=[],
            processing_class=tokenizer,
            eos_token_ids=[tokenizer.eos_token_id],
            model_version_value=types.SimpleNamespace(value=0),
            **dict.fromkeys([*shared, "exception_info_queue", "metrics_queue"]),
            **{name: given[name] for name in ("harness_session_factory", "harness_adapter")},
        )
        with contextlib.closing(loop._loop):
            first, same, other = loop._loop.run_until_complete(rollouts())
    assert [(one.reward, len(one.turns)) for one in (first, same, other)] == [(1, 13)] * 3
    assert first.completion == same.completion != other.completion


def test_a_client_that_answers_no_ping_keeps_its_episode(monkeypatch):
    import uvicorn

    hasty = functools.partial(uvicorn.Config, ws_ping_interval=0.05, ws_ping_timeout=0.05)
    monkeypatch.setattr(uvicorn, "Config", hasty)

    async def play(url):
        async with GenericEnvClient(base_url=url) as client:
            await client.reset(seed=0)
            time.sleep(0.5)  # as generating does, this blocks the client's loop
            return await client.step({"reply": "wait"})

    with serving(make_app("MemoryChain-Easy", "none")) as url:
        assert asyncio.run(play(url)).observation["text"] == "Time passes."
