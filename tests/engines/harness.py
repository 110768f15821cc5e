"""How the contract suite reaches one engine. Each `harness_*.py` beside this file lists its own in `HARNESSES`."""

from contextlib import asynccontextmanager

KEY = "made-up-key-5f1c9a77"
KEY_ENV = "CONTRACT_KEY"


class Harness:
    """An engine whose model is the emulator. The emulator takes only KEY, which is in the variable KEY_ENV."""

    name: str
    # Marks for each of its tests, such as a skip when a program is not installed.
    marks = ()
    # Settings of the emulator's script, beside its rules.
    script = {}
    # What the engine cannot do, out of: prompt, tools, streaming, cut_off, usage.
    lacks = frozenset()
    # Each fault of a script, and the kind of failure that it must become.
    faults = {
        "auth": "auth",
        "region": "region",
        "quota": "quota",
        "rate_limit": "rate_limit",
        "server": "server",
        "overloaded": "server",
        "context": "context",
        "filtered": "filtered",
        "error_in_200": "server",
        "reset": "server",
        "cut": "server",
    }
    # Whether the wire tells cached input from plain input.
    counts_cache = True
    # The `timeout_s` of the deadline test.
    short_timeout_s = 0.2

    def engine(self, project, server):
        """The bundle's `engine`. The suite adds `price`, `retries` and `timeout_s` unless they are given."""
        raise NotImplementedError

    @asynccontextmanager
    async def running(self, project, server):
        """For an engine that needs something started and stopped around the test."""
        yield self.engine(project, server)
