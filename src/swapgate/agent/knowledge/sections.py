"""What a document of any format is read into."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Section:
    """The text under one heading. What precedes the first heading has level 0."""

    level: int = 0
    heading: str = ""
    anchor: str = ""
    text: str = ""


@dataclass(slots=True)
class Page:
    """`address` is where the document says that it is published, and `links` are those written in it."""

    sections: list[Section]
    title: str = ""
    description: str = ""
    address: str = ""
    links: list[str] = field(default_factory=list)
