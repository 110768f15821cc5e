"""SIGKILL at seeded moments. Nothing acknowledged is lost, nothing is doubled, and the next command works."""

import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import swapgate
from soundness.site import NOTE_TOOL, PATIENCE_S, ask, port_of

IN_FLIGHT = 4
# A store is made anew for the first two. Most of a command's life is its work.
PHASES = ("creating the store", "working", "starting", "working", "working")


def kill(site, process, phase, rng, calls):
    """Moments follow the command's progress, not the clock, so a busy machine moves none of them past its end."""
    nth, deadline = site.provider.calls + rng.randint(1, calls), time.monotonic() + PATIENCE_S
    has_begun, within_s = {
        "starting": (lambda: True, 0.7),
        "creating the store": (site.store_is_begun, 0.08),
        "working": (lambda: site.provider.calls >= nth, 0.01),
    }[phase]
    while not has_begun() and process.poll() is None:
        assert time.monotonic() < deadline, f"{process.args[3:]} is stuck"
        time.sleep(0.001)
    time.sleep(rng.uniform(0, within_s))
    process.kill()
    return phase if process.wait() == -signal.SIGKILL else "ended first"


def moments(site, tally, kills, seed):
    """A phase and a source of chance for each try, until that many commands have died of the signal."""
    for number in count():
        if sum(tally[phase] for phase in set(PHASES)) >= kills:
            return
        assert number < 2 * kills + 10, "the commands keep ending before they are killed"
        if number % len(PHASES) == 0:
            site.store = site.new_store(f"store-{number}")
        yield number, PHASES[number % len(PHASES)], random.Random(f"{seed} {number}")


def kill_compare(site, kills, seed=0):
    files = [site.folder / name for name in (site.suite(30), site.bundle("old"), site.bundle("new"))]
    tally, unbroken = Counter(), {}
    for number, phase, rng in moments(site, tally, kills, seed):
        trials = ("auto", "2")[number % 2]
        compare = ("compare", *files, "--trials", trials, "--concurrency", IN_FLIGHT)
        if trials not in unbroken:
            store = site.new_store(f"unbroken-{trials}")
            unbroken[trials] = _outcome(swapgate.compare(*files, trials=trials, store=store), store)
        site.store, paid_before = site.new_store(f"compared-{number}"), site.provider.calls
        size, kept, killed = len(unbroken[trials][0]), {}, 0
        for moment in (phase, "working") if number % 5 == 1 else (phase,):
            going_on = ("resume", "latest") if swapgate.runs(store=site.store) else compare
            with site.started(*going_on) as process:
                hit = kill(site, process, moment, rng, max(1, size - len(kept)))
            tally[hit if going_on is compare else f"resume, {hit}"] += 1
            killed += 1
            if moment == "working":
                before, kept = kept, _answers(site.store)
                assert before.items() <= kept.items(), "a stored trial was lost"
        if swapgate.runs(store=site.store):
            done = swapgate.resume(store=site.store)
        else:
            assert site.provider.calls == paid_before, "calls were paid for, and no run is stored"
            done = swapgate.compare(*files, trials=trials, store=site.store)
        answers = _answers(site.store)
        assert kept.items() <= answers.items(), "a stored trial was lost, or played again"
        assert len(set(answers.values())) == len(answers), "one answer is stored twice"
        assert _outcome(done, site.store) == unbroken[trials], "it ended otherwise than an unbroken run"
        paid_twice = site.provider.calls - paid_before - len(answers)
        assert paid_twice <= IN_FLIGHT * killed, f"{paid_twice} trials were paid for twice"
        tally.update({"trials": len(answers), "paid twice": paid_twice})
        site.verify_store()
    return tally


def _answers(store):
    return {trial.slot.key: trial.answer for trial in swapgate.trials(store=store)}


def _outcome(done, store):
    summary = done.as_json()
    figures = {name: (row["trials"], row["successes"], row["pass_rate"]) for name, row in summary["bundles"].items()}
    return sorted(trial.slot.key for trial in swapgate.trials(store=store)), figures, summary["decisions"]


def kill_chat(site, kills, seed=0):
    bundle, tally = site.bundle("bot", tools=[NOTE_TOOL]), Counter()
    for number, phase, rng in moments(site, tally, kills, seed):
        messages = [f"{rng.choice(['tool', 'привет'])} m{number}-{n}" for n in range(40)]
        with site.started("chat", bundle, "--conversation", "ada") as process:
            process.stdin.write("".join(f"{message}\n" for message in messages))
            process.stdin.flush()
            tally[kill(site, process, phase, rng, 20)] += 1
            shown = process.stdout.read().split("\n")[:-1]
        shown += site.command("chat", bundle, f"after m{number}-end", "--conversation", "ada").stdout.splitlines()
        turns = site.live_turns()
        answers = [record.turn.answer for record in turns if record.answered and f" m{number}-" in record.text]
        # One turn may be stored and not yet shown.
        assert answers in (shown, [*shown[:-1], *answers[-2:]]), f"shown {shown}, stored {answers}"
        _verify_turns(site, turns, f"m{number}-")
        tally["acknowledged"] += len(shown)
    return tally


def kill_serve(site, kills, seed=0):
    bundle, tally = site.bundle("bot", tools=[NOTE_TOOL]), Counter()
    for number, phase, rng in moments(site, tally, kills, seed):
        with site.started("serve", bundle, "--port", 0) as process, ThreadPoolExecutor(IN_FLIGHT + 1) as pool:
            port = pool.submit(port_of, process)
            clients = [pool.submit(_talk, port, f"m{number}-{n}", n) for n in range(IN_FLIGHT)]
            tally[kill(site, process, phase, rng, 60)] += 1
        given = [answer for client in clients for answer in client.result()]
        with site.started("serve", bundle, "--port", 0) as process:
            port = port_of(process)
            assert port, process.stderr.read()
            given += [ask(port, f"after m{number}-{name}", name) for name in ("ada", "bob")]
        stored = {record.id: record.turn.answer for record in site.live_turns()}
        assert all(answer.text and stored.get(answer.turn) == answer.text for answer in given), "a turn was lost"
        _verify_turns(site, site.live_turns(), f"m{number}-")
        tally["acknowledged"] += len(given)
    return tally


def _talk(port, mark, client):
    """Two clients share a conversation, one has its own, and one has none. Gives the answers that came whole."""
    given, conversation = [], ("ada", "ada", "bob", None)[client]
    while port.result():
        n = len(given)
        wish = "tool" if conversation and n % 3 == 1 else "привет"
        answer = ask(port.result(), f"{wish} {mark}-{n}", conversation, stream=(n + client) % 2 == 0)
        assert answer.status in (200, None), answer
        if answer.text is None:
            break
        given.append(answer)
    return given


def _verify_turns(site, turns, mark):
    assert len({record.text for record in turns}) == len(turns), "a message is stored twice"
    for name in {record.conversation for record in turns} - {None}:
        places = sorted(record.progress.turns for record in turns if record.conversation == name)
        assert places == list(range(1, len(places) + 1)), f"the conversation {name} has a gap or a fork"
    written = [note for note in site.notes() if note.startswith(mark)]
    assert len(set(written)) == len(written), "a write ran twice"
    assert set(written) <= {use.args["text"] for record in turns for use in record.turn.tools}, "a write is unrecorded"
    site.verify_store()
