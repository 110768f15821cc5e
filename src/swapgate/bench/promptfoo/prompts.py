"""promptfoo's prompts, and the messages that they become with a test's variables."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from swapgate.bench.promptfoo.source import Source, Unconvertible, is_file, listed
from swapgate.bench.promptfoo.templates import as_json, has_tags, render_all, render_prose
from swapgate.core.files.documents import read_text
from swapgate.core.files.yaml_text import Malformed, parse_yaml

_FILE_NAME = re.compile(r"[^\n{]+\.(txt|md|j2|jsonl?|ya?ml|csv|py|[cm]?js|ts)(:\w+)?")
_ELSEWHERE = ("exec:", "portkey://", "langfuse://", "helicone://")
_ROLES = ("system", "developer", "user", "assistant")


class Prompt(NamedTuple):
    template: str
    label: str


def prompts_of(source: Source) -> list[Prompt]:
    written = source.config.get("prompts") or ["{{prompt}}"]
    if isinstance(written, dict):
        written = [{"raw": raw, "label": label} for raw, label in written.items()]
    prompts: list[Prompt] = []
    for index, item in enumerate(listed(written)):
        entry = item if isinstance(item, dict) else {"raw": item}
        if entry.get("config"):
            source.lose(f"prompts[{index}].config", "a prompt's own settings. Put them in a bundle's `params`")
        try:
            for template in _templates(entry.get("raw") or entry.get("id"), source):
                prompts.append(Prompt(template, str(entry.get("label") or f"prompt-{len(prompts) + 1}")))
        except Unconvertible as why:
            source.lose(f"prompts[{index}]", str(why))
    return prompts


def _templates(raw: Any, source: Source) -> list[str]:
    if not isinstance(raw, str) or raw.startswith(_ELSEWHERE):
        raise Unconvertible("only text and files are converted")
    if not is_file(raw) and not _FILE_NAME.fullmatch(raw):
        return [raw]
    return [template for path in source.files(raw) for template in _in_file(path, source)]


def _in_file(path: Path, source: Source) -> list[str]:
    if path.suffix not in (".txt", ".md", ".j2", ".json", ".jsonl", ".yaml", ".yml"):
        raise Unconvertible(f"{path.name}: prompts of this kind are not converted, and code is not run")
    text = read_text(path)
    if path.suffix == ".txt":
        return list(filter(None, map(str.strip, re.split(r"(?m)^[ \t]*---[ \t]*$", text))))
    if path.suffix == ".jsonl":
        return list(filter(None, text.split("\n")))
    if path.suffix in (".md", ".j2"):
        return [text]
    try:
        return [as_json(_with_files(json.loads(text) if path.suffix == ".json" else parse_yaml(text), source))]
    except Malformed, ValueError, TypeError, RecursionError:
        # With loops in it, it is data only once it is rendered.
        return [text]


def _with_files(value: Any, source: Source) -> Any:
    if isinstance(value, dict):
        return {key: _with_files(item, source) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_files(item, source) for item in value]
    return read_text(source.files(value)[0]) if is_file(value) else value


def rendered(template: str, variables: dict[str, Any]) -> str:
    """A prompt that is JSON has its texts rendered one by one, so that a quote in a variable cannot break it."""
    try:
        data = json.loads(template)
    except ValueError, RecursionError:
        return render_prose(template, {name: _inner(value, variables) for name, value in variables.items()})
    return as_json(render_all(data, variables), indent=2)


def _inner(value: Any, variables: dict[str, Any]) -> Any:
    """A variable is a template too, unless it names one that does not exist."""
    if not isinstance(value, str) or not has_tags(value):
        return value
    return render_prose(value, variables) if variables.keys() >= set(re.findall(r"\{\{-?\s*(\w+)", value)) else value


def as_input(prompt: str) -> dict[str, Any]:
    """A case's `input`, or its `messages` for a prompt in the chat format."""
    try:
        chat = parse_yaml(prompt) if prompt.lstrip().startswith("- role:") else json.loads(prompt)
    except Malformed, ValueError, RecursionError:
        if re.match(r'\s*(- role:|\[\s*\{\s*"role")', prompt):
            raise Unconvertible("the chat prompt is not valid once it is rendered") from None
        chat = None
    if not (isinstance(chat, list) and chat and all(isinstance(said, dict) and "role" in said for said in chat)):
        if not prompt:
            raise Unconvertible("the prompt is empty once it is rendered")
        return {"input": prompt}
    for said in chat:
        if said.keys() != {"role", "content"} or said["role"] not in _ROLES or not isinstance(said["content"], str):
            raise Unconvertible("a message holds more than a role and text")
    if chat[-1]["role"] != "user" or not chat[-1]["content"]:
        raise Unconvertible("the chat prompt does not end with a message from the user")
    return {"messages": chat}
