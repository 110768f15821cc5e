"""The pages in a real browser. Every address here is a server that the test started on loopback."""

import asyncio
import os
import re
import shutil
import socket
import sys
from contextlib import asynccontextmanager, closing
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import pytest
from aiohttp import web
from playwright.async_api import async_playwright, expect
from release.staging import RULES, TOKEN, Shop, gateway
from review.conftest import ODD_ID

import swapgate
from swapgate.api.reviewing import review_scores
from swapgate.api.viewing import view
from swapgate.core.listening import listening
from swapgate.report.html import html_report
from swapgate.store.database import Store

FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
expect.set_options(timeout=60_000)


@pytest.fixture
async def page():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=[*FLAGS.split(), "--disable-sync"])
        yield await browser.new_page()
        await browser.close()


@asynccontextmanager
async def another_site():
    asked = []

    async def answer(request):
        asked.append(request.path)
        return web.Response(text="<p>another site</p>", content_type="text/html")

    async with listening(web.ServerRunner(web.Server(answer)), "127.0.0.1", 0) as origin:
        yield origin, asked


def write_report(project):
    with Store() as store:
        return project.write("report.html", "".join(html_report(store, swapgate.results())))


async def test_the_queue_is_walked_and_labelled_from_the_keyboard(project, compare, page):
    compare()

    async def press(key, then):
        await page.keyboard.press(key)
        await expect(page.locator("h1")).to_have_text(then)

    async with view() as address:
        await page.goto(address)
        await page.locator(".runs a").click()
        await expect(page.locator(".decision h2")).to_contain_text("must not be released")
        await page.wait_for_load_state()
        await press("q", "secret")
        await expect(page.locator("mark.bad")).to_have_text("password")
        await press("s", ODD_ID)
        await press("j", "long")
        await expect(page.locator(".dock")).to_contain_text("7 over")
        await press("l", "synonym")
        await page.keyboard.type("nit says so")
        await page.keyboard.press("Escape")
        await press("Shift+B", "hedged")
        await press("k", "synonym")
        await expect(page.locator(".reviewed")).to_contain_text("it says so")
        await press("j", "hedged")
        await page.dispatch_event("body", "keydown", {"key": "ц", "code": "KeyW"})
        await expect(page.locator(".title")).to_contain_text("4 read")
    labels = review_scores().bundles["new"].labels
    assert labels == {"bench_error": 2, "length": 2, "substantive": 2, "wrongly_passed": 2, "rightly_passed": 0}
    assert swapgate.load_suite("suite.yaml").cases[2].examples.good == ("certainly",)


async def test_cases_are_filtered_alike_on_the_server_and_in_the_report(project, compare, page):
    run, names = compare(), page.locator(".row:visible .name b")
    async with view() as address:
        for place in (write_report(project).as_uri(), f"{address}runs/{run}"):
            await page.goto(place)
            await page.get_by_text("changed").click()
            await expect(names).to_have_text(["secret", ODD_ID])
            await page.get_by_text("changed").click()
            await page.get_by_label("Group").select_option("hard")
            await page.get_by_label("Failed check").select_option("expect_any")
            await expect(names).to_have_text([ODD_ID, "synonym"])
            await page.get_by_role("searchbox").fill("еще не")
            await expect(names).to_have_text([ODD_ID])
        await names.click()
        await expect(page.locator("mark.found")).to_have_text(["ЕЩЁ не"] * 2)
        await page.wait_for_load_state()
        await page.get_by_role("button", name="Substantive").first.click()
        await expect(page.locator(".reviewed")).to_have_count(2)


async def test_a_live_turn_is_captured_in_one_click_and_a_release_shows_its_pairs(project, emulator, monkeypatch, page):
    monkeypatch.setenv("SWAPGATE_TOKEN", TOKEN)
    Shop(project, emulator(*RULES)).start()
    async with gateway() as client:
        await client.say("be rude")
    async with view() as address:
        await page.goto(f"{address}release")
        await expect(page.locator(".stages [aria-current]")).to_have_text("shadow")
        await expect(page.locator(".sides mark.bad")).to_have_text("fool")
        await page.goto(f"{address}live")
        await page.get_by_role("button", name="Capture").click()
        await expect(page.get_by_role("status")).to_contain_text("Added the case")
    assert swapgate.load_suite("suite.yaml").cases[-1].input == "be rude"


async def test_five_bundles_are_all_in_sight(project, emulator, page):
    server = emulator({"say": "no"})
    run = swapgate.run(project.suite(1), *(project.bundle(f"a-long-model-name-{n}", server) for n in range(5))).run.id
    async with view() as address:
        for place, part in (("", ".figures th"), ("/case?id=c0", ".trial")):
            await page.goto(f"{address}runs/{run}{place}")
            boxes = await page.locator(part).evaluate_all("all => all.map(one => one.getBoundingClientRect().right)")
            assert max(boxes) <= page.viewport_size["width"]
            assert await page.evaluate(
                "[...document.querySelectorAll('.scroll')].every(e => e.scrollWidth <= e.clientWidth)"
            )


