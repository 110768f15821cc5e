"""`kind: claude-code`: how Claude Code is started and read. The quirks are those of version 2.1.358."""

import json
import re
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from swapgate.core.failure import Failure, FailureKind
from swapgate.core.money import Amount, Usage
from swapgate.core.secrets import KEY_LIKE_NAME
from swapgate.core.spec.cli_engine import OWN_TOOLS, ClaudeCode
from swapgate.core.turn import Session, ToolRequest
from swapgate.engines.cli.engine import CliTurns
from swapgate.engines.cli.faults import name_failure
from swapgate.engines.cli.program import TOKEN_VARIABLE, Command, Launch, Output, Run, Tokens
from swapgate.engines.cli.rounds import MCP_SERVER, Rounds, Wanted
from swapgate.engines.contract import Engine
from swapgate.engines.pool import EnginePool
from swapgate.engines.relay import Relay

_TOOL_PREFIX = f"mcp__{MCP_SERVER}__"
_ALWAYS = (
    "-p --output-format stream-json --verbose --include-partial-messages --input-format stream-json "
    "--restricted --strict-mcp-config --permission-mode dontAsk --system-prompt-snapshot off".split()
)
_VARIABLES = {
    # Its own retries take three minutes, and a silent change of model would earn this one another's successes.
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "ENABLE_TOOL_SEARCH": "false",
}
_LOGIN_SETTINGS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
_MANAGED_FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")


class _Block(msgspec.Struct):
    type: str = ""
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Any = {}
    tool_use_id: str = ""
    content: str | list[_Block] | None = None
    is_error: bool | None = None


class _Message(msgspec.Struct):
    id: str = ""
    model: str | None = None
    content: str | list[_Block] = []


class _Delta(msgspec.Struct):
    text: str = ""


class _StreamEvent(msgspec.Struct):
    type: str = ""
    delta: _Delta | None = None


class _Usage(msgspec.Struct):
    input_tokens: Tokens = 0
    cache_read_input_tokens: Tokens = 0
    cache_creation_input_tokens: Tokens = 0
    output_tokens: Tokens = 0
    output_tokens_details: dict[str, Any] | None = None


class _Server(msgspec.Struct):
    name: str = ""
    status: str = ""


class _Event(msgspec.Struct):
    type: str
    subtype: str = ""
    session_id: str | None = None
    claude_code_version: str | None = None
    mcp_servers: list[_Server] = []
    event: _StreamEvent | None = None
    message: _Message | str | None = None
    synthetic: bool = msgspec.field(name="isSynthetic", default=False)
    result: str | None = None
    is_error: bool = False
    errors: list[str] = []
    api_error: str | None = None
    api_error_status: int | None = None
    stop_reason: str | None = None
    usage: _Usage | None = None
    total_cost_usd: Amount | None = None


_decode = msgspec.json.Decoder(_Event).decode


