"""The manual's examples work, and its links lead somewhere."""

import ast
import asyncio
import json
import re
import runpy
import shlex
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import typer

import swapgate
from swapgate.cli.main import build_app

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
def test_its_files_are_valid(page, project):
    swapgate.write_example("starter", project.folder)
    files = [path for path in write_files(page, project) if path.suffix == ".yaml" and ".github" not in path.parts]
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


def test_the_reference_is_up_to_date():
    script = runpy.run_path(str(ROOT / "docs" / "write_reference.py"))
    assert script["PAGE"].read_text() == script["reference"](), "Run `make reference`."
