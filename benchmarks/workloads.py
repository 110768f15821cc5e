"""The files that the timed programs read."""

import json
import random
from itertools import accumulate
from pathlib import Path

WORDS = "order parcel delivery refund courier address invoice warranty basket payment discount warehouse".split()
CHECKS = {"expect_any": ["shipped"], "forbid": ["guarantee"], "max_len": 700}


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


def write_suite(folder: Path, count: int, checks: dict | None = None, **keys: object) -> None:
    """Three checks a case."""
    head = "".join(
        f"{key}: {json.dumps(value, ensure_ascii=False)}\n"
        for key, value in {"defaults": checks or CHECKS, **keys}.items()
    )
    cases = [f"  - id: case-{number}\n    input: {text}\n" for number, text in enumerate(questions(count))]
    (folder / "suite.yaml").write_text(f"{head}cases:\n{''.join(cases)}")


def write_tool_workload(folder: Path, base_url: str, count: int) -> None:
    """The model calls one Python tool, and then answers."""
    (folder / "shop.py").write_text("def get_order(order_id: str) -> str:\n    return f'{order_id} has shipped'\n")
    parameters = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
    tool = {"name": "get_order", "parameters": parameters, "call": "shop.py:get_order", "effect": "read"}
    write_bundle(folder, base_url, engine={"model": "tools"}, tools=[tool])
    write_suite(folder, count)


def write_workbook(folder: Path, base_url: str, count: int) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(["id", "input", *CHECKS])
    for number, text in enumerate(questions(count)):
        sheet.append([f"case-{number}", text, "shipped", "guarantee", 700])
    book.save(folder / "suite.xlsx")


def write_documents(folder: Path, count: int) -> None:
    """Three sections each, in words as unevenly common as a language's."""
    chance = random.Random(1)
    made_up = ["".join(chance.choices("aeioubdklmnprst", k=chance.randint(4, 9))) for _ in range(20_000)]
    vocabulary = [*made_up[:100], *WORDS, *made_up[100:]]
    weights = list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
    folder.mkdir()
    for number in range(count):
        title, *sections = (" ".join(chance.choices(vocabulary, cum_weights=weights, k=k)) for k in (3, 120, 120, 120))
        parts = "".join(f"## Part {at}\n\n{text}\n\n" for at, text in enumerate(sections))
        (folder / f"{number}.md").write_text(f"# {title}\n\n{parts}")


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
