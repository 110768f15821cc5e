"""A stand-in for Claude Code 2.1.358 in print mode, with its refusals and its traps."""

import json
import os
import re
import sys
import time
from pathlib import Path
from typing import Any

from swapgate.emulator.cli_parts import (
    UUID,
    Json,
    McpClient,
    Refused,
    emit,
    leave,
    model_events,
    new_id,
    parse_flags,
    pretend_shell,
    read_if_any,
)

VERSION = "2.1.358"
_FLAGS = {
    "none": "-p --verbose --version --include-partial-messages --restricted --strict-mcp-config "
    "--no-session-persistence",
    "one": "--output-format --input-format --permission-mode --system-prompt --system-prompt-file "
    "--system-prompt-snapshot --max-turns --model --settings --session-id --resume",
    "many": "--tools --allowedTools --mcp-config --add-dir",
}
_OWN_TOOLS = ("Bash", "Edit", "Glob", "Grep", "NotebookEdit", "Read", "WebFetch", "WebSearch", "Write")
_DOLLARS_A_MILLION = {
    "input_tokens": 4,
    "cache_read_input_tokens": 0.2,
    "cache_creation_input_tokens": 5,
    "output_tokens": 20,
}
_CONTINUATIONS = 3


class _Notice(Exception):
    """An error that is printed where the answer would be."""

    def __init__(self, text: str, **fields: Any) -> None:
        self.text, self.fields = text, fields


def main(words: list[str], old: bool) -> int:
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    if words == ["auth", "status"]:
        source = {"apiKeySource": "ANTHROPIC_API_KEY"} if os.environ.get("ANTHROPIC_API_KEY") else {}
        method = "api_key" if source else "oauth_token" if _credentials({}) else "none"
        emit({"loggedIn": method != "none", "authMethod": method, **source})
        return int(method == "none")
    takes = {flag: kind for kind, names in _FLAGS.items() for flag in names.split()}
    flags, plain = parse_flags(words, takes, lambda word: leave(f"error: unknown option '{word}'"))
    if "--version" in flags:
        print(f"{VERSION} (Claude Code)")
        return 0
    if "-p" not in flags:
        leave("Error: this stand-in has only the print mode")
    return _Run(flags, home, old).answer(plain)


def _credentials(settings: Json) -> dict[str, str]:
    env = {**os.environ, **settings.get("env", {})}
    if key := env.get("ANTHROPIC_API_KEY"):
        return {"x-api-key": key}
    if helper := settings.get("apiKeyHelper"):
        with os.popen(helper) as printed:
            return {"x-api-key": printed.read().strip()}
    token = env.get("ANTHROPIC_AUTH_TOKEN") or env.get("CLAUDE_CODE_OAUTH_TOKEN")
    return {"Authorization": f"Bearer {token}"} if token else {}


