"""Cutting a corpus into the pieces that are searched and supplied."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import quote, urljoin

from swapgate.agent.knowledge.html import read_html
from swapgate.agent.knowledge.markdown import read_markdown
from swapgate.agent.knowledge.sections import Page, Section
from swapgate.core.turn import Source

FRAGMENT_CHARS = 1500
# Code is of little use in halves, so a block is cut only past this.
BLOCK_CHARS = 4000
LONGEST_TITLE = 300

_BLOCK = re.compile(
    r"^[ \t]*+(`{3,}+|~{3,}+)(?s:.*?)(?:^[ \t]*+\1.*|\Z)|^[ \t]*+\S.*(?:\n(?![ \t]*+(?:$|```|~~~)).*)*+", re.M
)
_PIECE = re.compile(rf"(?s).{{1,{FRAGMENT_CHARS}}}(?:\n|\Z)|.{{1,{FRAGMENT_CHARS}}}\s|.{{1,{FRAGMENT_CHARS}}}")
_ADDRESS = re.compile(r"https?://[^\s<>\"'`)\]]+")


class Cut(NamedTuple):
    fragments: list[Source]
    # Every link that leads to a document or is written in one.
    links: frozenset[str]
    # What each document says that it is about.
    subjects: dict[str, str]


def cut_corpus(corpus: Mapping[str, str], base_url: str | None) -> Cut:
    subjects = {}
    fragments: list[Source] = []
    links: set[str] = set()
    for name, source in sorted(corpus.items()):
        path = PurePosixPath(name)
        page = _read(source, path.suffix.lower())
        address = _address(path, page, base_url)
        title = page.title or next((part.heading for part in page.sections if part.level == 1), "") or path.stem
        links.update(page.links, [address], (found.rstrip(".,;:!?") for found in _ADDRESS.findall(source)))
        subjects[name] = f"{title} {page.description}"[:LONGEST_TITLE]
        trail: list[Section] = []
        for section in page.sections:
            trail = [*(above for above in trail if above.level < section.level), section]
            headings = (" ".join(heading.split()) for heading in (title, *(above.heading for above in trail)))
            full_title = " › ".join(filter(None, dict.fromkeys(headings)))[-LONGEST_TITLE:]
            link = f"{address}#{section.anchor}" if section.anchor else address
            links.add(link)
            fragments += (Source(name, full_title, text, link) for text in _pieces(section.text))
    return Cut(fragments, frozenset(links), subjects)


def _read(source: str, suffix: str) -> Page:
    if suffix == ".txt":
        return Page([Section(text=source)])
    return read_html(source) if suffix in (".html", ".htm") else read_markdown(source, mdx=suffix == ".mdx")


def _address(path: PurePosixPath, page: Page, base_url: str | None) -> str:
    if page.address.startswith(("http://", "https://")):
        return page.address
    if base_url is None:
        return page.address if page.address.startswith("/") else quote(str(path))
    if page.address.startswith("/"):
        return urljoin(base_url, page.address)
    # A site publishes Markdown without its ending, and an index as its folder.
    if page.address:
        path = path.parent / page.address
    elif path.suffix.lower().startswith(".m"):
        path = path.parent if path.stem == "index" else path.with_suffix("")
    return "/".join((base_url.rstrip("/"), *map(quote, path.parts)))


def _pieces(text: str) -> Iterator[str]:
    """Whole paragraphs and code blocks, as many as fit in a fragment."""
    gathered = ""
    for found in _BLOCK.finditer(text):
        block = found[0].rstrip()
        for part in [block] if len(block) <= (BLOCK_CHARS if found[1] else FRAGMENT_CHARS) else _PIECE.findall(block):
            if gathered and len(gathered) + len(part) > FRAGMENT_CHARS:
                yield gathered
                gathered = ""
            gathered = f"{gathered}\n\n{part}" if gathered else part
    if gathered:
        yield gathered
