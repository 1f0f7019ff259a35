"""The console in a real Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@contextmanager
def chromium():
    # The same engine, without the tabs and toolbars that the other draws for each new context.
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not program:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


class Console:
    """One tab. ``faults`` collects uncaught errors and whatever the page's policy refused."""

    def __init__(self, browser, **options):
        self.context = browser.new_context(**{"locale": "en-GB", "timezone_id": "UTC"} | options)
        self.page = page = self.context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        self.main, self.dialog = page.get_by_role("main"), page.get_by_role("dialog")
        self.faults = []
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", self._note)

    def _note(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def follow_link(self, client):
        self.page.goto(client.console_link())
        self.settle()
        return self

    def sign_in(self, login, password):
        self.page.get_by_label("Login", exact=True).fill(login)
        self.page.get_by_label("Password").fill(password)
        self.page.keyboard.press("Enter")

    def settle(self):
        expect(self.page.locator("main:not([aria-busy]) > .page")).to_be_visible()

    def go(self, address):
        self.page.evaluate(
            """address => location.hash === address || new Promise(done => {
                addEventListener("hashchange", () => done(), {once: true});
                location.hash = address;
            })""",
            f"#/{address}",
        )
        self.settle()

    def row(self, name):
        return self.page.get_by_role("treeitem", name=name, exact=True)

    def attribute(self, name):
        return self.main.get_by_role("group", name=name, exact=True)

    def press(self, name, within=None):
        (within or self.main).get_by_role("button", name=name, exact=True).click()

    def confirm(self, action):
        """Submit the open dialog, and wait until it has succeeded."""
        self.press(action, self.dialog)
        expect(self.dialog.get_by_role("button", name="Cancel")).to_have_count(0)
        self.settle()

    def menu(self, row, item):
        self.row(row).click(button="right", delay=150)
        self.page.get_by_role("menuitem", name=item).click()

    def pick(self, label, text, option):
        self.page.get_by_role("combobox", name=label, exact=True).fill(text)
        self.page.get_by_role("option").filter(has_text=option).first.click()

    def table_row(self, text):
        return self.main.get_by_role("row").filter(has_text=text)

    def tab(self, name):
        tab = self.main.get_by_role("navigation").get_by_role("link", name=name)
        tab.click()
        expect(tab).to_have_attribute("aria-current", "page")

    def save(self):
        self.press("Save")
        expect(self.main.locator(".editor")).to_have_count(0)

    def expect_title(self, text):
        expect(self.main.get_by_role("heading", level=1)).to_have_text(text)

    def expect_no_sideways_scroll(self):
        assert self.main.evaluate("main => main.scrollWidth <= main.clientWidth"), self.page.url


def origin_of(client):
    return client.console_link().partition("#")[0]
