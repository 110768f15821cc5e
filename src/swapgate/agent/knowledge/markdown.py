"""Markdown and MDX: front matter and component tags go, their text and all code stay."""

import re
from contextlib import suppress
from typing import Any
lazy import tomllib

import pyromark

from swapgate.agent.knowledge.sections import Page, Section
from swapgate.core.files.yaml_library import yaml_rs

_FRONT_MATTER = re.compile(
    r"\A\s*(---|\+\+\+)[ \t]*\n(?=[\w\"'-]++ *[:=]|[#\[]|\1)(.*?)^\1[ \t]*$", re.DOTALL | re.MULTILINE
)
_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_QUOTED = r""""[^"]*+"|'[^']*+'"""
_CODE = (
    r"^[ \t>]*+(?:(?:[-*+]|\d+\.) +)?(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+)(?s:.*?)(?:^[ \t>]*+(?P=fence)[`~]*[ \t]*$|\Z)"
    r"|(?<!`)(?P<ticks>`{1,4}+)(?!`)(?:[^\n]|\n(?![ \t]*(?:\n|```)))+?(?<!`)(?P=ticks)(?!`)"
)
_TAG = rf"<(?P<closing>/?)(?P<name>[A-Za-z][\w.-]*+)(?=[\s/>])(?P<attributes>(?:{_QUOTED}|{_BRACES}|[^<>\"'{{}}])*+)>"
_UNSEEN = r"<!--(?s:(?!<!--).)*?-->|^:::+\w*[ \t]*|<(?P<script>script|style)[\s>](?s:(?!<(?P=script)).)*?</(?P=script)>"
# A statement of MDX runs to the next blank line.
_SCRIPTING = (
    r"\{/\*(?s:(?!\{/\*).)*?\*/\}|</?>"
    r"|^(?:import\s+(?:[{*\"']|\w+(?:,|\s+from\s))|export\s+(?:const|let|default|function|\{))"
    r".*(?:\n[^\n#<].*)*"
)
# Some site generators read components in plain Markdown too.
_IMPORT = r"""^import [\w{}, *]{1,300} from ["'][^"'\n]++["'];?$"""
# Indentation makes code in Markdown, and only layout in MDX.
_MARKDOWN = re.compile(rf"(?P<code>{_CODE}|(?<=\n\n)(?:(?: {{4}}|\t).*\n?)++)|{_UNSEEN}|{_IMPORT}|{_TAG}", re.MULTILINE)
_MDX = re.compile(rf"(?P<code>{_CODE})|{_UNSEEN}|{_SCRIPTING}|{_TAG}", re.MULTILINE)
_ATTRIBUTE = re.compile(rf"(?<![\w-])([\w-]++)=({_QUOTED}|{_BRACES})")
_STRING = re.compile(rf"{_QUOTED}|`[^`]*+`")
_LAYOUT = frozenset(
    "align class classname color height icon id kind lang language level mode name rel size src srcset style target "
    "theme type value variant width".split()
)
_NEVER_CLOSED = frozenset({"br", "hr", "img"})
_OWN_ANCHOR = re.compile(r"\{#([\w-]+)\}$")


def read_markdown(source: str, mdx: bool) -> Page:
    facts: dict[str, Any] = {}
    if front := _FRONT_MATTER.match(source):
        source, facts = source[front.end() :], _facts(front[2], front[1])
    address = next((facts[key] for key in ("url", "permalink", "slug") if facts.get(key)), "")
    page = Page([Section()], str(facts.get("title") or ""), str(facts.get("description") or ""), str(address))
    _split_by_heading(_without_tags(source, mdx), page)
    return page


def _facts(text: str, fence: str) -> dict[str, Any]:
    """Front matter is another program's, so a fault in it is not ours to report."""
    with suppress(yaml_rs.YAMLDecodeError, tomllib.TOMLDecodeError):
        facts = tomllib.loads(text) if fence == "+++" else yaml_rs.loads(text, parse_datetime=False)
        if isinstance(facts, dict):
            return facts
    return {}


def _without_tags(source: str, mdx: bool) -> str:
    closed = _NEVER_CLOSED.union(re.findall(r"</([\w.-]+)", source))

    def kept(found: re.Match[str]) -> str:
        if not found["name"]:
            return found["code"] or ""
        # In prose, `List<T>` and `<your name>` are no tags: nothing closes them.
        if found["name"] not in closed and not found["attributes"].endswith("/"):
            return found[0]
        texts = [
            text[1:-1]
            for name, value in _ATTRIBUTE.findall(found["attributes"])
            if name.lower() not in _LAYOUT and not name.startswith(("data-", "aria-"))
            for text in _STRING.findall(value)
        ]
        return "".join(f"{text} " for text in texts) or (" " if found["name"] in ("br", "td", "th") else "")

    return (_MDX if mdx else _MARKDOWN).sub(kept, source)


def _split_by_heading(text: str, page: Page) -> None:
    # The parser counts in bytes.
    encoded, start, in_heading = text.encode(), 0, False
    for event, span in pyromark.events_with_range(text):
        if not isinstance(event, dict):
            continue
        opened: Any = event.get("Start")
        if isinstance(opened, dict):
            if "Heading" in opened:
                page.sections[-1].text = encoded[start : span["start"]].decode()
                page.sections.append(Section(int(opened["Heading"]["level"][1])))
                start, in_heading = span["end"], True
            elif "Link" in opened:
                page.links.append(opened["Link"]["dest_url"])
        elif in_heading and (in_heading := span["start"] < start):
            page.sections[-1].heading += str(event.get("Text") or event.get("Code") or "")
    page.sections[-1].text = encoded[start:].decode()
    for section in page.sections:
        if own := _OWN_ANCHOR.search(section.heading):
            section.heading, section.anchor = section.heading[: own.start()], own[1]
        else:
            # As GitHub and most site generators make it.
            section.anchor = re.sub(r"[^\w -]", "", section.heading.strip().lower()).replace(" ", "-")
