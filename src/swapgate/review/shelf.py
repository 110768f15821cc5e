"""The runs that are being read, kept in memory so that only the first page of each waits for the store."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cached_property, lru_cache
from pathlib import Path

from swapgate.bench.results import load_results
from swapgate.bench.reviews.queue import Waiting, reading_queue
from swapgate.bench.reviews.verdicts import Reading
from swapgate.bench.summaries import keep_summary, kept_results
from swapgate.core.run import Run
from swapgate.store.answers import answers_of
from swapgate.store.database import Store
from swapgate.store.runs import find_run, list_runs
from swapgate.store.summaries import Summary, summaries_of
from swapgate.store.trials import count_trials

_RUNS_KEPT = 3
# Up to this many characters, a run's answers stay in memory from one search to the next.
_MOST_CHARS_KEPT = 40_000_000
_WAIT_FOR_SUMMARIES_S = 0.2


def _folded(text: str) -> str:
    return text.lower().replace("ё", "е")


class OpenRun(Reading):
    @cached_property
    def queue(self) -> list[Waiting]:
        return reading_queue(self)

    def matching(self, words: str) -> set[str]:
        """The cases that hold these words in their id, their question, their note or an answer."""
        size = sum(figures.answers * (figures.mean_answer_chars or 0) for figures in self.results.bundles.values())
        wanted, texts = _folded(words), _kept_texts(self) if size <= _MOST_CHARS_KEPT else _texts(self)
        return {case_id for case_id, text in texts if wanted in text}


def _texts(run: Reading) -> Iterator[tuple[str, str]]:
    for case in run.suite.cases:
        parts = [case.id, case.group or "", case.note or "", *case.questions, *(m.content for m in case.history)]
        yield case.id, _folded("\n".join(parts))
    for case_id, answer in answers_of(run.store, run.run.id):
        yield case_id, _folded(answer)


@lru_cache(maxsize=1)
def _kept_texts(run: Reading) -> set[tuple[str, str]]:
    return set(_texts(run))


class Shelf:
    def __init__(self, store: Store, suites: Sequence[Path]) -> None:
        self.store = store
        self.given_suites = [path.absolute() for path in suites]
        self._open: dict[str, tuple[int, OpenRun]] = {}
        self._lock = threading.Lock()
        self._counter = ThreadPoolExecutor(1, "swapgate-view")
        self._counting: dict[tuple[str, int, bool], Future[Summary]] = {}

    def close(self) -> None:
        self._counter.shutdown(cancel_futures=True)

    def open(self, name: str) -> OpenRun:
        """A run as it is now: one that is still going is read again whenever it has grown."""
        run = find_run(self.store, name)
        size = self._size(run)
        with self._lock:
            kept = self._open.pop(run.id, None)
            # A watch is over only once its finding is stored.
            if not kept or (kept[0], kept[1].run) != (size, run) or (run.kind == "watch" and not kept[1].drift):
                kept = size, OpenRun(self.store, kept_results(self.store, run))
            self._open[run.id] = kept
            for run_id in list(self._open)[:-_RUNS_KEPT]:
                del self._open[run_id]
            return kept[1]

    def _size(self, run: Run) -> int:
        return 0 if run.finished else count_trials(self.store, run.id)

    def summaries(self, runs: Sequence[Run]) -> dict[str, Summary]:
        """Those that are stored or quickly had. The rest are counted meanwhile, for the next look."""
        stored = summaries_of(self.store, [run.id for run in runs])
        pending = {}
        for run in [run for run in runs if run.id not in stored]:
            if (key := (run.id, self._size(run), run.finished)) not in self._counting:
                self._counting[key] = self._counter.submit(self._summarize, run)
            pending[key] = self._counting[key]
        done, _ = wait(pending.values(), _WAIT_FOR_SUMMARIES_S)
        for key in [key for key, future in pending.items() if future in done and future.exception()]:
            self._counting.pop(key, None)
        return stored | {key[0]: future.result() for key, future in pending.items() if future in done}

    def _summarize(self, run: Run) -> Summary:
        return keep_summary(self.store, load_results(self.store, run))

    def writable_suites(self) -> list[Path]:
        """The only files that a page may write to: those given at the start, and those that runs came from."""
        named = dict.fromkeys(run.suite.path for run in list_runs(self.store))
        found = [Path(path) for path in named if path and Path(path).is_file()]
        return list(dict.fromkeys([*self.given_suites, *found]))
