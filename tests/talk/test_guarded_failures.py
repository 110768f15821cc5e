import pytest

from swapgate import Bot, TurnFailed

QUOTING = {"raw": {"status": 500, "body": {"error": {"message": "could not parse the output: the code is 4711"}}}}


def test_under_a_guard_an_engines_error_does_not_show_what_it_quotes(project, emulator):
    bundle = project.bundle("bot", emulator(QUOTING), guard={"checks": {"forbid": ["4711"]}})
    done = project.cli("chat", bundle, "What is the code?", "--json", code=4)
    assert "4711" not in done.out + done.err
    assert done.json["error"] == "server" and "HTTP 500" in done.err
    assert b"4711" in project.stored_bytes()


def test_with_no_guard_the_error_is_shown_whole(project, emulator):
    with Bot(project.bundle("bot", emulator(QUOTING))) as bot, pytest.raises(TurnFailed, match="4711"):
        bot.ask("What is the code?")
