"""Cases, and the suite that holds them."""

from functools import cached_property
from typing import Annotated, Any, Literal

import msgspec

from swapgate.core.digest import digest
from swapgate.core.nested import merged
from swapgate.core.spec.checks import Checks, Filled
from swapgate.core.spec.fields import Name, Spec
from swapgate.core.spec.tool import Fixture
from swapgate.core.turn import Message


class Said(Spec, frozen=True):
    """One message of a case's conversation."""

    role: Literal["system", "developer", "user", "assistant"]
    content: str


class Examples(Spec, frozen=True):
    """Answers that a case's text checks must pass, and must fail."""

    good: tuple[str, ...] = ()
    bad: tuple[str, ...] = ()


class Defaults(Checks, frozen=True, kw_only=True):
    """The checks and settings that a suite gives to every case."""

    safety: bool = False
    context: dict[str, Any] = {}


class Case(Defaults, frozen=True, kw_only=True):
    """An input with its checks."""

    id: Name
    group: str | None = None
    note: str | None = None
    split: Literal["dev", "holdout"] = "dev"
    input: str | None = None
    messages: Annotated[tuple[Said, ...], Filled] | None = None
    turns: Annotated[tuple[str, ...], Filled] | None = None
    # The answers in `messages` are only the user's claim, as the gateway takes those that it never gave.
    first_turn: bool = False
    fixtures: dict[str, Fixture] = {}
    state: dict[str, Any] = {}
    examples: Examples | None = None

    def __post_init__(self) -> None:
        if (self.input is not None) + (self.messages is not None) + (self.turns is not None) != 1:
            raise ValueError(f"case {self.id!r} needs exactly one of `input`, `messages` and `turns`.")
        if self.input is not None and not self.input:
            raise ValueError(f"case {self.id!r} has an empty `input`. Write the user's message there.")
        if self.messages and self.messages[-1].role != "user":
            raise ValueError(f"case {self.id!r} must end its `messages` with one from the user.")
        if self.first_turn and self.turns:
            raise ValueError(f"case {self.id!r}: `first_turn` is for `messages`, since `turns` get real answers.")

    @property
    def history(self) -> tuple[Message, ...]:
        """What was said before the first message that is answered live."""
        return tuple(Message(said.role, said.content) for said in self.messages[:-1]) if self.messages else ()

    @property
    def questions(self) -> tuple[str, ...]:
        """The user's messages that are answered live."""
        return self.turns or (self.messages[-1].content if self.messages else self.input or "",)


class Suite(Spec, frozen=True, kw_only=True, dict=True):
    """A set of cases. Once loaded, each case holds the defaults that apply to it."""

    name: Name = "suite"
    defaults: Defaults | None = None
    fixtures: dict[str, Fixture] = {}
    state: dict[str, Any] = {}
    hedge_words: tuple[str, ...] = ()
    cases: Annotated[tuple[Case, ...], Filled]
    attachments: dict[str, Any] = {}

    @cached_property
    def hash(self) -> str:
        """The suite's version: every input and check, without the notes and examples that grade nothing."""
        return digest([self.fixtures, self.state, [_graded_part(case) for case in self.cases]])

    def case_hash(self, case: Case) -> str:
        """One case's version: its input and its checks."""
        return digest([self.input_hash(case), case.asked(), case.safety])

    def input_hash(self, case: Case) -> str:
        """Changes only when the agent would be asked, or its tools would answer, something else."""
        asked = case.history, case.first_turn, case.questions, case.context
        return digest([*asked, self.fixtures_of(case), self.state_of(case)])

    def fixtures_of(self, case: Case) -> dict[str, Fixture]:
        return self.fixtures | case.fixtures if case.fixtures else self.fixtures

    def state_of(self, case: Case) -> dict[str, Any]:
        return merged(self.state, case.state) if case.state else self.state


def _graded_part(case: Case) -> Case:
    return msgspec.structs.replace(case, examples=None, note=None) if case.examples or case.note else case
