"""Have a model play many episodes, into a folder that can be resumed."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import hashlib
import json
import re
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from memenvs import registry
from memenvs.baselines.language.account import Budget
from memenvs.baselines.language.catalogue import MemoryLike, name_of
from memenvs.baselines.language.endpoint import Client, Endpoint
from memenvs.baselines.language.folder import CONTROL, ChatRun, claimed
from memenvs.baselines.language.models import FunctionModel, Model
from memenvs.baselines.language.player import READER, SOLVER
from memenvs.baselines.language.readers import READINGS
from memenvs.baselines.language.report import ChatReport, make_report, write_result
from memenvs.baselines.language.secrets import secrets_in
from memenvs.baselines.language.setups import ChatSetup, make_setup
from memenvs.baselines.language.threads import ChatThreads
from memenvs.baselines.language.transcripts import tokens_in, transcripts_in
from memenvs.baselines.language.wording import WORDINGS
from memenvs.evaluation.identity import file_digests, user_code
from memenvs.support.checks import checked_flag, checked_integer
from memenvs.support.code import code_digest
from memenvs.support.files import PathLike
from memenvs.support.guard import FILE
from memenvs.support.plugins import load_named
from memenvs.support.records import as_json
from memenvs.wrappers.text.driver import Driver

MAX_CONCURRENCY = 256


def chat(
    id: str,
    endpoint: Endpoint | Callable[..., Any] | str,
    *,
    memory: MemoryLike,
    memory_options: Mapping[str, Any] | None = None,
    dials: Mapping[str, Any] | None = None,
    episodes: int = 20,
    concurrency: int | None = None,
    token_cap: int | None = None,
    out: PathLike | None = None,
    progress: Callable[[int, int], object] | None = None,
    seeds: str = "evaluation",
    seed: int = 0,
    moves: str = "text",
    merge_idle: bool = False,
    stream: bool = False,
    trials: int = 1,
    control: bool = True,
    name: str | None = None,
    same_model: bool = False,
    pay_again: bool = False,
) -> ChatReport:
    """Have a model play an id. The same call again resumes.

    Args:
        endpoint: An `Endpoint`, a function from messages to a reply, "my_file.py:function",
            "solver" for the task's own, or "reader" for a script that reads only what is shown.
        memory: "none", "full", "window", "scratchpad", "notebook", "prune", "retrieval", "graph",
            "cupmem", "exprag", "reflexion" or "memrl"; or your class, or "my_file.py:MyMemory".
        concurrency: Episodes played at once. By default 4 at an endpoint, and otherwise 1.
        token_cap: Counts all that the folder has cost, the memory's calls and the control too.
        out: By default a folder under runs/, named for the settings. A function has none that is
            sure to tell it from another, so it gets a new folder each time unless it has a `name`.
        progress: Called now and then with the number of finished episodes and the tokens spent.
        seeds: "evaluation", "tuning" or "training". `seed` picks among the training ones.
        moves: "text", "tools" for native tool calls, or "choice" for one of the listed commands.
        merge_idle: Spend no call on a turn that offers no decision.
        stream: Play in order, with one memory that lasts. Unless `control` is False, the same
            episodes are then played again, each with an empty memory.
        trials: Episodes in a row that play the same level.
        name: What to call a function. It is then known by this name, and not by its code.
        same_model: Go on with a run that was played at another URL.
        pay_again: Go on although a memory will spend again through a client of its own.
    """
    plan = make_setup(
        id,
        memory=memory,
        memory_options=memory_options,
        dials=dials,
        episodes=episodes,
        seeds=seeds,
        seed=seed,
        moves=moves,
        merge_idle=merge_idle,
        stream=stream,
        trials=trials,
    )
    if concurrency is None:
        concurrency = 4 if isinstance(endpoint, Endpoint) else 1
    concurrency = checked_integer("concurrency", concurrency, 1, MAX_CONCURRENCY)
    if token_cap is not None:
        token_cap = checked_integer("token_cap", token_cap, 1, 10**12)
    consent = checked_flag("same_model", same_model), checked_flag("pay_again", pay_again)
    if plan.choice.store:  # refuses bad options before a folder is made
        trial = Driver(plan.choice.new_store(lambda messages, **extras: ""))
        with contextlib.suppress(Exception):  # it has had no `reset`, which `close` may rely on
            trial.close()
    model, run = _model_for(endpoint, name, plan)
    plan = dataclasses.replace(plan, run=run)
    if out is None:
        # Named for what was given, so that a dial or option added by a later release keeps it.
        options = {option: run.memory_options[option] for option in memory_options or {}}
        given = {"dials": as_json(dict(dials or {})), "memory_options": options}
        nameless = {"new": uuid.uuid4().hex} if callable(endpoint) and name is None else {}
        out = _default_folder(run, given | nameless)
    parts = {Path(out): plan}
    if checked_flag("control", control) and run.stream:
        parts[Path(out, CONTROL)] = plan.control
    with contextlib.nullcontext() if isinstance(model, str) else contextlib.closing(model):
        return _play(parts, model, token_cap, concurrency, progress, *consent)


def _model_for(endpoint: Any, name: str | None, plan: ChatSetup) -> tuple[Model | str, ChatRun]:
    """The model, or the name of a script, and the run with all that tells it from others."""
    code = user_code(plan.run.id) | file_digests(plan.run.dials) | plan.choice.code
    run = dataclasses.replace(plan.run, code=code)
    if name is not None and (isinstance(endpoint, Endpoint) or not str(name).strip()):
        raise ValueError("name is for a model that is a function, and must not be empty")
    if isinstance(endpoint, Endpoint):
        named = dataclasses.replace(run, model=endpoint.model, temperature=endpoint.temperature)
        named = dataclasses.replace(named, servers=[endpoint.server])
        return Client(endpoint, secrets_in(plan.choice.options)), named
    if endpoint == READER:
        if registry.entry(run.id).name not in READINGS or not run.id.startswith("memenvs/"):
            raise ValueError(f"the reader plays {' and '.join(READINGS)}, and not {run.id}")
        if run.moves != "text":
            raise ValueError("the reader answers in text, so moves must be 'text'")
        return READER, dataclasses.replace(run, model=READER)
    if endpoint == SOLVER:
        if plan.choice.is_written:
            raise ValueError(f"the solver writes no notes, so it cannot use {run.memory!r}")
        return SOLVER, dataclasses.replace(run, model=SOLVER)
    function = load_named(endpoint) if isinstance(endpoint, str) else endpoint
    if not callable(function):
        raise ValueError(
            f"the model must be an Endpoint or a function of messages, not {function!r:.80}"
        )
    model = FunctionModel(function, secrets_in(plan.choice.options))
    if keyword := WORDINGS[run.moves].keyword:
        model.require(keyword)
    if name is None and (digest := code_digest(function)):
        code = code | {"model": digest}
    return model, dataclasses.replace(run, model=name or name_of(function), code=code)


def _play(
    parts: Mapping[Path, ChatSetup],
    model: Model | str,
    token_cap: int | None,
    concurrency: int,
    progress: Callable[[int, int], object] | None,
    same_model: bool,
    pay_again: bool,
) -> ChatReport:
    """A run, and then its control if it has one, under one cap."""
    with contextlib.ExitStack() as held:
        budget, teams, runs = Budget(token_cap, 0), [], {}
        for folder, plan in parts.items():
            runs[folder] = held.enter_context(claimed(folder, plan.run, same_model))
            done, own = set(), collections.Counter[int]()
            for number, records in transcripts_in(folder):
                for record in records:
                    budget.pay(tokens_in(record))
                    done |= {number} if record["type"] == "end" else set()
                    own[number] += tokens_in(record) * ("finish_reason" not in record)
            teams.append(ChatThreads(plan, model, budget, folder, done))
            if not pay_again and (again := sum(own[number] for number in teams[-1].waiting)):
                raise ValueError(
                    f"to go on in {folder}, the memory must be given its turns again, for which "
                    f"its own client has spent {again:,} tokens; add --pay-again to accept that"
                )

        def tell() -> None:
            if progress is not None:
                progress(sum(len(team.finished) for team in teams), budget.spent)

        for team in teams:
            team.run(concurrency, tell)
        report, *controls = (
            make_report(folder, runs[folder], plan.episodes, budget.stop_reason)
            for folder, plan in parts.items()
        )
        report = dataclasses.replace(report, control=controls[0] if controls else None)
        for each in (report, *controls):
            write_result(each)
    return report


def _default_folder(run: ChatRun, given: dict[str, Any]) -> Path:
    config = {key: getattr(run, key) for key in ("id", "model", "memory", "temperature")}
    code = {
        role: digest
        for role, digest in run.code.items()
        if role != "task" and not role.startswith(FILE)
    }
    settings = config | given | run.departures | ({"code": code} if code else {})
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode()).hexdigest()
    names = [config[key].rstrip("/").rpartition("/")[2][:60] for key in ("id", "model", "memory")]
    return Path("runs", re.sub(r"[^\w.-]", "_", "-".join(["chat", *names, digest[:6]])))
