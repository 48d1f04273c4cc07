"""The dashboard in a real Chromium. It fails a test on an error in its console."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


class Dashboard:
    def __init__(self, server, browser):
        self.server, self.world, self.problems = server, server.world, []
        self._browser = browser
        self.page = self.sign_in(self.new_browser())

    def new_browser(self, **options):
        return self._browser.new_context(**options)

    def new_tab(self, browser):
        page = browser.new_page()
        page.on("console", lambda x: x.type == "error" and self.problems.append(x.text))
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on(
            "request", lambda x: x.url.startswith(self.server.url) or self.problems.append(x.url)
        )
        page.on(
            "dialog",
            lambda x: x.accept() if x.type == "confirm" else self.problems.append(x.message),
        )
        return page

    def sign_in(self, browser):
        page = self.new_tab(browser)
        page.goto(self.world.person("dashboard", "--no-open", "--json").json["url"])
        page.wait_for_selector("#main")
        return page

    def open(self, name, page=None):
        """Returns once it is listening."""
        page = page or self.page
        with page.expect_response("**/api/stream"):
            page.goto(f"{self.server.url}/p/{self.server.project}/{name}")
        return page

    def press(self, label, within=None):
        """By keyboard, so that every test also shows that the keyboard is enough."""
        (within or self.page).get_by_role("button", name=label, exact=True).first.press("Enter")

    def follow(self, label):
        self.page.get_by_role("link", name=label).first.press("Enter")

    def says(self, text):
        expect(self.page.locator("#toasts")).to_contain_text(text)

    def allow(self, *failures):
        """The browser itself logs each request that fails."""
        self.problems[:] = [x for x in self.problems if not any(y in x for y in failures)]


@contextmanager
def opened(server):
    expect.set_options(timeout=12_000)
    with sync_playwright() as driver:
        yield (
            shown := Dashboard(
                server, driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
            )
        )
        assert shown.problems == [], shown.problems
