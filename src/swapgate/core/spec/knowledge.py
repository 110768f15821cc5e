"""The documents that a bundle answers from. They travel with it, so what is searched is what was hashed."""

import unicodedata
from pathlib import Path
from typing import Annotated, Any

import msgspec

from swapgate.core.digest import digest
from swapgate.core.files.documents import Place, read_text
from swapgate.core.files.reader import Reader, resolved_by
from swapgate.core.spec.fields import Spec
from swapgate.core.spec.tool import Tool

SUFFIXES = (".md", ".markdown", ".mdx", ".html", ".htm", ".txt")
MAX_CORPUS_CHARS = 200_000_000
_FOUND_BY_A_SEARCH = 5


def _corpus(value: Any, reader: Reader, place: Place) -> str:
    """Take in a folder, or one file, as a mapping from each document's name to its text."""
    path = reader.locate(value, place)
    if reader.tree.is_file(path):
        folder, files = path.parent, [path]
    else:
        folder, real = path, path.resolve()
        files = [file for file in reader.tree.files_under(path) if _belongs(file, path, real)]
    corpus, size = {}, 0
    for file in files:
        if file.suffix.lower() in SUFFIXES and reader.tree.is_file(file):
            # macOS hands out names decomposed, and the hash must not depend on the machine.
            name = unicodedata.normalize("NFC", file.relative_to(folder).as_posix()).encode(errors="replace").decode()
            corpus[name] = read_text(file, reader.tree)
            if (size := size + len(corpus[name])) > MAX_CORPUS_CHARS:
                raise reader.error(place, f"{path} is over the limit of {MAX_CORPUS_CHARS:,} characters. Name a part.")
    if not corpus:
        raise reader.error(
            place, f"there are no documents ({' '.join(SUFFIXES)}) in {path}. Paths are relative to this file."
        )
    return reader.attach("corpus", digest(corpus), corpus)


def _belongs(file: Path, folder: Path, real_folder: Path) -> bool:
    """Not hidden, and not a link to a file that is hidden or lies elsewhere."""
    names = file.parts[len(folder.parts) :]
    if file.is_symlink():
        if not file.exists() or not (target := file.resolve()).is_relative_to(real_folder):
            return False
        names += target.relative_to(real_folder).parts
    return not any(name.startswith(".") or name == "node_modules" for name in names)


class Knowledge(Spec, frozen=True):
    """Once loaded, `path` is the key of the corpus among the bundle's attachments."""

    path: Annotated[str, resolved_by(_corpus)]
    preload: Annotated[int, msgspec.Meta(ge=0, le=20)] = 3
    tool: str | None = "search_knowledge"
    base_url: str | None = None

    def __post_init__(self) -> None:
        if not self.search_tools and not self.preload:
            raise ValueError("with `preload: 0` and no `tool`, the model never sees the documents. Set one of them.")

    @property
    def most_found(self) -> int:
        """How many fragments one call of the search tool can give."""
        return max(self.preload, _FOUND_BY_A_SEARCH)

    @property
    def search_tools(self) -> tuple[Tool, ...]:
        """The search tool as the model is offered it, if it is."""
        if self.tool is None:
            return ()
        query = {"type": "string", "description": "Key words, in the language of the documents."}
        parameters = {"type": "object", "properties": {"query": query}, "required": ["query"]}
        description = "Search the reference documents. Gives the best fragments, with their titles and links."
        return (Tool(self.tool, description, parameters, effect="read"),)
