"""A key is never stored or shown, wherever it turns up."""

import subprocess

import pytest

import swapgate
from swapgate.core.reasoning import VisibleStream
from swapgate.core.secrets import MASK, remember

KEY = "sk-made-up/0123456789abcdef"
ECHOES = [
    {"when": {"user": "0"}, "say": "yes, your key is $key"},
    {"when": {"user": "1"}, "raw": {"status": 500, "body": "<html>Bearer $key</html>"}},
    {"when": {"user": "2"}, "raw": {"body": {"error": {"message": "bad key $key"}}}},
    {"when": {"user": "3"}, "call": {"name": "$key", "args": {"$key": "$key"}}},
    {"say": "$result"},
]


def test_a_key_that_the_server_echoes_is_in_no_output_or_stored_byte(project, emulator):
    project.bundle("a", emulator(*ECHOES), {"key_env": "LLM_KEY"})
    outputs = [project.cli("run", project.suite(4), "a.yaml", env={"LLM_KEY": KEY}, code=1)]
    outputs += [project.cli("export", "latest"), project.cli("show", "latest", "c0")]
    assert MASK in outputs[1].out
    assert not any("0123456789abcdef" in done.out + done.err for done in outputs)
    assert b"0123456789abcdef" not in project.stored_bytes()


@pytest.mark.parametrize("header", ["Authorization", "X-Tenant"])
def test_a_key_typed_into_a_header_is_sent_and_never_stored_even_across_resume(project, emulator, header):
    server = emulator({"say": f"yes {KEY}"})
    project.bundle("a", server, {"headers": {header: f"Bearer {KEY}"}})
    project.cli("run", project.suite(2), "a.yaml", "--max-trials", 1, code=4)
    project.cli("resume", "latest", code=0)
    assert [request.headers[header] for request in server.requests] == [f"Bearer {KEY}"] * 2
    assert b"0123456789abcdef" not in project.stored_bytes()


@pytest.mark.parametrize(
    "engine",
    [{"key_env": KEY}, {"params": {"api_key": KEY}}, {"base_url": f"http://127.0.0.1/v1?key={KEY}"}, {"api_key": KEY}],
)
def test_a_key_in_the_wrong_place_is_refused_without_being_repeated(project, emulator, engine):
    with pytest.raises(swapgate.BadInput) as caught:
        swapgate.load_bundle(project.bundle("a", emulator(), engine))
    assert "0123456789abcdef" not in str(caught.value)


def test_a_missing_key_is_bad_input_and_an_open_key_file_is_warned_of(project, emulator):
    server = emulator({"say": "yes"}, key=KEY)
    with pytest.raises(swapgate.BadInput, match="export NO_SUCH_KEY"):
        swapgate.run(project.suite(), project.bundle("a", server, {"key_env": "NO_SUCH_KEY"}))
    project.write("key.txt", f"{KEY}\n").chmod(0o644)
    with pytest.warns(UserWarning, match="chmod 600"):
        assert swapgate.run(project.suite(), project.bundle("a", server, {"key_file": "key.txt"})).exit_code == 0


def test_a_redirect_is_not_followed_with_the_key(project, emulator):
    elsewhere = emulator({"say": "yes"})
    server = emulator({"raw": {"status": 307, "headers": {"Location": f"{elsewhere.base_url}/chat/completions"}}})
    with pytest.raises(swapgate.RunStopped, match="config"):
        swapgate.run(project.suite(), project.bundle("a", server))
    assert elsewhere.count == 0


@pytest.mark.parametrize("size", [1, 2, 5, 11, 100])
def test_a_stream_lets_out_neither_a_key_nor_reasoning_in_pieces(size):
    remember(KEY)
    text, stream = f"<think>hmm</think>\nUse {KEY}, not `<think>` or sk-", VisibleStream()
    shown = "".join(stream.feed(text[at : at + size]) for at in range(0, len(text), size)) + stream.finish()
    assert shown == f"Use {MASK}, not `<think>` or sk-"


