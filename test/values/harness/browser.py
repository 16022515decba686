"""Opens circlet's pages in Firefox, and works them as a user would."""

import atexit
import contextlib
import functools
import os

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from .converter import TOOLS

PREFERENCES = {
    # The pages need no network, so the browser gets none.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    # It starts much sooner without processes in reserve.
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
    "layers.gpu-process.enabled": False,
}
# Only the lines in view exist, so this scrolls through all of them.
READ_ROWS = """
const table = document.getElementById("table");
const names = [...document.querySelectorAll("[role=columnheader]")].map((cell) => cell.textContent);
const rows = new Map();
for (let top = 0; top < table.scrollHeight; top += table.clientHeight) {
  table.scrollTop = top;
  table.dispatchEvent(new Event("scroll"));
  for (const line of document.querySelectorAll("#lines > *")) {
    const cells = [...line.children].map((cell, at) => [names[at], cell.title]);
    const looks = { mark: line.classList[1], is_scope: line.ariaExpanded !== null };
    rows.set(line.ariaRowIndex, { ...Object.fromEntries(cells), ...looks });
  }
}
table.scrollTop = 0;
table.dispatchEvent(new Event("scroll"));
return [...rows.values()];
"""
FIND_LINE = """
const names = [...document.querySelectorAll("[role=rowheader]")];
return names.find((name) => name.title === arguments[0]);
"""


@functools.cache
def firefox():
    assert TOOLS.exists(), "./dev has not installed the browser"
    options = webdriver.FirefoxOptions()
    options.binary_location = str(TOOLS / "FirefoxApp/firefox")
    options.add_argument("--headless")
    for name, value in PREFERENCES.items():
        options.set_preference(name, value)
    environment = os.environ | {"LD_LIBRARY_PATH": str(TOOLS.parent / "lib")}
    service = webdriver.FirefoxService(str(TOOLS / "geckodriver"), env=environment)
    driver = webdriver.Firefox(options, service)
    atexit.register(driver.quit)
    driver.set_window_size(1400, 900)
    return driver


class Page:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return "\n".join(found.get_property("textContent") for found in self.find(selector))

    def lines(self):
        """The rows and scopes that are not folded away, each with its cells by their columns."""
        return self.driver.execute_script(READ_ROWS)

    def rows(self):
        """All that match the search, without the scopes."""
        self.press("#unfold")
        return [line for line in self.lines() if not line["is_scope"]]

    def press(self, selector, text=None):
        next(found for found in self.find(selector) if text in (None, found.text)).click()

    def search(self, text):
        [field] = self.find("#search")
        field.send_keys(Keys.CONTROL, "a")
        field.send_keys(Keys.BACKSPACE, text)
        WebDriverWait(self.driver, 20, 0.02).until(lambda _: field.get_property("value") == text)

    def click(self, name):
        """On a line that is in view."""
        self.driver.execute_script(FIND_LINE, name).click()

    def select(self, name):
        self.search(name)
        self.click(name)
        return self.details()

    def details(self):
        labels, values = ([found.text for found in self.find(tag)] for tag in ("dt", "dd"))
        return {"Name": self.text("h2"), **dict(zip(labels, values, strict=True))}


@contextlib.contextmanager
def opened(path):
    driver = firefox()
    driver.get(path.as_uri())
    yield Page(driver)
