"""Following the links that the data team is given, in a browser, as someone who has yet to sign in."""

import re
import shutil

from playwright.sync_api import expect, sync_playwright

EXPECTED = {
    "Validation report": "accepted|refused",
    "MLflow run": r"version \d",
    "Model card": "model card",
    "Report": "at risk",
    "The night's index": "at risk",
    "Monitor report": "monitor",
    "Service report": "does it help",
}
"""What each button's page says."""


def check_every_link(airflow, mlflow, password, alerts):
    links = airflow.every_link()
    assert {label for label, _ in links} == set(EXPECTED)
    assert alerts
    pages = {url: EXPECTED[label] for label, url in links}
    for alert in alerts:
        task = re.search(r"/tasks/(\w+)", alert["link"])  # It leads to a report, a task's log or its detail.
        pages.setdefault(alert["link"], task[1] if task else re.escape(alert["subject"]))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(
            http_credentials={"username": "admin", "password": password, "origin": mlflow}
        )
        page.set_default_timeout(120_000)
        page.goto(first := next(url for label, url in links if label == "Report"))
        page.locator("[name=username]").fill("admin")
        page.locator("[name=password]").fill(password)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url(first)
        for url, words in pages.items():
            assert url.startswith((airflow.url, mlflow))
            page.goto("about:blank")
            assert page.goto(url).ok, url
            expect(page.locator("body")).to_contain_text(re.compile(words, re.IGNORECASE), timeout=120_000)
