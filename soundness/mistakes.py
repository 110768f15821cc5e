"""Every command, given what users give it by mistake. Each line runs in a fork, which spares the start-up."""

import gc
import os
import pkgutil
import shutil
import signal
import sys
import traceback
from collections import Counter
from importlib import import_module

import typer

import swapgate
from swapgate.cli.main import build_app, main

RIGHT = """demo suite.yaml
init new
check suite.yaml
run suite.yaml old.yaml
resume latest
compare experiment.yaml
compare suite.yaml old.yaml new.yaml
gate rows.yaml
gate latest --summary
grade suite.yaml answers.json
regrade latest --suite suite.yaml --prices old.yaml
runs
show latest c0
export latest
report latest --out report.md
view --port 0
watch suite.yaml old.yaml
blame latest latest --old-bundle old --new-bundle new
chat old.yaml hello
chat old.yaml
conversations list
conversations export ada
conversations import messages.json
conversations delete ada
doctor old.yaml
serve old.yaml --port 0
capture latest --into suite.yaml
release start latest --plan plan.yaml
release status
review queue latest
review mark latest c0 rightly_passed --bundle old --save
review summary
emulate script.yaml --port 0
import promptfoo promptfoo.yaml --out new
schema suite --out new"""
_FILES = ["folder.yaml", "empty.yaml", "binary.yaml", "binary.xlsx", "unreadable.yaml", "loop.yaml", "list.json"]
_FILES += ["suite.yaml", "old.yaml", "suite.yaml/inside.md", "absent.yaml"]
_WORDS = ["", "\udcff\udcfe.md", "я" * 300, "~nobody-here/x"]
_NUMBERS = ["0", "-1", "nan", "inf", "1e400", "9" * 30]
# Their values are addresses, and a wrong one might be somebody's.
_LEFT_ALONE = ("--host", "--webhook", "--help")
_TRIES_OF_AN_OPTION = 3
_SERVERS = ("serve", "view", "emulate")
_NUMERIC = ("--trials", "--budget", "--max-trials", "--timeout", "--concurrency")
SURROUNDINGS = {
    "as usual": lambda: None,
    "no standard input": lambda: _close("stdin"),
    "no standard output": lambda: _close("stdout"),
    "no standard error": lambda: _close("stderr"),
    "a reader that has left": lambda: _break_pipe(),
    "a deleted working folder": lambda: shutil.rmtree(os.getcwd()),
}


def mistakes():
    """Each right line with one thing wrong, as (arguments, surroundings)."""
    root, tried = typer.main.get_command(build_app()), Counter()
    for right in map(str.split, RIGHT.splitlines()):
        command, depth = root, 0
        while hasattr(command, "commands"):
            command, depth = command.commands[right[depth]], depth + 1
        yield from ((right, name) for name in SURROUNDINGS)
        lines = [right[:depth], [*right, "one-too-many"]]
        for place, word in enumerate(right):
            # Nearly any name will do for the demo's folder, and it is written as `init` writes its own.
            if right[0] != "demo" and place >= depth and not word.startswith("--") and word != "0":
                wrong = _WORDS + _FILES * ("." in word or (word == "new" and right[0] != "blame"))
                lines += [[*right[:place], value, *right[place + 1 :]] for value in wrong]
        for option in command.params:
            name = option.opts[0]
            if name.startswith("--") and name not in (*right, *_LEFT_ALONE) and tried[name] < _TRIES_OF_AN_OPTION:
                tried[name] += 1
                is_number = name in _NUMERIC or isinstance(option.default, int | float)
                values = _NUMBERS if is_number else _WORDS[:3] if name != "--store" else [*_WORDS[1:], "suite.yaml"]
                lines += [[*right, name]] if option.is_flag else [[*right, name, value] for value in values]
        yield from ((line, "as usual") for line in lines if line[0] not in _SERVERS or "--port" in line)


