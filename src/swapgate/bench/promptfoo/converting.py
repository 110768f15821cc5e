"""A whole promptfoo configuration as the contents of our files."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from swapgate.bench.promptfoo.assertions import add_checks, checks_for
from swapgate.bench.promptfoo.prompts import Prompt, as_input, prompts_of, rendered
from swapgate.bench.promptfoo.providers import Provider, model_engine, providers_in, template_env
from swapgate.bench.promptfoo.services import Made, http_engine
from swapgate.bench.promptfoo.source import Keys, Source, Unconvertible, listed
from swapgate.bench.promptfoo.templates import as_json, as_text
from swapgate.bench.promptfoo.tests import MOST_CASES, Test, tests_of
from swapgate.core.errors import BadInput
from swapgate.core.files.documents import Document
from swapgate.core.files.reader import Reader
from swapgate.core.spec.bundle import Bundle

# On the id, since that is the one thing about a case that every report shows.
PARTLY_CHECKED = "-partly-checked"
_DEFAULT_JUDGE = "openai:chat:gpt-5.5-2026-04-23"
_CONFIG_KEYS = "description prompts providers targets tests scenarios defaultTest env assertionTemplates $schema"
_TEST_KEYS = "description vars assert options threshold metadata"
_OPTIONS = "prefix suffix provider disableVarExpansion disableDefaultAsserts transform postprocess rubricPrompt"


class Conversion:
    """`bundles` and `judges` are by the name of their file."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.bundles: dict[str, Keys] = {}
        self.judges: dict[str, Keys] = {}
        self._made: list[Made] = []
        self._ids: Counter[str] = Counter()
        self._judge_files: dict[str, str] = {}
        self._env = template_env(source.config.get("env"))
        for key in source.config:
            if key not in _CONFIG_KEYS.split():
                source.lose(key, "this setting is not converted")
        prompts = prompts_of(source)
        for number, test in enumerate(tests_of(source), 1):
            self._add_test(test, number, prompts)
        self._add_bundles()

    @property
    def cases(self) -> list[Keys]:
        return [case for case, _ in self._made]

    def _add_test(self, test: Test, number: int, prompts: list[Prompt]) -> None:
        if len(self._made) + len(test.choices) * len(prompts) > MOST_CASES:
            raise BadInput(f"The configuration makes over {MOST_CASES:,} cases. Split it.")
        unknown = (test.keys.keys() - _TEST_KEYS.split()) | (test.options.keys() - _OPTIONS.split())
        for key in sorted(unknown):
            self.source.lose(test.where, f"its `{key}` is not converted")
        if test.keys.get("threshold") not in (None, 1):
            self.source.lose(test.where, "its `threshold` is not converted: every check must pass")
        stem = _slug(as_text(test.keys.get("description"))) or f"test-{number}"
        for choice, variables in enumerate(test.choices, 1):
            for place, prompt in enumerate(prompts, 1):
                name = stem + f"-{choice}" * (len(test.choices) > 1) + f"-p{place}" * (len(prompts) > 1)
                try:
                    self._add_case(name, test, self._env | variables, prompt, len(prompts) > 1)
                except Unconvertible as why:
                    self.source.lose(test.where, f"the test is left out: {why}")

    def _add_case(self, name: str, test: Test, variables: Keys, prompt: Prompt, grouped: bool) -> None:
        options = test.options
        text = rendered(as_text(options.get("prefix")) + prompt.template + as_text(options.get("suffix")), variables)
        question = as_input(text)
        checks, lost = self._checks(test, variables)
        while checks and self._ids[name]:
            self._ids[name] += 1
            name = f"{name}-{self._ids[name]}"
        self._ids[name] += bool(checks)
        case_id = name + PARTLY_CHECKED * bool(lost)
        for where, what in lost:
            self.source.lose(where, what, *([case_id] if checks else []))
        if not checks:
            raise Unconvertible("none of its assertions was converted" if lost else "it has no assertion that can fail")
        notes = [as_text(test.keys.get("description")), *(f"Not converted: {what}." for _, what in lost)]
        notes += [f"Metadata: {as_json(test.keys['metadata'])}"] if test.keys.get("metadata") else []
        about = {"id": case_id, "group": prompt.label if grouped else "", "note": " ".join(filter(None, notes))}
        case = {key: value for key, value in about.items() if value} | question | checks
        self._made.append((case, variables | {"prompt": text}))

    def _checks(self, test: Test, variables: Keys) -> tuple[Keys, list[tuple[str, str]]]:
        checks: Keys = {}
        lost = []
        shared: Keys = {key: test.options[key] for key in ("provider", "rubricPrompt") if key in test.options}
        if test.options.get("transform") or test.options.get("postprocess"):
            shared["transform"] = True
        for where, assertion in test.assertions:
            if assertion.get("weight") == 0:
                self.source.lose(where, f"{assertion.get('type')}: with `weight: 0` it could never fail")
                continue
            try:
                add_checks(checks, checks_for(shared | assertion, variables, self.source, self._judge))
            except Unconvertible as why:
                value = " ".join(as_text(assertion.get("value")).split())[:80]
                lost.append((where, f"{assertion.get('type')}{f' ({value})' if value else ''}: {why}"))
        if len(checks.get("expect_each", ())) == 1:
            checks["expect_any"] = checks.pop("expect_each")[0]
        return checks, lost

    def _judge(self, written: Any) -> str:
        if isinstance(written, dict) and "text" in written:
            written = written["text"]
        if (key := as_json(written)) not in self._judge_files:
            if not (provider := next(providers_in(written or _DEFAULT_JUDGE, "the judge", self.source), None)):
                raise Unconvertible("its judge cannot be read")
            try:
                self._judge_files[key] = _add(self.judges, "judges/", provider, model_engine(provider, self.source))
            except Unconvertible as why:
                raise Unconvertible(f"its judge: {why}") from None
            if not written:
                self.source.note("llm-rubric", f"no judge is named, so {self._judge_files[key]} is promptfoo's default")
        return self._judge_files[key]

    def _add_bundles(self) -> None:
        source, config = self.source, self.source.config
        providers = list(providers_in(listed(config.get("providers") or config.get("targets")), "providers", source))
        prompt = None if any(provider.is_http for provider in providers) else self._shared_prompt()
        costed = any("max_cost" in case for case in self.cases)
        for provider in providers:
            try:
                engine = (
                    http_engine(provider, self._made, source) if provider.is_http else model_engine(provider, source)
                )
                file = _add(self.bundles, "", provider, engine)
            except Unconvertible as why:
                source.lose(provider.where, f"the provider is left out: {why}")
                continue
            self.bundles[file] |= {"prompt": prompt} if prompt else {}
            if costed and "price" not in engine:
                source.note(provider.where, f"`max_cost` cannot pass until the engine in {file} has a `price` in USD")

    def _shared_prompt(self) -> str | None:
        """A system message that begins every case moves to the bundles, where it can be changed and compared."""
        firsts: list[Keys] = [case["messages"][0] if "messages" in case else {} for case in self.cases]
        if not firsts or firsts[0].get("role") != "system" or firsts.count(firsts[0]) < len(firsts):
            return None
        for case in self.cases:
            del case["messages"][0]
        return str(firsts[0]["content"])


def _add(bundles: dict[str, Keys], folder: str, provider: Provider, engine: Keys) -> str:
    """Keep a bundle that our own reader accepts, under a name of its own."""
    content = {"engine": {key: value for key, value in engine.items() if value != {}}}
    try:
        Reader(Document(Path("its bundle"), content)).read(Bundle, content)
    except BadInput as error:
        raise Unconvertible(str(error).rstrip(".")) from None
    stem = _slug(provider.label or engine.get("model", "")) or "agent"
    names = (f"{folder}{stem}{f'-{number}' * (number > 1)}.yaml" for number in range(1, len(bundles) + 3))
    file = next(name for name in names if name not in bundles and name != "suite.yaml")
    bundles[file] = content
    return file


def _slug(text: str) -> str:
    return re.sub(r"[^\w.]+", "-", text.lower())[:60].strip("-.")
