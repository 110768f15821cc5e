"""Many commands on one store at once, from its creation on."""

import json
from collections import Counter
from contextlib import ExitStack

import swapgate
from soundness.site import ask, ended, port_of


def share_one_store(site, cases):
    suite, bundles = site.suite(cases, "long"), [site.bundle(name) for name in ("one", "two")]
    with ExitStack() as running:

        def start(*arguments):
            return running.enter_context(site.started(*arguments))

        gateway = start("serve", bundles[0], "--port", 0)
        runs = [start("run", suite, bundle, "--json") for bundle in bundles]
        port = port_of(gateway)
        assert port, gateway.stderr.read()
        answers = _talk_during(port, runs, "first")
        ids = [json.loads(ended(run, (0, 1)).stdout)["run"] for run in runs]
        # Nobody reads past its first line until the rest are done, so it holds its view of the store throughout.
        export = start("export", ids[0])
        exported = [export.stdout.readline()]
        runs = [start("run", suite, bundle, "--json") for bundle in bundles] + [start("regrade", ids[1], "--json")]
        chat = start("chat", bundles[1], "from the terminal", "--conversation", "ada")
        answers += _talk_during(port, [*runs, chat], "second")
        ids += [json.loads(ended(run, (0, 1)).stdout)["run"] for run in runs]
        said = ended(chat, (0,)).stdout.strip()
        exported += export.stdout.readlines()
        ended(export, (0,))
    assert len({json.loads(line)["case_id"] for line in exported}) == len(exported) == cases
    trials = [[trial.answer for trial in swapgate.trials(run, store=site.store)] for run in ids]
    assert [len(each) for each in trials] == [cases] * 5 and trials[4] == trials[1]
    assert len({answer for each in trials for answer in each}) == 4 * cases, "two runs share an answer"
    turns = site.live_turns()
    assert Counter(record.turn.answer for record in turns) == Counter([said, *(answer.text for answer in answers)])
    places = sorted(record.progress.turns for record in turns if record.conversation)
    assert places == list(range(1, len(places) + 1))
    site.verify_store()
    return Counter({"trials": 5 * cases, "turns": len(turns)})


def _talk_during(port, processes, mark):
    answers = []
    while not answers or (len(answers) < 500 and any(process.poll() is None for process in processes)):
        n = len(answers)
        answers.append(ask(port, f"{mark} {n}", "ada" if n % 2 else None, stream=n % 3 == 0))
        assert answers[-1].text, answers[-1]
    return answers
