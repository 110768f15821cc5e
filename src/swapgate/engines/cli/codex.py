"""`kind: codex`: how Codex is started and read. The quirks are those of version 0.177.4."""

import json
import os
import re
import tomllib
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from swapgate.core.errors import BadInput
from swapgate.core.failure import FailureKind
from swapgate.core.money import Usage
from swapgate.core.secrets import KEY_LIKE_NAME, remember
from swapgate.core.spec.cli_engine import Codex
from swapgate.core.turn import Session, ToolRequest
from swapgate.engines.cli.engine import CliTurns
from swapgate.engines.cli.faults import name_failure
from swapgate.engines.cli.program import TOKEN_VARIABLE, Command, Launch, Output, Run, Tokens
from swapgate.engines.cli.rounds import MCP_SERVER, Rounds, Wanted
from swapgate.engines.contract import Engine
from swapgate.engines.pool import EnginePool
from swapgate.engines.relay import Relay

_SANDBOXES = {"none": "read-only", "read": "read-only", "write": "workspace-write", "full": "danger-full-access"}
_FEATURES_OFF = (
    "unbounded_connection_retries plugins apps hooks memories view_image image_generation goals multi_agent "
    "sleep_tool shell_snapshot".split()
)
_ALWAYS: dict[str, Any] = {
    "approval_policy": "never",
    "analytics.enabled": False,
    "feedback.enabled": False,
    "check_for_update_on_startup": False,
    "project_doc_max_bytes": 0,
    "skills.include_instructions": False,
    "web_search": "disabled",
    # By default the middle of a long tool result is cut out.
    "tool_output_token_limit": 125_000,
    "agents.enabled": False,
    "shell_environment_policy.inherit": "core",
    "sandbox_workspace_write.exclude_slash_tmp": True,
    "sandbox_workspace_write.exclude_tmpdir_env_var": True,
    # Unlike `--disable`, this form is taken by versions that have no such feature.
    **{f"features.{name}": False for name in _FEATURES_OFF},
}
_QUIET = ("analytics.enabled", "features.plugins", "features.apps")
_NO_FILES = {
    "features.shell_tool": False,
    "include_environment_context": False,
    "include_permissions_instructions": False,
}
_LOGIN_SETTINGS = (
    "cli_auth_credentials_store",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
    "chatgpt_base_url",
)


class _Problem(msgspec.Struct):
    message: str = ""


class _Item(msgspec.Struct):
    id: str = ""
    type: str = ""
    text: str = ""
    status: str = ""
    server: str = ""
    tool: str = ""
    arguments: Any = None
    result: Any = None
    error: _Problem | None = None
    command: str = ""
    aggregated_output: str = ""
    changes: Any = None


class _Usage(msgspec.Struct):
    input_tokens: Tokens = 0
    cached_input_tokens: Tokens = 0
    cache_write_input_tokens: Tokens = 0
    output_tokens: Tokens = 0
    reasoning_output_tokens: Tokens = 0


class _Event(msgspec.Struct):
    type: str
    thread_id: str | None = None
    message: str = ""
    item: _Item | None = None
    error: _Problem | None = None
    usage: _Usage | None = None


_decode = msgspec.json.Decoder(_Event).decode


