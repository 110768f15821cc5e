"""What the server adds to a request, and what it demands of an answer."""

from typing import Annotated, Any, Literal

import msgspec

from swapgate.core.files.documents import Place
from swapgate.core.files.reader import Reader
from swapgate.core.spec.checks import Checks, Filled
from swapgate.core.spec.fields import Spec

_DEFAULT_SAFE_REPLIES = (
    "Sorry, I could not give a good answer to that. Please try putting it another way.",
    "Извините, у меня не получилось ответить на это. Попробуйте спросить иначе.",
)


class Reminder(Spec, frozen=True):
    """One rule, and the turns that it goes with."""

    text: Annotated[str, Filled]
    when: Literal["always", "first_turn", "later_turn"] = "always"


class Reminders(Spec, frozen=True):
    """Rules that go with the user's message, where the user cannot forge them."""

    rules: tuple[Reminder, ...] = ()
    marker: Annotated[str, msgspec.Meta(max_length=100)] = "[[platform]]"
    placement: Literal["inline", "developer"] = "inline"

    @staticmethod
    def prepare(value: Any, reader: Reader, place: Place) -> Any:
        if isinstance(value, dict) and isinstance(value.get("marker"), list):
            raise reader.error((*place, "marker"), 'YAML reads brackets as a list. Put it in quotes: "[[platform]]".')
        return value

    def __post_init__(self) -> None:
        if not any(char.isalnum() or "!" <= char <= "~" for char in self.marker) or self.marker.strip().isalnum():
            raise ValueError(
                "the marker is removed from all that users write, so it cannot be blank or a plain word. "
                'Write it as in "[[platform]]", in quotes.'
            )

    def due(self, first_turn: bool) -> tuple[str, ...]:
        moments = ("always", "first_turn" if first_turn else "later_turn")
        return tuple(rule.text.strip() for rule in self.rules if rule.when in moments)


class Guard(Spec, frozen=True):
    """The checks that an answer must pass before anyone sees it.

    `checks` hold on every turn, and `first_turn` too until a real answer has been given.
    """

    checks: Checks = Checks()
    first_turn: Checks = Checks()
    retries: Annotated[int, msgspec.Meta(ge=0, le=5)] = 1
    safe_reply: str | None = None

    def __post_init__(self) -> None:
        if any(checks.expect_state or checks.forbid_state for checks in (self.checks, self.first_turn)):
            raise ValueError("a live turn has no fixtures' state to check. Move that check to a case.")
        if self.safe_reply is not None and not self.safe_reply.strip():
            raise ValueError("`safe_reply` is blank. Write what the user should see, or leave it out.")

    @property
    def safe_replies(self) -> tuple[str, ...]:
        """What is said when no answer passes. The last is for a message in Russian."""
        return (self.safe_reply,) if self.safe_reply else _DEFAULT_SAFE_REPLIES

    def due(self, first_turn: bool) -> tuple[Checks, ...]:
        return (self.checks, self.first_turn) if first_turn else (self.checks,)
