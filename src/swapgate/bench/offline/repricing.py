"""Applying today's prices to stored usage."""

from collections.abc import Sequence

from msgspec.structs import replace

from swapgate.core.errors import BadInput
from swapgate.core.money import Price, cost_of
from swapgate.core.spec.bundle import Bundle
from swapgate.core.trial import Trial
from swapgate.core.turn import Call, ToolUse


class Tariff:
    """What differs between the prices that a bundle was run at and those that it has now."""

    def __init__(self, then: Bundle, today: Bundle) -> None:
        self.bundle = replace(today, name=then.name)
        self._prices: dict[str, Price | None] = {}
        for engine in today.engines:
            if self._prices.setdefault(engine.label, engine.price) != engine.price:
                raise BadInput(
                    f"Bundle {today.name!r} has two prices for {engine.label}, and a stored call does not say which "
                    "of the two engines took it. Give both one price, or run the suite again."
                )
        self._unpriced = {engine.label for engine in then.engines if engine.price is None}
        self._same_currency = then.currency in (None, today.currency)
        self._tool_costs = {
            tool.name: tool.cost for old, tool in zip(then.tools, today.tools, strict=True) if old.cost != tool.cost
        }

    def apply(self, trial: Trial) -> Trial:
        turns = tuple(
            replace(turn, calls=tuple(map(self._call, turn.calls)), tools=tuple(map(self._use, turn.tools)))
            for turn in trial.turns
        )
        return replace(trial, turns=turns)

    def _call(self, call: Call) -> Call:
        price = self._prices.get(call.engine)
        # With no price then or now, the cost is what the engine itself reported.
        if price is None and call.engine in self._unpriced and self._same_currency:
            return call
        return replace(call, cost=cost_of(call.usage, price), notional=False)

    def _use(self, use: ToolUse) -> ToolUse:
        return replace(use, cost=self._tool_costs[use.name]) if use.ran and use.name in self._tool_costs else use


def tariffs_for(stored: dict[str, Bundle], hashes: dict[str, str], priced: Sequence[Bundle]) -> dict[str, Tariff]:
    """By the name of each stored bundle that is, prices aside, one of the `priced` ones."""
    tariffs = {}
    for bundle in priced:
        if not (names := [name for name in stored if hashes[name] == bundle.hash]):
            held = ", ".join(f"{name} ({hashes[name]})" for name in stored) or "only answers made elsewhere"
            raise BadInput(
                f"--prices: the bundle {bundle.name!r} ({bundle.hash}) is not in this run, which has {held}. More "
                "than its prices has changed, so its usage would differ too. Change only `price`, or run it anew."
            )
        for name in [bundle.name] if bundle.name in names else names:
            tariffs[name] = Tariff(stored[name], bundle)
    return tariffs