class ClaudeOutput(Output):
    def __init__(self, rounds: Rounds, relay: Relay | None, resumed: Session | None, own: tuple[str, ...]) -> None:
        super().__init__(rounds, relay, resumed)
        self._own_tools = own
        self._wanted: list[Wanted] = []
        self._message_id = ""
        self._streaming = False
        # A reply that broke off gets a `message_stop` all the same. Only the lack of a `message_delta` shows it.
        self._broken = self._any_broken = False
        # The pieces of an answer that Claude Code had continued past the output limit. Its `result` drops them.
        self._continued = ""
        self._notice = ""

    async def _read(self, line: bytes) -> None:
        event = _decode(line)
        if event.type == "system" and event.subtype == "init":
            self.began, self.session_id, self.version = True, event.session_id, event.claude_code_version
            if any(server.name == MCP_SERVER and server.status == "failed" for server in event.mcp_servers):
                self.stop(Failure("config", "Claude Code could not connect to the bundle's tools"))
        elif event.type == "stream_event" and event.event:
            await self._read_stream(event.event)
        elif event.type == "assistant" and isinstance(event.message, _Message):
            self._read_reply(event.message)
        elif event.type == "user" and isinstance(event.message, _Message):
            if event.synthetic:
                self._continued = self.text
            self._read_results(event.message)
        elif event.type == "result":
            self._read_ending(event)
        # Each block of a reply is printed as it ends, and the reply's calls make one round.
        if self._wanted and not self._streaming:
            wanted, self._wanted, self._continued = self._wanted, [], ""
            await self._open_round(wanted)

    async def _read_stream(self, event: _StreamEvent) -> None:
        if event.type == "message_start":
            self._any_broken |= self._broken
            self._streaming = self._broken = True
        elif event.type == "message_delta":
            self._broken = False
        elif event.type == "message_stop":
            self._streaming = False
        elif event.delta:
            await self._show(event.delta.text)

    def _read_reply(self, message: _Message) -> None:
        if message.model == "<synthetic>":
            self._notice = _text_of(message.content)
            return
        if message.id != self._message_id:
            self._message_id, self.text = message.id, self._continued
        self.model = message.model
        self.text += _text_of(message.content)
        for block in message.content if isinstance(message.content, list) else ():
            self.reasoning += block.thinking and f"{block.thinking}\n"
            if block.type == "tool_use":
                arguments = msgspec.json.encode(block.input).decode()
                request = ToolRequest(block.id, block.name.removeprefix(_TOOL_PREFIX), arguments)
                writes = OWN_TOOLS.get(block.name) in ("write", "full")
                self._wanted.append(Wanted(request, block.name.startswith(_TOOL_PREFIX), writes))
                if block.name not in self._own_tools and not block.name.startswith(_TOOL_PREFIX):
                    self.rounds.report(block.id, f"Error: there is no tool {block.name!r}", ok=False, ran=False)

    def _read_results(self, message: _Message) -> None:
        for block in message.content if isinstance(message.content, list) else ():
            if block.type == "tool_result":
                self.rounds.report(block.tool_use_id, _text_of(block.content), not block.is_error)

    def _read_ending(self, event: _Event) -> None:
        self.ended, self.session_id = True, event.session_id or self.session_id
        if event.subtype == "error_max_turns":
            self.finish = "rounds"
        elif event.api_error == "max_output_tokens":
            self.finish = "length"
        elif event.stop_reason == "refusal":
            self.finish = "filtered"
        elif event.is_error or event.subtype.startswith("error") or (self._notice and self._notice == event.result):
            # `subtype` says "success" here too, and the error stands where the answer would.
            words = " ".join(event.errors) or event.result or self._notice or event.subtype
            self.failure = name_failure(words, event.api_error_status, "server" if self.began else "config")
            self._broken |= self.failure.status is None and self.failure.kind in ("server", "timeout")
        elif self._broken:
            self.failure = Failure("server", "the connection broke before the reply was whole")
        elif not self._message_id:
            self.text = event.result or ""
        self._read_spending(event)
        if self._broken or self._any_broken:
            # The tokens of such a reply are billed, and never counted.
            self.usage = self.cost_usd = None
        if self._broken and self.failure:
            self.finish = "broken"

    def _read_spending(self, event: _Event) -> None:
        if usage := event.usage:
            thinking = (usage.output_tokens_details or {}).get("thinking_tokens")
            self.usage = Usage(
                usage.input_tokens,
                usage.cache_read_input_tokens,
                usage.cache_creation_input_tokens,
                usage.output_tokens,
                thinking if isinstance(thinking, int) else None,
            )
        if (total := event.total_cost_usd) is not None:
            earlier = self._earlier.get("cost_usd", 0.0)
            self.cost_usd = round(total - earlier, 10) if total >= earlier else total
            self.totals = {"cost_usd": total}


def _text_of(content: str | list[_Block] | None) -> str:
    return content if isinstance(content, str) else "".join(block.text for block in content or ())


