"""The dashboard in Chromium: click to data, and what open tabs cost a busy server."""

import shutil
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from statistics import median

from playwright.async_api import BrowserContext, Page, async_playwright

from benchmarks import load, servers, stores
from benchmarks.report import Row, Run

# Timed inside the page, up to the frame that shows the data: Playwright's own waits poll too coarsely.
_TIME_CLICK = """link => new Promise(done => {
    const loaded = () => document.querySelector("main")?.dataset.loaded, before = loaded(), started = performance.now();
    const isNew = () => loaded() && loaded() !== before;
    const check = () => isNew() ? done(performance.now() - started) : requestAnimationFrame(check);
    link.click();
    check();
})"""
_MANAGEMENT = (
    "messages",
    "activity",
    "receipts",
    "audit",
    "obligations",
    "submissions",
    "connections",
    "privacy",
    "settings",
)
# Each link is on the page that the one before it opens.
_TOUR = {
    "agents": 'a[href="/agents"]',
    "an agent": 'main a[href^="/agents/"]',
    "resources": 'a[href="/resources"]',
    "a Collection": 'main a[href^="/resources/"]',
    "overview": 'a[href="/management"]',
    "a message": 'main a[href^="/messages/"]',
    "overview again": 'a[href="/management"]',
    **{name: f'a[href="/management/{name}"]' for name in _MANAGEMENT},
    "the board": 'a[href="/tasks"]',
    "inbox": 'a[href="/"]',
    "the reading pane": 'main a[href*="m=msg_"]',
}
_TABS = ("/", "/", "/agents", "/management", "/management/messages")


@asynccontextmanager
async def _signed_in(server: servers.Server) -> AsyncIterator[BrowserContext]:
    async with async_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = await playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("chromium-headless-shell"),
            args=["--disable-background-networking", only_loopback],
        )
        context = await browser.new_context(base_url=server.url, viewport={"width": 1360, "height": 860})
        await context.request.post(
            "/admin/session", data={"admin_secret": servers.SECRET}, headers={"Origin": server.url}
        )
        yield context
        await browser.close()


async def _open(context: BrowserContext, path: str) -> Page:
    page = await context.new_page()
    await page.goto(path)
    await page.wait_for_selector("main[data-loaded]")
    return page


async def pages(run: Run) -> AsyncIterator[Row]:
    for size in sorted({min(100_000, run.largest), run.largest}):
        clicks: dict[str, list[float]] = defaultdict(list)
        with servers.waypost(run.work, stores.of_size(run.work, size)[0]) as server:
            async with _signed_in(server) as context:
                page = await _open(context, "/")
                for _ in range(run.rounds):
                    for name, link in _TOUR.items():
                        clicks[name.removesuffix(" again")].append(await page.locator(link).first.evaluate(_TIME_CLICK))
                        await page.wait_for_timeout(200)
        ms = {name: median(times) for name, times in clicks.items()}
        slowest = ", ".join(f"{name} {ms[name]:.0f}" for name in sorted(ms, key=ms.__getitem__, reverse=True)[:3])
        measured = f"median {median(ms.values()):.0f} ms; slowest: {slowest}"
        yield Row(f"{len(ms)} dashboard pages, click to data, at {size:,} messages", measured, "150 ms", "100 ms")


async def tabs(run: Run) -> AsyncIterator[Row]:
    shares = []
    with servers.waypost(run.work) as server:
        agents = await server.add_agents(load.CLIENTS)
        # One writes to the owner, so that the inbox has something to show.
        clients = (
            load.senders(server, agents)[1:] + load.senders(server, [agents[0], {**agents[1], "handle": "owner"}])[:1]
        )
        async with _signed_in(server) as context:
            await load.per_second(clients, 3000)
            for _ in range(run.rounds):
                alone = await load.per_second(clients, 12_000)
                opened = [await _open(context, path) for path in _TABS]
                await opened[-1].wait_for_timeout(1000)
                shares.append(await load.per_second(clients, 12_000) / alone)
                for page in opened:
                    await page.close()
        await load.senders(server, agents, "2026-07-28")[0]()
        resident = server.resident_mb()
    yield Row("Sends a second with five dashboard tabs open", f"{median(shares):.0%} of none", "80%", "95%")
    yield Row("Resident memory after load, with the dashboard and MCP", f"{resident:.0f} MB", "250 MB", "150 MB")
