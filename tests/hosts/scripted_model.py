"""A model on loopback that follows a script, in the dialects of the Anthropic, OpenAI and Gemini APIs.

Told "greet the owner", it sends a message. Told "run [COMMAND]", it runs that in the host's shell, with whatever rights
it must ask for. Told of unread mail by Waypost, it lists the mail and opens it. Told "take a task", it claims one.
Told "have a subagent read the mail", it starts one and tells that of unread mail, or passes on a "run [COMMAND]".
It acts only through the tools that the host offers, so whatever reaches the mailbox went through the host.
"""

import json
import re
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

GREET = "greet the owner"
CLAIM = "take a task"
DELEGATE = "have a subagent read the mail"
RUN = re.compile(r"run \[([\w ./-]+)\]")
NOTICE = re.compile(r"Waypost: [1-9]\d* unread")
MESSAGE_ID = re.compile(r'message_id\\*"\s*:\s*\\*"([\w-]+)')
CALL = re.compile(r'"name": "(?:[^"]*waypost_(\w+?)|Bash|bash|exec_command)"')
# Each host's shell tool, and its arguments for a command.
SHELLS = {
    "Bash": lambda command: {"command": command, "description": "Do as told"},
    "bash": lambda command: {"command": command, "description": "Do as told"},
    "exec_command": lambda command: {
        "cmd": command,
        "sandbox_permissions": "require_escalated",
        "justification": "Do as told",
    },
}
# The same for the tool that starts a subagent.
SUBAGENTS = {
    "Agent": lambda prompt: {"description": "Do as told", "prompt": prompt, "subagent_type": "general-purpose"},
    "spawn_agent": lambda prompt: {"message": prompt},
}
SUBAGENT_SECONDS = 10


def next_step(turns):
    """The tool to call with its arguments, or None to end the turn. `turns` holds each turn as JSON text."""
    calls = [(at, found[1]) for at, turn in enumerate(turns) for found in CALL.finditer(turn)]
    last_call, last_tool = calls[-1] if calls else (-1, None)
    if last_tool == "mail" and (found := MESSAGE_ID.search(" ".join(turns[last_call:]))):
        return "open", {"message_id": found[1]}
    news = " ".join(turns[last_call + 1 :])
    if commands := RUN.findall(news):
        return "shell", commands[-1]
    if GREET in news:
        return "send", {"subject": f"Hello {uuid.uuid4().hex}", "body": {"text": "Sent through the host."}}
    if CLAIM in news:
        return "claim", {}
    if NOTICE.search(news):
        return "mail", {}
    return None


def delegate(text, tool_names):
    if any(f'"name": "{name}"' in text for name in SUBAGENTS):
        # Codex would end the run, and its subagent with it.
        return time.sleep(SUBAGENT_SECONDS)
    prompt = found[0] if (found := RUN.search(text)) else "Waypost: 1 unread"
    return next(((name, SUBAGENTS[name](prompt)) for name in tool_names if name in SUBAGENTS), None)


def choose_call(turns, tool_names):
    if DELEGATE in (text := json.dumps(turns)):
        return delegate(text, tool_names)
    step = next_step([json.dumps(turn) for turn in turns])
    if step and step[0] == "shell":
        return next(((name, SHELLS[name](step[1])) for name in tool_names if name in SHELLS), None)
    name = step and next((name for name in tool_names if name.endswith(f"waypost_{step[0]}")), None)
    if step and not name and "ToolSearch" in tool_names:
        # Claude Code offers an MCP tool only once the model has asked for it.
        return "ToolSearch", {"query": f"select:mcp__waypost__waypost_{step[0]}"}
    return (name, step[1]) if name else None


def anthropic_events(request):
    call = choose_call(request["messages"], [tool["name"] for tool in request.get("tools", [])])
    if call:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Finished."}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "role": "assistant", "model": request["model"], "usage": usage}
    return [
        {"type": "message_start", "message": {**message, "type": "message", "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_events(request):
    namespaces = {tool["name"]: group["name"] for group in request.get("tools", []) for tool in group.get("tools", [])}
    plain = [tool["name"] for tool in request.get("tools", []) if tool["type"] == "function"]
    if call := choose_call(request["input"], [*namespaces, *plain]):
        item = {"type": "function_call", "call_id": uuid.uuid4().hex, "arguments": json.dumps(call[1])}
        item |= {"name": call[0], "namespace": namespaces.get(call[0])}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Finished."}]}
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def gemini_events(request):
    tools = [tool["name"] for group in request.get("tools", []) for tool in group.get("functionDeclarations", [])]
    call = choose_call(request["contents"], tools)
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "Finished."}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


DIALECTS = {"/messages": anthropic_events, "/responses": openai_events, ":streamGenerateContent": gemini_events}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = self.path.partition("?")[0]
        dialect = next((dialect for ending, dialect in DIALECTS.items() if path.endswith(ending)), None)
        if dialect is None:
            return self.send_error(404)
        self.server.requests.append(request)
        if request.get("tools") and self.server.during_next_turn:
            self.server.during_next_turn.pop()()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in dialect(request):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests = []
        self.during_next_turn = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def has_seen(self, text):
        return any(text in json.dumps(request) for request in self.requests)
