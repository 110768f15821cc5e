"""The gateway under every kind of turn at a steady rate. Memory, threads and open files must stay flat. Linux only."""

import random
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from soundness.site import NOTE_TOOL, ask, port_of, request

KINDS = ("plain", "streamed", "new conversation", "old conversation", "tool", "secret", "fault", "broken", "hang up")
# How far the last tenth of the soak may stand above the fifth. Caches fill during the first half.
ALLOWED = {"memory_mb": 5, "threads": 2, "open files": 8}
_SYLLABLES = [consonant + vowel for consonant in "бвгдзклмнпрстфхчш" for vowel in "аеиоуыя"]


def soak(site, seconds, per_second=10, seed=0):
    """A guard holds a stream back, so a guarded and an unguarded gateway run side by side, each at this rate."""
    (site.folder / "lessons").mkdir()
    (site.folder / "lessons" / "maps.md").write_text("# Словари\n\nЗапись в пустой словарь вызывает панику.\n", "utf-8")
    shared = {"tools": [NOTE_TOOL], "knowledge": {"path": "lessons", "preload": 2}}
    guard = {"checks": {"forbid": ["secret", "готовое решение"], "lang": "ru"}}
    bundles = {"open": site.bundle("open", **shared), "guarded": site.bundle("guarded", guard=guard, **shared)}
    with ThreadPoolExecutor() as pool:
        jobs = {name: pool.submit(_soak, site, file, seconds, per_second, seed) for name, file in bundles.items()}
    return {name: job.result() for name, job in jobs.items()}


def _soak(site, bundle, seconds, per_second, seed):
    rng, turns, samples, log = random.Random(seed), [], [], site.folder / f"{bundle}.log"
    with (
        log.open("w") as errors,
        site.started("serve", bundle, "--port", 0, stderr=errors) as process,
        ThreadPoolExecutor(8) as clients,
    ):
        port, started = port_of(process), time.monotonic()
        while (elapsed_s := time.monotonic() - started) < seconds:
            n = len(turns)
            time.sleep(max(0, n / per_second - elapsed_s))
            words = " ".join("".join(rng.choices(_SYLLABLES, k=4)) for _ in range(24))
            turns.append(clients.submit(_turn, port, f"{bundle} {n}", n, f"почему в словаре паника, когда {words}"))
            if n >= 16:
                turns[n - 16].result()
            if elapsed_s >= len(samples) * seconds / 200:
                samples.append(_sample(process.pid))
        statuses = Counter(turn.result() for turn in turns)
    assert "Traceback" not in log.read_text(), log.read_text()[:3000]
    tenths = {name: _tenths([sample[name] for sample in samples]) for name in ALLOWED}
    for name, allowed in ALLOWED.items():
        assert tenths[name][-1] - tenths[name][4] <= allowed, f"{bundle}: {name} grows: {tenths}"
    return {"turns": len(turns), "seconds": seconds, "statuses": dict(statuses), **tenths}


def _turn(port, name, n, words):
    kind = KINDS[n % len(KINDS)]
    conversation = {"new conversation": name, "old conversation": f"{name[:4]} old {n // 300}"}.get(kind)
    wish = kind if kind in ("tool", "secret", "fault", "broken") else "скажи"
    stream = kind in ("streamed", "broken") or (kind != "plain" and n % 2 == 0)
    answer = ask(port, f"{wish} {words}", conversation, stream, hang_up=kind == "hang up")
    assert answer.text or kind in ("fault", "broken", "hang up"), (kind, answer)
    if kind == "plain":
        assert request(port, "POST", "/v1/feedback", {"turn": answer.turn, "ok": True}).status == 200
        assert request(port, "GET", "/metrics").status == 200
    return answer.status


def _sample(pid):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    memory_mb, files = int(status["VmRSS"].split()[0]) / 1024, len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return {"memory_mb": memory_mb, "threads": int(status["Threads"]), "open files": files}


def _tenths(values):
    size = len(values)
    return [round(statistics.median(values[size * n // 10 : size * (n + 1) // 10]), 1) for n in range(10)]
