"""Making a history that any engine wrote into one that a given provider accepts."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from swapgate.core.turn import Message, ToolRequest

# For a provider that refuses a blank message.
NOTHING = "(empty)"
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_-]")
_LONGEST_ID = 40
_LONGEST_NAME = 64


class Manners(NamedTuple):
    """What a provider accepts in a history."""

    # Without this, a `developer` message or a later `system` one is folded into the user's. Sent as `system`,
    # it would be refused, or moved to the front, where it spoils the cache.
    later_instructions: bool = True
    blank_messages: bool = True
    repeated_ids: bool = False


def adapted(messages: Sequence[Message], manners: Manners, owner: str) -> list[Message]:
    """Each call gets a sound id and one result, and only `owner`'s opaque state is kept.

    New ids depend only on what came before, so a provider's cache of the history stays good as it grows.
    """
    if all(map(_is_plain, messages)):
        return list(messages)
    result: list[Message] = []
    taken: set[str] = set()
    opening = True
    for message, results in _with_results(messages):
        opening = opening and message.role == "system"
        role = message.role
        if not (manners.blank_messages or message.content.strip() or message.tool_requests or role == "user"):
            continue
        if role in ("developer", "system") and not (opening or manners.later_instructions):
            before = [result.pop().content] if result and result[-1].role == "user" else []
            result.append(Message("user", "\n\n".join((*before, message.content))))
            continue
        if not (message.tool_requests or message.opaque or results):
            result.append(message)
            continue
        requests = tuple(_sound(request, taken, manners) for request in message.tool_requests)
        opaque = message.opaque if message.opaque and message.opaque.engine == owner else None
        result.append(replace(message, tool_requests=requests, opaque=opaque))
        for old, new in zip(message.tool_requests, requests, strict=True):
            result.append(replace(_take(results, old.id), tool_request_id=new.id, tool_name=new.name))
        result += (Message("user", f"A tool returned: {stray.content}") for stray in results)
    return result


def opening_instructions(prompt: str, messages: Sequence[Message]) -> tuple[list[str], list[Message]]:
    """The prompt with the `system` messages of an adapted history, and the other messages."""
    texts = [prompt, *(message.content for message in messages if message.role == "system")]
    return [text for text in texts if text.strip()], [message for message in messages if message.role != "system"]


def _is_plain(message: Message) -> bool:
    spoken = message.role == "user" or (message.role == "assistant" and bool(message.content.strip()))
    return spoken and not (message.tool_requests or message.opaque)


def _with_results(messages: Sequence[Message]) -> list[tuple[Message, list[Message]]]:
    groups: list[tuple[Message, list[Message]]] = []
    for message in messages:
        if message.role != "tool":
            groups.append((message, []))
        elif groups:
            groups[-1][1].append(message)
    return groups


def _take(results: list[Message], request_id: str) -> Message:
    """Where ids repeat or are empty, results come in the order of their calls."""
    for place, result in enumerate(results):
        if (result.tool_request_id or "") == request_id:
            return results.pop(place)
    return Message("tool", "Error: the result of this call is not known.", is_error=True)


def _sound(request: ToolRequest, taken: set[str], manners: Manners) -> ToolRequest:
    request_id, number = request.id, len(taken)
    if not 0 < len(request_id) <= _LONGEST_ID or _NOT_IN_NAMES.search(request_id):
        request_id = ""
    while not request_id or (request_id in taken and not (manners.repeated_ids and request_id == request.id)):
        # Nine letters and digits, which is the narrowest form that any provider asks for.
        request_id, number = f"call{number:05}", number + 1
    taken.add(request_id)
    return ToolRequest(request_id, sendable_name(request), request.arguments)


def sendable_name(request: ToolRequest) -> str:
    """A model can invent a name that its own provider then refuses in the history."""
    return _NOT_IN_NAMES.sub("_", request.name)[:_LONGEST_NAME] or "unnamed"
