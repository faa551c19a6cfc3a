"""Fixtures and steps for pages in Chromium, with the network off."""

import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def device(browser):
    """Opens a tab on a new device. No test may cause a script error, a request, or markup from the data."""
    faults, contexts = [], []

    def new(width=1280, **options):
        context = browser.new_context(offline=True, viewport={"width": width, "height": 700}, **options)
        context.set_default_timeout(10_000)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda message: faults.append(message.text))
        context.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
        context.on("dialog", lambda dialog: dialog.accept())
        contexts.append(context)
        return context.new_page()

    yield new
    for context in contexts:
        faults += [page.url for page in context.pages if page.locator("#injected").count()]
        context.close()
    assert not faults


def names(page):
    return page.locator("#rows [data-slot=name]").all_inner_texts()


def chips(page):
    return page.locator("#rows [data-slot=status]").all_inner_texts()


def open_card(page, text):
    page.fill("#search", text)
    page.locator("#rows button").first.click()


def close_card(page):
    page.click("#close")
    page.wait_for_function("() => !history.state")


def record(page, text, outcome, note=""):
    open_card(page, text)
    page.locator("#note").press_sequentially(note)
    page.click(f"#outcomes [value={outcome}]")
    close_card(page)
    page.fill("#search", "")


def downloaded(page, button, folder):
    with page.expect_download() as download:
        page.click(button)
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def rows_of(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def kept_in_browser(page):
    return page.evaluate("Object.values(localStorage).map((record) => JSON.parse(record))")
