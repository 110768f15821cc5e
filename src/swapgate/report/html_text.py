"""A model's text as HTML. Every tag here is our own: nothing in the text becomes markup, a script or an image."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from html import escape
from itertools import groupby
from typing import Any, Literal

import pyromark
from markupsafe import Markup
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name
from pygments.token import Comment, Keyword, Name, Number, String
from pygments.util import ClassNotFound

from swapgate.report.plain import harmless

Tone = Literal["found", "flag", "good", "bad"]
Highlights = Sequence[tuple[str, Tone]]

# Where two highlights overlap, the later tone shows.
_TONES: tuple[Tone, ...] = ("found", "flag", "good", "bad")
_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH
_FOLLOWABLE = re.compile("https?://", re.IGNORECASE)
_SAME_BYTES = re.compile(rb"\x00+|\x01+|\x02+|\x03+|\x04+")
# Some lexers take quadratic time on odd input.
_MOST_COLOURED_CHARS = 10_000
_COLOURS = ((Comment, "c"), (Keyword, "k"), (String, "s"), (Number, "n"), (Name.Function, "f"), (Name.Builtin, "f"))
_TAGS = {
    "Paragraph": ("<p>", "</p>"),
    "Heading": ('<p class="heading">', "</p>"),
    "BlockQuote": ("<blockquote>", "</blockquote>"),
    "HtmlBlock": ('<p class="plain">', "</p>"),
    "Item": ("<li>", "</li>"),
    "Emphasis": ("<em>", "</em>"),
    "Strong": ("<strong>", "</strong>"),
    "Strikethrough": ("<del>", "</del>"),
    "Table": ('<div class="scroll"><table>', "</table></div>"),
    "TableHead": ('<tr class="heading">', "</tr>"),
    "TableRow": ("<tr>", "</tr>"),
    "TableCell": ("<td>", "</td>"),
}


def plain(text: str, highlights: Highlights = ()) -> Markup:
    """The text as it was typed."""
    text = harmless(text)
    return Markup(_marked(text, _mask(text, highlights)))


def markdown(text: str, highlights: Highlights = ()) -> Markup:
    text = harmless(text)
    mask = _mask(text, highlights)
    # An entity can spell a control character.
    html = harmless("".join(_rendered(text, mask)))
    # Markdown shows neither a link's definition nor a fence's label, and a forbidden phrase may be there.
    if _TONES.index("bad") + 1 in mask and '<mark class="bad">' not in html:
        html = f'<p class="plain">{_marked(text, mask)}</p>'
    return Markup(html)


def _mask(text: str, highlights: Highlights) -> bytes:
    """For each byte of the text, the number of its tone, or 0."""
    if not highlights:
        return bytes(len(text.encode()))
    tones = bytearray(len(text))
    for quote, tone in sorted(highlights, key=lambda highlight: _TONES.index(highlight[1])):
        for start, end in _places(harmless(quote), text, searched=tone == "found"):
            tones[start:end] = bytes([_TONES.index(tone) + 1]) * (end - start)
    runs = _SAME_BYTES.finditer(tones)
    return b"".join([run[0][:1] * len(text[run.start() : run.end()].encode()) for run in runs])


def _places(quote: str, text: str, searched: bool) -> list[tuple[int, int]]:
    if not quote.strip():
        return []
    if searched:
        pattern = r"\s+".join(re.sub("[её]", "[её]", re.escape(word)) for word in quote.lower().split())
        return [found.span() for found in re.finditer(pattern, text, re.IGNORECASE)]
    places, start = [], 0
    while (start := text.find(quote, start)) >= 0:
        places.append((start, start := start + len(quote)))
    # The check may have wanted a whole word, so parts of longer words show only when there is nothing else.
    return [(a, b) for a, b in places if not (text[a - 1 : a].isalnum() or text[b : b + 1].isalnum())] or places


def _marked(text: str, mask: bytes) -> str:
    if not mask.strip(b"\0"):
        return escape(text)
    encoded, pieces = text.encode(), []
    for run in _SAME_BYTES.finditer(mask):
        piece, tone = escape(encoded[run.start() : run.end()].decode()), run[0][0]
        pieces.append(f'<mark class="{_TONES[tone - 1]}">{piece}</mark>' if tone else piece)
    return "".join(pieces)


def _rendered(text: str, mask: bytes) -> Iterator[str]:
    source, unmarked, closers = text.encode(), not mask.strip(b"\0"), []
    code: list[tuple[str, bytes]] | None = None
    language = ""

    def mask_of(piece: str, span: Any) -> bytes:
        if unmarked:
            return b""
        encoded, start, end = piece.encode(), span["start"], span["end"]
        if (at := source.find(encoded, start, end)) >= 0:
            return mask[at : at + len(encoded)]
        return bytes([max(mask[start:end], default=0)]) * len(encoded)

    events: Any = pyromark.events_with_range(text, options=_OPTIONS)
    for event, span in events:
        match event:
            case {"Text": piece} if code is not None:
                code.append((piece, mask_of(piece, span)))
            case {"Text": piece} | {"Html": piece} | {"InlineHtml": piece}:
                yield _marked(piece, mask_of(piece, span))
            case {"Code": piece}:
                yield f"<code>{_marked(piece, mask_of(piece, span))}</code>"
            case {"Start": {"CodeBlock": kind}}:
                code, language = [], kind["Fenced"] if isinstance(kind, dict) else ""
            case {"End": "CodeBlock"} if code is not None:
                pieces, masks = zip(*code, strict=True) if code else ((), ())
                yield f"<pre><code>{''.join(_coloured(''.join(pieces), b''.join(masks), language))}</code></pre>"
                code = None
            case {"Start": tag}:
                opener, closer = _tags(tag, mask[span["start"] : span["end"]])
                closers.append(closer)
                yield opener
            case {"End": _}:
                yield closers.pop()
            case "SoftBreak" | "HardBreak":
                yield "<br>"
            case "Rule":
                yield "<hr>"


def _tags(tag: str | dict[str, Any], mask: bytes) -> tuple[str, str]:
    name, detail = (tag, None) if isinstance(tag, str) else next(iter(tag.items()))
    if name == "List":
        return ("<ul>", "</ul>") if detail is None else (f'<ol start="{int(detail)}">', "</ol>")
    if name not in ("Link", "Image") or detail is None:
        return _TAGS.get(name, ("", ""))
    # A link's words can hide where it leads, so the address is always in sight.
    address = harmless(detail["dest_url"])
    shown = _marked(address, bytes([max(mask, default=0)]) * len(address.encode()))
    shown += f" {escape(detail['title'])}" if detail["title"] else ""
    after = "" if detail["link_type"] in ("Autolink", "Email") else f' <span class="address">({shown})</span>'
    if name == "Link" and _FOLLOWABLE.match(address):
        return f'<a href="{escape(address)}" rel="noopener noreferrer nofollow" target="_blank">', f"</a>{after}"
    return '<span class="address">image: </span>' * (name == "Image"), after


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    try:
        return find_lexer_class_by_name(language)(stripnl=False, ensurenl=False)
    except ClassNotFound:
        return None


@lru_cache(maxsize=256)
def _colour(kind: Any) -> str:
    return next((name for family, name in _COLOURS if kind in family), "")


def _coloured(code: str, mask: bytes, fence: str) -> Iterator[str]:
    lexer = _lexer(fence.split()[0].lower()) if fence.strip() and len(code) <= _MOST_COLOURED_CHARS else None
    tokens = list(lexer.get_tokens(code)) if lexer else []
    # A few lexers drop or add characters, and a reader must see the answer as it was.
    if "".join([piece for _, piece in tokens]) != code:
        yield _marked(code, mask)
        return
    start = 0
    for colour, alike in groupby(tokens, key=lambda token: _colour(token[0])):
        piece = "".join([piece for _, piece in alike])
        html = _marked(piece, mask[start : (start := start + len(piece.encode()))])
        yield f'<span class="{colour}">{html}</span>' if colour else html
