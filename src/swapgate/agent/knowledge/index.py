"""Searching fragments by BM25. Each term's best fragments are the candidates, and all the terms then rank them."""

import math
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from itertools import compress, islice

from swapgate.agent.knowledge.small_talk import subject_of
from swapgate.agent.knowledge.words import Terms
from swapgate.core.turn import Source

# A question opens or closes a long message. What lies between is pasted.
_QUERY_END_CHARS = 1000
_MOST_TERMS = 24
# How many matches are added up, which is what a search's time depends on.
_MOST_MATCHES = 3000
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
        self._subjects = {document: frozenset(terms.of(subject).split()) for document, subject in subjects.items()}
        self._titles = [self._subjects[part.document].union(terms.of(part.title).split()) for part in fragments]
        self._bodies = [f" {terms.of(part.text)} " for part in fragments]
        self._mean_length = sum(map(len, self._bodies)) / max(len(fragments), 1)
        self._numbers: defaultdict[str, list[int]] = defaultdict(list)
        matches: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for number, body in enumerate(self._bodies):
            self._numbers[fragments[number].document].append(number)
            counts = dict.fromkeys(self._titles[number], 0) | Counter(body.split())
            for term, strength in self._strengths(number, counts).items():
                matches[term][number] = strength
        # The fragments that hold each term, strongest first, and how strongly.
        self._matches = {
            term: (sorted(held, key=held.__getitem__, reverse=True), array("f", sorted(held.values(), reverse=True)))
            for term, held in matches.items()
        }
        # The share of the words on their subject that the documents can be expected to know (Good and Turing).
        frequencies = list(map(len, matches.values()))
        self._coverage = 1 - frequencies.count(1) / max(sum(frequencies), 1)

    def search(self, query: str, limit: int, visible: Callable[[str], bool], on_subject: bool) -> list[Source]:
        """The best fragments. `on_subject` is for a user's message, which may be about nothing that is here."""
        if len(query) > 2 * _QUERY_END_CHARS:
            query = f"{query[:_QUERY_END_CHARS]} {query[-_QUERY_END_CHARS:]}"
        query, stems = unicodedata.normalize("NFKC", query), Terms()
        weights = {term: self._weight(term) for term in stems.of(query).split()}
        subject = weights.keys() & subject_of(query, stems) if on_subject else weights.keys()
        known = sorted(filter(self._matches.__contains__, weights), key=weights.__getitem__, reverse=True)[:_MOST_TERMS]
        whole = math.fsum(weights[term] for term in subject)
        scored = []
        for number in self._candidates([term for term in known if term in subject], limit, visible):
            body, title = self._bodies[number], self._titles[number]
            counts = {term: count for term in known if (count := body.count(f" {term} ")) or term in title}
            held = [term for term in counts if term in subject]
            enough = _ENOUGH if len(held) == 1 and title.isdisjoint(held) else _ENOUGH_WITH_MORE
            if not on_subject or len(held) >= _ENOUGH_TERMS or sum(map(weights.__getitem__, held)) >= enough * whole:
                strengths = self._strengths(number, counts)
                scored.append((-sum(weights[term] * strength for term, strength in strengths.items()), number))
        scored.sort()
        return [self._fragments[number] for score, number in scored[:limit] if score <= _TRAILING * scored[0][0]]

    def _strengths(self, number: int, counts: Mapping[str, int]) -> dict[str, float]:
        """How much a fragment is about each term, given how often its text has it."""
        title, about = self._titles[number], self._subjects[self._fragments[number].document]
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(self._bodies[number]) / self._mean_length)
        strengths = {term: count / (count + damping) for term, count in counts.items()}
        for term in title.intersection(counts):
            count = counts[term] / damping + _TITLE_WEIGHT
            strengths[term] = count / (count + 1) + _SUBJECT_BONUS * (term in about)
        return strengths

    def _weight(self, term: str) -> float:
        """Rarer terms say more. One that is nowhere counts as the rarest, unless most words are nowhere."""
        frequency, belief = (len(self._matches[term][0]), 1.0) if term in self._matches else (1, self._coverage)
        return belief * math.log(1 + (len(self._fragments) - frequency + 0.5) / (frequency + 0.5))

    def _candidates(self, rarest_first: Sequence[str], limit: int, visible: Callable[[str], bool]) -> list[int]:
        wanted = max(_CANDIDATES, limit)
        best = self._best(rarest_first)[:wanted]
        if all(visible(self._fragments[number].document) for number in best):
            return best
        seen = {number for document in filter(visible, self._numbers) for number in self._numbers[document]}
        return self._best(rarest_first, seen)[:wanted]

    def _best(self, rarest_first: Sequence[str], among: Container[int] | None = None) -> list[int]:
        """The terms share the matches alike, and what a rare one leaves goes to the commoner."""
        scores: dict[int, float] = {}
        left = _MOST_MATCHES
        for place, term in enumerate(rarest_first):
            numbers, strengths = self._matches[term]
            matches: Iterable[tuple[int, float]] = zip(numbers, strengths, strict=True)
            if among is not None:
                matches = compress(matches, map(among.__contains__, numbers))
            weight, share = self._weight(term), min(len(numbers), left // (len(rarest_first) - place))
            left -= share
            for number, strength in islice(matches, share):
                scores[number] = scores.get(number, 0.0) + weight * strength
        return sorted(scores, key=scores.__getitem__, reverse=True)
