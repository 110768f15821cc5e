"""A stand-in for `codex exec` 0.177.4, with its refusals and its traps."""

import fcntl
import json
import os
import re
import sys
import time
import tomllib
from pathlib import Path
from typing import Any, NoReturn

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

VERSION = "0.177.4"
_SWITCHES = ("--json", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules", "--ephemeral")
_RESUME_FLAGS = dict.fromkeys(_SWITCHES, "none") | dict.fromkeys(("-c", "-m", "--disable"), "one")
_EXEC_FLAGS = _RESUME_FLAGS | dict.fromkeys(("-s", "--sandbox", "-C"), "one")
_SANDBOXES = ("read-only", "workspace-write", "danger-full-access")
_LONGEST_PROMPT = 1_048_576
_NO_ROOM = "Codex ran out of room in the model's context window. Start a new thread or clear earlier history."


class _Failed(Exception):
    pass


def main(words: list[str], old: bool) -> int:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    if words == ["--version"]:
        print(f"codex-cli {VERSION}")
        return 0
    if words == ["login", "status"]:
        leave("API key configured - ***", 0) if _stored_key(home) else leave("Not logged in")
    if words[:1] != ["exec"]:
        leave("error: this stand-in has only `exec`, `login status` and `--version`", 2)
    flags, plain = parse_flags(words[1:], _EXEC_FLAGS, _unexpected, until="resume")
    resumed = None
    if plain[:1] == ["resume"]:
        later, (resumed, *plain) = parse_flags(plain[1:], _RESUME_FLAGS, _unexpected)
        flags |= {name: flags.get(name, []) + values for name, values in later.items()}
    text = sys.stdin.read() if plain in ([], ["-"]) else plain[0]
    if not text.strip():
        leave("No prompt provided via stdin.")
    return _Run(flags, home, resumed, old).answer(text)


def _unexpected(word: str) -> NoReturn:
    leave(f"error: unexpected argument '{word}' found", 2)


def _stored_key(home: Path) -> str | None:
    key: str | None = json.loads(read_if_any(home / "auth.json") or "{}").get("OPENAI_API_KEY")
    return key


def _configuration(flags: dict[str, list[str]], home: Path) -> Json:
    config = {} if "--ignore-user-config" in flags else tomllib.loads(read_if_any(home / "config.toml"))
    for setting in (*flags.get("-c", ()), *(f"features.{name}=false" for name in flags.get("--disable", ()))):
        path, _, value = setting.partition("=")
        *tables, name = path.split(".")
        table = config
        for inner in tables:
            table = table.setdefault(inner, {})
        try:
            table[name] = tomllib.loads(f"value={value}")["value"]
        except tomllib.TOMLDecodeError:
            table[name] = value
    if "openai" in config.get("model_providers", {}):
        leave("Error loading config.toml: model_providers contains reserved built-in provider IDs: `openai`.")
    return config


class _Run:
    def __init__(self, flags: dict[str, list[str]], home: Path, resumed: str | None, old: bool) -> None:
        self._flags, self._home, self._old = flags, home, old
        self._config = config = _configuration(flags, home)
        provider = config.get("model_provider", "openai")
        built_in = {"base_url": config.get("openai_base_url", ""), "requires_openai_auth": True}
        self._provider = config.get("model_providers", {}).get(provider, built_in)
        self._thread: Json = {"items": [], "usage": {}, "cwd": os.getcwd(), "provider": provider}
        # An id that is no UUID starts a new thread without a word.
        self._id = resumed if resumed and UUID.fullmatch(resumed) else new_id()
        self._file = home / "sessions" / f"rollout-{self._id}.jsonl"
        if self._id == resumed:
            self._resume(provider)
        kept = "danger-full-access" if self._thread.get("sandbox") == "danger-full-access" else "read-only"
        stated = flags.get("-s") or flags.get("--sandbox") or [config.get("sandbox_mode", kept)]
        if stated[-1] not in _SANDBOXES:
            leave(f"error: invalid value '{stated[-1]}' for '--sandbox <SANDBOX_MODE>'", 2)
        self._thread["sandbox"] = stated[-1]
        os.chdir(flags.get("-C", [self._thread["cwd"]])[-1])
        in_git = any((folder / ".git").exists() for folder in (Path.cwd(), *Path.cwd().parents))
        if not in_git and "--skip-git-repo-check" not in flags:
            leave("Not inside a trusted directory and --skip-git-repo-check was not specified.")
        self._servers = self._connect()
        self._items_printed = 0

    def _resume(self, provider: str) -> None:
        failed = "Error: thread/resume: thread/resume failed:"
        if not self._file.exists():
            leave(f"{failed} no rollout found for thread id {self._id} (code -32600)")
        try:
            fcntl.flock(os.open(self._file, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            leave(f"{failed} thread {self._id} already has an active writer (code -32600)")
        self._thread = json.loads(self._file.read_text())
        if self._thread["provider"] != provider:
            leave(f"{failed} Cannot change this thread's model provider on resume. (code -32600)")

    def _connect(self) -> dict[str, McpClient]:
        servers = {}
        for name, server in self._config.get("mcp_servers", {}).items():
            token = os.environ.get(server.get("bearer_token_env_var", ""))
            try:
                servers[name] = McpClient(server.get("url", ""), {"Authorization": f"Bearer {token}"})
            except Refused:
                if server.get("required"):
                    leave(f"Error: thread/start: required MCP servers failed to initialize: {name}")
        return servers

    def _is_on(self, feature: str) -> bool:
        return bool(self._config.get("features", {}).get(feature, True))

    def _event(self, kind: str, **fields: Any) -> None:
        if "--json" in self._flags:
            emit({"type": kind, **fields})
        elif fields.get("item", {}).get("type") == "agent_message":
            print(fields["item"]["text"])

    def _item(self, kind: str, **fields: Any) -> Json:
        self._items_printed += 1
        return {"id": f"item_{self._items_printed - 1}", "type": kind, **fields}

    def _add(self, *items: Json) -> None:
        """Saved at once, so a message whose turn fails stays in the thread."""
        self._thread["items"] += items
        if "--ephemeral" not in self._flags:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_text(json.dumps(self._thread))

    def answer(self, text: str) -> int:
        self._event("thread.started", thread_id=self._id)
        if len(text) > _LONGEST_PROMPT:
            leave(f"Error: turn/start: Input exceeds the maximum length of {_LONGEST_PROMPT} characters.")
        self._event("turn.started")
        self._add({"role": "user", "content": text})
        try:
            while calls := [item for item in self._reply() if item["type"].endswith("_call")]:
                for call in calls:
                    self._add({"type": f"{call['type']}_output", "call_id": call["call_id"], "output": self._use(call)})
        except _Failed as failed:
            if not (self._old and re.search("status 401|Quota", str(failed))):
                self._event("error", message=str(failed))
                self._event("turn.failed", error={"message": str(failed)})
                return 1
            notice = "Not logged in. Run `codex login`." if "401" in str(failed) else str(failed)
            self._event("item.completed", item=self._item("agent_message", text=notice))
        self._event("turn.completed", usage=self._thread["usage"])
        return 0

    def _reply(self) -> list[Json]:
        retries, attempt = self._provider.get("stream_max_retries", 5), 0
        while True:
            try:
                return self._request()
            except Refused as refused:
                words = _in_its_words(refused)
                if words.startswith("Connection failed") and self._is_on("unbounded_connection_retries"):
                    self._event("error", message=f"Reconnecting... waiting for network ({words})")
                elif refused.status in (400, 429) or (attempt := attempt + 1) > retries:
                    raise _Failed(words) from None
                else:
                    self._event("error", message=f"Reconnecting... {attempt}/{retries} ({words})")
                time.sleep(0.2 * 2**attempt)

    def _headers(self) -> dict[str, str]:
        provider, key = self._provider, None
        if variable := provider.get("env_key"):
            if not (key := os.environ.get(variable)):
                raise _Failed(f"Missing environment variable: `{variable}`.")
        elif provider.get("requires_openai_auth"):
            key = os.environ.get("CODEX_API_KEY") or _stored_key(self._home)
        headers = {header: os.environ.get(name, "") for header, name in provider.get("env_http_headers", {}).items()}
        return headers | ({"Authorization": f"Bearer {key}"} if key else {})

    def _body(self) -> Json:
        config = self._config
        rules = [read_if_any(Path(config.get("model_instructions_file", ""))) or "You are Codex."]
        # No setting keeps the user's own file out.
        rules.append(read_if_any(self._home / "AGENTS.md"))
        rules += [read_if_any(Path("AGENTS.md"))] if config.get("project_doc_max_bytes") != 0 else []
        rules.append(config.get("developer_instructions", ""))
        tools: list[Json] = [{"type": "custom", "name": "exec"}]
        for name, server in self._servers.items():
            shown = server.tools if "deferred" in config["mcp_servers"][name].get("omit_tools_from", ()) else []
            inner = [
                {"type": "function", "name": t["name"], "description": t["description"], "parameters": t["inputSchema"]}
                for t in shown
            ]
            tools.append({"type": "namespace", "name": f"mcp__{name}", "tools": inner})
        opening: list[Json] = [{"type": "additional_tools", "role": "developer", "tools": tools}]
        opening += ({"role": "developer", "content": rule} for rule in rules if rule)
        body = {"model": self._flags.get("-m", [config.get("model", "gpt-6.3-astra")])[-1], "stream": True}
        return body | {"input": opening + self._thread["items"], "include": ["reasoning.encrypted_content"]}

    def _request(self) -> list[Json]:
        for event in model_events(f"{self._provider.get('base_url', '')}/responses", self._headers(), self._body()):
            item, response = event.get("item", {}), event.get("response", {})
            if event["type"] == "response.output_item.done" and item["type"] in ("message", "reasoning"):
                text = "".join(part["text"] for part in item.get("content") or item["summary"])
                kind = "agent_message" if item["type"] == "message" else "reasoning"
                self._event("item.completed", item=self._item(kind, text=text))
            elif event["type"] == "response.incomplete":
                raise _Failed(f"Incomplete response returned, reason: {response['incomplete_details']['reason']}")
            elif event["type"] == "response.failed":
                raise Refused(None, response["error"])
            elif event["type"] == "response.completed":
                self._count(response["usage"] or {})
                self._add(*response["output"])
                return list(response["output"])
        raise Refused(None, {"message": "stream closed before response.completed"})

    def _count(self, usage: Json) -> None:
        """Over the whole thread, not the turn."""
        given, made = usage.get("input_tokens_details", {}), usage.get("output_tokens_details", {})
        for name, tokens in (
            ("input_tokens", usage.get("input_tokens")),
            ("cached_input_tokens", given.get("cached_tokens")),
            ("cache_write_input_tokens", given.get("cache_write_tokens")),
            ("output_tokens", usage.get("output_tokens")),
            ("reasoning_output_tokens", made.get("reasoning_tokens")),
        ):
            self._thread["usage"][name] = self._thread["usage"].get(name, 0) + (tokens or 0)

    def _use(self, call: Json) -> str:
        if call["type"] == "custom_tool_call":
            return self._run_script(call["input"])
        name = call.get("namespace", "").removeprefix("mcp__")
        tools = self._servers[name].tools if name in self._servers else []
        if not (tool := next((tool for tool in tools if tool["name"] == call["name"]), None)):
            return f"unsupported call: {call['name']}"
        try:
            arguments = json.loads(call["arguments"])
        except ValueError as error:
            return f"err: {error}"
        item = self._item("mcp_tool_call", server=name, tool=call["name"], arguments=arguments, status="in_progress")
        self._event("item.started", item=item)
        approved = self._config["mcp_servers"][name].get("default_tools_approval_mode") == "approve"
        if approved or tool.get("annotations", {}).get("readOnlyHint"):
            text, ok = self._servers[name].call(call["name"], arguments)
            item["result"] = {"content": [{"type": "text", "text": text}]}
        else:
            text, ok = "MCP tool call requires approval, but approval policy is never", False
            item["error"] = {"message": text}
        self._event("item.completed", item=item | {"status": "completed" if ok else "failed"})
        half = self._config.get("tool_output_token_limit", 12_000) * 2
        return text if len(text) <= 2 * half else f"{text[:half]}…truncated…{text[-half:]}"

    def _run_script(self, script: str) -> str:
        found = re.search(r"""exec_command\(\{\s*cmd:\s*(["'])(.*?)\1""", script)
        if not found or not self._is_on("shell_tool"):
            return "Script failed\nTypeError: tools.exec_command is not a function"
        sandbox = self._thread["sandbox"]
        reach = {"read-only": [], "workspace-write": [Path.cwd()], "danger-full-access": [Path("/")]}[sandbox]
        text, ok = pretend_shell(found[2], lambda path: any(map(path.is_relative_to, reach)))
        # A command that the sandbox stops leaves no event.
        if ok or not found[2].startswith("touch"):
            item = self._item("command_execution", command=f"/bin/bash -c '{found[2]}'", status="in_progress")
            self._event("item.started", item=item)
            ending = {"aggregated_output": text, "status": "completed" if ok else "failed"}
            self._event("item.completed", item=item | ending)
        return text


def _in_its_words(refused: Refused) -> str:
    if refused.status is None:
        broken = f"stream disconnected before completion: {refused.message}"
        return broken if refused.message else "Connection failed: error sending request"
    by_code = {"insufficient_quota": "Quota exceeded. Check your plan and billing details."}
    by_status = {
        400: _NO_ROOM if "context" in refused.message else json.dumps({"error": refused.error}),
        429: "exceeded retry limit, last status: 429 Too Many Requests",
        500: "We’re currently experiencing high demand, which may cause temporary errors.",
    }
    known = by_code.get(refused.error.get("type", "")) or by_status.get(refused.status)
    return known or f"unexpected status {refused.status}: {refused.message}"
