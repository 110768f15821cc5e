"""A disk that fills. The error is named, spending stops, no file is damaged, and work goes on once there is room."""

import json
import resource
import shutil
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress

import swapgate
from soundness.site import PATIENCE_S, ask, ended, port_of, request

IN_FLIGHT = 4
_LARGEST_DISK = 256 * 2**20


class SizeLimit:
    """Makes a process's writes fail, as on a full disk, with no need of root."""

    @contextmanager
    def full(self, process):
        before = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
        yield
        if process.poll() is None:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, before)

    @contextmanager
    def nearly_full(self, room):
        # Python would keep a compiled file that the limit had cut short.
        yield {
            "env": {"PYTHONDONTWRITEBYTECODE": "1"},
            "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        }


class SmallDisk:
    """Really fills the file system that a folder is on."""

    def __init__(self, folder):
        assert shutil.disk_usage(folder).total <= _LARGEST_DISK, f"{folder} is on a disk too large to fill"
        self._ballast = folder / "ballast"

    def full(self, process):
        return self.nearly_full(0)

    @contextmanager
    def nearly_full(self, room):
        with self._ballast.open("wb", buffering=0) as ballast:
            with suppress(OSError):
                while ballast.write(bytes(2**16)):
                    pass
            ballast.truncate(max(0, ballast.tell() - room))
        try:
            yield {}
        finally:
            self._ballast.unlink()


def fill_under_run(site, disk):
    run = ("run", site.suite(60, "long"), site.bundle("bot"), "--concurrency", IN_FLIGHT)
    before = site.provider.calls
    with disk.nearly_full(0) as limits:
        _names_the_disk(site.command(*run, codes=(2, 4), **limits).stderr)
    assert site.provider.calls == before, "it paid for trials with no store to keep them"
    with disk.nearly_full(700_000) as limits:
        said = site.command(*run, codes=(4,), **limits).stderr
    _names_the_disk(said)
    assert "swapgate resume" in said, said
    stored = len(list(swapgate.trials(store=site.store)))
    unstored = site.provider.calls - before - stored
    assert 0 < stored < 60 and unstored <= IN_FLIGHT, (stored, unstored)
    summary = json.loads(site.command("resume", "latest", "--json", codes=(0, 1)).stdout)
    assert summary["bundles"]["bot"]["trials"] == 60 == site.provider.calls - before - unstored
    site.verify_store()
    return Counter({"stored": stored, "paid and not stored": unstored})


def fill_under_chat(site, disk):
    chat = ("chat", site.bundle("bot"), "--conversation", "ada")
    shown, before = site.command(*chat, "first").stdout.splitlines(), site.provider.calls
    with disk.nearly_full(400_000) as limits, site.started(*chat, **limits) as process:
        process.stdin.write("".join(f"long {n}\n" for n in range(60)))
        done = ended(process, (4,))
    _names_the_disk(done.stderr)
    shown += done.stdout.splitlines()
    unstored = site.provider.calls - before - len(shown) + 1
    assert unstored <= 1, f"{unstored} turns were paid for and not stored"
    shown += site.command(*chat, "last").stdout.splitlines()
    assert [record.turn.answer for record in site.live_turns()] == shown
    site.verify_store()
    return Counter({"stored": len(shown), "paid and not stored": unstored})


def fill_under_serve(site, disk):
    with site.started("serve", site.bundle("bot"), "--port", 0) as process:
        port, before = port_of(process), site.provider.calls
        answers = [ask(port, "first", "ada")]
        with disk.full(process):
            answers += [ask(port, f"long {n}", "ada" if n % 3 == 2 else None, n % 2 == 1) for n in range(30)]
            refused = [answer for answer in answers if answer.text is None]
            assert refused and all("store_unavailable" in answer.body for answer in refused), refused
            unstored = site.provider.calls - before - len(answers) + len(refused)
            assert unstored <= 1, f"{unstored} turns were paid for and not stored"
            _await_health(port, 503)
        _await_health(port, 200)
        answers += [ask(port, "last", "ada"), ask(port, "alone")]
        assert answers[-1].text and answers[-2].text, answers[-2:]
    given = {answer.turn: answer.text for answer in answers if answer.text}
    assert {record.id: record.turn.answer for record in site.live_turns()} == given
    site.verify_store()
    return Counter({"refused": len(refused), "paid and not stored": unstored})


def fill_under_files(site, disk):
    """A report and a suite are each left as they were, with no stray file beside them."""
    bundle, suite = site.bundle("bot"), site.suite(3)
    site.command("run", suite, bundle, codes=(0, 1))
    site.command("chat", bundle, "long story")
    (site.folder / "report.xml").write_text("the last report")
    commands = [("report", "latest", "--out", "report.xml"), ("capture", "latest", "--into", suite)]
    with ExitStack() as stack:
        # While the store is open elsewhere, reading it needs no room, and the command gets as far as its file.
        reading = swapgate.trials(store=site.store)
        stack.callback(reading.close)
        next(reading)
        before = _files(site)
        for command in commands:
            with disk.nearly_full(100) as limits:
                _names_the_disk(site.command(*command, codes=(2, 4), **limits).stderr)
            assert _files(site) == before, f"{command[0]} damaged a file"
    for command in commands:
        site.command(*command)
    assert len(swapgate.load_suite(site.folder / suite).cases) == 4
    return Counter({"files left whole": len(commands)})


def _files(site):
    return {path.name: path.read_bytes() for path in site.folder.iterdir() if path.is_file()}


def _names_the_disk(said):
    assert "Error: " in said and any(cause in said for cause in ("space", "File too large")), said


def _await_health(port, status):
    deadline = time.monotonic() + PATIENCE_S / 8
    while request(port, "GET", "/healthz").status != status:
        assert time.monotonic() < deadline, f"/healthz never said {status}"
        time.sleep(0.05)


TRIALS = (fill_under_run, fill_under_chat, fill_under_serve, fill_under_files)
