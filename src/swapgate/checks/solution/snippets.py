"""Finding the code in an answer: fenced, unfenced, inline, or bare in a sentence."""

import re
import unicodedata

import pyromark

_DEFINITION = re.compile(r"\b(?:def|func|fn|fun|function) +(?:\([^()\n]{1,80}\) *)?\w+ *[(\[<]")
_CODE_LINE = re.compile(
    r"""\s*(?:
        [})\]] | @\w | //
      | (?:return|yield|import|package|var|let|const|pass|raise)\b(?!(?:\ [^\W\d]+){3})
      | (?:if|elif|else|for|while|try|except|finally|with|class|case)\b.*:\s*(?:\#.*)?$
      | [A-Za-z_][\w.]*(?:\[[^=]{0,80}\])?(?:,\ ?[\w.\[\]]+){0,4}\ ?[-+*/%|&^:]?=\ ?[ -~]
      | [A-Za-z_][\w.]*\(.*\)\s*$
      | [ -~]*[{};]\s*$
    )""",
    re.VERBOSE,
)
_INLINE = re.compile(r"`([^`\n]+)`")
# What cannot be inside an expression: other scripts, an apostrophe, the end of a sentence, a web address.
_NOT_CODE = re.compile(
    r"[^ -~]+|(?<=\w)'(?=\w)|[.?!](?: |$)|https?://\S+|#|(?<![\w)\] ])\*\*| \*\*(?=\w)|\*\*(?![\w( ])"
)
_HYPHENATED = re.compile(r"(?<![\w(-])(?!size|len|count|last)[A-Za-z]{4,}(?:-\w+)+")
_IN_QUOTES = re.compile(r'(?:^| )"([^"]{3,200})"')
_PROMPT = re.compile(r"^(?:>>>|\.\.\.)(?: |$)", re.MULTILINE)
_LINE_NUMBER = re.compile(r"^ *\d+[:|]? ", re.MULTILINE)
_OPERATOR = re.compile(r"[(\[+*/%^&|<>=]|[\d )]-|-[\d ]")
_TYPOGRAPHY = str.maketrans("−–×", "--*", "\r\u200b\u200c\u200d\u2060\ufeff\u00ad")


def snippets_of(markdown: str) -> tuple[list[str], list[str]]:
    """The blocks of code in a text, and the scraps of its sentences that may be code."""
    markdown = unicodedata.normalize("NFKC", markdown).translate(_TYPOGRAPHY)
    blocks: list[str] = []
    scraps: list[str] = []
    content, prose_start = markdown.encode(errors="replace"), 0
    fenced: list[str] | None = None
    for event, span in pyromark.events_with_range(content.decode()) if "```" in markdown or "~~~" in markdown else ():
        match event:
            case {"Start": {"CodeBlock": {"Fenced": _}}}:
                _read_unfenced(content[prose_start : span["start"]].decode(), blocks, scraps)
                fenced, prose_start = [], span["end"]
            case {"Text": str(text)} if fenced is not None:
                fenced.append(text)
            case {"End": "CodeBlock"} if fenced is not None:
                blocks.append(_without_margin("".join(fenced)))
                fenced = None
    _read_unfenced(content[prose_start:].decode(), blocks, scraps)
    return blocks, scraps


def _without_margin(block: str) -> str:
    """Without an interpreter's prompts, or line numbers."""
    if block.startswith(">>> "):
        return _PROMPT.sub("", block)
    return _LINE_NUMBER.sub("", block) if _LINE_NUMBER.match(block) else block


def _read_unfenced(text: str, blocks: list[str], scraps: list[str]) -> None:
    """Markdown would cut unfenced code at its blank lines and read its stars as emphasis, so go by lines."""
    block: list[str] = []
    for line in text.split("\n"):
        if (block and line[:1] in ("", " ", "\t")) or ("`" not in line and _CODE_LINE.match(line[:300])):
            block.append(line)
            continue
        if block:
            blocks.append("\n".join(block))
            block = []
        for number, part in enumerate(_INLINE.split(line)):
            if number % 2:
                scraps.append(part)
            elif definition := _DEFINITION.search(part):
                block = [part[definition.start() :] if part[: definition.start()].strip() else part]
            elif _OPERATOR.search(part):
                pieces = (*_NOT_CODE.split(_HYPHENATED.sub("#", part)), *_IN_QUOTES.findall(part))
                scraps += [scrap for piece in pieces if _OPERATOR.search(scrap := piece.strip(" -*+"))]
    if block:
        blocks.append("\n".join(block))