class CodexOutput(Output):
    def __init__(self, rounds: Rounds, relay: Relay | None, resumed: Session | None, can_write: bool) -> None:
        super().__init__(rounds, relay, resumed)
        self._can_write = can_write
        # Every run counts its items from zero, and a conversation's calls need ids of their own.
        self._run = uuid.uuid4().hex[:12]
        self._announced: set[str] = set()

    async def _read(self, line: bytes) -> None:
        event = _decode(line)
        if event.type == "thread.started":
            self.session_id = event.thread_id
        elif event.type == "turn.started":
            self.began = True
        elif event.type in ("item.started", "item.completed") and event.item:
            await self._read_item(event.item, event.type == "item.completed")
        elif event.type == "error":
            # Good turns have these too. It counts only if the turn never ends.
            self.last_error = event.message
        elif event.type == "turn.completed":
            self.ended = True
            self._read_usage(event.usage)
        elif event.type == "turn.failed":
            self.ended = True
            self._read_failure(event.error.message if event.error else self.last_error)

    async def _read_item(self, item: _Item, completed: bool) -> None:
        if item.type == "agent_message" and completed:
            self.text = "\n\n".join(filter(None, (self.text, item.text)))
        elif item.type == "reasoning" and completed:
            self.reasoning += f"{item.text}\n"
        elif wanted := self._wanted(item):
            if item.id not in self._announced:
                self._announced.add(item.id)
                await self._open_round([wanted])
            if completed:
                result = item.error.message if item.error else item.aggregated_output or item.status
                self.rounds.report(wanted.request.id, result, item.status == "completed")
            if self.rounds.exhausted:
                # Codex has no limit of its own, and tells its usage only at the end of a turn.
                self.finish, self.ended = "rounds", True

    def _wanted(self, item: _Item) -> Wanted | None:
        tools = {
            "mcp_tool_call": (item.tool, item.arguments or {}),
            "command_execution": ("shell", {"command": item.command}),
            "file_change": ("apply_patch", {"changes": item.changes}),
        }
        if item.type not in tools:
            return None
        name, args = tools[item.type]
        request = ToolRequest(f"call_{self._run}_{item.id}", name, msgspec.json.encode(args).decode())
        # Codex's own readers of MCP resources carry the server's name too.
        ours = item.server == MCP_SERVER and not re.fullmatch(r"(list|read)_mcp_resource\w*", name)
        return Wanted(request, ours, self._can_write and item.type != "mcp_tool_call")

    def _read_usage(self, usage: _Usage | None) -> None:
        if usage is None:
            return
        self.totals = msgspec.structs.asdict(usage)
        own = [total - self._earlier.get(name, 0) for name, total in self.totals.items()]
        whole_input, cached, written, output, reasoning = own if min(own) >= 0 else self.totals.values()
        self.usage = Usage(max(0, whole_input - cached - written), cached, written, output, reasoning)

    def _read_failure(self, words: str) -> None:
        if cut := re.search(r"reason: (max_output_tokens|content_filter)", words):
            self.finish = "length" if cut[1] == "max_output_tokens" else "filtered"
            return
        self.failure = name_failure(words or "the turn failed")
        if words.startswith("stream disconnected"):
            self.finish = "broken"
        elif not self.rounds and not self.text:
            self.usage = Usage()


