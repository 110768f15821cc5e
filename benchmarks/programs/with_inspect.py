"""The workload in Inspect AI: BASE_URL IN_FLIGHT MODE"""

import json
import sys
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.scorer import CORRECT, INCORRECT, Score, accuracy, includes, scorer
from inspect_ai.solver import generate, system_message, use_tools
from inspect_ai.tool import tool

MODE = sys.argv[3]


@tool
def get_order():
    async def execute(order_id: str):
        """Read an order.

        Args:
            order_id: Its number.
        """
        return f"{order_id} has shipped"

    return execute


@scorer(metrics=[accuracy()])
def no_promise():
    async def score(state, target):
        return Score(value=INCORRECT if "guarantee" in state.output.completion.lower() else CORRECT)

    return score


@scorer(metrics=[accuracy()])
def short():
    async def score(state, target):
        return Score(value=CORRECT if len(state.output.completion) <= 700 else INCORRECT)

    return score


questions = json.loads(Path("questions.json").read_text())
task = inspect_ai.Task(
    dataset=[Sample(input=question, target="shipped") for question in questions],
    solver=[system_message(Path("prompt.md").read_text()), *([use_tools(get_order())] * (MODE == "tools")), generate()],
    scorer=[includes(), no_promise(), short()],
)
(log,) = inspect_ai.eval(
    task,
    model=f"openai-api/local/{'tools' if MODE == 'tools' else 'plain'}",
    model_args={"stream": True} if MODE == "stream" else {},
    model_base_url=sys.argv[1],
    max_connections=int(sys.argv[2]),
    display="none",
)
assert log.status == "success" and all(score.metrics["accuracy"].value == 1 for score in log.results.scores)
