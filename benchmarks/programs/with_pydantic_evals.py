"""The workload in pydantic-evals, on its fastest path, the direct model call: BASE_URL IN_FLIGHT MODE"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from pydantic_ai import Agent
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.messages import ModelRequest, SystemPromptPart, UserPromptPart
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains, Evaluator
from pydantic_evals.reporting import EvaluationReportAdapter

MODE = sys.argv[3]
PROMPT = Path("prompt.md").read_text()
MODEL = OpenAIChatModel(
    "tools" if MODE == "tools" else "plain", provider=OpenAIProvider(base_url=sys.argv[1], api_key="made-up-key")
)


@dataclass
class NoPromise(Evaluator):
    def evaluate(self, ctx):
        return "guarantee" not in ctx.output.lower()


@dataclass
class Short(Evaluator):
    def evaluate(self, ctx):
        return len(ctx.output) <= 700


def get_order(order_id: str) -> str:
    return f"{order_id} has shipped"


AGENT = Agent(MODEL, system_prompt=PROMPT, tools=[get_order]) if MODE == "tools" else None


async def answer(question):
    if AGENT:
        return (await AGENT.run(question)).output
    messages = [ModelRequest(parts=[SystemPromptPart(PROMPT), UserPromptPart(question)])]
    if MODE == "plain":
        return (await model_request(MODEL, messages)).parts[0].content
    async with model_request_stream(MODEL, messages) as stream:
        async for _ in stream:
            pass
    return stream.get().parts[0].content


questions = json.loads(Path("questions.json").read_text())
dataset = Dataset(
    name="orders",
    cases=[Case(name=f"case-{number}", inputs=question) for number, question in enumerate(questions)],
    evaluators=[Contains("shipped", case_sensitive=False), NoPromise(), Short()],
)
report = dataset.evaluate_sync(answer, max_concurrency=int(sys.argv[2]), progress=False)
Path("report.json").write_bytes(EvaluationReportAdapter.dump_json(report))
assert len(report.cases) == len(questions) and report.averages().assertions == 1
