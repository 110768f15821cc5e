"""The most that a plan can spend, worked out before any call."""

import msgspec

from swapgate.bench.plans import Plan
from swapgate.core.money import format_money
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.suite import Case

# What a round's tool results are taken to be, since a function's cannot be known beforehand.
TOOL_RESULT_BYTES = 2000
_FRAMING_TOKENS = 16


def describe_ceiling(plan: Plan) -> str:
    trials = plan.trials * len(plan.cases)
    sums: dict[str, float] = {}
    unbounded = []
    for bundle in plan.bundles:
        engine = bundle.engine
        if engine.price is None or engine.output_limit is None:
            unbounded.append(f"{bundle.name} has no {'`price`' if engine.price is None else '`max_tokens`'}")
        else:
            most = plan.trials * _one_pass(plan, bundle, engine.output_limit)
            sums[engine.price.currency] = sums.get(engine.price.currency, 0.0) + most
    text = f"At most {trials * len(plan.bundles):,} trials"
    if unbounded:
        return f"{text}. The most they can cost is unknown: {', '.join(unbounded)}."
    money = " and ".join(format_money(amount, currency) for currency, amount in sums.items())
    return f"{text} and {money}, if every turn takes all its rounds and tokens, with nothing cached or retried."


def _one_pass(plan: Plan, bundle: Bundle, output_limit: int) -> float:
    """A token is at least a byte, so bytes bound the input."""
    price = bundle.engine.price
    assert price is not None
    fixed = len(bundle.prompt.encode()) + len(msgspec.json.encode(bundle.tools))
    rounds = bundle.max_rounds if bundle.tool_names else 1
    growth = output_limit + (TOOL_RESULT_BYTES if bundle.tool_names else 0)
    dearest_tool = max((tool.cost for tool in bundle.tools), default=0.0)
    most = 0.0
    for case in plan.cases:
        requests = rounds * len(case.questions)
        sent = requests * (fixed + _bytes_of(case)) + growth * requests * (requests - 1) / 2
        most += (sent * max(price.input, price.cache_write or 0) + requests * output_limit * price.output) / 1e6
        most += requests * dearest_tool
    return most


def _bytes_of(case: Case) -> int:
    texts = [*(message.content for message in case.history), *case.questions]
    return sum(len(text.encode()) + _FRAMING_TOKENS for text in texts)
