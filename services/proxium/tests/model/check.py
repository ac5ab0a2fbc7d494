"""Runs one conversation through Proxium to llama.cpp, on each format, streamed and whole.

    check.py PROXIUM LLAMA_SERVER MODEL_GGUF [TEST...]

The server must accept the injection and a skipped turn, its prefix cache must hold from call to call, and Proxium's
books must equal its usage.

The model writes no plans. So a relay between Proxium and the server gives three scripted answers, which open a gate
and lead to a skip. It passes every other call to the server unchanged, and keeps what the server answered.

    agent (this test) -> proxium local -> relay -> llama-server
"""

import atexit
import json
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from http.client import HTTPConnection, HTTPResponse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from formats import (
    MODEL,
    SCRIPTED_USAGE,
    Call,
    Chat,
    Format,
    Messages,
    Responses,
    Usage,
)

PROXIUM, LLAMA_SERVER, MODEL_GGUF = sys.argv[1:4]
LOOPBACK = "127.0.0.1"


def send(port: int, path: str, body: bytes | None = None) -> HTTPResponse:
    connection = HTTPConnection(LOOPBACK, port, timeout=300)
    headers = {"content-type": "application/json", "authorization": "Bearer unchecked", "connection": "close"}
    connection.request("POST" if body else "GET", path, body, headers)
    return connection.getresponse()


def get(port: int, path: str) -> dict | list:
    with send(port, path) as response:
        return json.load(response)


def stop(process: subprocess.Popen) -> None:
    process.kill()
    process.wait()


def start_llama() -> int:
    """Starts the server until all tests have ended, and returns its port."""
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    command = [LLAMA_SERVER, "--model", MODEL_GGUF, "--alias", MODEL, "--host", LOOPBACK, "--port", str(port)]
    command += ["--offline", "--threads", "1", "--parallel", "1", "--ctx-size", "4096", "--log-verbosity", "1"]
    command += ["--jinja", "--chat-template-file", Path(__file__).with_name("chat.jinja")]
    # With this variable, /slots shows the prompt that the model was last given.
    server = subprocess.Popen(command, env={"LLAMA_SERVER_SLOTS_DEBUG": "1"})
    atexit.register(stop, server)
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        try:
            if get(port, "/health").get("status") == "ok":
                return port
        except ConnectionError:
            pass
        time.sleep(0.2)
    raise RuntimeError("llama-server did not start")


class Relay(ThreadingHTTPServer):
    def __init__(self, llama_port: int) -> None:
        super().__init__((LOOPBACK, 0), RelayHandler)
        self.llama_port = llama_port
        self.script: list[dict] = []
        self.real_answers: list[bytearray] = []


class RelayHandler(BaseHTTPRequestHandler):
    server: Relay

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["content-length"]))
        if self.server.script:
            self.begin(200, "application/json")
            self.wfile.write(json.dumps(self.server.script.pop()).encode())
            return
        answer = bytearray()
        self.server.real_answers.append(answer)
        with send(self.server.llama_port, self.path, request) as response:
            self.begin(response.status, response.headers["content-type"])
            while chunk := response.read1():
                answer += chunk
                self.wfile.write(chunk)

    def begin(self, status: int, content_type: str) -> None:
        self.send_response_only(status)
        self.send_header("content-type", content_type)
        self.end_headers()


class Turn(NamedTuple):
    """One answer of the model, with the prompt that the server made for it."""

    prompt: str
    text: str
    call: Call | None


def grep_with_plan(name: str) -> Call:
    path = f"{name}.rs"
    plan = [{"label": "a", "after": "root", "tool": "read", "args": {"path": path}, "guard": {"contains": path}}]
    return Call(f"grep_{name}", "grep", {"pattern": name, "proxium_next": plan})