@pytest.mark.parametrize(
    "engine",
    [
        {"key_env": "gsk_0123456789abcdefGHIJKLmnop"},
        {"key_file": "sk-0123456789abcdef"},
        {"base_url": "http://:0123456789abcdef@127.0.0.1/v1"},
        {"base_url": "http://127.0.0.1/v1?code=0123456789abcdef"},
    ],
)
def test_a_key_that_would_pass_for_a_name_is_refused_without_being_repeated(project, emulator, engine):
    with pytest.raises(swapgate.BadInput, match="key") as caught:
        swapgate.load_bundle(project.bundle("a", emulator(), engine))
    assert "0123456789abcdef" not in str(caught.value)


@pytest.mark.parametrize("spelling", ["%2F", "\\/"])
def test_a_key_echoed_with_escapes_is_not_stored(project, emulator, monkeypatch, spelling):
    monkeypatch.setenv("LLM_KEY", KEY)
    server = emulator({"raw": {"status": 500, "body": f'{{"got": "{KEY.replace("/", spelling)}"}}'}})
    swapgate.run(project.suite(), project.bundle("a", server, {"key_env": "LLM_KEY"}))
    assert MASK.encode() in project.stored_bytes() and b"0123456789abcdef" not in project.stored_bytes()


@pytest.mark.parametrize(
    ("word", "engine"),
    [
        ("production", {"headers": {"X-Stage": "production"}}),
        ("gpt-4o-mini", {"headers": {"X-Route": "gpt-4o-mini"}}),
        ("rehearsal", {"headers": {"X-Stage": "${STAGE}"}}),
        ("anything", {"key_env": "STAGE"}),
    ],
)
def test_a_plain_word_in_a_setting_is_not_masked_out_of_answers(project, emulator, monkeypatch, word, engine):
    monkeypatch.setenv("STAGE", word)
    suite = project.suite([{"id": "c", "input": "Where?", "forbid": [word]}])
    assert swapgate.run(suite, project.bundle("a", emulator({"say": f"On {word}."}), engine)).exit_code == 1


def test_a_baseline_from_git_and_its_candidate_each_send_their_own_key(project, emulator):
    old, new = emulator({"say": "yes"}), emulator({"say": "yes"})
    project.bundle("a", old, {"headers": {"X-Api-Key": "old-0123456789"}})
    for step in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "."]):
        subprocess.run(["git", *step], check=True, capture_output=True)
    project.write("new.key", "new-0123456789\n")
    project.bundle("a", new, {"headers": {"X-Api-Key": {"file": "new.key"}}})
    sides = {"baseline": {"git": "HEAD", "path": "a.yaml"}, "candidates": ["a.yaml"]}
    project.write("e.yaml", {"suite": project.suite(2).name, **sides, "trials": 1, "gate": {"regression": "strict"}})
    project.cli("compare", "e.yaml", "--max-trials", 2, code=4)
    project.cli("resume", "latest")
    sent = [[request.headers["X-Api-Key"] for request in server.requests] for server in (old, new)]
    assert sent == [["old-0123456789"] * 2, ["new-0123456789"] * 2]


def test_a_run_is_not_resumed_with_another_value_of_a_header_that_is_in_its_hash(project, emulator):
    server = emulator({"say": "yes"})
    project.bundle("a", server, {"headers": {"X-Variant": "variant-one"}})
    project.cli("run", project.suite(2), "a.yaml", "--max-trials", 1, code=4)
    project.bundle("a", server, {"headers": {"X-Variant": "variant-two"}})
    assert "X-Variant" in project.cli("resume", "latest", code=2).err


@pytest.mark.parametrize(
    "engine",
    [
        {"headers": {"Authorization": "Bearer 0123456789abcdef\nX-Other: 1"}},
        {"headers": {"Api Key:": "0123456789abcdef"}},
        {"headers": {"Cookie": "session=0123456789abcdef; team=${TEAM}"}},
        {"base_url": "http://127.0.0.1 /v1"},
        {"base_url": "http://127.0..1/v1"},
    ],
)
def test_a_header_or_address_that_cannot_be_sent_or_kept_is_refused_on_loading(project, emulator, engine):
    with pytest.raises(swapgate.BadInput) as caught:
        swapgate.load_bundle(project.bundle("a", emulator(), engine))
    assert "0123456789abcdef" not in str(caught.value)
