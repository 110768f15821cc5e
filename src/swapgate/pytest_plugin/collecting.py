"""Finding suites, and giving each case's outcome to pytest."""

import shlex
from collections.abc import Generator, Iterator
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pytest

from swapgate.bench.plans import with_distinct_names
from swapgate.bench.suites import load_suite, select_cases
from swapgate.core.errors import SwapgateError
from swapgate.core.files.documents import JSON_LINES_SUFFIXES
from swapgate.core.files.records import is_table
from swapgate.core.spec.bundle import load_bundle
from swapgate.pytest_plugin.playing import Played, Wanted, once_among_workers, play
from swapgate.report.plain import clipped, harmless

_DOCUMENTS = (".yaml", ".yml", ".json", *JSON_LINES_SUFFIXES)
_FAILURES_SHOWN = 3


class Collector:
    """The hooks that exist only under --swapgate."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.found_a_suite = False
        self._notes: dict[str, None] = {}
        self.played: Played | None = None
        config.addinivalue_line("markers", "swapgate: a case of a swapgate suite")
        try:
            loaded = [load_bundle(config.invocation_params.dir / path) for path in config.getoption("swapgate")]
        except SwapgateError as error:
            raise pytest.UsageError(harmless(str(error))) from None
        self.bundles = {bundle.name: bundle for bundle in with_distinct_names(loaded)}

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> SuiteFile | None:
        """Any suite that the command names. In a folder, only `suite.*` and `*.suite.*`."""
        asked_for = parent.session.isinitpath(file_path) or file_path.stem.rpartition(".")[2] == "suite"
        if not asked_for or not (file_path.suffix.lower() in _DOCUMENTS or is_table(file_path)):
            return None
        return SuiteFile.from_parent(parent, path=file_path, collector=self)

    def pytest_collection_modifyitems(self) -> None:
        # --last-failed passes over files with no failure in them.
        if not self.found_a_suite and not self._config.getoption("lf", False):
            raise pytest.UsageError("--swapgate found no suite. Name one, as in: pytest suite.yaml --swapgate BUNDLE")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        """The whole run happens on coming to the first case, and outside any time limit on that one test."""
        if self.played is None and _is_due(item) and not self._config.getoption("setuponly"):
            wanted = [other.wanted for other in item.session.items if isinstance(other, CaseItem) and _is_due(other)]
            if shared := getattr(self._config, "workerinput", {}).get("swapgate_folder"):
                self.played = once_among_workers(Path(shared), lambda: play(wanted, self.bundles, self._config))
                self._config.workeroutput["swapgate_notes"] = self.played.notes  # type: ignore[attr-defined]
            else:
                self.played = play(wanted, self.bundles, self._config)
            self._notes |= dict.fromkeys(self.played.notes)
        return (yield)

    @cached_property
    def _shared_folder(self) -> str:
        folder = TemporaryDirectory(prefix="swapgate-")
        self._config.add_cleanup(folder.cleanup)
        return folder.name

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["swapgate_folder"] = self._shared_folder

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._notes |= dict.fromkeys(getattr(node, "workeroutput", {}).get("swapgate_notes", ()))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._notes:
            terminalreporter.section("swapgate")
            terminalreporter.line("\n".join(self._notes))


def _is_due(item: pytest.Item) -> bool:
    return isinstance(item, CaseItem) and item.get_closest_marker("skip") is None


class SuiteFile(pytest.File):
    def __init__(self, *, collector: Collector, **keys: Any) -> None:
        super().__init__(**keys)
        self._collector = collector

    def collect(self) -> Iterator[CaseItem]:
        self._collector.found_a_suite = True
        try:
            cases = select_cases(load_suite(self.path), holdout=self.config.getoption("swapgate_holdout"))
        except SwapgateError as error:
            raise self.CollectError(harmless(str(error).replace("--holdout", "--swapgate-holdout"))) from None
        for case in cases:
            for bundle in self._collector.bundles:
                name, wanted = harmless(f"{case.id}[{bundle}]"), Wanted(str(self.path), case.id, bundle)
                item = CaseItem.from_parent(self, name=name, wanted=wanted, collector=self._collector)
                item.add_marker("swapgate")
                item.extra_keyword_matches.update([case.group] if case.group else [])
                yield item


class CaseItem(pytest.Item):
    """One case on one bundle. A failed check fails it. With no answer to check, or no verdict, it is an error."""

    def __init__(self, *, wanted: Wanted, collector: Collector, **keys: Any) -> None:
        super().__init__(**keys)
        self.wanted = wanted
        self._collector = collector

    def setup(self) -> None:
        if (played := self._collector.played) is None:
            return
        outcome = played.outcomes.get(self.wanted.key)
        if outcome and outcome.failures:
            return
        if outcome and outcome.errors:
            self._fail(outcome.errors, outcome.run)
        if not outcome:
            pytest.fail(f"Not played. {played.stop}", pytrace=False)
        if outcome.successes < (wanted := self.config.getoption("swapgate_trials")):
            pytest.fail(f"Only {outcome.successes} of {wanted} trials were played. {played.stop}", pytrace=False)

    def runtest(self) -> None:
        assert self._collector.played
        outcome = self._collector.played.outcomes[self.wanted.key]
        if outcome.failures:
            self._fail(outcome.failures, outcome.run)

    def _fail(self, trials: list[str], run_id: str) -> None:
        # pytest's short summary shows the first line, so that one holds the evidence.
        headline = clipped(trials[0].split("\n")[1], 200)
        share = f"{len(trials)} of {self.config.getoption('swapgate_trials')} trials"
        whole = f"{share}. Whole transcripts: swapgate show {run_id} {harmless(shlex.quote(self.wanted.case_id))}"
        pytest.fail("\n\n".join([headline, *trials[:_FAILURES_SHOWN], whole]), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
