"""Debian's Chromium, with no screen and no network, for the page that `perfd report` writes.

    def test_title(browser, recording):
        browser.open(recording.page())
        assert recording.path.name in browser.find("h1").text
        browser.check_quiet()
"""
import json
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By

SWITCHES = [
    "--headless=new", "--window-size=1400,1000", "--disable-gpu", "--disable-dev-shm-usage",
    "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
    "--disable-smooth-scrolling",
    # Its sandbox refuses to run as root, and most containers lack what it needs.
    "--no-sandbox",
]


class Browser:
    """`driver` is Selenium's, for all that has no method here."""

    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for switch in SWITCHES:
            options.add_argument(switch)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)
        self._address = None

    def close(self):
        self.driver.quit()

    def open(self, path, theme="light"):
        self.driver.get("about:blank")
        self.prefer(theme)
        for log in "browser", "performance":
            self.driver.get_log(log)
        self._address = path.as_uri()
        self.driver.get(self._address)

    def prefer(self, theme):
        """Sets the system's theme to "light" or "dark"."""
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": theme}]})

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def find_all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def run(self, script, *arguments):
        """Runs the body of a function in the page, and returns what it does."""
        return self.driver.execute_script(script, *arguments)

    def press(self, *keys):
        """Types into whatever has the focus."""
        ActionChains(self.driver).send_keys(*keys).perform()

    def check_quiet(self):
        """Since it was opened, the page has written nothing to the console and loaded nothing."""
        assert self.driver.get_log("browser") == []
        events = [json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance")]
        assert [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"] == [self._address]
