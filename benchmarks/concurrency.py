"""How well `agentx` uses a provider's concurrency limit, at a fixed latency.

    python benchmarks/concurrency.py

The server is another process on this machine, and holds each request for `--latency` seconds. A
text takes 54 calls in four waves. The cache is on, in a new folder. Imports and the first
connection are outside the timings. The exit status is 1 if a target is missed.
"""

import argparse
import asyncio
import json
import multiprocessing
import sys
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path

import textjury
from textjury import ChatRequest
from textjury.ensembles.placeholders import placeholder

MOST_LATENCIES = 5
LEAST_USE = 0.9
ESSAY = (Path(__file__).parents[1] / "examples" / "essay.txt").read_text(encoding="utf-8")


def reply(request: dict) -> bytes:
    """One body that both SDKs can read."""
    if "tools" in request:
        schema = request["tools"][0]["input_schema"]
    else:
        schema = request["response_format"]["json_schema"]["schema"]
    text = placeholder(ChatRequest(system="", prompt="", json_schema=schema), "").text
    choices, content = [{"message": {"content": text}}], [{"type": "text", "text": text}]
    body = json.dumps({"choices": choices, "content": content}).encode()
    return b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body)


def serve(latency: float, parent: Connection) -> None:
    """Sends its port, then answers each message with its peak of requests held since the last."""
    held = peak = 0

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        nonlocal held, peak
        while await reader.readline():
            headers = (await reader.readuntil(b"\r\n\r\n")).lower()
            length = int(headers.partition(b"content-length:")[2].split()[0])
            request = json.loads(await reader.readexactly(length))
            held += 1
            peak = max(peak, held)
            due = time.monotonic() + latency
            answer = reply(request)
            await asyncio.sleep(due - time.monotonic())
            held -= 1
            writer.write(answer)
        writer.close()

    async def run() -> None:
        nonlocal peak
        server = await asyncio.start_server(converse, "127.0.0.1", 0, backlog=1024)
        parent.send(server.sockets[0].getsockname()[1])
        while await asyncio.to_thread(parent.recv):
            parent.send(peak)
            peak = 0

    asyncio.run(run())


def timed(detector: textjury.Detector, name: str, count: int) -> tuple[float, int]:
    """Seconds and calls for `count` texts that no cache has seen."""
    texts = [f"{ESSAY} This is {name}, number {number}." for number in range(count)]
    start = time.perf_counter()
    results = detector.detect_many(texts)
    seconds = time.perf_counter() - start
    if {(result.status, result.usage.calls) for result in results} != {("ok", 54)}:
        sys.exit(f"a text did not get a verdict from 54 calls: {results[0].reason}")
    return seconds, sum(result.usage.calls for result in results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--latency", type=float, default=2)
    parser.add_argument("--limit", type=int, default=64)
    parser.add_argument("--texts", type=int, default=100)
    parser.add_argument("--provider", choices=["openai", "anthropic"], action="append")
    args = parser.parse_args()
    pipe, theirs = multiprocessing.Pipe()
    server = multiprocessing.Process(target=serve, args=(args.latency, theirs), daemon=True)
    server.start()
    url, met = f"http://127.0.0.1:{pipe.recv()}", True
    print("| SDK | One text, in latencies | Limit in use | Most at once | CPU ms a call |")
    print("|---|---|---|---|---|")
    for provider in args.provider or ["openai", "anthropic"]:
        with tempfile.TemporaryDirectory() as folder:
            detector = textjury.load(
                "agentx",
                llm=f"{provider}:m",
                base_url=url,
                cache=True,
                cache_dir=folder,
                overrides={"models.chat.concurrency": args.limit},
            )
            timed(detector, "the warm-up", 1)
            alone = timed(detector, "the single text", 1)[0] / args.latency
            cpu = time.process_time()
            seconds, calls = timed(detector, "the batch", args.texts)
            cpu = (time.process_time() - cpu) / calls
        # Over the whole batch, with its start and its tail.
        use = calls * args.latency / (seconds * args.limit)
        pipe.send(True)
        peak = pipe.recv()
        print(f"| `{provider}` | {alone:.2f} | {use:.1%} | {peak} | {1000 * cpu:.1f} |", flush=True)
        met &= alone <= MOST_LATENCIES and use >= LEAST_USE and peak <= args.limit
    server.terminate()
    sys.exit(not met)


if __name__ == "__main__":
    main()
