"""Checking files without a paid call."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from swapgate.agent.grading import judges_of, verify_graders
from swapgate.bench.authoring.trying import try_case
from swapgate.bench.measurements import MeasuredRow, MeasurementsFile, measurements_in
from swapgate.bench.offline.answers import AnswerRow, AnswersFile
from swapgate.bench.plans import load_experiment, plan_experiment
from swapgate.bench.playing.fixtures import fixture_functions
from swapgate.bench.preflight.admission import check_card
from swapgate.bench.preflight.cautions import cautions_about, missing_keys
from swapgate.bench.preflight.ceiling import describe_ceiling
from swapgate.bench.preflight.fit import verify_fit
from swapgate.bench.preflight.release_plans import verify_plan
from swapgate.bench.suites import suite_in
from swapgate.core.errors import BadInput
from swapgate.core.files.documents import JSON_LINES_SUFFIXES, Document, json_lines_in_parts, read_document
from swapgate.core.files.reader import Reader
from swapgate.core.files.records import read_records
from swapgate.core.files.tables import TableDocument
from swapgate.core.programs import load_function
from swapgate.core.spec.admission import Card
from swapgate.core.spec.bundle import Bundle, load_bundle
from swapgate.core.spec.experiment import Experiment
from swapgate.core.spec.release import ReleasePlan, load_plan
from swapgate.core.spec.suite import Case, Suite
from swapgate.core.wording import count
from swapgate.emulator.script import Script
lazy from swapgate.agent.agent import verify_bundle
lazy from swapgate.bench.preflight.forecast import History

_ROWS: dict[type[msgspec.Struct], str] = {Case: "suite", MeasuredRow: "measurements", AnswerRow: "answers"}
_KEYS = {
    "suite": Suite.__struct_fields__,
    "bundle": (*Bundle.__struct_fields__, "extends"),
    "experiment": Experiment.__struct_fields__,
    "measurements": MeasurementsFile.__struct_fields__,
    "emulator script": Script.__struct_fields__,
    "release plan": ReleasePlan.__struct_fields__,
    "admission card": Card.__struct_fields__,
}


class Forecast(msgspec.Struct, frozen=True):
    """The likely cost of one trial of each case, and the run that it is drawn from."""

    bundle: str
    cost: float
    currency: str | None
    run: str


class Checked(msgspec.Struct):
    """One file. `errors` make it unusable, and `wrong_examples` are examples that its checks misjudge."""

    path: str
    kind: str = "file"
    summary: str = ""
    errors: list[str] = []
    wrong_examples: list[str] = []
    warnings: list[str] = []
    # The trials of a run of this file, where that is a fixed number.
    trials: int | None = None
    likely_cost: list[Forecast] = []


class BadFiles(BadInput):
    """Some files cannot be used. `files` holds what was found in each, the sound ones too."""

    def __init__(self, files: list[Checked]) -> None:
        super().__init__("\n".join(dict.fromkeys(error for file in files for error in file.errors)))
        self.files = files


@contextmanager
def _noting_errors(file: Checked) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        file.errors.append(str(error))


def check_files(paths: Sequence[Path], history: History | None) -> list[Checked]:
    files = [Checked(str(path)) for path in dict.fromkeys(paths)]
    checker = _Checker(history)
    for file in files:
        with _noting_errors(file):
            file.kind = checker.kind_of(Path(file.path))
    # Each kind is held against those before it.
    for kind, check in checker.by_kind.items():
        for file in files:
            if file.kind == kind:
                with _noting_errors(file):
                    check(file, Path(file.path))
    if any(file.errors for file in files):
        raise BadFiles(files)
    return files


class _Checker:
    def __init__(self, history: History | None) -> None:
        self._history = history
        self._parents: set[Path] = set()
        self._bundles: list[Bundle] = []
        self._suites: list[Suite] = []
        self._tried: set[Path] = set()
        self._parsed: dict[Path, Document] = {}
        self._suites_given = 0
        self.by_kind: dict[str, Callable[[Checked, Path], None]] = {
            "bundle": self._bundle,
            "suite": self._suite,
            "experiment": self._experiment,
            "answers": self._answers,
            "measurements": self._measurements,
            "emulator script": self._script,
            "admission card": self._card,
            "release plan": self._release_plan,
        }

    def kind_of(self, path: Path) -> str:
        """The kind whose keys the file has most of, so that one misspelt key does not make it another."""
        is_lines = path.suffix.lower() in JSON_LINES_SUFFIXES
        document = next(json_lines_in_parts(path)) if is_lines else read_records(path, *_ROWS)
        data = document.data
        if isinstance(document, TableDocument):
            kind = _ROWS[document.record]
        elif isinstance(data, dict):
            kind = max(_KEYS, key=lambda kind: len(data.keys() & _KEYS[kind]))
            with suppress(BadInput):
                self._parents.add(Reader(document).locate(data.get("extends"), ()).resolve())
        else:
            keys = data[0].keys() if isinstance(data, list) and data and isinstance(data[0], dict) else set()
            kind = _ROWS[max(_ROWS, key=lambda row: len(keys & set(row.__struct_fields__)))]
        if kind in ("suite", "measurements") and not is_lines:
            self._parsed[path] = document
        self._suites_given += kind == "suite"
        return kind

    def _document(self, path: Path) -> Document:
        """A long file is parsed once. Of JSON Lines, only the beginning has been."""
        return self._parsed.pop(path, None) or read_document(path)

    def _bundle(self, file: Checked, path: Path) -> None:
        try:
            bundle = load_bundle(path)
        except BadInput:
            if path.resolve() not in self._parents:
                raise
            file.summary = "a part, checked in the bundles that extend it"
            return
        file.summary = f"{bundle.name}, {bundle.engine.label}, hash {bundle.hash}"
        file.warnings += cautions_about(bundle)
        _verify_with_code(bundle)
        self._bundles.append(bundle)

    def _suite(self, file: Checked, path: Path) -> None:
        suite = suite_in(self._document(path))
        self._suites.append(suite)
        # With several suites there is no telling which bundle is meant for which.
        judges = {judge.hash for judge in judges_of(suite.cases, suite.attachments).values()}
        bundles = [bundle for bundle in self._bundles if bundle.hash not in judges and self._suites_given == 1]
        cases = [case for case in suite.cases if case.split != "holdout"]
        examples = sum(len(case.examples.good) + len(case.examples.bad) for case in suite.cases if case.examples)
        file.trials = len(cases) * max(len(bundles), 1)
        file.summary = (
            f"{count(len(suite.cases), 'case')}, {count(examples, 'example')} tried, version {suite.hash}. "
            f"A run takes {count(file.trials, 'trial')}{'' if bundles else ' a bundle'}."
        )
        self._examine(file, path, suite, cases, bundles)

    def _experiment(self, file: Checked, path: Path) -> None:
        experiment = load_experiment(path)
        plan = plan_experiment(experiment)
        file.summary = describe_ceiling(plan)
        if isinstance(plan.trials, int):
            file.trials = plan.trials * len(plan.cases) * len(plan.bundles)
        for bundle in plan.bundles:
            if all(bundle.hash != given.hash for given in self._bundles):
                file.warnings += [f"{bundle.name}: {caution}" for caution in cautions_about(bundle)]
                _verify_with_code(bundle)
        self._examine(file, Path(experiment.suite), plan.suite, plan.cases, plan.bundles)

    def _examine(
        self, file: Checked, path: Path, suite: Suite, cases: Sequence[Case], bundles: Sequence[Bundle]
    ) -> None:
        judges = judges_of(suite.cases, suite.attachments).values()
        if path.resolve() not in self._tried:
            self._tried.add(path.resolve())
            file.warnings += [f"judge {judge.name}: {text}" for judge in judges for text in missing_keys(judge)]
            for wrong, warnings in map(try_case, suite.cases):
                file.wrong_examples += wrong
                file.warnings += warnings
        fixture_functions(suite)
        verify_graders(suite.cases, suite.attachments, bundles)
        if bundles:
            verify_fit(suite, suite.cases, bundles)
        if self._history and bundles:
            file.likely_cost = [found for bundle in bundles if (found := self._history.of_bundle(bundle, cases))]
        elif self._history:
            file.likely_cost = self._history.of_suite(suite.name, cases)

    def _answers(self, file: Checked, path: Path) -> None:
        answers = AnswersFile(path, self._suites[0] if len(self._suites) == self._suites_given == 1 else None)
        file.summary = f"{count(len(answers.keys), 'row')}, by {', '.join(sorted(answers.currencies))}"

    def _measurements(self, file: Checked, path: Path) -> None:
        file.summary = count(sum(map(len, measurements_in(self._document(path)).bundles.values())), "row")

    def _release_plan(self, file: Checked, path: Path) -> None:
        verify_plan(plan := load_plan(path))
        file.summary = (
            f"{plan.candidate}: {plan.shadow.min_turns:,} turns of shadow, a canary of {plan.canary.share:.0%}"
        )
        if not plan.rollback.is_stated:
            file.warnings.append(
                "`rollback` states neither `compatible: true` nor a `migration`, so there is no canary."
            )

    def _card(self, file: Checked, path: Path) -> None:
        file.summary = check_card(path)

    def _script(self, file: Checked, path: Path) -> None:
        reader = Reader(read_document(path))
        file.summary = count(len(reader.read(Script, reader.document.data).rules), "rule")


def _verify_with_code(bundle: Bundle) -> None:
    verify_bundle(bundle)
    for tool in bundle.tools:
        if tool.call:
            load_function(tool.call, bundle.attachments)
    verify_graders(bundle.guard_checks, bundle.attachments)
