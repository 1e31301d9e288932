"""The dashboard in Chromium, with 1,000 made-up sessions and the demo's real one.

    uv run python -m benchmarks.dashboard [--shots FOLDER]

Prints the proxy's CPU time for each route, and checks that no page overflows or logs an error and
that live calls leave the reader's place alone. Of the shots, dashboard.png is the manual's picture.
"""

import argparse
import asyncio
import os
import shutil
import socket
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import httpx
from playwright.sync_api import Browser, Page, expect, sync_playwright

from benchmarks.dashboard.home import enter_call, enter_memories, enter_sessions
from killick.demo.agent import play
from killick.demo.script import PROJECT, SESSION
from killick_core.settings import Settings
from killick_core.settings.memory import EmbeddingSettings
from proxy.dashboard.access import address
from proxy.http.server import serving
from receipts.ledger import Ledger

SETTINGS = Settings(embeddings=EmbeddingSettings(enabled=False))
ROUTES = (
    "revision",
    "projects",
    "overview?days=30",
    "overview",
    "overhead?days=30",
    "session-list?days=30",
    "session-list?sort=cost",
    f"session?id={SESSION}",
    f"context?id={SESSION}",
    f"memories?project={PROJECT}&limit=50",
)
PAGES = {  # the address, and what is drawn last
    "overview": ("overview", "text=that you never used"),
    "sessions": ("sessions?days=0", ".pager"),
    "session": (f"sessions/{SESSION}", ".stack"),
    "memory": (f"memory?project={PROJECT}", ".brief"),
}
PLACE = "[scrollY, String(getSelection()), document.activeElement.href, location.hash]"


@contextmanager
def running_proxy(home: Path) -> Iterator[int]:
    """In a thread, with an upstream on which nothing listens."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        proxy = serving(
            home, SETTINGS, port=0, upstream=f"http://127.0.0.1:{dead.getsockname()[1]}"
        )
        try:
            yield asyncio.run_coroutine_threadsafe(proxy.__aenter__(), loop).result()
        finally:
            asyncio.run_coroutine_threadsafe(proxy.__aexit__(None, None, None), loop).result()


def time_routes(url: str) -> None:
    base, _, token = url.partition("dashboard?token=")
    with httpx.Client(trust_env=False, headers={"authorization": f"Bearer {token}"}) as client:
        for route in ROUTES:
            seconds = []
            for _ in range(3):
                started = time.process_time()
                client.get(f"{base}api/{route}", timeout=60).raise_for_status()
                seconds.append(time.process_time() - started)
            print(f"{1000 * statistics.median(seconds):6.0f} ms of CPU  {route}")


@contextmanager
def opened(browser: Browser, width: int, **options: object) -> Iterator[Page]:
    page = browser.new_page(viewport={"width": width, "height": 860}, **options)
    faults: list[object] = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    try:
        yield page
    finally:
        page.close()
        assert not faults, faults


def visit_pages(browser: Browser, url: str, shots: Path) -> None:
    for width, scheme in product((1280, 400), ("light", "dark")):
        with opened(browser, width, color_scheme=scheme) as page:
            for name, (place, last) in PAGES.items():
                page.goto(f"{url}#{place}")
                page.locator(last).first.wait_for()
                if name == "session":
                    open_a_compaction(page, shots / f"original-{width}-{scheme}.png")
                area = {"x": 0, "y": 0, "width": width, "height": 1900}
                page.screenshot(
                    path=shots / f"{name}-{width}-{scheme}.png", full_page=True, clip=area
                )
                assert page.evaluate("document.documentElement.scrollWidth") <= width, (name, width)


def draw_picture(browser: Browser, url: str, path: Path) -> None:
    with opened(browser, 1200, device_scale_factor=1.5) as page:
        page.goto(f"{url}#overview")
        card = page.get_by_label("By project").bounding_box()
        area = {"x": 0, "y": 0, "width": 1200, "height": card["y"] + card["height"] + 13}
        page.screenshot(path=path, full_page=True, clip=area)


def open_a_compaction(page: Page, shot: Path) -> None:
    page.locator(".chips button").last.click()
    page.locator(".changes .stack").wait_for()
    page.get_by_text("Older turns").click()
    for part in page.locator("details[open] details summary").all()[:1]:
        part.click()
    page.locator(".reference").first.click()
    page.locator("dialog .reference").nth(1).click()
    page.locator("dialog pre").wait_for()
    page.screenshot(path=shot)
    page.keyboard.press("Escape")
    page.evaluate("scrollTo(0, 0)")


def read_during_live_calls(browser: Browser, url: str, home: Path) -> None:
    with opened(browser, 1280) as page:
        page.goto(f"{url}#sessions?days=0")
        link = page.locator("td.main a").nth(30)
        link.focus()
        link.evaluate("link => getSelection().selectAllChildren(link)")
        before = page.evaluate(PLACE)
        for session in ("live-1", "live-2"):
            labels = {"project": PROJECT, "agent": "codex", "model": "gpt-5"}
            enter_call(Ledger(home), session, time.time(), 0, **labels)
        expect(page.get_by_text("Show 2 new ones")).to_be_visible(timeout=60_000)
        assert before[0] and before[1] and page.evaluate(PLACE) == before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shots", type=Path, help="keep a screenshot of each page here")
    shots = parser.parse_args().shots
    if not (chromium := shutil.which("chromium")):
        raise SystemExit("there is no chromium on PATH")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "killick")
        os.environ |= {"HOME": folder, "KILLICK_HOME": str(home)}
        os.environ["KILLICK_EMBEDDINGS__ENABLED"] = "false"
        asyncio.run(play(home, SETTINGS))
        enter_sessions(home, 1000)
        enter_memories(home, 500)
        with running_proxy(home) as port, sync_playwright() as playwright:
            arguments = ["--disable-background-networking", "--disable-component-update"]
            browser = playwright.chromium.launch(executable_path=chromium, args=arguments)
            url = address(home, port)
            visit_pages(browser, url, shots or Path(folder))
            if shots:
                draw_picture(browser, url, shots / "dashboard.png")
            read_during_live_calls(browser, url, home)
            time_routes(url)
    print("No page overflowed or logged an error, and live calls moved nothing.")


if __name__ == "__main__":
    main()
