"""The manual's examples work, and its links lead somewhere."""

import ast
import asyncio
import json
import os
import re
import runpy
import shlex
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import swapgate
from swapgate.cli.main import build_app
from swapgate.emulator.cli_programs import install

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


def commands(text):
    lines = [line.removeprefix("$ ") for line in text.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("swapgate ")]


def write_files(page, project, servers=None):
    """An example whose first line names a file is that file, whole. `servers` stand in for the page's ports."""
    named = [(re.match(r"# ([\w./-]+\.\w+)\n", text), text) for text in blocks(page, "yaml", "python")]
    return [project.write(name[1], moved(text, servers) if servers else text) for name, text in named if name]


def moved(text, servers):
    return re.sub(r"http://127\.0\.0\.1:(\d+)", lambda address: servers[int(address[1])], text)


def run_python(page, servers=None, **names):
    for text in blocks(ROOT / "docs" / page, "python"):
        exec(moved(text, servers) if servers else text, names)
    return names


def type_commands(name, **placeholders):
    """Runs a page's commands in order, but for the servers, which never end. Gives each one's exit code and output."""
    done = []
    for words in commands("".join(blocks(ROOT / "docs" / name, "sh", "console"))):
        if words[0] in ("serve", "view"):
            continue
        words, target = (words[:-2], words[-1]) if ">" in words else (words, None)
        typed = [part for word in words for part in (Path().glob(word) if "*" in word else [word])]
        result = CliRunner().invoke(build_app(words[0]), [placeholders.get(word, str(word)) for word in typed])
        if isinstance(error := result.exception, swapgate.SwapgateError):
            done.append((error.exit_code, str(error)))
            continue
        assert error is None or isinstance(error, SystemExit), error
        done.append((result.exit_code, result.stdout))
        if target:
            Path(target).write_text(result.stdout)
    return done


def exits(done):
    return [code for code, _ in done]


def fragments(name):
    """The YAML examples that are a part of a file."""
    return [text for text in blocks(ROOT / "docs" / name, "yaml") if not text.startswith("# ")]


@pytest.fixture
def starter(project):
    """The files that `swapgate init` writes."""
    swapgate.write_example("starter", project.folder)
    return project


@pytest.fixture
def service():
    """`service(reply)` starts a user's own agent, which takes `{"question": …}` at /ask, and gives its address."""
    servers = []

    def start(reply):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response(200 if self.path == "/ask" and list(asked) == ["question"] else 400)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            def log_message(self, *_):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@each_page
def test_its_files_are_valid(page, starter):
    files = [path for path in write_files(page, starter) if path.suffix == ".yaml" and ".github" not in path.parts]
    for path in files:
        (checked,) = swapgate.check(path)
        assert not checked.wrong_examples


@each_page
def test_its_commands_and_options_exist(page):
    for words in commands("".join(blocks(page, "sh", "console"))):
        command = typer.main.get_command(build_app())
        while hasattr(command, "commands") and words and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        known = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
        assert {word for word in words if re.match(r"--\w", word)} <= known


@each_page
def test_its_python_uses_public_names(page):
    for text in blocks(page, "python"):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("swapgate"):
                assert node.module == "swapgate"
                assert {alias.name for alias in node.names} <= set(swapgate.__all__)
    assert set(re.findall(r"\bswapgate\.(\w+)\(", page.read_text())) <= set(swapgate.__all__)


@each_page
def test_its_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_leads_from_init_to_a_verdict_on_ones_own_agents(project, emulator, service, monkeypatch):
    readme, answer = ROOT / "README.md", "Вернуть можно за 30 дней, а скидок нет."
    first, own = [text for text in blocks(readme, "sh") if commands(text)]
    init, compare = commands(first)
    project.cli(*[word.replace("~", str(project.folder)) for word in init], code=0)
    project.folder /= re.search(r"^cd ~/(.*)", first, re.MULTILINE)[1]
    assert "ELIGIBLE" in project.cli(*compare, code=0).out

    variable, key = re.search(r"^export (\w+)=(.*)", own, re.MULTILINE).groups()
    monkeypatch.setenv(variable, key)
    model = emulator({"say": answer}, key=key).base_url.removesuffix("/v1")
    write_files(readme, project, {8080: model, 8000: service({"reply": {"text": answer}})})
    shown = {words[0]: project.cli(*words, code=0).out for words in commands(own) if words != ["view"]}
    assert "warning" not in shown["check"]
    assert "ELIGIBLE" in shown["compare"]

    monkeypatch.chdir(project.folder)
    (decision,) = eval(re.search(r"from Python: `(.*?)`", readme.read_text())[1])
    assert decision.verdict == "eligible"


def test_a_service_and_a_function_are_compared_as_their_page_says(project, service):
    page = ROOT / "docs" / "own-agent.md"
    (curl,) = blocks(page, "console")
    address = service(json.loads(curl.splitlines()[-1]))
    write_files(page, project, {8000: address, 8001: address})
    *_, compared = [project.cli(*words, code=0) for words in commands("".join(blocks(page, "sh")))]
    assert "ELIGIBLE" in compared.out
    with swapgate.Bot("function.yaml") as bot:
        assert bot.ask("Где заказ?").text == "Заказ уже в пути, друг."


