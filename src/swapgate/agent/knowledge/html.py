"""HTML: the text that a reader of the page would see, without its menus."""

import re
from html.parser import HTMLParser

from swapgate.agent.knowledge.sections import Page, Section

_UNSEEN = frozenset({"script", "style", "nav", "footer", "template", "noscript", "svg", "button", "select"})
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BREAKS = dict.fromkeys(("p", "div", "section", "article", "blockquote", "table", "ul", "ol", "dl", "dt"), "\n\n")
_BREAKS |= {"br": "\n", "tr": "\n", "dd": "\n", "li": "\n- ", "td": " | ", "th": " | ", "pre": "\n\n```\n"}


def read_html(source: str) -> Page:
    parser = _Parser()
    # A tag that the file ends in is dropped, as in a browser. `close` would take quadratic time over it.
    parser.feed(f"{source}\n")
    parser.end_section()
    return parser.page


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.page = Page([Section()])
        self._pieces: list[str] = []
        self._unseen = 0
        # Which of a title, a heading and code the text is now part of.
        self._inside = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if href := attributes.get("href"):
            if tag == "a":
                self.page.links.append(href)
            elif attributes.get("rel") == "canonical":
                self.page.address = href
        self._unseen += tag in _UNSEEN
        if self._unseen:
            return
        if tag in _HEADINGS:
            self.end_section()
            self.page.sections.append(Section(_HEADINGS[tag]))
        if tag in _HEADINGS or tag in ("title", "pre"):
            self._inside = tag
        if self._inside in _HEADINGS:
            section = self.page.sections[-1]
            section.anchor = section.anchor or attributes.get("id") or attributes.get("name") or ""
        elif tag in _BREAKS:
            self._pieces.append(_BREAKS[tag])

    def handle_endtag(self, tag: str) -> None:
        if self._unseen:
            self._unseen -= tag in _UNSEEN
        elif tag == self._inside or tag in _HEADINGS:
            self._pieces.append("\n```\n\n" if tag == "pre" else "")
            self._inside = ""
        elif _BREAKS.get(tag) == "\n\n":
            self._pieces.append("\n\n")

    def handle_data(self, data: str) -> None:
        if self._unseen:
            return
        if self._inside == "title":
            self.page.title += data
        elif self._inside in _HEADINGS:
            # Site generators put a link to the heading inside it.
            self.page.sections[-1].heading += "" if data.strip() in ("#", "¶") else data
        else:
            self._pieces.append(data if self._inside else re.sub(r"\s+", " ", data))

    def end_section(self) -> None:
        self.page.sections[-1].text = "".join(self._pieces)
        self._pieces.clear()
