"""The check on an answer's language."""

import pycld2

from swapgate.checks.observed import Observed
from swapgate.checks.prose import prose_of
from swapgate.core.trial import Verdict

_FEWEST_LETTERS = 20


def lang(wanted: str, observed: Observed) -> Verdict:
    prose = "".join(filter(str.isprintable, prose_of(observed.last.answer)))
    if sum(map(str.isalpha, prose)) < _FEWEST_LETTERS:
        return Verdict("lang", True, "too short to judge")
    reliable, _, ((_, found, *_), *_) = pycld2.detect(prose, isPlainText=True)
    if not reliable:
        return Verdict("lang", True, "too short to judge")
    return Verdict("lang", found == wanted.lower(), f"the prose is in {found}, expected {wanted}")


def fault_in(code: str) -> str | None:
    known = any(code.lower() == known_code for _, known_code in pycld2.LANGUAGES)
    return None if known else f"{code!r} is not a language code. Use a two-letter one, such as ru or en."
