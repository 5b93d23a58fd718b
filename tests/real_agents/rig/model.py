"""The model's side of the API. Each request is held, and so looks like thinking, until the scene answers it."""

import json
import select
import threading
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, SimpleQueue


@dataclass(frozen=True)
class Call:
    tool: str
    input: dict


def bash(command: str, **more: object) -> Call:
    return Call("Bash", {"command": command, **more})


@dataclass(frozen=True)
class Refusal:
    status: int
    kind: str
    headers: dict[str, str] = field(default_factory=lambda: {"x-should-retry": "false"})
    message: str = "The scene refuses."


Reply = tuple[str | Call, ...] | Refusal


@dataclass(eq=False)
class Request:
    session: str
    by_subagent: bool
    messages: list[dict]
    reply: SimpleQueue[Reply] = field(default_factory=SimpleQueue)

    @property
    def opening(self) -> str:
        return _text(next(message for message in self.messages if message["role"] == "user"))

    @property
    def news(self) -> str:
        """All that came after the model last spoke."""
        spoke = max(
            (at for at, message in enumerate(self.messages) if message["role"] == "assistant"), default=-1
        )
        return "\n".join(map(_text, self.messages[spoke + 1 :]))


def _text(part: dict) -> str:
    content = part.get("content", part.get("text", ""))
    return content if isinstance(content, str) else "\n".join(map(_text, content))


class Model(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.held: set[Request] = set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, request: Request, reply: Reply) -> None:
        self.held.discard(request)
        request.reply.put(reply)

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        # A request without tools wants only a title or a label, whoever sends it.
        reply = self._from_the_scene(body) if body.get("tools") else ("Shop work",)
        if isinstance(reply, Refusal):
            error = {"type": "error", "error": {"type": reply.kind, "message": reply.message}}
            self._send(reply.status, {"content-type": "application/json", **reply.headers}, json.dumps(error))
        elif reply:
            stream = "".join(
                f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"
                for kind, data in _events(reply, body["model"])
            )
            self._send(200, {"content-type": "text/event-stream"}, stream)

    def _from_the_scene(self, body: dict) -> Reply | None:
        """None if the agent hangs up first, as it does on Esc or when killed."""
        request = Request(
            self.headers["x-claude-code-session-id"],
            "x-claude-code-agent-id" in self.headers,
            body["messages"],
        )
        self.server.held.add(request)
        while not select.select([self.connection], [], [], 0)[0]:
            try:
                return request.reply.get(timeout=0.1)
            except Empty:
                continue
        self.server.held.discard(request)
        return None

    def _send(self, status: int, headers: dict[str, str], body: str) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        pass


def _events(blocks: tuple[str | Call, ...], model: str) -> Iterator[tuple[str, dict]]:
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": model}
    yield (
        "message_start",
        {"message": message | {"content": [], "usage": {"input_tokens": 1, "output_tokens": 1}}},
    )
    for index, block in enumerate(blocks):
        if isinstance(block, Call):
            start = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": block.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block.input)}
        else:
            start, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": block}
        yield "content_block_start", {"index": index, "content_block": start}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    reason = "tool_use" if any(isinstance(block, Call) for block in blocks) else "end_turn"
    yield "message_delta", {"delta": {"stop_reason": reason}, "usage": {"output_tokens": 1}}
    yield "message_stop", {}