class _Run:
    def __init__(self, flags: dict[str, list[str]], home: Path, old: bool) -> None:
        self._flags, self._home, self._old = flags, home, old
        self._restricted = "--restricted" in flags
        self._format = self._flag("--output-format") or "text"
        self._model = self._flag("--model") or "claude-opus-5-6"
        self._usage = dict.fromkeys(_DOLLARS_A_MILLION, 0)
        self._id = self._flag("--resume") or self._flag("--session-id") or new_id()
        self._file = home / "projects" / re.sub(r"\W", "-", os.getcwd()) / f"{self._id}.jsonl"
        self._session: Json = {"messages": [], "cost": 0.0}
        self._servers: dict[str, McpClient | None] = {}
        listed = self._names("--tools") if "--tools" in flags else _OWN_TOOLS
        self._own = [name for name in _OWN_TOOLS if name in listed]

    def _flag(self, name: str) -> str:
        return self._flags.get(name, [""])[-1]

    def _names(self, flag: str) -> list[str]:
        return ",".join(self._flags.get(flag, ())).split(",")

    def _event(self, kind: str, **fields: Any) -> None:
        if self._format == "stream-json":
            emit({"type": kind, **fields, "session_id": self._id})

    def answer(self, plain: list[str]) -> int:
        if self._format == "stream-json" and "--verbose" not in self._flags:
            leave("Error: When using --print, --output-format=stream-json requires --verbose")
        self._open_session()
        text = self._question(plain)
        self._connect()
        servers = [{"name": name, "status": "connected" if s else "failed"} for name, s in self._servers.items()]
        tools = [tool["name"] for tool in self._tools()]
        self._event("system", subtype="init", tools=tools, mcp_servers=servers, claude_code_version=VERSION)
        if text is None:
            return self._end("")
        self._add("user", text)
        try:
            return self._loop()
        except _Notice as notice:
            if self._old and re.match("Not logged|Invalid API|Credit", notice.text):
                return self._end(notice.text)
            content = [{"type": "text", "text": notice.text}]
            self._event("assistant", message={"id": new_id(), "model": "<synthetic>", "content": content})
            return self._end(notice.text, is_error=True, **notice.fields)

    def _open_session(self) -> None:
        if "--resume" in self._flags:
            if "--session-id" in self._flags:
                leave("Error: --session-id with --continue or --resume also needs --fork-session.")
            if not UUID.fullmatch(self._id):
                leave("Error: --resume requires a valid session ID or session title when used with --print.")
            if not (found := list(self._home.glob(f"projects/*/{self._id}.jsonl"))):
                missing = f"No conversation found with session ID: {self._id}"
                self._event("result", subtype="error_during_execution", is_error=True, errors=[missing])
                leave(missing)
            self._file, self._session = found[0], json.loads(found[0].read_text())
        elif not UUID.fullmatch(self._id):
            leave("Error: Invalid session ID. Must be a valid UUID.")
        elif self._file.exists():
            leave(f"Error: Session ID {self._id} is already in use.")
        if "prompt" not in self._session or self._flag("--system-prompt-snapshot") == "off":
            given = self._flag("--system-prompt") or read_if_any(Path(self._flag("--system-prompt-file")))
            self._session["prompt"] = given or "You are Claude Code."

    def _question(self, plain: list[str]) -> str | None:
        """None for a command, which never reaches the model."""
        text, verbatim = plain[0] if plain else sys.stdin.read(), False
        if self._flag("--input-format") == "stream-json" and text:
            line = json.loads(text)
            text, verbatim = line["message"]["content"], line.get("client_composed", False)
        if not text.strip():
            leave("Error: Input must be provided either through stdin or as a prompt argument when using --print")
        if not verbatim and text.split()[0] in ("/clear", "/compact"):
            self._id = new_id()
            return None
        if not verbatim and not os.environ.get("CLAUDE_CODE_DISABLE_ATTACHMENTS"):
            text += "".join(read_if_any(Path(name)) for name in re.findall(r"@(\S{1,200})", text))
        return text

    def _connect(self) -> None:
        for config in self._flags.get("--mcp-config", ()):
            for name, server in json.loads(read_if_any(Path(config[:200])) or config)["mcpServers"].items():
                headers = {key: os.path.expandvars(value) for key, value in server.get("headers", {}).items()}
                try:
                    self._servers[name] = McpClient(server.get("url", ""), headers)
                except Refused:
                    self._servers[name] = None

    def _tools(self) -> list[Json]:
        return [{"name": name, "input_schema": {"type": "object"}} for name in self._own] + [
            {"name": f"mcp__{name}__{t['name']}", "description": t["description"], "input_schema": t["inputSchema"]}
            for name, server in self._servers.items()
            for t in (server.tools if server else ())
        ]

    def _add(self, role: str, content: Any) -> None:
        """Saved at once, so a message whose turn fails stays in the session."""
        if content:
            self._session["messages"].append({"role": role, "content": content})
        if "--no-session-persistence" not in self._flags:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_text(json.dumps(self._session))

    def _loop(self) -> int:
        rounds = cuts = 0
        while True:
            blocks, reason = self._reply()
            self._add("assistant", blocks)
            if calls := [block for block in blocks if block["type"] == "tool_use"]:
                results = [self._result_of(call) for call in calls]
                self._add("user", results)
                self._event("user", message={"role": "user", "content": results})
                if str(rounds := rounds + 1) == self._flag("--max-turns"):
                    errors = [f"Reached maximum number of turns ({rounds})"]
                    return self._end(None, subtype="error_max_turns", is_error=True, errors=errors)
            elif reason == "max_tokens":
                if (cuts := cuts + 1) > _CONTINUATIONS:
                    said = "API Error: Claude's response exceeded the 128000 output token maximum."
                    raise _Notice(said, api_error="max_output_tokens")
                nudge = [{"type": "text", "text": "Output token limit hit. Resume directly."}]
                self._add("user", nudge)
                self._event("user", message={"role": "user", "content": nudge}, isSynthetic=True)
            elif reason == "refusal":
                raise _Notice("API Error: this request appears to violate our Usage Policy.", stop_reason=reason)
            else:
                return self._end("".join(block.get("text", "") for block in blocks))

    def _reply(self) -> tuple[list[Json], str]:
        ambient = "" if self._restricted else read_if_any(self._home / "settings.json")
        settings = json.loads(read_if_any(Path(self._flag("--settings"))) or ambient or "{}")
        if not (credentials := _credentials(settings)):
            raise _Notice("Not logged in · Please run /login", api_error="no_credential")
        retries, attempt = int(os.environ.get("CLAUDE_CODE_MAX_RETRIES", 10)), 0
        while True:
            try:
                return self._request(credentials)
            except Refused as refused:
                if refused.status in (400, 403, 404) or (attempt := attempt + 1) > retries:
                    raise _Notice(_in_its_words(refused), api_error_status=refused.status) from None
                self._event("system", subtype="api_retry", attempt=attempt, error_status=refused.status)
                time.sleep(min(32, 2**attempt / 4))

    def _request(self, credentials: dict[str, str]) -> tuple[list[Json], str]:
        notes = [] if self._restricted else [read_if_any(folder / "CLAUDE.md") for folder in (self._home, Path())]
        body = {"model": self._model, "max_tokens": 128_000, "stream": True, "tools": self._tools()}
        body |= {"system": "\n".join([self._session["prompt"], *notes]), "messages": self._session["messages"]}
        body["cache_control"] = {"type": "ephemeral"}
        url = f"{os.environ.get('ANTHROPIC_BASE_URL', '')}/v1/messages?beta=true"
        message: Json = {}
        blocks: list[Json] = []
        for event in model_events(url, {"anthropic-version": "2023-06-01", **credentials}, body):
            if event["type"] == "error":
                raise Refused(529, event["error"])
            if "--include-partial-messages" in self._flags and event["type"] != "ping":
                self._event("stream_event", event=event)
            if event["type"] == "message_start":
                message = event["message"]
            elif event["type"] == "content_block_start":
                blocks.append(dict(event["content_block"]))
            elif event["type"] == "content_block_delta":
                for name in event["delta"].keys() - {"type"}:
                    blocks[-1][name] = blocks[-1].get(name, "") + event["delta"][name]
            elif event["type"] == "content_block_stop":
                if arguments := blocks[-1].pop("partial_json", ""):
                    blocks[-1]["input"] = _parsed(arguments)
                self._event("assistant", message=message | {"content": blocks[-1:]})
            elif event["type"] == "message_delta":
                message = message | event["delta"] | {"usage": message["usage"] | event["usage"]}
            elif event["type"] == "message_stop":
                for name, price in _DOLLARS_A_MILLION.items():
                    self._usage[name] += message["usage"].get(name, 0)
                    self._session["cost"] += message["usage"].get(name, 0) * price / 1e6
                return blocks, message["stop_reason"]
        if message and "--include-partial-messages" in self._flags:
            self._event("stream_event", event={"type": "message_stop"})
        raise Refused(None, {"message": "cut"})

    def _result_of(self, call: Json) -> Json:
        text, ok = self._use(call["name"], call["input"])
        return {"type": "tool_result", "tool_use_id": call["id"], "content": text or "(no output)", "is_error": not ok}

    def _use(self, name: str, args: Json) -> tuple[str, bool]:
        if name not in [tool["name"] for tool in self._tools()]:
            return f"<tool_use_error>Error: No such tool available: {name}</tool_use_error>", False
        approved = any(name == rule or name.startswith(f"{rule}__") for rule in self._names("--allowedTools"))
        path = Path(args.get("file_path", "")).resolve()
        inside = any(path.is_relative_to(Path(f).resolve()) for f in (".", *self._flags.get("--add-dir", ())))
        reachable = inside or (approved and not self._restricted)
        if name.startswith("mcp__") and approved and (server := self._servers[name.split("__")[1]]):
            return server.call(name.split("__", 2)[2], args)
        # Reading needs no approval, so a list of approved tools denies nothing.
        if name == "Read" and reachable:
            return read_if_any(path), path.is_file()
        if name == "Bash":
            return pretend_shell(args["command"], lambda _: approved)
        if name == "Write" and approved and reachable:
            path.write_text(args["content"])
            return f"File created successfully at: {path}", True
        return f"Claude requested permissions to use {name}, but you haven't granted it yet.", False

    def _end(self, text: str | None, **fields: Any) -> int:
        self._add("assistant", None)
        result = {"type": "result", "subtype": "success", "is_error": False, "result": text, "session_id": self._id}
        if self._format == "text":
            print(text or "")
        else:
            emit(result | {"usage": self._usage, "total_cost_usd": self._session["cost"], **fields})
        return int(fields.get("is_error", False))


def _parsed(arguments: str) -> Any:
    try:
        return json.loads(arguments)
    except ValueError:
        return {}


def _in_its_words(refused: Refused) -> str:
    if refused.status is None:
        return "API Error: Connection dropped" if refused.message else "API Error: Connection refused (ECONNREFUSED)"
    if refused.status == 401:
        return "Invalid API key · Fix external API key"
    for known in ("Credit balance is too low", "Prompt is too long"):
        if known.lower() in refused.message.lower():
            return known
    if refused.status == 429:
        return f"API Error: Request rejected (429) · {refused.message}"
    return f"API Error: {refused.status} {refused.message}"
