"""A bundle's knowledge, ready for use."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from swapgate.agent.knowledge.fragments import cut_corpus
from swapgate.agent.knowledge.index import Index
from swapgate.core.spec.knowledge import Knowledge

# A process that outlives many versions of a corpus must not keep them all.
_LIBRARIES_KEPT = 16
_libraries: dict[tuple[str, str | None], Library] = {}


class Library:
    def __init__(self, corpus: Mapping[str, str], base_url: str | None) -> None:
        self.fragments, self.links, self._subjects = cut_corpus(corpus, base_url)

    @cached_property
    def index(self) -> Index:
        """Grading needs only the links, so this waits to be asked for."""
        return Index(self.fragments, self._subjects)


def library_of(knowledge: Knowledge, attachments: Mapping[str, Any]) -> Library:
    """Bundles with the same documents share one library."""
    key = knowledge.path, knowledge.base_url
    _libraries[key] = library = _libraries.pop(key, None) or Library(attachments[knowledge.path], knowledge.base_url)
    if len(_libraries) > _LIBRARIES_KEPT:
        del _libraries[next(iter(_libraries))]
    return library