class RealServer(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.llama_port = start_llama()

    def setUp(self) -> None:
        self.relay = self.enterContext(Relay(self.llama_port))
        threading.Thread(target=self.relay.serve_forever, daemon=True).start()
        self.addCleanup(self.relay.shutdown)

        state = self.enterContext(tempfile.TemporaryDirectory())
        command = [PROXIUM, "local", "--json", "--listen", f"{LOOPBACK}:0", "--state-dir", state]
        command += ["--upstream", f"http://{LOOPBACK}:{self.relay.server_port}/v1"]
        command += ["--plan-reuse", "skip", "--min-samples", "1", "--log-level", "warn"]
        proxium = self.enterContext(subprocess.Popen(command, stdout=subprocess.PIPE, env={"HOME": state}))
        atexit.register(stop, proxium)  # An interrupted test runs no cleanups.
        self.addCleanup(stop, proxium)
        self.proxium_port = urlsplit(json.loads(proxium.stdout.readline())["url"]).port
        self.history: list[dict] = []

    def ask(self, stream: bool, skipped: bool = False) -> bytes:
        """Sends the history to Proxium, and returns the answer."""
        # Each test has its own first words, so that it cannot live on the cache of the one before.
        request = self.format.request(f"{self._testMethodName}: You are a helpful assistant.", self.history)
        request |= {"model": MODEL, "stream": stream, "temperature": 0}
        with send(self.proxium_port, self.format.path, json.dumps(request).encode()) as response:
            body = response.read()
        self.assertEqual(response.status, 200, body)
        self.assertEqual("x-proxium-skipped" in response.headers, skipped, body)
        self.assertEqual(body.startswith(b"{"), not stream, body)
        return body

    def real_turn(self, stream: bool) -> Turn:
        """Lets the model answer, and checks that the agent hears what the server said."""
        heard = self.ask(stream)
        said = self.relay.real_answers[-1]
        text = self.format.text(heard)
        call = self.format.call(heard)
        self.assertTrue(text or call, heard)
        self.assertEqual(text, self.format.text(said))
        self.assertEqual(call, self.format.call(said))
        if call:
            self.run_tool(call, "Nothing new.")
        else:
            self.history.append(self.format.said(text))
        [slot] = get(self.llama_port, "/slots")
        return Turn(slot["prompt"], text, call)

    def scripted_turn(self, call: Call, result: str) -> None:
        self.relay.script.append({"id": f"answer_{call.id}", "model": MODEL, **self.format.scripted(call)})
        self.run_tool(self.format.call(self.ask(stream=False)), result)

    def run_tool(self, call: Call, result: str) -> None:
        self.history += [self.format.called(call), self.format.result(call, result)]

    def user_says(self, text: str) -> None:
        self.history.append({"role": "user", "content": text})

    def books(self, requests: int) -> dict:
        """Proxium's report, once it has booked that many requests."""
        deadline = time.monotonic() + 10
        while (books := get(self.proxium_port, "/_plan/stats"))["requests"] < requests and time.monotonic() < deadline:
            time.sleep(0.1)
        return books

    def check_injection(self, stream: bool) -> None:
        """The injection reaches the model, which still makes sense."""
        self.user_says("What is the capital of France?")
        turn = self.real_turn(stream)
        instruction, tools = turn.prompt.split("\n\nTools:\n")
        self.assertIn("# Planning ahead", instruction)
        self.assertEqual(tools.count('"proxium_next": {'), 2, tools)
        self.assertIn("Paris", turn.text)

    def skip(self, stream: bool) -> Call:
        """One kept plan opens the gate, and the next plan is a skip. Returns the call that Proxium made."""
        self.user_says("Read the code of pool and of lease.")
        self.scripted_turn(grep_with_plan("pool"), "pool.rs:1")
        self.scripted_turn(Call("read_pool", "read", {"path": "pool.rs"}), "fn pool() {}")
        self.scripted_turn(grep_with_plan("lease"), "lease.rs:1")
        skipped = self.format.call(self.ask(stream, skipped=True))
        self.run_tool(skipped, "fn lease() {}")
        return skipped

    def check_skipped_turn(self, turn: Turn) -> None:
        """The skipped turn reaches the model as a turn of its own, with its result."""
        call = 'assistant\n<tool_call>\n{"name": "read", "arguments": {"path": "lease.rs"}}\n</tool_call><|im_end|>\n'
        self.assertIn(call + "<|im_start|>tool\nfn lease() {}", turn.prompt)

    def check_cache(self, real: list[Usage]) -> None:
        """The cache starts cold, and then covers each prompt at the next call. No call was sent twice."""
        self.assertEqual(len(real), 3)
        self.assertLess(real[0].cached, 20)
        for before, after in pairwise(real):
            self.assertGreaterEqual(after.cached, before.prompt)

    def check_books(self, real: list[Usage], regrets: int) -> None:
        """The books have the server's usage and the scripted answers', and nothing for the skip."""
        billed = real + [SCRIPTED_USAGE] * 3
        books = self.books(requests=len(billed) + 1)
        spend = books["spend"]
        self.assertEqual(spend["input_tokens"], sum(usage.uncached for usage in billed))
        self.assertEqual(spend["cached_input_tokens"], sum(usage.cached for usage in billed))
        self.assertEqual(spend["output_tokens"], sum(usage.output for usage in billed))
        counts = {
            "requests": len(billed) + 1,
            "skips": 1,
            "decided_skips": 1,
            "regrets": regrets,
            "errors": 0,
            "estimated_requests": 0,
        }
        self.assertEqual({name: books[name] for name in counts}, counts)

    def converse(self, wire_format: Format, stream: bool) -> None:
        self.format = wire_format
        self.check_injection(stream)

        skipped = self.skip(stream)
        after_skip = self.real_turn(stream)
        self.check_skipped_turn(after_skip)
        self.user_says("Thank you.")
        self.check_skipped_turn(self.real_turn(stream))

        real = [self.format.usage(answer) for answer in self.relay.real_answers]
        # So small a model tends to copy the last call that it sees, which Proxium must count as a regret.
        repeated = after_skip.call is not None and after_skip.call.repeats(skipped)
        print("", *real, f"repeated the skipped call: {repeated}", sep="\n  ", file=sys.stderr)
        self.check_cache(real)
        self.check_books(real, regrets=int(repeated))

    def test_messages_streamed(self) -> None:
        self.converse(Messages(), stream=True)

    def test_messages_whole(self) -> None:
        self.converse(Messages(), stream=False)

    def test_chat_streamed(self) -> None:
        self.converse(Chat(), stream=True)

    def test_chat_whole(self) -> None:
        self.converse(Chat(), stream=False)

    def test_responses_streamed(self) -> None:
        self.converse(Responses(), stream=True)

    def test_responses_whole(self) -> None:
        self.converse(Responses(), stream=False)

    def test_doctor_live(self) -> None:
        command = [PROXIUM, "doctor", "--live", "--yes", "--json", "--format", "chat", "--model", MODEL]
        command += ["--upstream", f"http://{LOOPBACK}:{self.llama_port}/v1"]
        report = subprocess.run(command, stdout=subprocess.PIPE, env={"OPENAI_API_KEY": "none"}, check=False).stdout
        print("", report.decode(), file=sys.stderr)
        results = {check["name"]: check["result"] for check in json.loads(report)["checks"]}
        self.assertEqual([results["injection"], results["books"]], ["holds", "holds"])
        self.assertNotIn("refused", results.values())


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that `atexit` stops the servers.
    unittest.main(argv=[sys.argv[0], *sys.argv[4:]], verbosity=2)
