"""A loopback server that speaks both SDKs' formats and injects faults."""

import contextlib
import json
import random
import socket
import struct
import threading
import zlib
from collections import Counter, deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict


class ChatServer(ThreadingHTTPServer):
    """Each request takes the next step of `script`, then `usual`. A step is given the handler."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.usual, self.seen = deque(), reply(), []
        self.closing, self.lock = threading.Event(), threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        self.body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        with server.lock:
            server.seen.append(Seen(self.path, headers, self.body))
            step = server.script.popleft() if server.script else server.usual
        with contextlib.suppress(ConnectionError):  # the client may have given up
            step(self)

    def log_message(self, *_):
        pass


def raw(body, status=200, headers=None):
    """A string is sent as it is, and anything else as JSON."""
    data = (body if isinstance(body, str) else json.dumps(body)).encode()

    def step(handler):
        handler.send_response(status)
        usual = {"content-type": "application/json", "content-length": len(data)}
        for name, value in (usual | (headers or {})).items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(data)

    return step


def error(status, message, headers=None, **fields):
    return raw({"error": {"message": message, **fields}}, status, headers)


def reply(text="{}", finish="stop"):
    """A good reply in the format asked for, from `served-1`, with 100 tokens in and 7 out."""

    def step(handler):
        if handler.path.endswith("/messages"):
            reason = {"stop": "end_turn", "length": "max_tokens"}.get(finish, finish)
            block = {"type": "text", "text": text}
            if "tools" in handler.body:
                block = {"type": "tool_use", "name": "reply", "input": json.loads(text)}
            cached = {"cache_creation_input_tokens": 30, "cache_read_input_tokens": 60}
            usage = {"input_tokens": 10, "output_tokens": 7, **cached}
            body = {"content": [block] if text else [], "stop_reason": reason, "usage": usage}
        else:
            reason = "content_filter" if finish == "refusal" else finish
            choice = {"message": {"content": text}, "finish_reason": reason}
            body = {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}
        raw({"model": "served-1", **body})(handler)

    return step


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.connection.close()


def hang(handler):
    handler.server.closing.wait()


def drip(handler):
    """Never ends, and never pauses long enough for a read to time out."""
    raw("", headers={"content-length": 10**6})(handler)
    while not handler.server.closing.wait(0.01):
        handler.wfile.write(b" ")


def by_schema(handler):
    """AGENT-X's replies: three guidelines of each dimension, and answers that follow the prompt."""
    body = handler.body
    if "tools" in body:
        keys = body["tools"][0]["input_schema"]["properties"]
    else:
        keys = body["response_format"]["json_schema"]["schema"]["properties"]
    if "guidelines" in keys:
        said = {"guidelines": keys["guidelines"]["items"]["enum"][:3]}
    elif "domain" in keys:
        said = {"domain": "Essay", "features": []}
    else:
        lot = zlib.crc32(json.dumps(body["messages"]).encode())
        label = "ai" if lot % 3 else "human"
        said = {"quotes": [], "rationale": "Bland.", "label": label, "confidence": 50 + lot % 50}
    reply(json.dumps(said))(handler)


def flaky(usual, faults, share):
    """That share of requests meet a fault, by a lot that their order of arrival does not move."""
    attempts = Counter()

    def step(handler):
        body = json.dumps(handler.body)
        attempts[body] += 1
        dice = random.Random(f"{attempts[body]} {body}")
        (dice.choice(faults) if dice.random() < share else usual)(handler)

    return step
