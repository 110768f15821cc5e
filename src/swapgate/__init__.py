"""Change the model, prompt or tools behind an LLM agent, and know that it is safe."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swapgate.api.capturing import capture as capture
    from swapgate.api.conversations import conversations as conversations
    from swapgate.api.conversations import delete_conversation as delete_conversation
    from swapgate.api.conversations import export_conversation as export_conversation
    from swapgate.api.conversations import import_conversation as import_conversation
    from swapgate.api.deciding import decide as decide
    from swapgate.api.diagnosing import doctor as doctor
    from swapgate.api.diagnosing import doctor_async as doctor_async
    from swapgate.api.emulating import emulate as emulate
    from swapgate.api.emulating import emulate_async as emulate_async
    from swapgate.api.examples import write_example as write_example
    from swapgate.api.files import check as check
    from swapgate.api.grading import grade as grade
    from swapgate.api.grading import grade_async as grade_async
    from swapgate.api.grading import regrade as regrade
    from swapgate.api.grading import regrade_async as regrade_async
    from swapgate.api.importing import import_promptfoo as import_promptfoo
    from swapgate.api.releasing import effects as effects
    from swapgate.api.releasing import finish_release as finish_release
    from swapgate.api.releasing import promote_release as promote_release
    from swapgate.api.releasing import rehearse_release as rehearse_release
    from swapgate.api.releasing import rehearse_release_async as rehearse_release_async
    from swapgate.api.releasing import release_status as release_status
    from swapgate.api.releasing import rollback_card as rollback_card
    from swapgate.api.releasing import rollback_release as rollback_release
    from swapgate.api.releasing import rollback_release_async as rollback_release_async
    from swapgate.api.releasing import start_release as start_release
    from swapgate.api.reporting import write_report as write_report
    from swapgate.api.results import export as export
    from swapgate.api.results import results as results
    from swapgate.api.results import runs as runs
    from swapgate.api.results import trials as trials
    from swapgate.api.reviewing import add_review as add_review
    from swapgate.api.reviewing import clear_review as clear_review
    from swapgate.api.reviewing import review_queue as review_queue
    from swapgate.api.reviewing import review_scores as review_scores
    from swapgate.api.reviewing import save_example as save_example
    from swapgate.api.running import compare as compare
    from swapgate.api.running import compare_async as compare_async
    from swapgate.api.running import resume as resume
    from swapgate.api.running import resume_async as resume_async
    from swapgate.api.running import run as run
    from swapgate.api.running import run_async as run_async
    from swapgate.api.schemas import json_schema as json_schema
    from swapgate.api.schemas import write_schemas as write_schemas
    from swapgate.api.serving import serve as serve
    from swapgate.api.talking import Bot as Bot
    from swapgate.api.talking import Conversation as Conversation
    from swapgate.api.talking import Reply as Reply
    from swapgate.api.talking import TurnFailed as TurnFailed
    from swapgate.api.viewing import view as view
    from swapgate.api.watching import blame as blame
    from swapgate.api.watching import blame_async as blame_async
    from swapgate.api.watching import watch as watch
    from swapgate.api.watching import watch_async as watch_async
    from swapgate.bench.authoring.editing import add_case as add_case
    from swapgate.bench.authoring.editing import add_example as add_example
    from swapgate.bench.playing.running import RunStopped as RunStopped
    from swapgate.bench.results import Results as Results
    from swapgate.bench.suites import load_suite as load_suite
    from swapgate.core.errors import BadInput as BadInput
    from swapgate.core.errors import Refused as Refused
    from swapgate.core.errors import SwapgateError as SwapgateError
    from swapgate.core.errors import Unfinished as Unfinished
    from swapgate.core.spec.bundle import load_bundle as load_bundle
    from swapgate.core.spec.experiment import Gate as Gate
    from swapgate.core.trial import Trial as Trial
    from swapgate.core.turn import Turn as Turn

# Names load on first use, so that the command line and pytest start quickly.
_HOMES = {
    "api.capturing": "capture",
    "api.conversations": "conversations delete_conversation export_conversation import_conversation",
    "api.deciding": "decide",
    "api.diagnosing": "doctor doctor_async",
    "api.emulating": "emulate emulate_async",
    "api.examples": "write_example",
    "api.files": "check",
    "api.grading": "grade grade_async regrade regrade_async",
    "api.importing": "import_promptfoo",
    "api.releasing": (
        "effects finish_release promote_release rehearse_release rehearse_release_async release_status "
        "rollback_card rollback_release rollback_release_async start_release"
    ),
    "api.reporting": "write_report",
    "api.results": "export results runs trials",
    "api.reviewing": "add_review clear_review review_queue review_scores save_example",
    "api.running": "compare compare_async resume resume_async run run_async",
    "api.schemas": "json_schema write_schemas",
    "api.serving": "serve",
    "api.talking": "Bot Conversation Reply TurnFailed",
    "api.viewing": "view",
    "api.watching": "blame blame_async watch watch_async",
    "bench.authoring.editing": "add_case add_example",
    "bench.results": "Results",
    "bench.playing.running": "RunStopped",
    "bench.suites": "load_suite",
    "core.errors": "BadInput Refused SwapgateError Unfinished",
    "core.spec.bundle": "load_bundle",
    "core.spec.experiment": "Gate",
    "core.trial": "Trial",
    "core.turn": "Turn",
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOME_OF)

    def __getattr__(name: str) -> Any:
        if name not in _HOME_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
