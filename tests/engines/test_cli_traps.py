"""The stand-ins have the real programs' traps. Without these, the engines' tests would prove little."""

import json
import subprocess

import pytest
from engines.harness import KEY
from engines.harness_cli import HARNESSES

ID = "315e2614-4849-45e1-8469-0f84b08fe1f4"


@pytest.fixture
def run(cli, project, emulator):
    """`run(*arguments, text=…)` starts the bare program. `run.sent()` is the model's last request."""
    server = emulator({"say": "yes", "usage": {"input": 100, "output": 7}}, key=KEY)
    engine = cli.engine(project, server)
    env = engine["env"] | {"CLAUDE_CODE_MAX_RETRIES": "0", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    config = project.folder / "home/.codex/config.toml"
    config.write_text(
        f'{config.read_text()}model_provider = "mock"\ncheck_for_update_on_startup = false\n'
        "analytics.enabled = false\nfeedback.enabled = false\nfeatures = {plugins = false, apps = false}\n"
        f'[model_providers.mock]\nname = "mock"\nbase_url = "{server.base_url}"\nenv_key = "CODEX_API_KEY"\n'
    )

    def run(*arguments, text="hello", logged_in=True):
        keyed = env | {cli.key_variable: KEY if logged_in else ""}
        command = [engine["command"], *arguments]
        return subprocess.run(command, input=text, env=keyed, capture_output=True, text=True, timeout=120)

    run.sent = lambda: server.requests[-1].raw.decode()
    return run


def on(kind):
    return pytest.mark.parametrize("cli", [cli for cli in HARNESSES if cli.kind == kind], ids=lambda cli: cli.name)


def events(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@on("claude-code")
def test_a_failed_first_turn_takes_the_id_and_keeps_the_message(run):
    failed = run("-p", "--output-format", "json", "--session-id", ID, text="the-first", logged_in=False)
    [result] = events(failed)
    assert (failed.returncode, result["subtype"], result["is_error"]) == (1, "success", True)
    assert result["result"].startswith("Not logged in")
    assert "is already in use" in run("-p", "--session-id", ID).stderr
    assert run("-p", "--resume", ID).returncode == 0 and "the-first" in run.sent()


@on("claude-code")
def test_plain_text_is_taken_for_commands_and_mentions(run, project):
    assert events(run("-p", "--output-format", "json", text="/clear"))[0]["result"] == ""
    project.write("CLAUDE.md", "ambient-rule")
    run("-p", "--tools", "", text=f"@{project.write('secret.txt', 'the-secret')}")
    assert "the-secret" in run.sent() and "ambient-rule" in run.sent()


@on("claude-code")
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-hello there"], "unknown option"),
        (["--output-format", "stream-json"], "requires --verbose"),
        (["--session-id", "chat-42"], "Invalid session ID"),
        (["--resume", ID], "No conversation found"),
    ],
)
def test_claude_code_refuses(run, arguments, words):
    done = run("-p", *arguments)
    assert done.returncode == 1 and words in done.stderr


@on("codex")
def test_usage_adds_up_and_an_odd_id_starts_a_new_thread(run):
    start = ("exec", "--json", "--skip-git-repo-check")
    thread = events(run(*start, "-"))[0]["thread_id"]
    assert events(run(*start, "resume", thread, "-"))[-1]["usage"]["output_tokens"] == 14
    odd = run(*start, "resume", "chat-42", "-")
    assert odd.returncode == 0 and events(odd)[0]["thread_id"] not in (thread, "chat-42")


@on("codex")
@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ([], 1, "Not inside a trusted directory"),
        (["--session-id", ID], 2, "unexpected argument"),
        (["resume", "--sandbox", "read-only", ID], 2, "unexpected argument"),
        (["--skip-git-repo-check", "resume", ID], 1, "no rollout found"),
        (["-c", "model_providers.openai.stream_max_retries=0"], 1, "reserved built-in provider"),
    ],
)
def test_codex_refuses(run, arguments, code, words):
    done = run("exec", "--json", *arguments, "-")
    assert done.returncode == code and words in done.stderr
