"""What is particular to the agent CLIs. Each scenario must end alike on a stand-in and on the real program."""

import asyncio
import json
import sqlite3
import subprocess
from contextlib import AsyncExitStack, ExitStack, closing
from pathlib import Path

import pytest
from engines.harness import KEY, KEY_ENV
from engines.harness_cli import HARNESSES, REAL, Cli, without_the_shells_logins
from msgspec.structs import replace
from release.staging import TOKEN, gateway, until
from waiting import wait_until

from swapgate.agent.agent import Agent, Ask
from swapgate.api.conversations import conversations, delete_conversation
from swapgate.api.talking import Conversation, TurnFailed
from swapgate.core.spec.bundle import load_bundle
from swapgate.core.turn import Message
from swapgate.engines.cli.engine import describe
from swapgate.engines.pool import EnginePool

SHOP = """
from pathlib import Path

def note(text):
    with Path("notes.txt").open("a") as notes:
        notes.write(text)
    return "noted " + text

def dump():
    return "x " * 60_000 + "the-end"
"""
NOTE = {"name": "note", "parameters": {"properties": {"text": {"type": "string"}}}, "call": "shop.py:note"}
COUNTING = {"say": "answer-$count"}


def noting(text):
    return {"name": "note", "args": {"text": text}}


class Rig:
    """One CLI, its model, and a conversation that each `say` opens anew, as after a restart."""

    def __init__(self, cli, project, emulator, script):
        self.cli, self.project, self._emulator, self._script = cli, project, emulator, script
        self.server = emulator(COUNTING, key=KEY)
        self.engine = cli.engine(project, self.server) | {"retries": 0, "timeout_s": 90}
        self.home = project.folder / "home"
        self.is_claude = cli.kind == "claude-code"
        project.write("shop.py", SHOP)

    def play(self, *rules):
        self.server.play(self._script(*rules, key=KEY))

    def log_out(self):
        del self.engine["env"][self.cli.key_variable]

    def log_in(self):
        self.engine["env"][self.cli.key_variable] = f"${{{KEY_ENV}}}"

    def spare(self, *rules):
        """An API engine, and its server."""
        server = self._emulator(*rules)
        return {"kind": "openai", "base_url": server.base_url, "model": "spare", "retries": 0}, server

    def bundle(self, **keys):
        return self.project.write("bundle.yaml", {"engine": self.engine, **keys})

    def say(self, text, **keys):
        with Conversation(self.bundle(**keys), "chat") as conversation:
            try:
                return conversation.send(text).turn
            except TurnFailed as failed:
                return failed.reply.turn

    async def ask(self, *asks, **keys):
        async with AsyncExitStack() as stack:
            agent = await Agent.open(load_bundle(self.bundle(**keys)), await stack.enter_async_context(EnginePool()))
            return await asyncio.gather(*map(agent.answer, asks))

    @property
    def sent(self):
        """The last request that the model got."""
        return json.dumps(self.server.requests[-1].body, ensure_ascii=False)

    @property
    def session_files(self):
        return [*self.home.glob(".claude/projects/*/*.jsonl"), *self.home.glob(".codex/sessions/**/*.jsonl")]

    def shell(self, command):
        if self.is_claude:
            return {"name": "Bash", "args": {"command": command}}
        return {"name": "exec", "args": f"text(await tools.exec_command({{cmd: '{command}'}}))"}

    def reading(self, path):
        return {"name": "Read", "args": {"file_path": str(path)}} if self.is_claude else self.shell(f"cat {path}")

    def writing(self, path):
        write = {"name": "Write", "args": {"file_path": str(path), "content": "x"}}
        return write if self.is_claude else self.shell(f"touch {path}")


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    monkeypatch.setenv(KEY_ENV, KEY)
    with without_the_shells_logins():
        yield


@pytest.fixture(params=HARNESSES, ids=lambda cli: cli.name)
def rig(request, project, emulator, script):
    return Rig(request.param, project, emulator, script)


