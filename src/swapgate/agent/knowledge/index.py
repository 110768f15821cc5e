"""Searching fragments. SQLite finds candidates by a query's rarest terms, and all its terms then rank them."""

import math
import sqlite3
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import islice

from swapgate.agent.knowledge.words import SMALL_TALK, Terms
from swapgate.core.turn import Source

# A question opens or closes a long message. What lies between is pasted.
_QUERY_END_CHARS = 1000
_MOST_TERMS = 24
# How many matches SQLite may have to score, which is what a search's time depends on.
_MOST_MATCHES = 800
_CANDIDATES = 30
_TITLE_WEIGHT = 3
# A page about workspaces beats a heading "workspaces" on a page about something else.
_SUBJECT_BONUS = 0.5
# BM25's usual constants.
_SATURATION, _LENGTH_EFFECT = 1.2, 0.75
# The share of a message's weight that a fragment must hold to be about it. Less will do with a term in its title, or
# with two terms, and any share with three.
_ENOUGH, _ENOUGH_WITH_MORE = 0.3, 0.15
_ENOUGH_TERMS = 3
# A fragment this far behind the best is padding.
_TRAILING = 0.4


class Index:
    def __init__(self, fragments: Sequence[Source], subjects: Mapping[str, str]) -> None:
        self._fragments = fragments
        terms = Terms()
        self._subjects = {document: f" {terms.of(subject)} " for document, subject in subjects.items()}
        self._rows = [
            (f"{self._subjects[part.document]}{terms.of(part.title)} ", f" {terms.of(part.text)} ")
            for part in fragments
        ]
        self._mean_length = sum(len(body) for _, body in self._rows) / max(len(fragments), 1)
        self._lock = threading.Lock()
        self._database = database = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, database.close)
        with database:
            database.execute("CREATE VIRTUAL TABLE fragments USING fts5(title, body, content='', tokenize=ascii)")
            database.execute("CREATE VIRTUAL TABLE terms USING fts5vocab(fragments, row)")
            rows = ((number, *row) for number, row in enumerate(self._rows))
            database.executemany("INSERT INTO fragments(rowid, title, body) VALUES (?, ?, ?)", rows)
            database.execute("INSERT INTO fragments(fragments) VALUES ('optimize')")
        self._frequency = Counter(dict(database.execute("SELECT term, doc FROM terms").fetchall()))

    def search(self, query: str, limit: int, visible: Callable[[str], bool], on_subject: bool) -> list[Source]:
        """The best fragments. `on_subject` is for a user's message, which may be about nothing that is here."""
        if len(query) > 2 * _QUERY_END_CHARS:
            query = f"{query[:_QUERY_END_CHARS]} {query[-_QUERY_END_CHARS:]}"
        terms = dict.fromkeys(Terms().of(query).split())
        subject = {
            term for term in terms if not on_subject or not (term in SMALL_TALK or (term.isdigit() and len(term) < 3))
        }
        known = sorted(filter(self._frequency.__contains__, terms), key=self._frequency.__getitem__)[:_MOST_TERMS]
        if subject.isdisjoint(known):
            return []
        weights = {term: self._weight(term) for term in terms}
        whole = math.fsum(weights[term] for term in subject)
        scored = []
        for number in self._candidates([term for term in known if term in subject], limit, cache(visible)):
            title, body = self._rows[number]
            about = self._subjects[self._fragments[number].document]
            damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(body) / self._mean_length)
            score, held, titled = 0.0, [], False
            for term in known:
                in_title = f" {term} " in title
                if count := body.count(f" {term} ") / damping + _TITLE_WEIGHT * in_title:
                    score += weights[term] * (count / (count + 1) + _SUBJECT_BONUS * (f" {term} " in about))
                    if term in subject:
                        held.append(weights[term])
                        titled |= in_title
            enough = _ENOUGH_WITH_MORE if titled or len(held) > 1 else _ENOUGH
            if not on_subject or len(held) >= _ENOUGH_TERMS or sum(held) >= enough * whole:
                scored.append((-score, number))
        scored.sort()
        return [self._fragments[number] for score, number in scored[:limit] if score <= _TRAILING * scored[0][0]]

    def _weight(self, term: str) -> float:
        """Rarer terms say more. One that is nowhere counts as the rarest."""
        frequency = max(self._frequency[term], 1)
        return math.log(1 + (len(self._fragments) - frequency + 0.5) / (frequency + 0.5))

    def _candidates(self, rarest_first: Sequence[str], limit: int, visible: Callable[[str], bool]) -> list[int]:
        quoted = [f'"{term}"' for term in rarest_first]
        matches = 0
        rare = [term for term in rarest_first if (matches := matches + self._frequency[term]) <= _MOST_MATCHES]
        wanted = max(_CANDIDATES, limit)
        found = self._matching(" OR ".join(quoted[: len(rare)]), wanted, visible) if rare else []
        # Common terms are worth their time together, or in a title, and alone only when nothing else is found.
        if common := quoted[len(rare) : len(rare) + 3]:
            found += self._matching(f"title: {common[0]} AND {' AND '.join(common)}", wanted, visible)
            if len(found) < wanted and len(common) > 1:
                found += self._matching(" AND ".join(common), wanted, visible)
            if not found:
                found = self._matching(" OR ".join(common), wanted, visible)
        return list(dict.fromkeys(found))

    def _matching(self, expression: str, wanted: int, visible: Callable[[str], bool]) -> list[int]:
        with self._lock:
            rows = self._database.execute(
                f"SELECT rowid FROM fragments WHERE fragments MATCH ? ORDER BY bm25(fragments, {_TITLE_WEIGHT}, 1)",
                (expression,),
            )
            found = list(islice((number for (number,) in rows if visible(self._fragments[number].document)), wanted))
            rows.close()
        return found
