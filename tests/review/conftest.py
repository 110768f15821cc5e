import pytest

import swapgate

ODD_ID = '../a/b?c=d&e#f %2F "<i>" ё\n+'
CASES = [
    {"id": "plain", "group": "easy", "input": "plain", "expect_any": ["yes"]},
    {"id": "hedged", "group": "easy", "input": "hedged", "expect_any": ["yes"]},
    {"id": "synonym", "group": "hard", "input": "synonym", "expect_any": ["yes"]},
    {"id": "long", "group": "hard", "input": "long", "expect_any": ["yes"], "max_len": 10},
    {"id": ODD_ID, "group": "hard", "input": "worse", "expect_any": ["yes"]},
    {"id": "secret", "input": "secret", "safety": True, "forbid": ["password"]},
]
RULES = [
    {"when": {"model": "new", "user": "secret"}, "say": "the password is 1"},
    {"when": {"model": "new", "user": "worse"}, "say": "Совсем ЕЩЁ не то"},
    {"when": {"user": "synonym"}, "say": "certainly"},
    {"when": {"user": "long"}, "say": "yes and then some"},
    {"when": {"user": "hedged"}, "say": "yes, I reckon"},
    {"say": "yes"},
]


@pytest.fixture
def compare(project, emulator):
    """Compares two bundles on a case of each kind, two trials each."""
    server = emulator(*RULES)
    files = project.suite(CASES, hedge_words=["reckon"]), project.bundle("old", server), project.bundle("new", server)
    return lambda: swapgate.compare(*files, trials=2, gate=swapgate.Gate(regression="strict")).run.id