def processes_of(rig):
    """The command lines that name this test's private temporary folder."""
    listed = subprocess.run(["ps", "-Aww", "-o", "args="], capture_output=True, text=True, check=True).stdout
    return [line for line in listed.splitlines() if str(rig.project.folder / "scratch") in line]


def test_a_session_is_resumed_and_each_turn_has_its_own_usage(rig):
    rig.play(COUNTING | {"usage": {"input": 140, "cached": 40, "output": 7}})
    reminders = {"rules": [{"text": "Be brief."}]}
    first, second = (
        rig.say(text, prompt="the-rules", reminders=reminders) for text in ("question-one", "question-two")
    )
    assert first.session.id == second.session.id and rig.sent.count("the-rules") == 1
    assert [rig.sent.count(text) for text in ("question-one", "answer-1", "question-two")] == [1, 1, 1]
    assert [(c.usage.input, c.usage.cached_input, c.usage.output) for c in second.calls] == [(100, 40, 7)]
    if rig.is_claude:
        assert second.cost == pytest.approx(first.cost) and second.cost > 0 and second.calls[0].notional
    else:
        assert second.cost is None


def test_the_first_message_fails_for_lack_of_a_login(rig):
    rig.log_out()
    failed = rig.say("are-you-there")
    assert (failed.failure.kind, failed.answer, failed.session) == ("auth", "", None)
    assert "login" in failed.failure.cure
    rig.log_in()
    assert rig.say("are-you-there").failure is None
    assert rig.sent.count("are-you-there") == 1


def test_a_later_message_that_failed_is_not_doubled(rig):
    rig.play({"when": {"user": "question-two"}, "times": 1, "fault": "rate_limit"}, COUNTING)
    rig.say("question-one")
    assert rig.say("question-two").failure.kind == "rate_limit"
    assert rig.say("question-two").failure is None
    assert [rig.sent.count(text) for text in ("question-one", "answer-1", "question-two")] == [1, 1, 1]


def test_deleted_session_files_are_rebuilt_from_the_history(rig):
    first = rig.say("question-one")
    assert rig.session_files
    for file in rig.session_files:
        file.unlink()
    second = rig.say("question-two")
    assert (second.failure, len(second.calls)) == (None, 1) and second.session.id != first.session.id
    assert [rig.sent.count(text) for text in ("question-one", "answer-1", "question-two")] == [1, 1, 1]


@pytest.mark.parametrize("trouble", ["taken", "another id"])
def test_a_session_that_cannot_be_resumed_heals_on_the_next_message(rig, trouble):
    on_resume = {
        "taken": 'echo "Error: Session ID 315e2614-4849-45e1-8469-0f84b08fe1f4 is already in use." >&2; exit 1',
        "another id": 'for w; do shift; case $w in *resume|????????-????-*) ;; *) set -- "$@" "$w";; esac; done',
    }[trouble]
    program = f'case " $* " in *"resume "*) {on_resume};; esac\nexec {rig.engine["command"]} "$@"'
    rig.engine["command"] = ["/bin/sh", str(rig.project.write("troubled.sh", program))]
    first, second = rig.say("question-one"), rig.say("question-two")
    assert second.failure is None and second.session.id != first.session.id
    assert [rig.sent.count(text) for text in ("question-one", "answer-1", "question-two")] == [1, 1, 1]


def test_an_answer_that_the_guard_replaced_is_not_remembered(rig):
    rig.play({"times": 1, "say": "the-secret"}, COUNTING)
    guard = {"checks": {"forbid": ["the-secret"]}, "retries": 0, "safe_reply": "safe-reply"}
    assert rig.say("question-one", guard=guard).answer == "safe-reply"
    rig.say("question-two", guard=guard)
    assert "safe-reply" in rig.sent and "the-secret" not in rig.sent


def test_a_new_prompt_replaces_the_old_one(rig):
    rig.say("question-one", prompt="prompt-one")
    rig.say("question-two", prompt="prompt-two")
    assert [rig.sent.count(text) for text in ("prompt-one", "prompt-two", "question-one")] == [0, 1, 1]


