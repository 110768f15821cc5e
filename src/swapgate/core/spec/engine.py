"""What every kind of engine states."""

import re
from typing import Annotated, Any, ClassVar

import msgspec

from swapgate.core.digest import digest
from swapgate.core.money import Price
from swapgate.core.secrets import REFERENCE
from swapgate.core.spec.fields import Positive, Seconds, Spec


class Limits(Spec, frozen=True):
    """The provider's own limits, which are then never exceeded."""

    requests_per_minute: Annotated[float, msgspec.Meta(gt=0)] | None = None
    in_flight: Positive | None = None


class BaseEngine(Spec, frozen=True, kw_only=True, tag_field="kind"):
    # The file under `engines/` whose `open_engine` serves this kind.
    module: ClassVar[str]
    # Prices and the places of keys and certificates do not decide an answer.
    outside_hash: ClassVar[tuple[str, ...]] = ("price", "key_env", "key_file", "ca_bundle")

    price: Price | None = None
    timeout_s: Seconds = 120
    retries: Annotated[int, msgspec.Meta(ge=0, le=10)] = 2
    limits: Limits | None = None

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def label(self) -> str:
        """A short name for records and messages."""
        return self.kind

    @property
    def host(self) -> str | None:
        """Where users' text is sent, or None when it stays in this process."""
        return None

    @property
    def account(self) -> str:
        """The same for engines that share their faults and their rate limits."""
        return digest(self)

    @property
    def currency(self) -> str | None:
        return self.price.currency if self.price else None

    @property
    def output_limit(self) -> int | None:
        """The most tokens that one request can produce, where that is known."""
        return None

    @property
    def reports_tools(self) -> bool:
        return True

    @property
    def has_own_tools(self) -> bool:
        """Whether it can call tools that the bundle does not declare."""
        return False

    @property
    def has_real_effects(self) -> bool:
        """Whether a turn can change the world other than through the bundle's tools."""
        return False

    @property
    def can_be_rerun(self) -> bool:
        """Whether the stored bundle is all that it takes to run the agent again as it was."""
        return True

    @property
    def simulated(self) -> bool:
        return False

    def identity(self) -> dict[str, Any]:
        """The settings that decide an answer."""
        content = {key: value for key, value in msgspec.to_builtins(self).items() if key not in self.outside_hash}
        for field in ("headers", "env"):
            if field in content:
                content[field] = without_key_places(content[field])
        return content


def without_key_places(settings: dict[str, str]) -> dict[str, str]:
    return {
        name: REFERENCE.sub(lambda found: "".join(re.findall(r"~\w{4}$", found[1])) or "${}", text)
        for name, text in settings.items()
    }
