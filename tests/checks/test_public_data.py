"""Agreement with IFEval's own checker (Zhou et al. 2023) on GPT-4's answers."""

import json

from swapgate.checks.apply import apply_checks
from swapgate.checks.observed import Observed
from swapgate.core.spec.checks import Checks, Pattern
from swapgate.core.turn import Turn

CHECKS = {
    "keywords:existence": lambda args: Checks(expect_each=tuple((word,) for word in args["keywords"])),
    "keywords:forbidden_words": lambda args: Checks(forbid=tuple(Pattern(word=w) for w in args["forbidden_words"])),
    "language:response_language": lambda args: Checks(lang=args["language"]),
    "detectable_format:json_format": lambda args: Checks(json_schema={}),
}


def test_ifeval(public_data):
    rows = [json.loads(line) for line in public_data("data/ifeval_gpt4.jsonl").read_bytes().splitlines()]
    differing = []
    for row in rows:
        verdict = apply_checks(CHECKS[row["instruction"]](row["args"]), Observed((Turn(row["answer"]),)))[-1]
        if verdict.ok != row["official"]:
            differing.append((row["key"], verdict.evidence))
    assert (len(rows), differing) == (136, [])