def make_mistakes(site, every=1, seed=0):
    """Run it in a process with no other thread than the provider's."""
    _furnish(site)
    for module in pkgutil.walk_packages(swapgate.__path__, "swapgate."):
        if module.name.split(".")[1] in ("api", "report", "review", "gateway", "store") and "migr" not in module.name:
            import_module(module.name)
    gc.freeze()
    codes, faults = Counter(), []
    for right in map(str.split, RIGHT.splitlines()[seed % every :: every]):
        code, said = _try(site, right, "as usual")
        assert code not in (2, 4) or right[0] in ("demo", "release"), f"{right} is no right line: {said}"
    for arguments, surroundings in list(mistakes())[seed % every :: every]:
        code, said = _try(site, arguments, surroundings)
        codes[code] += 1
        # An OSError that nothing named gives no place and no cure.
        if "Traceback" in said or "Error: [Errno" in said or (code not in range(5) and arguments[0] not in _SERVERS):
            faults.append(f"{ascii(arguments)[:150]}, {surroundings}: exit {code}\n{said[-700:]}")
            print(faults[-1], file=sys.stderr, flush=True)
    assert not faults, f"{len(faults)} mistakes were not met with a message"
    return {"lines": codes.total(), "exit codes": dict(codes)}


def _furnish(site):
    suite, old, new = site.suite(2), site.bundle("old"), site.bundle("new")
    site.write("experiment.yaml", {"suite": suite, "baseline": old, "candidates": [new], "gate": {"margin": 0.5}})
    site.write("answers.json", [{"case_id": f"c{n}", "answer": "yes"} for n in range(2)])
    site.write("messages.json", [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "hello"}])
    site.write("plan.yaml", {"candidate": "new", "owner": "ada", "rollback": {"compatible": True}})
    site.write("script.yaml", {"rules": [{"say": "yes"}]})
    tests = [{"vars": {"q": "hi"}, "assert": [{"type": "contains", "value": "yes"}]}]
    site.write("promptfoo.yaml", {"prompts": ["{{q}}"], "providers": ["openai:x"], "tests": tests})
    site.write("list.json", [1, None, []])
    rows = [{"bundle": name, "case_id": "c0", "trial": 1, "passed": True} for name in ("old", "new")]
    site.write(
        "rows.yaml", {"baseline": "old", "expected_trials": [{"case_id": "c0", "trial": 1}], "measurements": rows}
    )
    site.command("chat", old, "hello", "--conversation", "ada")
    swapgate.run(site.folder / suite, site.folder / old, site.folder / new, store=site.store)
    (site.folder / "folder.yaml").mkdir()
    (site.folder / "empty.yaml").touch()
    (site.folder / "loop.yaml").symlink_to("loop.yaml")
    for name in ("binary.yaml", "binary.xlsx"):
        (site.folder / name).write_bytes(bytes(range(256)) * 4)


def _try(site, arguments, surroundings):
    copy, log = site.folder / "tried", site.folder / "said"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(site.folder, copy, symlinks=True, ignore=shutil.ignore_patterns("tried", "said"))
    (copy / "unreadable.yaml").touch(mode=0)
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), log.read_text("utf-8", "replace")
    code = 0
    with log.open("w") as said, open(os.devnull, "r+") as nothing:
        try:
            for number, file in enumerate((nothing, nothing, said)):
                os.dup2(file.fileno(), number)
            os.chdir(copy)
            os.environ.update(SWAPGATE_STORE="store", SWAPGATE_WEBHOOK="", GITHUB_STEP_SUMMARY="", BROWSER="true")
            SURROUNDINGS[surroundings]()
            signal.alarm(2 if arguments[0] in _SERVERS else 60)
            sys.argv = ["swapgate", *arguments]
            main()
        except SystemExit as ending:
            code = ending.code or 0
        except BaseException:
            traceback.print_exc(file=said)
        finally:
            said.flush()
            os._exit(code)


def _close(name):
    """As Python leaves a stream that was closed when it started."""
    os.close(getattr(sys, name).fileno())
    setattr(sys, name, None)


def _break_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    os.dup2(writing, 1)
    sys.stdout = open(1, "w", closefd=False)  # noqa: SIM115