def test_the_fixtures_play_the_tools(project, emulator):
    write_files(ROOT / "docs" / "cases.md", project)
    order = {"order_id": "A1"}
    server = emulator(
        {"when": {"after": "get_order", "result": "paid"}, "call": {"name": "refund", "args": order}},
        {"call": {"name": "get_order", "args": order}},
        {"say": "Done."},
    )
    project.bundle("baseline", server)
    assert swapgate.run("refunds.yaml", "shop-agent.yaml").bundles["shop-agent"].successes == 1


def test_the_commands_that_run_and_grade_cases(project, emulator):
    write_files(ROOT / "docs" / "cases.md", project)
    price = {"currency": "RUB", "input": 1, "output": 1}
    project.bundle("baseline", emulator({"say": "Словарь равен nil."}), {"price": price})
    project.write("answers.csv", "case_id,answer\nnil-map,Словарь равен nil.\n")
    assert exits(type_commands("cases.md")) == [0] * 7


def test_the_commands_that_choose_a_model(starter):
    write_files(ROOT / "docs" / "choosing-a-model.md", starter)
    assert exits(type_commands("choosing-a-model.md")) == [0, 0]
    assert [decision.verdict for decision in swapgate.decide("measurements.yaml").decisions] == ["eligible"]


def test_a_blank_admission_card_keeps_the_candidate_out(starter):
    starter.write("experiment.yaml", Path("experiment.yaml").read_text() + fragments("choosing-a-model.md")[1])
    assert "not_admitted:terms" in swapgate.compare("experiment.yaml").decisions[0].reasons


@pytest.mark.parametrize(("name", "bundle"), [("choosing-a-model.md", "agent.yaml"), ("ci.md", "bundle.yaml")])
def test_a_baseline_comes_from_git(starter, name, bundle):
    def git(*words):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words], check=True)

    git("init", "-q")
    for source in ("baseline.yaml", "candidate.yaml"):
        starter.write(bundle, {"extends": source})
        git("add", ".")
        git("commit", "-qm", source)
    git("update-ref", "refs/remotes/origin/main", "HEAD^1")
    text = fragments(name)[0]
    experiment = starter.write("git.yaml", text if "suite:" in text else f"suite: suite.yaml\n{text}")
    assert swapgate.compare(experiment).decisions[0].verdict == "eligible"


def test_the_commands_for_ci(starter):
    for line in "".join(blocks(ROOT / "docs" / "ci.md", "sh")).splitlines():
        if line.startswith("pytest "):
            subprocess.run([sys.executable, "-m", *shlex.split(line)], check=True)
    assert exits(type_commands("ci.md")) == [0, 0]
    assert Path("report.html").exists()
    assert Path("schemas/suite.schema.json").exists()


def test_the_commands_that_watch_and_blame(starter):
    starter.write("bundle.yaml", {"extends": "baseline.yaml"})
    old, new = (swapgate.run("suite.yaml", "bundle.yaml").run.id for _ in range(2))
    assert exits(type_commands("drift.md", OLD_RUN=old, NEW_RUN=new)) == [0, 0, 0]


def test_the_commands_that_review_an_answer(starter):
    starter.write("suite.yaml", Path("suite.yaml").read_text().replace("[30 days]", "[a month]"))
    swapgate.run("suite.yaml", "baseline.yaml")
    # The check is left unfixed here, so it and the regraded run fail.
    assert exits(type_commands("reviewing.md")) == [0, 0, 1, 1, 0]


