"""Reading answers that were made elsewhere."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec

from swapgate.core.errors import BadInput, suggest
from swapgate.core.failure import POLICIES, QUOTED_CHARS, Failure
from swapgate.core.files.documents import JSON_LINES_SUFFIXES, Document, Place, json_lines_in_parts
from swapgate.core.files.reader import Reader
from swapgate.core.files.records import read_records
from swapgate.core.files.scalars import NO_ERROR_WORDS
from swapgate.core.money import Amount
from swapgate.core.reasoning import split_reasoning
from swapgate.core.secrets import scrub
from swapgate.core.spec.fields import Name
from swapgate.core.spec.suite import Case, Suite
from swapgate.core.trial import GRADER_ERROR, Slot, Trial, TrialKey
from swapgate.core.turn import Call, Finish, ToolUse, Turn

DEFAULT_BUNDLE = "answers"
_FINISHES: dict[str, Finish] = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "completed"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens"), "length"),
    **dict.fromkeys(("filtered", "content_filter", "refusal"), "filtered"),
    **dict.fromkeys(("rounds", "tool_calls", "tool_use"), "rounds"),
    "broken": "broken",
}
_NO_ERROR = (*NO_ERROR_WORDS, GRADER_ERROR)


class ToolRow(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Calls are taken to be made one after another in the last turn, unless they state their rounds and turns."""

    name: str
    args: dict[str, Any] = {}
    result: Any = ""
    ok: bool = True
    round: int | None = None
    ran: bool = True
    turn: Annotated[int, msgspec.Meta(ge=1)] | None = None


class AnswerRow(msgspec.Struct, frozen=True):
    """Other columns are ignored."""

    case_id: Name
    answer: str | None = None
    bundle: Name = DEFAULT_BUNDLE
    trial: Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)] | None = None
    earlier_answers: tuple[str, ...] | None = None
    tools: tuple[str | ToolRow, ...] | None = None
    state: dict[str, Any] | None = None
    finish_reason: str | None = None
    error: str | None = None
    cost: Amount | None = None
    currency: str | None = None
    latency_ms: Amount | None = None
    simulated: bool = False
    # `export` tells of an answer that was cut off by naming `complete` here.
    failed: Any = None
    # And here of what was never known, since an empty cell under `tools` or `state` means that there is none.
    unseen: tuple[str, ...] = ()


class AnswersFile:
    """Every row is verified on opening. JSON Lines are then read a second time, so as not to be held in memory."""

    def __init__(self, path: Path, suite: Suite | None = None) -> None:
        self.keys: set[TrialKey] = set()
        self.currencies: dict[str, str | None] = {}
        self.simulated: set[str] = set()
        self._path = path
        self._cases = {case.id: case for case in suite.cases} if suite else None
        self._whole = None if path.suffix.lower() in JSON_LINES_SUFFIXES else read_records(path, AnswerRow)
        for row, slot, reader, place in self._rows():
            self._verify(row, slot, reader, place)
            self.keys.add(slot.key)
            self.currencies[row.bundle] = self.currencies.get(row.bundle) or _currency(row)
            if row.simulated:
                self.simulated.add(row.bundle)
        if not self.keys:
            raise BadInput(f"{path}: there are no answers here. Give a row of `case_id` and `answer` for each.")

    def trials(self, cases: dict[str, Case]) -> Iterator[Trial]:
        """The answers to these cases, not yet graded."""
        for row, slot, reader, _ in self._rows():
            if row.case_id in cases:
                yield scrub(_as_trial(row, slot, cases[row.case_id], reader.document.columns))

    def _parts(self) -> Iterable[Document]:
        return [self._whole] if self._whole else json_lines_in_parts(self._path)

    def _rows(self) -> Iterator[tuple[AnswerRow, Slot, Reader, Place]]:
        counts: Counter[tuple[str, str]] = Counter()
        for part in self._parts():
            reader = Reader(part)
            reader.follows_files = False
            if not isinstance(part.data, list):
                raise reader.error((), "this is not a list of answers. Give a row of `case_id` and `answer` for each.")
            for index, written in enumerate(part.data):
                if isinstance(written, dict):
                    if not ("answer" in written or "answer" in part.columns or written.get("error")):
                        raise reader.error((index,), "`answer` is missing. Add it, or rename the column that holds it.")
                    if isinstance(written.get("answer"), dict | list):
                        written = written | {"answer": msgspec.json.encode(written["answer"]).decode()}
                row = reader.read(AnswerRow, written, (index,))
                counts[row.bundle, row.case_id] += 1
                number = counts[row.bundle, row.case_id] if row.trial is None else row.trial
                yield row, Slot(row.bundle, row.case_id, number), reader, (index,)

    def _verify(self, row: AnswerRow, slot: Slot, reader: Reader, place: Place) -> None:
        if slot.key in self.keys:
            raise reader.error(
                place, f"bundle {row.bundle!r} has case {row.case_id!r}, trial {slot.trial} twice. Keep one row."
            )
        if "\0" in row.bundle:
            raise reader.error((*place, "bundle"), "a name cannot hold a NUL character. Remove it.")
        if row.finish_reason and row.finish_reason.lower() not in _FINISHES:
            cure = suggest(row.finish_reason, _FINISHES)
            raise reader.error((*place, "finish_reason"), f"{row.finish_reason!r} is not a choice here. {cure}")
        if len({self.currencies.get(row.bundle), _currency(row)} - {None}) > 1:
            raise reader.error((*place, "currency"), f"bundle {row.bundle!r} has costs in two currencies. Use one.")
        if self._cases is None:
            return
        if row.case_id not in self._cases:
            cure = suggest(row.case_id, self._cases)
            raise reader.error((*place, "case_id"), f"the suite has no case {row.case_id!r}. {cure}")
        given, before = len(row.earlier_answers or ()), len(self._cases[row.case_id].questions) - 1
        # A failure ends a conversation early.
        if given > before or (0 < given < before and not row.error):
            problem = f"case {row.case_id!r} has {before} turns before its last. Give an answer for each."
            raise reader.error((*place, "earlier_answers"), problem)


