"""How much text a bundle sends, as far as its files tell."""

import msgspec

from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.suite import Case

_FRAMING_BYTES = 16
_FRAGMENT_FRAME_BYTES = 500
_REMINDER_FRAME_BYTES = 250
# A fragment of knowledge as most are, and as large as one can be. The search picks them only when it is asked.
USUAL_FRAGMENT_BYTES, _LARGEST_FRAGMENT_BYTES = 3000, 9000


def standing_bytes(bundle: Bundle, fragment_bytes: int) -> dict[str, int]:
    """What goes into every request, part by part."""
    return {
        "prompt": len(bundle.prompt.encode()),
        "tools": sum(
            len(msgspec.json.encode([t.name, t.description, t.parameters])) + 64 for t in bundle.offered_tools
        ),
        "reminders": len(msgspec.json.encode(bundle.reminders)) + _REMINDER_FRAME_BYTES if bundle.reminders else 0,
        "knowledge": bundle.knowledge.preload * fragment_bytes if bundle.knowledge else 0,
    }


def largest_fragment(bundle: Bundle) -> int:
    """No fragment is longer than the longest document, with its title and link."""
    corpus = bundle.attachments[bundle.knowledge.path] if bundle.knowledge else {}
    longest = max((len(text.encode()) for text in corpus.values()), default=0)
    return min(longest + _FRAGMENT_FRAME_BYTES, _LARGEST_FRAGMENT_BYTES)


def case_bytes(case: Case) -> int:
    texts = [*(message.content for message in case.history), *case.questions]
    return sum(len(text.encode()) + _FRAMING_BYTES for text in texts)
