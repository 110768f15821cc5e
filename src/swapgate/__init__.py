"""Change the model, prompt or tools behind an LLM agent, and know that it is safe."""

# Names load on first use, so that the command line and pytest start quickly.
lazy from swapgate.api.capturing import capture
lazy from swapgate.api.conversations import conversations, delete_conversation, export_conversation, import_conversation
lazy from swapgate.api.deciding import decide
lazy from swapgate.api.diagnosing import doctor, doctor_async
lazy from swapgate.api.emulating import emulate, emulate_async
lazy from swapgate.api.examples import write_example
lazy from swapgate.api.files import check
lazy from swapgate.api.grading import grade, grade_async, regrade, regrade_async
lazy from swapgate.api.importing import import_promptfoo
lazy from swapgate.api.releasing import (
    effects,
    finish_release,
    promote_release,
    rehearse_release,
    rehearse_release_async,
    release_status,
    rollback_card,
    rollback_release,
    rollback_release_async,
    start_release,
)
lazy from swapgate.api.reporting import write_report
lazy from swapgate.api.results import export, results, runs, trials
lazy from swapgate.api.reviewing import add_review, clear_review, review_queue, review_scores, save_example
lazy from swapgate.api.running import compare, compare_async, resume, resume_async, run, run_async
lazy from swapgate.api.schemas import json_schema, write_schemas
lazy from swapgate.api.serving import serve
lazy from swapgate.api.talking import Bot, Conversation, Reply, TurnFailed
lazy from swapgate.api.viewing import view
lazy from swapgate.api.watching import blame, blame_async, watch, watch_async
lazy from swapgate.bench.authoring.editing import add_case, add_example
lazy from swapgate.bench.playing.running import RunStopped
lazy from swapgate.bench.results import Results
lazy from swapgate.bench.suites import load_suite
lazy from swapgate.core.errors import BadInput, Refused, SwapgateError, Unfinished
lazy from swapgate.core.spec.bundle import load_bundle
lazy from swapgate.core.spec.experiment import Gate
lazy from swapgate.core.trial import Trial
lazy from swapgate.core.turn import Turn

__all__ = [
    "BadInput",
    "Bot",
    "Conversation",
    "Gate",
    "Refused",
    "Reply",
    "Results",
    "RunStopped",
    "SwapgateError",
    "Trial",
    "Turn",
    "TurnFailed",
    "Unfinished",
    "add_case",
    "add_example",
    "add_review",
    "blame",
    "blame_async",
    "capture",
    "check",
    "clear_review",
    "compare",
    "compare_async",
    "conversations",
    "decide",
    "delete_conversation",
    "doctor",
    "doctor_async",
    "effects",
    "emulate",
    "emulate_async",
    "export",
    "export_conversation",
    "finish_release",
    "grade",
    "grade_async",
    "import_conversation",
    "import_promptfoo",
    "json_schema",
    "load_bundle",
    "load_suite",
    "promote_release",
    "regrade",
    "regrade_async",
    "rehearse_release",
    "rehearse_release_async",
    "release_status",
    "results",
    "resume",
    "resume_async",
    "review_queue",
    "review_scores",
    "rollback_card",
    "rollback_release",
    "rollback_release_async",
    "run",
    "run_async",
    "runs",
    "save_example",
    "serve",
    "start_release",
    "trials",
    "view",
    "watch",
    "watch_async",
    "write_example",
    "write_report",
    "write_schemas",
]
