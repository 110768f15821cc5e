"""The manual's examples work, and its links lead somewhere."""

import ast
import re
import runpy
import shlex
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


def write_files(page, project):
    """An example whose first line names a file is that file, whole."""
    named = [(re.match(r"# ([\w./-]+\.\w+)\n", text), text) for text in blocks(page, "yaml", "python")]
    return [project.write(name[1], text) for name, text in named if name]


@each_page
def test_its_files_are_valid(page, project):
    swapgate.write_example("starter", project.folder)
    files = [path for path in write_files(page, project) if path.suffix == ".yaml" and ".github" not in path.parts]
    for path in files:
        (checked,) = swapgate.check(path)
        assert not checked.wrong_examples


@each_page
def test_its_commands_and_options_exist(page):
    lines = [line.removeprefix("$ ") for text in blocks(page, "sh", "console") for line in text.splitlines()]
    for words in (shlex.split(line, comments=True)[1:] for line in lines if line.startswith("swapgate ")):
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


def test_the_reference_is_up_to_date():
    script = runpy.run_path(str(ROOT / "docs" / "write_reference.py"))
    assert script["PAGE"].read_text() == script["reference"](), "Run `make reference`."
