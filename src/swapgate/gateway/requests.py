"""Reading a client's Chat Completions request. The bundle decides all but the conversation."""

import re
from typing import Any

import msgspec

from swapgate.core.nested import shallow
from swapgate.core.turn import Message

_READ = frozenset({"messages", "stream", "stream_options", "context", "user"})
_TOOLS = "This gateway serves a bundle with its own tools, and cannot call the client's."
# What would change the shape of the reply cannot be ignored. Each has the values that ask for nothing.
_CANNOT_HONOUR: dict[str, tuple[tuple[Any, ...], str]] = {
    "tools": (([],), _TOOLS),
    "functions": (([],), _TOOLS),
    "tool_choice": (("none", "auto"), _TOOLS),
    "function_call": (("none", "auto"), _TOOLS),
    "web_search_options": ((), _TOOLS),
    "n": ((1,), "A turn has one answer."),
    "response_format": (({"type": "text"},), "The bundle decides the answer's format."),
    "logprobs": ((False,), "Log probabilities are not served."),
    "modalities": ((["text"],), "Only text is served."),
    "audio": ((), "Only text is served."),
}
_MOST_NAMED = 30
_FIT_FOR_A_HEADER = re.compile(r"\w{1,64}", re.ASCII)


class Rejection(Exception):
    """An error response, in OpenAI's shape."""

    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        self.status, self.code, self.message, self.param = status, code, message, param
        self.headers: dict[str, str] = {}


class _Part(msgspec.Struct):
    type: str
    text: str = ""


class _Said(msgspec.Struct):
    role: str
    content: str | list[_Part] | None = None
    tool_calls: list[Any] | None = None


class _StreamOptions(msgspec.Struct):
    include_usage: bool | None = None


class _Body(msgspec.Struct):
    messages: list[_Said]
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    context: dict[str, Any] | None = None
    user: str | None = None


_decode_fields = msgspec.json.Decoder(dict[str, Any]).decode


class ChatRequest(msgspec.Struct, frozen=True):
    text: str
    history: tuple[Message, ...]
    context: dict[str, Any]
    user: str | None
    stream: bool
    wants_usage: bool
    ignored: str


def read_chat_request(content: bytes) -> ChatRequest:
    try:
        fields = _decode_fields(content)
        body = msgspec.convert(fields, _Body)
        context = shallow(body.context) if body.context else {}
    except (ValueError, RecursionError) as error:
        raise Rejection(400, "invalid_request", f"The body is not a Chat Completions request: {error}") from None
    ignored = [name for name, value in fields.items() if name not in _READ and value is not None]
    for name in ignored:
        if name in _CANNOT_HONOUR and fields[name] not in _CANNOT_HONOUR[name][0]:
            raise Rejection(400, "unsupported_parameter", f"{_CANNOT_HONOUR[name][1]} Remove `{name}`.", name)
    messages = [_message(said, number) for number, said in enumerate(body.messages)]
    # A client's instructions would make the served agent differ from the tested one.
    dialogue = [message for message in messages if message.role != "system"]
    if not dialogue or dialogue[-1].role != "user" or not dialogue[-1].content.strip():
        raise Rejection(400, "invalid_request", "`messages` must end with a message from the user.", "messages")
    named = list(filter(_FIT_FOR_A_HEADER.fullmatch, ignored))[:_MOST_NAMED]
    return ChatRequest(
        dialogue[-1].content,
        tuple(dialogue[:-1]),
        context,
        body.user,
        bool(body.stream),
        bool(body.stream_options and body.stream_options.include_usage),
        ", ".join(named + ["system"] * (len(dialogue) < len(messages))),
    )


def _message(said: _Said, number: int) -> Message:
    where = f"messages[{number}]"
    if said.role in ("tool", "function") or said.tool_calls:
        raise Rejection(400, "unsupported_parameter", f"{_TOOLS} Remove {where}.", where)
    if isinstance(said.content, list):
        if other := next((part.type for part in said.content if part.type != "text"), None):
            raise Rejection(400, "unsupported_content", f"Only text is served, and {where} holds `{other}`.", where)
        text = "\n".join(part.text for part in said.content)
    else:
        text = said.content or ""
    match said.role:
        case "user" | "assistant" as role:
            return Message(role, text)
        case "system" | "developer":
            return Message("system", text)
    raise Rejection(400, "invalid_request", f"{where} has the role {said.role!r}. Use `user` or `assistant`.", where)
