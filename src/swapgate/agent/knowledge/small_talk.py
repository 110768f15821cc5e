"""Telling what a message is about from the small talk around it.

Everyday words may add to a match, and never make one. Nor do general words, in a remark: a message that asks for
nothing, or asks only about the agent itself.
"""

import re
from functools import cache
from itertools import filterfalse

from swapgate.agent.knowledge.vocabulary import EVERYDAY, GENERAL
from swapgate.agent.knowledge.words import WORD, Terms, folded

_WHOLE = frozenset(EVERYDAY)
_BEGINNINGS = tuple(word[:-1] for word in EVERYDAY if word.endswith("*"))

# The end of a clause that is no question.
_END = r"(?=[ ]*(?:[^\w ?'’-]|$))"
# The rest of a short clause. People leave out commas, so it must hold nothing that opens a request.
_REST = (
    r"(?:[ ]+(?!(?:а|но|как\w*|что|где|когда|почему|зачем|сколько|можно|хочу|нуж\w+|у|\w+жи(?:те)?"
    rf"|but|how|what|where|when|why|which|can|could|i|my|need)\b)[\w'’-]++){{1,4}}{_END}"
)
# Set phrases, whose nouns are no subject either.
_FORMULA = re.compile(
    rf"""\b(?:
        (?: спасибо | спс | благодарю | извини(?:те)? | прости(?:те)? ) (?:\ \w+){{0,2}}? \ за {_REST}
        | (?: thanks | thank\ you | thx | sorry | apologies ) (?:\ \w+){{0,2}}? \ (?:for|to|about) {_REST}
        | (?: enjoy\ (?:your|the) | have\ a\ (?:good|nice|great|lovely|wonderful) | поздравляю ) {_REST}
        | (?: хорош(?:его|их|ей) | приятн(?:ого|ых|ой) | удачн(?:ого|ых|ой) | спокойной ) \ \w+ {_END}
        | (?: (?:отличн|хорош|классн|прекрасн)\w+ | good | great | nice | excellent | well )
          \ (?:работа|ответ|совет|идея|объяснение|job|work|answer|advice|idea|point|luck|explanation|stuff) {_END}
        | с\ (?:праздником|новым\ годом|днем\ рождения|наступающим) | сколько\ (?:сейчас\ )?времени\W*$
        | времени\ суток | тебя\ (?:создал|сделал)\w* | (?:made|built|created|catch)\ you | long\ time\ no\ see
        | (?:нет|без)\ проблем | happy\ (?:new\ year|birthday|holidays|\w+day) | merry\ christmas
        | (?:no|not\ a)\ problem | take\ care {_END} | (?:hold|hang)\ on | let\ me\ \w+ | your\ name\W*$ | you\ rock
        | (?:need|have|got)\ to\ (?:go|leave|run)(?:\ now)? {_END} | (?:нужно|надо)\ (?:идти|уходить|отойти) {_END}
    )""",
    re.VERBOSE,
)
# An everyday word may be the very thing that is asked about: "что такое класс", "what does try do".
_ASKED_ABOUT = re.compile(
    r"(?:\b(?:что так(?:ое|ие)|что (?:значит|означает|делает)|зачем|для чего|как работает|(?:объясни|расскажи)\w* про"
    r"|how (?:to|does|do i|can i)|what (?:does|is an?|is(?= \w+\W*$)(?! up| new))|explain|tell me about) |`)(.*)"
)
_REQUEST = re.compile(
    r"\b(?:хоч[уе]\w*|хотим|хотел\w*|нуж\w+|надо|можно|помоги\w*|(?:под|рас)скажи\w*|покажи\w*|объясни\w*"
    r"|не \w+(?:[еиюуя]т(?:ся)?|огу)|want|need|like to|(?:can|could|may|do|should) i|how do you|tell|show|cannot"
    r"|(?:can|won|doesn|isn).t)\b"
)
_QUESTION = re.compile(
    r"\?|(?:^|[,.!] )(?:(?:а|и|so|and) )?(?:как\w*|что|чем|где|куда|откуда|когда|почему|сколько"
    r"|how|what(?! an? )|where|when|why|which|who|can|is|are|does|do)\b"
)
_TO_THE_AGENT = re.compile(r"\b(?:ты|теб[яе]|тобой|тво\w{1,3}|\w+[еи]шь(?:ся)?|you|your|yourself)\b")


def subject_of(message: str, terms: Terms) -> set[str]:
    """The terms that say what a message is about. Small talk has none."""
    text = _FORMULA.sub(" ", folded(message))
    asked = _ASKED_ABOUT.search(text)
    words = {*filterfalse(_is_everyday, WORD.findall(text)), *WORD.findall(asked[1] if asked else "")}
    # As written, since capitals split `readFile`.
    subject = set(terms.of(" ".join(word for word in WORD.findall(message) if folded(word) in words)).split())
    return subject if asked or not _is_a_remark(text, terms) else subject - _general_terms()


def _is_a_remark(text: str, terms: Terms) -> bool:
    if _REQUEST.search(text):
        return False
    if _QUESTION.search(text):
        return bool(_TO_THE_AGENT.search(text))
    # Key words alone, such as "free shipping", are a search.
    return any(not terms[word] or _is_everyday(word) for word in WORD.findall(text))


@cache
def _general_terms() -> frozenset[str]:
    return frozenset(Terms().of(GENERAL).split())


def _is_everyday(word: str) -> bool:
    return word in _WHOLE or word.startswith(_BEGINNINGS) or (word.isdigit() and len(word) < 3)