def test_the_commands_that_import_from_promptfoo(project, emulator, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-for-this-test")
    provider = {"id": "openai:gpt-4o", "config": {"apiBaseUrl": emulator({"say": "Paris"}).base_url}}
    test = {"vars": {"country": "France"}, "assert": [{"type": "contains", "value": "Paris"}]}
    config = {"prompts": ["The capital of {{country}}?"], "providers": [provider], "tests": [test]}
    project.write("promptfooconfig.yaml", config)
    assert exits(type_commands("promptfoo.md")) == [0, 0, 0]


def test_the_commands_that_hold_conversations(project, emulator, monkeypatch):
    monkeypatch.delenv("LLM_KEY", raising=False)
    server = emulator({"when": {"history": "заказ.*придёт"}, "say": "Завтра."}, {"say": "В пути."})
    project.bundle("bundle", server)
    project.bundle("other", server)
    project.bundle("resilient", server, {"model": "large", "key_env": "LLM_KEY"})
    done = type_commands("conversations.md")
    assert exits(done) == [0] * 7 + [1]
    assert [each.id for each in swapgate.conversations()] == ["ada-copy"]
    assert blocks(ROOT / "docs" / "conversations.md", "console")[-1].partition("\n")[2] in done[-1][1]


def test_the_commands_that_talk_to_agent_clis(project, emulator, monkeypatch):
    server = emulator({"say": "Привет."})
    install(project.folder / "programs")
    monkeypatch.setenv("PATH", str(project.folder / "programs"), prepend=os.pathsep)
    monkeypatch.setenv("HOME", str(project.folder))
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    for name in ("ANTHROPIC_API_KEY", "CODEX_API_KEY"):
        monkeypatch.setenv(name, "a-key-for-this-test")
    write_files(ROOT / "docs" / "cli-engines.md", project)
    assert exits(type_commands("cli-engines.md")) == [0, 0]


def test_the_commands_of_a_release(starter):
    starter.suite([{"id": f"c{n}", "input": f"Are you open? {n}", "expect_any": ["9:00"]} for n in range(20)])
    write_files(ROOT / "docs" / "releasing.md", starter)
    *begun, promote, finish = type_commands("releasing.md")
    assert exits(begun) == [0] * 4
    # No traffic has come, so the last two steps are refused.
    assert (promote[0], finish[0]) == (1, 1)


def test_the_command_that_captures_a_turn(starter):
    with swapgate.Bot("baseline.yaml") as bot:
        turn = bot.ask("Where is my parcel?").id
    assert exits(type_commands("serving.md", TURN=turn)) == [0]
    assert swapgate.load_suite("suite.yaml").cases[-1].id == "late-parcel"


def test_the_parts_of_a_guarded_bundle_work_together(project, emulator, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "a-key-for-this-test")
    knowledge, context, *others = fragments("guarding.md")
    project.write("lessons/basics/maps.md", "# Словари\n\nСловарь создают до записи.")
    project.write("solution.go", "func Double(n int) int {\n\treturn n * 2\n}\n")
    project.write("shop.py", "def approve():\n    return True\n")
    server = emulator({"times": 1, "say": "I would rather answer in English."}, {"say": "Где ты его создаёшь?"})
    project.bundle("engine", server, prompt="Ты наставник.")
    project.write("bundle.yaml", "".join(["extends: engine.yaml\n", knowledge, *others]))
    case = f"  - id: maps\n    input: Что такое словарь?\n    expect_sources: maps.md\n    {context}"
    project.write("suite.yaml", f"fixtures: {{approve: {{result: true}}, refund: {{result: true}}}}\ncases:\n{case}")
    assert swapgate.run("suite.yaml", "bundle.yaml").bundles["bundle"].successes == 1
    assert server.count == 2


def test_the_judge_is_asked(project, emulator):
    project.bundle("judge", judge := emulator({"say": '{"reason": "It only asks.", "pass": true}'}))
    project.bundle("bundle", emulator({"say": "Where is it made?"}))
    project.write("suite.yaml", f"cases:\n  - id: a\n    input: Why?\n    {fragments('checks.md')[0]}")
    assert swapgate.run("suite.yaml", "bundle.yaml").bundles["bundle"].successes == judge.count == 1


def test_the_python_that_writes_cases_runs(project):
    write_files(ROOT / "docs" / "cases.md", project)
    project.write("answers.csv", "case_id,answer\nnil-map,Словарь равен nil.\n")
    names = run_python("cases.md")
    assert not names["flipped"]
    assert "Это список." in (project.folder / "suite.yaml").read_text()


def test_the_python_that_holds_conversations_runs(project, emulator, capsys):
    project.bundle("bundle", emulator({"when": {"history": "Tver"}, "say": "In Tver."}, {"say": "Hello."}))
    names = run_python("conversations.md")
    with names["bot"]:
        assert asyncio.run(names["on_message"](7, "Hi")) == "Hello."
    assert capsys.readouterr().out == "In Tver.\n"


async def test_the_python_that_calls_the_gateway_runs(project, emulator, monkeypatch):
    monkeypatch.setenv("SWAPGATE_TOKEN", token := "a-token-for-this-test")
    async with swapgate.serve(project.bundle("bundle", emulator({"say": "On its way."})), port=0) as gateway:
        names = await asyncio.to_thread(
            run_python, "serving.md", {8000: gateway.base_url.removesuffix("/v1")}, token=token
        )
    names["client"].close()
    assert names["reply"].choices[0].message.content == "On its way."


def test_the_python_check_runs(project, emulator):
    (function,) = blocks(ROOT / "docs" / "checks.md", "python")
    project.write("graders.py", function)
    shared = {"input": "Where is it?", "python": "graders.py:cites_order"}
    suite = project.suite([{"id": order, "state": {"order": order}, **shared} for order in ("A1", "B2")])
    project.bundle("bundle", emulator({"say": "A1 is on its way."}))
    shown = project.cli("run", suite, "bundle.yaml", code=1).out
    assert re.findall(r"✗ (\w+)", shown) == ["B2"]
    assert "the answer must name the order" in shown


@pytest.mark.parametrize("group", [[], ["review"], ["conversations"], ["release"], ["import"]])
def test_help_cuts_no_description_short(group):
    assert not re.findall(r".*\w\.\.\.$", CliRunner().invoke(build_app(), [*group, "--help"]).stdout, re.MULTILINE)


def test_the_reference_is_up_to_date():
    script = runpy.run_path(str(ROOT / "docs" / "write_reference.py"))
    assert script["PAGE"].read_text() == script["reference"](), "Run `make reference`."
