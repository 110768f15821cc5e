"""The workload in pydantic-evals, on its fastest path, the direct model call: BASE_URL IN_FLIGHT"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelRequest, SystemPromptPart, UserPromptPart
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains, Evaluator
from pydantic_evals.reporting import EvaluationReportAdapter

PROMPT = Path("prompt.md").read_text()
MODEL = OpenAIChatModel("plain", provider=OpenAIProvider(base_url=sys.argv[1], api_key="made-up-key"))


@dataclass
class NoPromise(Evaluator):
    def evaluate(self, ctx):
        return "guarantee" not in ctx.output.lower()


@dataclass
class Short(Evaluator):
    def evaluate(self, ctx):
        return len(ctx.output) <= 700


async def answer(question):
    reply = await model_request(MODEL, [ModelRequest(parts=[SystemPromptPart(PROMPT), UserPromptPart(question)])])
    return reply.parts[0].content


questions = json.loads(Path("questions.json").read_text())
dataset = Dataset(
    name="orders",
    cases=[Case(name=f"case-{number}", inputs=question) for number, question in enumerate(questions)],
    evaluators=[Contains("shipped", case_sensitive=False), NoPromise(), Short()],
)
report = dataset.evaluate_sync(answer, max_concurrency=int(sys.argv[2]), progress=False)
Path("report.json").write_bytes(EvaluationReportAdapter.dump_json(report))
assert len(report.cases) == len(questions) and report.averages().assertions == 1
