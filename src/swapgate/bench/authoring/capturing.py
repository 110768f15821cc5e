"""Making a case from a live turn."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from swapgate.agent.live import history_of
from swapgate.bench.authoring.editing import add_case
from swapgate.bench.authoring.masking import Masker
from swapgate.core.errors import BadInput
from swapgate.core.files.documents import read_document
from swapgate.core.nested import shallow
from swapgate.core.spec.bundle import Bundle
from swapgate.core.turn import ToolUse
from swapgate.store.database import Store
from swapgate.store.documents import get_document
from swapgate.store.turns import LiveTurn, any_stored_answer, get_turn, latest_turns


class Captured(msgspec.Struct, frozen=True):
    """A case made from a live turn. `masked` counts the emails, phone numbers and card numbers that were replaced."""

    suite: str
    case: dict[str, Any]
    masked: int


def capture_turn(store: Store, turn_id: str, into: Path, keys: dict[str, Any] | None = None) -> Captured:
    """Add the turn to a suite. `keys` are any of a case's own, such as its `id` and its checks."""
    record = next(iter(latest_turns(store, 1)), None) if turn_id == "latest" else get_turn(store, turn_id)
    if record is None:
        raise BadInput(f"The store has no live turn {turn_id!r}. Its id is in X-Swapgate-Turn and in `swapgate view`.")
    bundle = get_document(store, record.document, Bundle) if record.document else None
    said = [
        {"role": message.role, "content": message.content}
        for message in history_of(store, record)
        if message.role in ("user", "assistant") and message.content and not message.tool_requests
    ]
    case: dict[str, Any] = {"group": "captured", "note": _note(record)}
    case |= {"messages": [*said, {"role": "user", "content": record.text}]} if said else {"input": record.text}
    claimed = [message.content for message in record.history if message.role == "assistant"]
    if claimed and not any_stored_answer(store, claimed):
        case["first_turn"] = True
    if record.context:
        case["context"] = record.context
    if bundle and (fixtures := _fixtures(record, bundle, into)):
        case["fixtures"] = fixtures
    # A case must check something. These hold the agent to what it did, until a person says what it should do.
    if not (keys or {}).keys() - {"id", "group"}:
        if bundle and bundle.engine.reports_tools:
            known = [use.name for use in record.turn.tools if use.ran]
            case["expect_tools"] = list(dict.fromkeys(known))
        else:
            case["max_len"] = max(1000, 2 * len(record.turn.answer))
    masker = Masker()
    case = {"id": f"live-{record.id[-8:]}", **masker.mask(case), **(keys or {})}
    add_case(into, case)
    return Captured(str(into), case, masker.count)


def _note(record: LiveTurn) -> str:
    outcome = f"It failed: {record.turn.failure.kind}" if record.turn.failure else f"It answered: {record.turn.answer}"
    return f"From a live turn of {record.bundle}. {outcome}"


def _fixtures(record: LiveTurn, bundle: Bundle, suite: Path) -> dict[str, Any]:
    """What each tool returned. A write tool that was not used needs a fixture too, or the bench would refuse."""
    shared = _shared_fixtures(suite)
    fixtures: dict[str, Any] = {}
    for tool in bundle.tools:
        if uses := [use for use in record.turn.tools if use.name == tool.name and use.ran]:
            fixtures[tool.name] = _recorded(uses)
        elif tool.effect == "write" and tool.name not in shared:
            fixtures[tool.name] = {"error": "this tool was not used in the captured turn"}
    return fixtures


def _shared_fixtures(suite: Path) -> dict[str, Any]:
    """The file may be absent or have no case yet. Any real fault in it is reported when the case is added."""
    with suppress(BadInput):
        match read_document(suite).data:
            case {"fixtures": dict(fixtures)}:
                return fixtures
    return {}


def _recorded(uses: Sequence[ToolUse]) -> dict[str, Any]:
    if len({use.result for use in uses}) == 1:
        return _outcome(uses[0])
    return {"by_args": [{"args": use.args, **_outcome(use)} for use in uses]}


def _outcome(use: ToolUse) -> dict[str, Any]:
    if not use.ok:
        return {"error": use.result.removeprefix("Error: ")}
    with suppress(ValueError, RecursionError):
        # Kept as data where that gives the model the very same text: it is then easy to edit, and masks cleanly.
        value = shallow(msgspec.json.decode(use.result))
        if isinstance(value, dict | list) and msgspec.json.encode(value).decode() == use.result:
            return {"result": value}
    return {"result": use.result}