class CodexProgram:
    login_variables = r"CODEX_(HOME|API_KEY|ACCESS_TOKEN|CA_CERTIFICATE)|OPENAI_BASE_URL"
    cures: Mapping[FailureKind, str] = {
        "not_installed": "Run: npm install -g @openai/codex",
        "auth": "Run: codex login (or correct CODEX_API_KEY, which is used in its place when set)",
        "quota": "Wait for the limit to reset, top up, or add a `fallback`. To see who pays, run: codex login status",
        "config": "Check the engine's `model` and `env`. If Codex is old, run: codex update",
        "unreachable": "Check the network, the proxy variables and OPENAI_BASE_URL.",
        "protocol": "Check that the engine's `command` is Codex. If it is old, run: codex update",
    }

    def __init__(self, spec: Codex) -> None:
        self._spec = spec

    def command(self, launch: Launch, env: dict[str, str]) -> Command:
        spec, mode = self._spec, self._spec.permissions.mode
        env, login = self._with_login(env)
        settings = _ALWAYS | login | (_NO_FILES if mode == "none" else {})
        settings["model_instructions_file"] = str(launch.prompt_file)
        if launch.tools_url:
            settings[f"mcp_servers.{MCP_SERVER}"] = {
                "url": launch.tools_url,
                "bearer_token_env_var": TOKEN_VARIABLE,
                "required": True,
                "default_tools_approval_mode": "approve",
                "tool_timeout_sec": round(spec.timeout_s) + 1,
                # By default the model sees only the server's name, and calls its tools from inside a script.
                "omit_tools_from": ["deferred", "code_mode"],
            }
        # A resumed thread would keep its old folder, and full access if it had that. These must precede `resume`.
        arguments = ["exec", "--json", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules"]
        arguments += ["-s", _SANDBOXES[mode], "-C", launch.cwd]
        arguments += (word for name, value in settings.items() for word in ("-c", f"{name}={_toml(value)}"))
        if spec.model:
            arguments += ["-m", spec.model]
        if launch.resume:
            arguments += ["resume", launch.resume]
        elif not launch.keep_session:
            arguments.append("--ephemeral")
        return Command([*arguments, "-"], env, launch.text)

    def output(self, rounds: Rounds, relay: Relay | None, resumed: Session | None) -> Output:
        return CodexOutput(rounds, relay, resumed, self._spec.permissions.can_write)

    async def payer(self, env: dict[str, str], run: Run) -> str | None:
        try:
            env, login = self._with_login(env)
        except BadInput:
            return None
        # `login status` knows nothing of a key in the environment, though a turn uses it first.
        variable = login.get("model_providers.swapgate", {}).get("env_key", "CODEX_API_KEY")
        if env.get(variable):
            return f"the API key from {variable}"
        said = (await run(Command(["login", "status"], env))).err
        if re.search(r"^(API key configured|Logged in using an API key)", said, re.MULTILINE):
            return "the API key stored by `codex login`"
        return "the ChatGPT login" if "Logged in using ChatGPT" in said else None

    def leaks(self, env: Mapping[str, str]) -> list[str]:
        files = [_home(env) / name for name in ("AGENTS.override.md", "AGENTS.md")]
        leaks = [
            f"{path} is added to every turn. To keep it out, move it, or log in under another CODEX_HOME and set that "
            "in the engine's `env`."
            for path in files
            if path.is_file()
        ]
        if self._spec.permissions.mode != "none":
            leaks.append("Codex's shell can read any file that you can, outside `workdir` too.")
        return leaks

    async def erase(self, session_id: str, env: dict[str, str], run: Run) -> None:
        if files := list(_home(env).glob(f"sessions/**/rollout-*{session_id}.jsonl")):
            # Its databases hold the thread too. Older versions have neither them nor this command.
            quiet = [word for name in _QUIET for word in ("-c", f"{name}=false")]
            await run(Command(["delete", "--force", *quiet, session_id], env))
        for path in files:
            path.unlink(missing_ok=True)

    def _with_login(self, env: dict[str, str]) -> tuple[dict[str, str], dict[str, Any]]:
        """A run ignores the user's configuration, so the part of it that logs in is carried over."""
        path = _home(env) / "config.toml"
        try:
            config = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.is_file() else {}
            settings = {name: config[name] for name in _LOGIN_SETTINGS if name in config}
            name = "openai" if "OPENAI_BASE_URL" in self._spec.env else config.get("model_provider", "openai")
            if name == "openai":
                # The built-in provider's retries cannot be bounded. This is its twin, whose address follows the login.
                address = env.get("OPENAI_BASE_URL") or config.get("openai_base_url")
                provider = {"name": "OpenAI", "requires_openai_auth": True} | ({"base_url": address} if address else {})
            elif name in config.get("model_providers", {}):
                provider = dict(config["model_providers"][name])
            else:
                return env, settings | {"model_provider": name}
            env = _keys_as_variables(provider) | env
        except (OSError, ValueError, TypeError, AttributeError) as error:
            raise BadInput(f"{path}, which may say how Codex logs in, cannot be used: {error}") from None
        provider |= {"wire_api": "responses", "request_max_retries": 0, "stream_max_retries": 0}
        return env, settings | {"model_provider": "swapgate", "model_providers.swapgate": provider}


def _keys_as_variables(provider: dict[str, Any]) -> dict[str, str]:
    """Anyone on the machine can read a command line, so the provider is left with only the names of variables."""
    headers = provider["env_http_headers"] = dict(provider.get("env_http_headers", {}))
    named = [provider.get("env_key"), *headers.values()]
    variables = {name: remember(os.environ[name]) for name in named if name and name in os.environ}
    if token := provider.pop("experimental_bearer_token", None):
        provider["env_key"] = "SWAPGATE_PROVIDER_KEY"
        variables["SWAPGATE_PROVIDER_KEY"] = token
    for number, (header, value) in enumerate(provider.pop("http_headers", {}).items()):
        headers[header] = f"SWAPGATE_HEADER_{number}"
        variables[headers[header]] = remember(value) if KEY_LIKE_NAME.search(header) else str(value)
    address = urlsplit(provider.get("base_url", ""))
    if address.username or KEY_LIKE_NAME.search(f"{address.query} {list(provider.get('query_params', ()))}"):
        raise BadInput("the provider's address holds a key, which a command line would show. Use `env_key`.")
    return variables


def _home(env: Mapping[str, str]) -> Path:
    return Path(env.get("CODEX_HOME") or Path(env["HOME"], ".codex"))


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        names = (name if re.fullmatch(r"\w+", name, re.ASCII) else _toml(name) for name in value)
        return "{" + ",".join(f"{name}={_toml(item)}" for name, item in zip(names, value.values(), strict=True)) + "}"
    return json.dumps(value, ensure_ascii=False, default=str)


program = CodexProgram


async def open_engine(spec: Codex, pool: EnginePool) -> Engine:
    return CliTurns(spec, CodexProgram(spec), pool)
