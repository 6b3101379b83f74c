"""An OpenAI-compatible server on loopback, whose answers a test writes."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from memenvs.baselines.language import Endpoint, chat

ID = "memenvs/OpaqueKnapsack-Easy-v0"
TOKENS = 110  # of each completion


class Raw(NamedTuple):
    """An answer that is sent as it is."""

    status: int
    body: str = ""
    headers: tuple = ()


HANG, DROP = object(), object()


def completion(content, usage=True, finish_reason="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    counts = {"prompt_tokens": 100, "completion_tokens": 10} if usage else None
    return Raw(200, json.dumps({"choices": [choice], "usage": counts}))


def three_moves(request):
    """Plays the knapsack from the current observation: inspect, take, and finish if it can."""
    now = request["messages"][-1]["content"].splitlines()[-1]
    if now.startswith("There are"):
        return "<action>inspect item_0</action>"
    return "<action>finish</action>" if "You took" in now else "<action>take item_0</action>"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        sent = {"key": self.headers["authorization"], "path": self.path}
        server.requests.append(request | sent | {"headers": dict(self.headers)})
        answer = server.first.pop(0) if server.first else server.answer(request)
        if answer is HANG:
            server.closing.wait()
        if answer in (HANG, DROP):
            return
        status, body, headers = answer if isinstance(answer, Raw) else completion(answer)
        self.send_response(status)
        for name, value in (*headers, ("content-length", len(body.encode()))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    """Gives the answers in `first`, and then those of `answer`."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.folder = folder
        self.first, self.answer, self.requests = [], three_moves, []
        self.closing = threading.Event()

    def chat(self, id=ID, endpoint=(), **settings):
        asking = {"model": "tiny", "base_url": self.url, "retries": 2, "retry_wait": 0}
        defaults = {"memory": "none", "episodes": 1, "concurrency": 1, "out": self.folder}
        return chat(id, Endpoint(**asking | dict(endpoint)), **defaults | settings)

    def records(self, episode=0):
        lines = (self.folder / f"transcripts/{episode:06d}.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]


@contextlib.contextmanager
def serving(folder, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Server(folder) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
            thread.join()
