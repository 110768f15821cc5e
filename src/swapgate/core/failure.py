"""Why a turn gave no answer, and what each kind of failure leads to."""

from typing import Literal, NamedTuple

import msgspec

FailureKind = Literal[
    "auth",
    "region",
    "quota",
    "config",
    "not_installed",
    "unreachable",
    "rate_limit",
    "server",
    "timeout",
    "context",
    "filtered",
    "protocol",
]
StopRule = Literal["incurable", "outage"]
# How much of another's words a failure keeps.
QUOTED_CHARS = 600


class Policy(NamedTuple):
    retry: bool
    fall_back: bool
    stop: StopRule | None
    cure: str


POLICIES: dict[FailureKind, Policy] = {
    "auth": Policy(False, True, "incurable", "Check the key that the bundle's `key_env` or `key_file` names."),
    "region": Policy(False, True, "incurable", "The provider does not serve this region. Use another engine."),
    "quota": Policy(False, True, "incurable", "Top up the account, or raise its spending limit."),
    "config": Policy(False, True, "incurable", "Check the engine's `base_url`, `model` and `params`."),
    "not_installed": Policy(False, True, "incurable", "Install the program, or set the engine's `command`."),
    "unreachable": Policy(False, True, "incurable", "Check the engine's address, and that its server is running."),
    "rate_limit": Policy(True, True, "outage", "Lower --concurrency, or state the engine's `limits`."),
    "server": Policy(True, True, "outage", "The provider is failing. Wait for it to recover."),
    "timeout": Policy(True, True, "outage", "Raise the engine's `timeout_s`, or lower --concurrency."),
    "context": Policy(False, True, None, "Shorten the prompt or the history, or use a larger context window."),
    "filtered": Policy(False, False, None, "The provider's content filter refused this request."),
    "protocol": Policy(False, True, "outage", "Check that the address serves the API that the engine's `kind` names."),
}


class Failure(msgspec.Struct, frozen=True, omit_defaults=True):
    """A request or turn that gave no answer."""

    kind: FailureKind
    message: str
    status: int | None = None
    retry_after_s: float | None = None
    fix: str | None = None

    @property
    def policy(self) -> Policy:
        return POLICIES[self.kind]

    @property
    def cure(self) -> str:
        return self.fix or self.policy.cure

    @property
    def stop_rule(self) -> StopRule | None:
        """Which count of faults in a row this adds to. None for the refusal of one request by a working engine."""
        if self.kind == "protocol" and self.status is not None and 400 <= self.status < 500:
            return None
        return self.policy.stop

    def __str__(self) -> str:
        status = f" (HTTP {self.status})" if self.status else ""
        return f"{self.kind}{status}: {self.message}"