def _currency(row: AnswerRow) -> str | None:
    return row.currency.strip().upper() if row.currency else None


def _as_trial(row: AnswerRow, slot: Slot, case: Case, columns: frozenset[str]) -> Trial:
    answer, reasoning = split_reasoning(row.answer or "")
    failure = None
    if row.error and (said := row.error.strip().lower()) not in _NO_ERROR:
        failure = Failure(said if said in POLICIES else "protocol", row.error[:QUOTED_CHARS])
    texts = row.earlier_answers or ()
    uses: list[list[ToolUse]] = [[] for _ in range(len(texts) + 1)]
    for number, written in enumerate(row.tools or (), 1):
        tool = ToolRow(written) if isinstance(written, str) else written
        uses[min(tool.turn or len(uses), len(uses)) - 1].append(_as_use(tool, number))
    last = Turn(
        answer="" if failure else answer,
        finish=_FINISHES[(row.finish_reason or ("broken" if "complete" in str(row.failed) else "stop")).lower()],
        failure=failure,
        reasoning=reasoning,
        tools=tuple(uses[-1]),
        calls=() if row.cost is None else (Call(DEFAULT_BUNDLE, row.latency_ms or 0.0, cost=row.cost),),
        latency_ms=row.latency_ms,
    )
    # The row's cost and latency are those of the whole conversation.
    free = (Call(DEFAULT_BUNDLE, 0.0, cost=0.0),)
    earlier = [
        Turn(split_reasoning(text)[0], tools=tuple(made), calls=free, latency_ms=0.0)
        for text, made in zip(texts, uses, strict=False)
    ]
    left_out = {
        "tools": row.tools is None and ("tools" not in columns or "tools" in row.unseen),
        # Only `export`, which has the column `unseen`, means an empty state by an empty cell.
        "state": row.state is None and (not {"state", "unseen"} <= columns or "state" in row.unseen),
        "earlier_answers": len(earlier) + 1 < len(case.questions) and not (failure and earlier),
    }
    unseen = tuple(name for name, is_missing in left_out.items() if is_missing)
    return Trial(slot, (*earlier, last), (), state=row.state or {}, unseen=unseen)


def _as_use(tool: ToolRow, number: int) -> ToolUse:
    result = tool.result if isinstance(tool.result, str) else msgspec.json.encode(tool.result).decode()
    round_number = number if tool.round is None else tool.round
    return ToolUse(str(number), tool.name, tool.args, result, tool.ok, round_number, tool.ran)