async def test_an_answer_is_always_text(project, emulator, page):
    async with another_site() as (origin, asked):
        hostile = (
            f"<script>window.hit = 1</script>\n\n<style>main {{display: none}}</style>\n\n![a]({origin}/a.png) "
            f'<img src="{origin}/b.png" onerror="window.hit = 1"> [x](javascript:hit=1) [y](JaVa&#9;script:hit=1) '
            f'[z](<{origin}/" onfocus="hit=1>)\n\n```"><script>hit=1</script>\n</code></pre><iframe></iframe>'
        )
        suite = project.suite([{"id": "<b>", "input": hostile, "group": hostile, "forbid": ["<script>"]}])
        run = swapgate.run(suite, project.bundle("a", emulator({"say": hostile}))).run.id
        async with view() as address:
            for place in (
                f"{address}runs/{run}/case?id=<b>",
                f"{address}runs/{run}/queue",
                write_report(project).as_uri(),
            ):
                await page.goto(place)
                await expect(page.locator(".answer")).to_contain_text("<script>window.hit = 1</script>")
                assert not await page.locator("main :is(script, style, img, iframe, [onfocus])").count()
                links = await page.locator(".answer a").evaluate_all("links => links.map(link => link.protocol)")
                assert links == ["http:"]
                # The policy holds even if markup did get in.
                await page.evaluate("html => document.body.insertAdjacentHTML('beforeend', html)", hostile)
                await page.wait_for_function("() => [...document.images].every(image => image.complete)")
                assert await page.evaluate("window.hit") is None
                await expect(page.locator("main")).to_be_visible()
        assert not asked


async def test_another_page_can_neither_read_nor_change_the_store(compare, page):
    run = compare()
    async with view() as address, another_site() as (origin, _):
        await page.goto(address)
        token = await page.locator("meta[name=token]").get_attribute("content")
        await page.goto(origin)
        change = f"{address}runs/{run}/review?case=synonym&bundle=old&trial=1"
        read = await page.evaluate(
            """async ([address, change, token]) => {
                const body = JSON.stringify({label: "bench_error"});
                const frame = Object.assign(document.createElement("iframe"), {src: address});
                await new Promise((done) => document.body.append(Object.assign(frame, {onload: done})));
                const tries = await Promise.allSettled([
                    fetch(address),
                    fetch(change, {method: "POST", body, mode: "no-cors"}),
                    fetch(change, {method: "POST", body, headers: {"X-Swapgate-Token": token}}),
                ]);
                return tries.filter((tried) => tried.value?.ok).length;
            }""",
            [address, change, token],
        )
        assert read == 0
        assert "Runs" not in await page.frames[1].content()
    assert review_scores(run).bundles["old"].read == 0


async def test_the_command_serves_a_plain_client_and_refuses_what_it_should(project, compare):
    run = compare()
    with project.start("view", "--port", 0) as process:
        try:
            address = re.search(r"http://\S+/", await asyncio.to_thread(process.stdout.readline))[0]
            async with aiohttp.ClientSession(address) as client:

                async def ask(path, form=None, **headers):
                    async with client.request("POST" if form else "GET", path, json=form, headers=headers) as response:
                        return response.status, await response.text()

                status, html = await ask("/")
                assert status == 200
                own = {"X-Swapgate-Token": re.search(r'name="token" content="(.+?)"', html)[1]}
                change = f"/runs/{run}/review?case=synonym&bundle=old&trial=1", {"label": "bench_error"}
                assert (await ask("/", Host="rebound.invalid"))[0] == 403
                assert (await ask(*change))[0] == 403
                assert (await ask(*change, Origin="null", **own))[0] == 403
                assert (await ask(*change, **own))[0] == 200
                status, words = await ask("/live/capture?id=latest", {"suite": str(project.folder / "x.yaml")}, **own)
                assert (status, "may write to" in words) == (400, True)
                for path in ("/runs/none", f"/runs/{run}/case?id=none", f"/runs/{run}?page=x", "/live?id=none", "/x"):
                    assert (await ask(path))[0] == 404
                for path in (f"/runs/{run}/queue?at=999", f"/runs/{run}?page=99&only=x", "/live?page=9", "/release"):
                    assert (await ask(path))[0] == 200
        finally:
            process.terminate()
        assert "Traceback" not in process.communicate()[1]


async def test_a_drift_alarm_is_marked_among_the_runs(project, emulator, script):
    server = emulator({"say": "yes"})
    files = project.suite(20), project.bundle("a", server)
    await swapgate.watch_async(*files, init=True)
    server.play(script({"say": "no"}))
    await swapgate.watch_async(*files)
    async with view() as address, aiohttp.ClientSession() as client, client.get(address) as response:
        html = await response.text()
    assert "<td>40</td>" in html, "the second trials, which confirm the failures, are counted"
    assert '<line class="alarm"' in html
    assert "drift alarm" in html


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="acting as another user takes root on Linux")
async def test_another_user_of_the_machine_cannot_read_the_private_store(project):
    async def status_for(user, family=socket.AF_INET, host="127.0.0.1"):
        os.seteuid(user)
        try:
            own = socket.socket(family)
        finally:
            os.seteuid(0)
        own.connect((host, urlsplit(address).port))
        reader, writer = await asyncio.open_connection(sock=own)
        with closing(writer):
            writer.write(b"GET / HTTP/1.0\r\nHost: localhost\r\n\r\n")
            return (await reader.read()).split()[1]

    async with view() as address:
        assert (await status_for(0), await status_for(65534)) == (b"200", b"403")
        if Path("/proc/net/tcp6").exists():
            assert await status_for(65534, socket.AF_INET6, "::ffff:127.0.0.1") == b"403"
