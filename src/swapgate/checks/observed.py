"""What the checks look at."""

from dataclasses import dataclass, field
from typing import Any

from swapgate.core.turn import Message, ToolUse, Turn


@dataclass(slots=True)
class Observed:
    """Prohibitions look at every turn, and expectations at the last."""

    turns: tuple[Turn, ...]
    questions: tuple[str, ...] = ()
    # None for answers made elsewhere, whose prompt is unknown.
    prompt: str | None = ""
    state: dict[str, Any] = field(default_factory=dict)
    # Every link that the bundle's knowledge holds.
    links: frozenset[str] = frozenset()
    # What was said before the first of `questions`.
    history: tuple[Message, ...] = ()

    @property
    def last(self) -> Turn:
        return self.turns[-1]

    @property
    def said(self) -> list[str]:
        texts: list[str] = []
        for turn in self.turns:
            texts += filter(None, turn.said if turn.steps else (turn.answer,))
        return texts

    @property
    def tools(self) -> list[ToolUse]:
        return [use for turn in self.turns for use in turn.tools]
