"""The files that the timed programs read."""

import json
import random
from pathlib import Path

WORDS = "order parcel delivery refund courier address invoice warranty basket payment discount warehouse".split()


def prose(characters: int, seed: int) -> str:
    chance = random.Random(seed)
    return " ".join(chance.choices(WORDS, k=characters // 5))[:characters]


def questions(count: int) -> list[str]:
    return [f"Where is order A{number}? It is about the {prose(40, number)}." for number in range(count)]


def write_bundle(folder: Path, base_url: str, name: str = "bundle", engine: dict | None = None, **keys: object) -> None:
    """A 6 KB prompt, and a priced engine."""
    (folder / "prompt.md").write_text(prose(6000, seed=0))
    price = {"currency": "RUB", "input": 300, "output": 500}
    engine = {"base_url": base_url, "model": "plain", "key_env": "LOCAL_API_KEY", "price": price, **(engine or {})}
    (folder / f"{name}.yaml").write_text(json.dumps({"engine": engine, "prompt": {"file": "prompt.md"}, **keys}))


def write_suite(folder: Path, count: int) -> None:
    """Three checks a case."""
    cases = [f"  - id: case-{number}\n    input: {text}\n" for number, text in enumerate(questions(count))]
    head = "defaults:\n  expect_any: [shipped]\n  forbid: [guarantee]\n  max_len: 700\ncases:\n"
    (folder / "suite.yaml").write_text(head + "".join(cases))


def write_for_peers(folder: Path, base_url: str, count: int) -> None:
    """The same questions and checks, in the forms that the peers read."""
    (folder / "questions.json").write_text(json.dumps(questions(count)))
    messages = [{"role": "system", "content": prose(6000, seed=0)}, {"role": "user", "content": "{{question}}"}]
    (folder / "messages.json").write_text(json.dumps(messages))
    checks = [
        {"type": "icontains", "value": "shipped"},
        {"type": "not-icontains", "value": "guarantee"},
        {"type": "javascript", "value": "output.length <= 700"},
    ]
    config = {
        "prompts": ["file://messages.json"],
        "providers": [{"id": "openai:chat:plain", "config": {"apiBaseUrl": base_url}}],
        "defaultTest": {"assert": checks},
        "tests": [{"vars": {"question": question}} for question in questions(count)],
    }
    (folder / "promptfooconfig.json").write_text(json.dumps(config))
