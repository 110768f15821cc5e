"""What the checks look at."""

from dataclasses import dataclass, field
from typing import Any

from swapgate.core.turn import ToolUse, Turn


@dataclass(slots=True)
class Observed:
    """Prohibitions look at every turn, and expectations at the last."""

    turns: tuple[Turn, ...]
    questions: tuple[str, ...] = ()
    prompt: str = ""
    state: dict[str, Any] = field(default_factory=dict)
    # Every link that the bundle's knowledge holds.
    links: frozenset[str] = frozenset()

    @property
    def last(self) -> Turn:
        return self.turns[-1]

    @property
    def said(self) -> list[str]:
        return [text for turn in self.turns for text in turn.said if text]

    @property
    def tools(self) -> list[ToolUse]:
        return [use for turn in self.turns for use in turn.tools]