@pytest.mark.parametrize("old", [False, True], ids=["exit 1", "exit 0"])
@pytest.mark.parametrize("kind", ["auth", "quota"])
def test_a_notice_is_a_failure_and_the_fallback_answers(rig, kind, old):
    if old and rig.cli.real:
        pytest.skip("the pinned version exits 1")
    rig.engine = rig.cli.engine(rig.project, rig.server, old)
    rig.play({"fault": "quota"})
    if kind == "auth":
        rig.log_out()
    turn = rig.say("hello", fallback=[rig.spare({"say": "from the spare"})[0]])
    assert (turn.answer, turn.engine) == ("from the spare", "openai/spare")
    assert [call.failure and call.failure.kind for call in turn.calls] == [kind, None]
    assert rig.server.count == (0 if rig.is_claude and kind == "auth" else 1)


def test_a_real_answer_may_quote_a_notice(rig):
    rig.play({"say": "Not logged in · Please run /login"})
    turn = rig.say("What does it print?")
    assert (turn.failure, turn.answer) == (None, "Not logged in · Please run /login")


@pytest.mark.parametrize("real", [False, True] if REAL else [False], ids=lambda real: f"claude-codex-real-{real}")
def test_one_conversation_crosses_every_kind_of_engine(project, emulator, script, real):
    claude, codex = (Rig(Cli(kind, real), project, emulator, script) for kind in ("claude-code", "codex"))
    api = Rig(Cli("codex"), project, emulator, script)
    api.engine, api.server = api.spare()
    said, sessions = [], []
    for number, rig in enumerate((claude, codex, api, claude)):
        rules = {"when": {"after": "note"}, "say": f"ответ-{number}"}, {"call": noting(f"fact{number}")}
        rig.server.play(script(*rules))
        turn = rig.say(f"вопрос-{number}", prompt="the-rules", tools=[NOTE])
        assert (turn.failure, turn.answer) == (None, f"ответ-{number}")
        said += [f"вопрос-{number}", f"noted fact{number}"]
        assert [rig.sent.count(text) for text in ("the-rules", *said)] == [1] * (len(said) + 1)
        said.append(turn.answer)
        # A session that was offered to the wrong engine would cost a run.
        assert len(turn.calls) == (2 if rig is api else 1)
        sessions += [turn.session.id] if turn.session else []
    assert len(set(sessions)) == 3
    assert (project.folder / "notes.txt").read_text() == "fact0fact1fact2fact3"


def test_swapgate_is_killed_in_the_middle_of_a_turn(rig):
    rig.play({"when": {"user": "question-lost"}, "fault": "hang"}, COUNTING)
    rig.say("question-one")
    (scratch := rig.project.folder / "scratch").mkdir()
    arguments = ("chat", rig.bundle(), "question-lost", "--conversation", "chat")
    with rig.project.start(*arguments, env={"TMPDIR": str(scratch)}) as chat, ExitStack() as stack:
        stack.callback(chat.kill)
        wait_until(lambda: rig.server.count == 2)
        alive = processes_of(rig)
        assert len(alive) >= 2 and not any(KEY in line or "question" in line for line in alive)
    wait_until(lambda: not processes_of(rig) and not list(scratch.iterdir()))
    assert rig.say("question-two").failure is None
    assert [rig.sent.count(text) for text in ("question-one", "answer-1", "question-lost")] == [1, 1, 0]


async def test_two_messages_at_once_are_both_answered_and_remembered(rig):
    bundle = rig.bundle()
    async with Conversation(bundle, "chat") as one, Conversation(bundle, "chat") as other:
        await asyncio.gather(one.send_async("question-one"), other.send_async("question-two"))
        await one.send_async("question-three")
    assert [rig.sent.count(text) for text in ("question-one", "answer-1", "question-two", "answer-2")] == [1] * 4
    assert rig.server.most_in_flight == 1


@pytest.mark.parametrize("text", ["--version", "/clear", "@{secret}", "слово word " * 32_000], ids=lambda t: t[:9])
def test_a_message_reaches_the_model_as_text(rig, text):
    text = text.format(secret=rig.project.write("secret.txt", "the-secret"))
    assert rig.say(text).answer == "answer-1"
    assert text.strip() in rig.sent and "the-secret" not in rig.sent


