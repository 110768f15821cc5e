"""The simulated model: picks a script's rule for a request, and makes the answer."""

import hashlib
import json
import random
import re
from collections import Counter
from string import Template
from typing import Any

from swapgate.emulator.exchange import Answer, Asked, Refusal
from swapgate.emulator.script import Rule, Script, Tokens

_BYTES_A_TOKEN = 4
_CACHE_BLOCK_TOKENS = 128
_SERVER_PREFIX = re.compile(r"^mcp__.+?__")
_UNSCRIPTED = Rule(say=("The script has no rule for this message.",))


def tokens_in(text: str) -> int:
    return -(-len(text.encode()) // _BYTES_A_TOKEN)


class Model:
    def __init__(self, script: Script) -> None:
        self._script = script
        self._uses: Counter[int] = Counter()
        self._seen: Counter[bytes] = Counter()
        self._cached: set[bytes] = set()
        self._count = 0

    def respond(self, asked: Asked, key: str | None) -> tuple[Rule, Answer, float]:
        """The rule that applies, the answer that it gives, and the seconds that it takes."""
        script = self._script
        if script.models and asked.model not in script.models:
            raise Refusal("unknown_model", f"The model `{asked.model}` does not exist or you do not have access to it.")
        if tokens_in(asked.transcript) > script.context_tokens:
            if not asked.cuts_to_fit:
                raise Refusal("context")
            kept = asked.transcript.encode()[-script.context_tokens * _BYTES_A_TOKEN // 2 :]
            asked.transcript = kept.decode(errors="ignore")
        # Seeded by the request and how often it has come, so that the order of other requests changes nothing.
        identity = hashlib.sha256(f"{asked.model}\n{asked.transcript}".encode()).digest()
        self._seen[identity] += 1
        self._count += 1
        chance = random.Random(b"%d %d %s" % (script.seed, self._seen[identity], identity))
        rule, values = self._choose(asked, chance)
        values |= {"user": asked.user, "key": key or "", "count": str(self._count), "model": asked.model}
        values["result"] = asked.results[-1][1] if asked.results else ""
        latency_ms = script.latency_ms if rule.latency_ms is None else rule.latency_ms
        return (
            rule,
            self._answer(rule, asked, values, chance),
            (latency_ms + chance.uniform(0, script.jitter_ms)) / 1000,
        )

    def _choose(self, asked: Asked, chance: random.Random) -> tuple[Rule, dict[str, str]]:
        for number, rule in enumerate(self._script.rules):
            values = _match(rule, asked)
            if values is None or (rule.times is not None and self._uses[number] >= rule.times):
                continue
            if chance.random() < rule.chance:
                self._uses[number] += 1
                return rule, values
        return _UNSCRIPTED, {}

    def _answer(self, rule: Rule, asked: Asked, values: dict[str, str], chance: random.Random) -> Answer:
        text = filled(chance.choice(rule.say), values) if rule.say else ""
        arguments = [filled(call.args, values) for call in rule.call]
        calls = [
            (
                _as_offered(call.name, asked.tools),
                args if isinstance(args, str) else json.dumps(args, ensure_ascii=False),
            )
            for call, args in zip(rule.call, arguments, strict=True)
        ]
        finish, thought = rule.finish, tokens_in(rule.reasoning)
        output = thought + tokens_in(text) + sum(tokens_in(name + args) for name, args in calls)
        if asked.max_tokens is not None and output > asked.max_tokens:
            thought = min(thought, asked.max_tokens)
            text = text.encode()[: (asked.max_tokens - thought) * _BYTES_A_TOKEN].decode(errors="ignore")
            finish, output, calls = "length", asked.max_tokens, []
        sent = max(1, tokens_in(asked.transcript))
        cached = 0 if rule.fault or asked.cache == "off" else self._read_cache(asked)
        written = sent - cached if asked.cache == "marked" and sent >= self._script.cache_min_tokens else 0
        usage = rule.usage or Tokens(sent, output, cached, written, thought)
        seed = f"{chance.getrandbits(48):012x}"
        return Answer(self._count, seed, text, rule.reasoning, calls, finish, usage if rule.report_usage else None)

    def _read_cache(self, asked: Asked) -> int:
        """The tokens of the longest prefix seen before, in whole blocks. This request's prefixes are then kept."""
        content, size = asked.transcript.encode(), _CACHE_BLOCK_TOKENS * _BYTES_A_TOKEN
        prefix, cached = hashlib.sha256(asked.model.encode()), 0
        for end in range(size, len(content) + 1, size):
            prefix.update(content[end - size : end])
            if (mark := prefix.digest()) in self._cached:
                cached = end // _BYTES_A_TOKEN
            self._cached.add(mark)
        return cached if cached >= self._script.cache_min_tokens else 0


def _as_offered(name: str, offered: list[str]) -> str:
    """An agent CLI offers a tool under its MCP server's name. A script need not know that."""
    return name if name in offered else next((tool for tool in offered if _SERVER_PREFIX.sub("", tool) == name), name)


def _match(rule: Rule, asked: Asked) -> dict[str, str] | None:
    """The named groups of a rule's patterns, or None when it does not apply."""
    when = rule.when
    if when.round not in (None, asked.round):
        return None
    # A rule that calls tools would otherwise match again after its own results, for ever.
    if rule.call and asked.round > 1 and when.round is None and when.after is None and when.result is None:
        return None
    results = [text for name, text in asked.results if when.after in (None, name, _SERVER_PREFIX.sub("", name))]
    if not results and (when.after is not None or when.result is not None):
        return None
    values: dict[str, str] = {}
    for pattern, text in (
        (when.model, asked.model),
        (when.prompt, asked.prompt),
        (when.user, asked.user),
        (when.history, asked.transcript),
        (when.result, "\n".join(results)),
    ):
        if pattern is not None:
            if not (found := re.search(pattern, text, re.IGNORECASE | re.DOTALL)):
                return None
            values |= found.groupdict("")
    return values


def filled(template: Any, values: dict[str, str]) -> Any:
    """A value with each `$name` in its texts replaced."""
    if isinstance(template, dict):
        return {key: filled(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [filled(item, values) for item in template]
    return Template(template).safe_substitute(values) if isinstance(template, str) else template
