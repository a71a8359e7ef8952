"""Chromium, for the tests of the report and the review page."""

import os
import shutil
from contextlib import contextmanager, nullcontext

from playwright.sync_api import sync_playwright

from tests.support.servers import unavailable

MARKUP = "<img src=x onerror=alert(1)></td><script>alert(2)</script>"


@contextmanager
def open_browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    program = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    if not program:
        unavailable("The browser tests need Chromium on PATH, or its path in CHROMIUM.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@contextmanager
def open_page(browser=None):
    """A page on which any script error, refused resource or request to another server fails the test."""
    with nullcontext(browser) if browser else open_browser() as opened, opened.new_page() as page:
        problems = []
        page.on("pageerror", problems.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and problems.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(("file:", "http://127.0.0.1:")) or problems.append(sent))
        yield page
        assert not problems


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    return page.evaluate("document.documentElement.scrollWidth") <= 360