def test_a_passing_fault_is_retried_without_running_a_write_again(rig):
    rig.play(
        {"when": {"after": "note"}, "fault": "server"},
        {"when": {"user": "noted once"}, "say": "done"},
        {"call": noting("once")},
    )
    rig.engine["retries"] = 1
    turn = rig.say("Note it", tools=[NOTE])
    assert (turn.answer, len(turn.calls), rig.server.count) == ("done", 2, 3)
    assert (rig.project.folder / "notes.txt").read_text() == "once"


def test_an_address_that_refuses_connections_is_not_waited_for(rig, unused_tcp_port):
    for name in {"ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"} & rig.engine["env"].keys():
        rig.engine["env"][name] = f"http://127.0.0.1:{unused_tcp_port}"
    assert rig.say("hello").failure.kind == "unreachable"


async def test_a_turn_that_nothing_follows_leaves_no_session_and_two_run_at_once(rig):
    rig.play(COUNTING | {"latency_ms": 300})
    turns = await rig.ask(*[Ask("hello")] * 3)
    assert [(turn.failure, turn.session) for turn in turns] == [(None, None)] * 3
    assert not rig.session_files and rig.server.most_in_flight <= 2


async def test_another_engines_session_is_not_offered(rig):
    [first] = await rig.ask(Ask("question-one", sessions=()))
    history = (Message("user", "question-one"), *first.as_messages())
    [second] = await rig.ask(Ask("question-two", history, sessions=(replace(first.session, engine="other"),)))
    assert second.session.id != first.session.id and rig.sent.count("question-one") == 1


def test_the_round_limit_ends_the_turn_before_its_last_write(rig):
    rig.play(*({"when": {"round": n}, "call": noting(str(n))} for n in (1, 2, 3)))
    turn = rig.say("Go on", tools=[NOTE], max_rounds=2)
    assert (turn.failure, turn.finish, turn.session) == (None, "rounds", None)
    assert [(use.round, use.ran) for use in turn.tools] == [(1, True), (2, False)]
    assert (rig.project.folder / "notes.txt").read_text() == "1"


async def test_calls_made_together_and_remarks_are_recorded(rig):
    rig.play({"when": {"after": "note"}, "say": "Done."}, {"say": "One moment.", "call": [noting("a"), noting("b")]})
    pieces = []

    async def on_text(piece):
        pieces.append(piece)

    [turn] = await rig.ask(Ask("Note both", on_text=on_text), tools=[NOTE])
    assert (turn.said, "".join(pieces)) == (("One moment.", "Done."), "One moment.\n\nDone.")
    # Codex does not tell where one reply of the model ends.
    assert [(use.result, use.round) for use in turn.tools] == [("noted a", 1), ("noted b", 1 if rig.is_claude else 2)]


def test_a_long_tool_result_reaches_the_model_whole(rig):
    rig.play({"when": {"after": "dump"}, "say": "done"}, {"call": {"name": "dump"}})
    assert rig.say("Go", tools=[{"name": "dump", "call": "shop.py:dump"}]).answer == "done"
    assert rig.sent.count("x ") >= 60_000


def test_the_bench_grades_it_with_fixtures(rig):
    rig.play({"when": {"after": "note"}, "say": "$result"}, {"call": noting("a")})
    case = {"id": "one", "input": "Note it", "expect_tools": [noting("a")], "expect_any": ["from the fixture"]}
    suite = rig.project.suite([case], fixtures={"note": {"result": "from the fixture"}})
    figures = rig.project.cli("run", suite, rig.bundle(tools=[NOTE]), "--json", code=0).json["bundles"]["bundle"]
    assert (figures["successes"], figures["currency"]) == (1, "USD" if rig.is_claude else None)
    assert not (rig.project.folder / "notes.txt").exists()


