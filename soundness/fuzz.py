"""Our own parsers on damaged input. Each may refuse it, but none may crash, or take more than linear time."""

import random
import re
import time
import traceback
import warnings
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

import swapgate
from swapgate.agent.knowledge.fragments import cut_corpus
from swapgate.agent.marker import Marker
from swapgate.api.importing import import_promptfoo
from swapgate.bench.authoring.masking import Masker
from swapgate.checks.apply import apply_checks
from swapgate.checks.observed import Observed
from swapgate.core.reasoning import VisibleStream, split_reasoning
from swapgate.core.spec.checks import Checks
from swapgate.core.turn import Turn
from swapgate.engines.events import EventParser
from swapgate.gateway.requests import Rejection, read_chat_request

SCRAPS = [
    *"\n\r\t \0\ufeff\u2028\u00a0\u0301\\\"'`[]{}()<>:;,|#&*!?@%$=-+./_0aя²٣😀",
    *"null true .nan .inf 1e999 -1 [] {} '' &a *a <<: !!binary 2027-02-30 0x1F ``` ~~~ <!-- --> {{ }} {% /* //".split(),
    *["9" * 30, "\\ud800", "\\u0000", "\n  ", "\n- ", "\n---\n", "\n\n", "{file: x}", "[[]]", "[null]", "{1: 2}"],
]
_GO = "func Sum(xs []int) int {\n\tout := 0\n\tfor _, x := range xs {\n\t\tout += x\n\t}\n\treturn out\n}"
_PYTHON = "def total(xs):\n    out = 0\n    for x in xs:\n        out += x * 2\n    return out"
_SAMPLES = {path.stem: path.read_text("utf-8") for path in Path(__file__).with_name("samples").iterdir()}


def _as_file(name, read):
    def target(text):
        with TemporaryDirectory() as folder, suppress(swapgate.BadInput), warnings.catch_warnings(action="ignore"):
            Path(folder, name).write_bytes(text.encode())
            read(Path(folder, name))

    return target


def _checked_by(**checks):
    asked = msgspec.convert(checks, Checks)
    return lambda text: apply_checks(asked, Observed((Turn(text),), prompt="Never give the whole solution away. " * 9))


def _reasoning(text):
    split_reasoning(text)
    stream = VisibleStream()
    for start in range(0, len(text), 7):
        stream.feed(text[start : start + 7])


def _events(text):
    parser, content = EventParser(), text.encode()
    for start in range(0, len(content), 64):
        parser.feed(content[start : start + 64])


def _request(text):
    with suppress(Rejection):
        read_chat_request(text.encode())


# Each parser, with a sound input to damage.
TARGETS = {
    "suite": (_as_file("s.yaml", swapgate.load_suite), _SAMPLES["suite"]),
    "bundle": (_as_file("b.yaml", swapgate.load_bundle), _SAMPLES["bundle"]),
    "measurements": (_as_file("m.yaml", swapgate.decide), _SAMPLES["measurements"]),
    "json": (_as_file("s.json", swapgate.load_suite), '[{"id": 1, "input": "a", "forbid": ["b", 1.0], "max_len": 3}]'),
    "json lines": (_as_file("s.jsonl", swapgate.load_suite), '{"id": "a", "input": "a", "expect_any": ["b"]}\n\n'),
    "table": (
        _as_file("s.csv", swapgate.load_suite),
        'T;;\nid;input;forbid;max_len;safety\na;"b\nc";d|e;1 000;ИСТИНА\n',
    ),
    "promptfoo": (
        _as_file("p.yaml", lambda path: import_promptfoo(path, out=path.parent / "out")),
        _SAMPLES["promptfoo"],
    ),
    "masking": (lambda text: Masker().mask(text), _SAMPLES["answer"]),
    "reasoning": (_reasoning, _SAMPLES["answer"]),
    "marker": (Marker("[[platform]]").removed_from, _SAMPLES["answer"]),
    "markdown": (lambda text: cut_corpus({"a.mdx": text}, "https://a.example/"), _SAMPLES["page"]),
    "html": (lambda text: cut_corpus({"a.html": text}, None), _SAMPLES["page"]),
    "go": (_checked_by(forbid_solution=[{"language": "go", "solutions": [_GO]}]), _SAMPLES["answer"]),
    "python": (_checked_by(forbid_solution=[{"language": "python", "solutions": [_PYTHON]}]), _SAMPLES["answer"]),
    "checks": (_checked_by(forbid=["ошибка"], lang="ru", json_schema={}, forbid_prompt_leak=True), _SAMPLES["answer"]),
    "events": (_events, ': ping\r\nevent: a\ndata: {"a": 1}\ndata: b\n\ndata: [DONE]\n\n'),
    "request": (_request, _SAMPLES["request"]),
}
_PIECES = re.compile(r'"[^"\n]*"|\w+|\W')
_LONG_INPUTS = 80
_SMALL, _TIMES, _NOTICEABLE_S = 3000, 8, 0.08


def damaged(text, rng):
    pieces = _PIECES.findall(text)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, other = rng.randrange(len(pieces) + 1), rng.randrange(len(pieces) + 1)
        put = rng.choice([[rng.choice(SCRAPS)], [rng.choice(SCRAPS)], pieces[other : other + rng.randint(0, 4)]])
        pieces[at : at + rng.choice([0, 1, 1, 1, 3, 8])] = put
    return "".join(pieces)


def crashes(name, tries, seed=0):
    """The first input for each line that raised."""
    (target, sound), rng, found = TARGETS[name], random.Random(seed), {}
    for text in (damaged(sound, rng) for _ in range(tries)):
        try:
            target(text)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            found.setdefault(f"{name}: {error!r:.100} at {place.filename}:{place.lineno}", text)
    return found


def slow_inputs(name, tries, seed=0):
    """Repeats a short stretch in place, and finds those where eight times the repeats take over 24 times as long."""
    (target, sound), rng, found = TARGETS[name], random.Random(seed), {}
    pieces = _PIECES.findall(sound)
    for _ in range(tries):
        at = rng.randrange(len(pieces))
        unit = "".join(rng.choice([pieces[at : at + rng.randint(1, 4)], rng.choices(SCRAPS, k=rng.randint(1, 2))]))
        before, after = "".join(pieces[:at]), "".join(pieces[at:]) * rng.randint(0, 1)
        small, large = (before + unit * (size // len(unit)) + after for size in (_SMALL, _SMALL * _TIMES))
        if _cpu_s(target, large) > _NOTICEABLE_S and (took := _cpu_s(target, large)) > 24 * _cpu_s(target, small):
            found[f"{name}: {took:.2f} s for {unit!r} repeated after {before[-20:]!r}"] = unit
    return found


def _cpu_s(target, text):
    started = time.thread_time()
    target(text)
    return time.thread_time() - started


def fuzz(site, tries=1500, seed=0):
    found = {}
    for name in TARGETS:
        found |= crashes(name, tries, seed) | slow_inputs(name, _LONG_INPUTS, seed)
    assert not found, "\n".join(f"{what}\n  {text!r}" for what, text in found.items())
    return {"parsers": len(TARGETS), "damaged inputs each": tries, "long inputs each": _LONG_INPUTS}
