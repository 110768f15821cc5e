"""The gateway under every kind of turn at a steady rate. Memory, threads and open files must stay flat. Linux only."""

import random
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

from soundness.site import NOTE_TOOL, ask, port_of, request
from swapgate.api.releasing import release_status
from swapgate.bench.playing.running import store_bundle
from swapgate.core.release import Release, Standing, Tally
from swapgate.core.spec.bundle import load_bundle
from swapgate.core.spec.checks import Checks
from swapgate.core.spec.release import Canary, ReleasePlan, Rollback
from swapgate.store.database import Store
from swapgate.store.releases import add_release, changing

KINDS = ("plain", "streamed", "new conversation", "old conversation", "tool", "secret", "fault", "broken", "hang up")
# How far the last tenth of the soak may stand above the fifth. Caches fill during the first half.
ALLOWED = {"memory_mb": 0.8, "threads": 2, "open files": 8}
# The median rise from one of those tenths to the next. A thread that starts late is one step, and a leak is every step.
ALLOWED_SLOPE_MB = 0.05
_STAGES = ("shadow", "canary")
_SYLLABLES = [consonant + vowel for consonant in "бвгдзклмнпрстфхчш" for vowel in "аеиоуыя"]


def soak(site, seconds, per_second=10, seed=0):
    """Four gateways run side by side, each at this rate: one bundle, with a guard, in shadow and in canary."""
    (site.folder / "lessons").mkdir()
    (site.folder / "lessons" / "maps.md").write_text("# Словари\n\nЗапись в пустой словарь вызывает панику.\n", "utf-8")
    shared = {"tools": [NOTE_TOOL], "knowledge": {"path": "lessons", "preload": 2}}
    guard = {"checks": {"forbid": ["secret", "готовое решение"], "lang": "ru"}}
    plain, candidate = site.bundle("plain", **shared), site.bundle("candidate", **shared)
    gateways = {"plain": [plain], "guarded": [site.bundle("guarded", guard=guard, **shared)]}
    for stage in _STAGES:
        _put_release(site.folder / stage, stage, site.folder / plain, site.folder / candidate)
        gateways[stage] = ["--store", stage]
    with ThreadPoolExecutor() as pool:
        jobs = {name: pool.submit(_soak, site, name, gateways[name], seconds, per_second, seed) for name in gateways}
    results = {name: job.result() for name, job in jobs.items()}
    for stage in _STAGES:
        assert release_status(store=site.folder / stage).stage == stage, f"the release left {stage}"
    for name, tenths in results.items():
        for figure, allowed in ALLOWED.items():
            assert tenths[figure][-1] - tenths[figure][4] <= allowed, f"{name}: {figure} grows: {results}"
        slope_mb = statistics.median(later - earlier for earlier, later in pairwise(tenths["memory_mb"][4:]))
        assert slope_mb <= ALLOWED_SLOPE_MB, f"{name}: memory rises steadily: {results}"
    return results


def _put_release(folder, stage, *bundles):
    checks = {"checks": Checks(forbid=("готовое решение",)), "safety_checks": Checks(forbid_tools=("refund",))}
    plan = ReleasePlan(candidate="candidate", owner="-", rollback=Rollback(True), canary=Canary(share=0.5), **checks)
    with Store(folder) as store:
        old, new = (store_bundle(store, load_bundle(bundle)) for bundle in bundles)
        tallies = {each: Tally(time.time()) for each in ("shadow", stage)}
        with changing(store) as connection:
            add_release(connection, Standing(Release("1", "1", old, old, new, plan), stage, tallies))


def _soak(site, name, arguments, seconds, per_second, seed):
    rng, turns, samples, log = random.Random(seed), [], [], site.folder / f"{name}.log"
    with (
        log.open("w") as errors,
        site.started("serve", *arguments, "--port", 0, stderr=errors) as process,
        ThreadPoolExecutor(8) as clients,
    ):
        port, started = port_of(process), time.monotonic()
        while (elapsed_s := time.monotonic() - started) < seconds:
            n = len(turns)
            time.sleep(max(0, n / per_second - elapsed_s))
            words = " ".join("".join(rng.choices(_SYLLABLES, k=4)) for _ in range(24))
            turns.append(clients.submit(_turn, port, f"{name} {n}", n, f"почему в словаре паника, когда {words}"))
            if n >= 16:
                turns[n - 16].result()
            if elapsed_s >= len(samples) * seconds / 200:
                samples.append(_sample(process.pid))
        statuses = Counter(turn.result() for turn in turns)
    assert "Traceback" not in log.read_text(), log.read_text()[:3000]
    tenths = {figure: _tenths([sample[figure] for sample in samples]) for figure in ALLOWED}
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
    # The pages of mapped files are left out: the system drops them at will, which would hide a rise.
    memory_mb = sum(int(status[part].split()[0]) for part in ("RssAnon", "VmSwap")) / 1024
    files = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return {"memory_mb": memory_mb, "threads": int(status["Threads"]), "open files": files}


def _tenths(values):
    size = len(values)
    return [round(statistics.median(values[size * n // 10 : size * (n + 1) // 10]), 2) for n in range(10)]