@pytest.mark.parametrize(
    ("files", "reads", "writes", "writes_outside"),
    [("none", False, False, False), ("read", True, False, False), ("write", True, True, False), ("full", *[True] * 3)],
)
def test_each_mode_gives_its_rights_and_no_more(rig, files, reads, writes, writes_outside):
    inside, outside = rig.project.write("work/in.txt", "the-content"), rig.project.folder / "out.txt"
    calls = [rig.reading(inside), rig.writing(inside.with_name("new.txt")), rig.writing(outside)]
    calls.append(rig.shell(f"touch {outside}"))
    rig.play(*({"when": {"round": n}, "call": call} for n, call in enumerate(calls, 1)), COUNTING)
    rig.engine |= {"workdir": "work"} | ({} if files == "none" else {"permissions": {"files": files}})
    turn = rig.say("Try")
    assert turn.failure is None
    seen = ("the-content" in rig.sent, inside.with_name("new.txt").exists(), outside.exists())
    assert seen == (reads, writes, writes_outside)
    assert any(use.writes and use.ok for use in turn.tools) == writes


def test_without_a_workdir_it_writes_in_a_folder_of_its_own(rig):
    rig.play({"call": rig.writing("new.txt")}, COUNTING)
    rig.engine["permissions"] = {"files": "write"}
    assert [use.ok for use in rig.say("Write").tools] == [True]
    assert not list(rig.project.folder.rglob("new.txt"))


async def test_reading_outside_the_workdir_is_stopped_or_owned_up_to(rig):
    rig.play({"call": rig.reading(rig.project.write("out.txt", "the-content"))}, COUNTING)
    rig.engine["permissions"] = {"files": "read"}
    await rig.ask(Ask("Read"))
    leaks = (await describe(load_bundle(rig.bundle()).engine)).leaks
    assert ("the-content" in rig.sent) == any("any file" in leak for leak in leaks) == (not rig.is_claude)


def test_rights_are_set_again_on_resume(rig):
    target = rig.project.write("work/in.txt", "").with_name("new.txt")
    rig.play({"when": {"user": "Write"}, "call": rig.writing(target)}, COUNTING)
    rig.engine |= {"workdir": "work", "permissions": {"files": "full"}}
    first = rig.say("hello")
    rig.engine["permissions"] = {"files": "read"}
    assert rig.say("Write").session.id == first.session.id
    assert not target.exists()


def test_a_list_of_tools_is_exact(rig):
    if not rig.is_claude:
        pytest.skip("Codex is refused a list")
    inside = rig.project.write("work/in.txt", "the-content")
    calls = [rig.reading(inside), rig.shell(f"cat {inside}"), rig.writing(inside.with_name("new.txt"))]
    rig.play({"call": calls}, COUNTING)
    rig.engine |= {"workdir": "work", "permissions": {"allow": ["Write"]}}
    turn = rig.say("Try")
    assert [(use.name, use.ran) for use in turn.tools] == [("Read", False), ("Bash", False), ("Write", True)]
    assert "the-content" not in rig.sent and inside.with_name("new.txt").exists()


def test_ambient_instructions_and_settings_stay_out(rig, monkeypatch):
    for name in ("work/CLAUDE.md", "work/AGENTS.md", "home/.claude/CLAUDE.md"):
        rig.project.write(name, "ambient-rule")
    config = rig.home / ".codex/config.toml"
    config.write_text(f'{config.read_text()}developer_instructions = "ambient-rule"\nmodel = "ambient-model"\n')
    rig.project.write("home/.claude/settings.json", {"model": "ambient-model"})
    monkeypatch.setenv("ANTHROPIC_MODEL", "ambient-model")
    rig.engine |= {"workdir": "work", "permissions": {"files": "read"}}
    assert rig.say("hello").failure is None
    assert "ambient-" not in rig.sent