class ClaudeProgram:
    login_variables = (
        r"ANTHROPIC_(API_KEY|AUTH_TOKEN|BASE_URL|CUSTOM_HEADERS|(BEDROCK|VERTEX|FOUNDRY)_\w+)|CLAUDE_CONFIG_DIR"
        r"|CLAUDE_CODE_(OAUTH_TOKEN|CLIENT_\w+|USE_(BEDROCK|VERTEX|FOUNDRY)|SKIP_\w+_AUTH)"
        r"|AWS_(PROFILE|REGION|BEARER_TOKEN_BEDROCK)|CLOUD_ML_REGION"
    )
    cures: Mapping[FailureKind, str] = {
        "not_installed": "Run: npm install -g @anthropic-ai/claude-code",
        "auth": "Run: claude auth login (or correct ANTHROPIC_API_KEY, which is used in its place when set)",
        "quota": "Wait for the limit to reset, top up, or add a `fallback`. To see who pays, run: claude auth status",
        "config": "Check the engine's `model` and `env`. If Claude Code is old, run: claude update",
        "unreachable": "Check the network, the proxy variables and ANTHROPIC_BASE_URL.",
        "protocol": "Check that the engine's `command` is Claude Code. If it is old, run: claude update",
    }

    def __init__(self, spec: ClaudeCode) -> None:
        self._spec = spec

    def command(self, launch: Launch, env: dict[str, str]) -> Command:
        spec, own = self._spec, self._spec.own_tools
        env, login = self._with_login(env)
        # Only `--tools` takes anything away, and no right is kept from one run to the next.
        arguments = [*_ALWAYS, "--tools", ",".join(own), "--system-prompt-file", str(launch.prompt_file)]
        arguments += ["--max-turns", str(launch.max_rounds)]
        approved = list(own)
        if launch.tools_url:
            server = {"type": "http", "url": launch.tools_url}
            headers = {"headers": {"Authorization": f"Bearer ${{{TOKEN_VARIABLE}}}"}}
            arguments += ["--mcp-config", json.dumps({"mcpServers": {MCP_SERVER: server | headers}})]
            approved.append(f"mcp__{MCP_SERVER}")
        if approved:
            arguments += ["--allowedTools", ",".join(approved)]
        if spec.permissions.mode == "full":
            arguments += ["--add-dir", "/"]
        if spec.model:
            arguments += ["--model", spec.model]
        if login:
            (launch.scratch / "login.json").write_text(json.dumps(login))
            arguments += ["--settings", str(launch.scratch / "login.json")]
        if launch.resume:
            arguments += ["--resume", launch.resume]
        else:
            # Never an id that was offered before: even a failed turn takes it.
            arguments += ["--session-id", str(uuid.uuid4())] if launch.keep_session else ["--no-session-persistence"]
        milliseconds = str(round(spec.timeout_s * 1000) + 1000)
        variables = _VARIABLES | {"API_TIMEOUT_MS": milliseconds, "MCP_TOOL_TIMEOUT": milliseconds}
        if spec.permissions.mode == "none":
            variables["CLAUDE_CODE_DISABLE_ENVIRONMENT_INFO"] = "1"
        # Without `client_composed`, "/clear" is a command and "@path" brings in a file, even with no tools.
        line = {"type": "user", "message": {"role": "user", "content": launch.text}, "client_composed": True}
        return Command(arguments, variables | env, json.dumps(line, ensure_ascii=False) + "\n")

    def output(self, rounds: Rounds, relay: Relay | None, resumed: Session | None) -> Output:
        return ClaudeOutput(rounds, relay, resumed, self._spec.own_tools)

    async def payer(self, env: dict[str, str], run: Run) -> str | None:
        printed = await run(Command(["auth", "status"], _VARIABLES | self._with_login(env)[0]))
        status = _mapping(printed.out.encode())
        if not status.get("loggedIn"):
            return None
        if source := status.get("apiKeySource"):
            return f"the API key from {source}"
        details = [status.get(name) for name in ("email", "subscriptionType", "authMethod")]
        return f"the Claude login ({', '.join(str(detail) for detail in details if detail)})"

    def leaks(self, env: Mapping[str, str]) -> list[str]:
        managed = [folder for folder in _MANAGED_FOLDERS if Path(folder).is_dir()]
        leaks = [f"Your organisation's settings in {folder} apply to every run." for folder in managed]
        if "Bash" in self._spec.own_tools:
            leaks.append("Shell commands can read the login, and any key in Claude Code's environment.")
        return leaks

    async def erase(self, session_id: str, env: dict[str, str], run: Run) -> None:
        for path in list(_home(env).glob(f"projects/*/{session_id}.jsonl")):
            path.unlink()
            # Long tool results are kept in a folder of the same name.
            shutil.rmtree(path.with_suffix(""), ignore_errors=True)

    def _with_login(self, env: dict[str, str]) -> tuple[dict[str, str], dict[str, Any]]:
        """A run ignores the user's settings, so the part of them that logs in is carried over."""
        path = _home(env) / "settings.json"
        if any(KEY_LIKE_NAME.search(name) for name in self._spec.env if re.fullmatch(self.login_variables, name)):
            return env, {}
        settings = _mapping(path.read_bytes()) if path.is_file() else {}
        given = settings["env"] if isinstance(settings.get("env"), dict) else {}
        login = {name: str(value) for name, value in given.items() if re.fullmatch(self.login_variables, name)}
        stated = {name: env[name] for name in self._spec.env}
        return env | login | stated, {name: settings[name] for name in _LOGIN_SETTINGS if name in settings}


def _home(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path(env["HOME"], ".claude"))


def _mapping(content: bytes) -> dict[str, Any]:
    """Claude Code too passes over settings that it cannot read."""
    try:
        return msgspec.json.decode(content, type=dict[str, Any])
    except ValueError:
        return {}


program = ClaudeProgram


async def open_engine(spec: ClaudeCode, pool: EnginePool) -> Engine:
    return CliTurns(spec, ClaudeProgram(spec), pool)
