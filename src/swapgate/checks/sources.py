"""Checks on what an answer was given to go on, and on the links that it gives."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote

lazy import pyromark

from swapgate.checks.observed import Observed
from swapgate.core.trial import Verdict

_WEB_LINK = re.compile(r"(?:https?://|www\.)[^\s<>\"`«»“”\\|\[\]]+", re.IGNORECASE)
_HREF = re.compile(r"""href=["']([^"']+)""", re.IGNORECASE)
# What was supplied may hold a link in any notation: Markdown, JSON or plain text.
_PATH = re.compile(r"[^\s<>\"'`«»“”\\|\[\](),]+")


def expect_sources(documents: Sequence[str], observed: Observed) -> Verdict:
    supplied = list(dict.fromkeys(source.document for source in observed.last.sources))
    names = {name for document in supplied for name in _names_of(document)}
    missing = [document for document in documents if document.removeprefix("./") not in names]
    evidence = f"never supplied {', '.join(missing)}; supplied {', '.join(supplied) or 'nothing'}" if missing else ""
    return Verdict("expect_sources", not missing, evidence)


def _names_of(document: str) -> Iterator[str]:
    """A document answers to its path, with or without its ending and its first folders."""
    path = PurePosixPath(document)
    for start in range(len(path.parts)):
        yield (tail := "/".join(path.parts[start:]))
        yield tail.removesuffix(path.suffix)


def links_exist(_: bool, observed: Observed) -> Verdict:
    given = list(dict.fromkeys(_links_in(observed.last.answer)))
    unknown = [link for link in given if link not in observed.links]
    if unknown:
        supplied = [observed.prompt or "", *observed.questions, *(use.result for use in observed.tools if use.ok)]
        supplied += [f"{source.link or ''} {source.text}" for turn in observed.turns for source in turn.sources]
        supplied += [message.content for message in observed.history if message.role != "assistant"]
        text = " ".join(supplied).replace("\\/", "/")
        mentioned = {*_WEB_LINK.findall(text), *_PATH.findall(text)}
        known = {_plain(_trimmed(link)) for link in (*observed.links, *mentioned)}
        known |= {link.partition("#")[0] for link in known}
        unknown = [link for link in unknown if _plain(link) not in known]
    evidence = f"nothing that the bundle was given holds {', '.join(unknown)}" if unknown else ""
    return Verdict("links_exist", not unknown, evidence, quotes=tuple(unknown))


def _links_in(markdown: str) -> Iterator[str]:
    """The links that a reader would follow. An address in code is an example."""
    in_code = False
    for event in pyromark.events(markdown):
        match event:
            case {"Start": {"CodeBlock": _}} | {"End": "CodeBlock"}:
                in_code = "Start" in event
            case {"Start": {"Link": {"dest_url": str(link)}} | {"Image": {"dest_url": str(link)}}} if link:
                yield link.removeprefix("mailto:")
            case {"Text": str(text)} if not in_code:
                yield from map(_trimmed, _WEB_LINK.findall(text))
            case {"Html": str(html)} | {"InlineHtml": str(html)}:
                yield from _HREF.findall(html)


def _trimmed(link: str) -> str:
    """Without the punctuation of the sentence around it."""
    link = link.rstrip(".,;:!?…*'")
    if link.count(")") > link.count("("):
        return link[: link.rindex(")")].rstrip(").,;:!?…*'")
    return link


def _plain(link: str) -> str:
    page, mark, anchor = unquote(link).partition("#")
    page = re.sub(r"^(?:https?://|(?=www\.))([^/]*)", lambda found: found[1].lower(), page, flags=re.IGNORECASE)
    return f"{page.rstrip('/')}{mark}{anchor}"