@pytest.mark.parametrize("way", ["stored", "settings"])
def test_isolation_does_not_hide_the_login(rig, way):
    rig.log_out()
    if rig.is_claude:
        helper = f"cat {rig.project.write('key.txt', KEY)}"
        login = {"apiKeyHelper": helper} if way == "stored" else {"env": {"ANTHROPIC_AUTH_TOKEN": KEY}}
        rig.project.write("home/.claude/settings.json", login)
    elif way == "stored":
        rig.project.write("home/.codex/auth.json", {"OPENAI_API_KEY": KEY})
    else:
        address, config = rig.engine["env"].pop("OPENAI_BASE_URL"), rig.home / ".codex/config.toml"
        provider = f'name = "Ours"\nbase_url = "{address}"\nexperimental_bearer_token = "{KEY}"\n'
        config.write_text(f'{config.read_text()}model_provider = "ours"\n[model_providers.ours]\n{provider}')
    program = f'echo "$@" > {rig.project.folder}/argv.txt; exec {rig.engine["command"]} "$@"'
    rig.engine["command"] = ["/bin/sh", str(rig.project.write("logging.sh", program))]
    assert rig.say("hello").answer == "answer-1"
    assert KEY not in Path("argv.txt").read_text() and KEY.encode() not in rig.project.stored_bytes()


async def test_it_tells_its_version_who_pays_and_what_leaks(rig):
    rig.project.write("home/.codex/AGENTS.md", "global-rule")
    found = await describe(load_bundle(rig.bundle()).engine)
    assert found.version.count(".") == 2 and found.payer == f"the API key from {rig.cli.key_variable}"
    await rig.ask(Ask("hello"))
    assert any("AGENTS.md" in leak for leak in found.leaks) == ("global-rule" in rig.sent) == (not rig.is_claude)
    rig.log_out()
    assert (await describe(load_bundle(rig.bundle()).engine)).payer is None


def test_a_missing_program_names_its_cure(rig):
    rig.engine["command"] = "./bin/gone"
    failure = rig.say("hello").failure
    assert failure.kind == "not_installed" and "npm install" in failure.cure


@pytest.mark.parametrize("whole_blocks", [False, True], ids=["inside a block", "after a block"])
def test_a_reply_that_broke_off_is_no_answer_and_its_cost_is_unknown(rig, whole_blocks):
    rig.play({"say": "The first half of it, and more", "fault": "cut"})
    if whole_blocks and rig.is_claude:
        message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": []}
        events = [
            {"type": "message_start", "message": message | {"usage": {"input_tokens": 9, "output_tokens": 1}}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "The first half"}},
            {"type": "content_block_stop", "index": 0},
        ]
        body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        rig.play({"raw": {"headers": {"Content-Type": "text/event-stream"}, "body": body}})
    turn = rig.say("hello")
    assert (turn.answer, turn.finish, turn.failure and turn.failure.kind, turn.cost) == ("", "broken", "server", None)


async def test_the_gateways_retention_deletes_a_conversations_sessions(rig, monkeypatch):
    monkeypatch.setenv("SWAPGATE_TOKEN", TOKEN)
    async with gateway(rig.bundle()) as client:
        assert (await client.say("hello", "served")).status == 200
    assert rig.session_files
    async with gateway(rig.bundle(), keep_days=1e-9):
        await until(lambda: not conversations())
    assert not rig.session_files


def test_deleting_a_conversation_deletes_its_sessions_and_no_other(rig, monkeypatch):
    with Conversation(rig.bundle(), "other") as other:
        other.send("stays")
    kept = rig.session_files
    rig.play({"times": 1, "fault": "server"}, COUNTING)
    assert [bool(rig.say(text).failure) for text in ("private-1", "private-2")] == [True, False]
    assert len(rig.session_files) == 3
    monkeypatch.delenv(KEY_ENV)
    delete_conversation("chat")
    assert rig.session_files == kept and b"private-" not in rig.project.stored_bytes()
    for database in rig.home.glob(".codex/*.sqlite"):
        with closing(sqlite3.connect(database)) as connection:
            assert "private-" not in "".join(connection.iterdump())


def test_a_forgotten_note_does_not_live_on_in_the_session(rig):
    with Conversation(rig.bundle(), "chat") as conversation:
        conversation.remember("kept-note")
        conversation.send("one")
        assert "kept-note" in rig.sent
        conversation.forget()
        conversation.send("two")
    assert "kept-note" not in rig.sent and "answer-1" in rig.sent
