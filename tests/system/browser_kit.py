"""Drives the console's page in Chromium, and calls its server as a script would."""

import http.client
import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from harness import BUILD, PROGRAM, wait_for
from platform_kit import PATIENCE_S

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


def need_page():
    if not (BUILD / "console/index.html").exists():
        pytest.skip("the console's page is not built: run 'make page'")


def start_console(platform, *options):
    """Gives its address. It is the platform's process `console`, and keeps its port if it is started again."""
    need_page()
    address = vars(platform).setdefault("console_address", f"127.0.0.1:{platform.port()}")
    with open(platform.folder / "console.log", "w") as log:
        command = [PROGRAM, "console", platform.file, "--listen", address, *options]
        platform.processes["console"] = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
    wait_for(lambda: "the console is at" in platform.log("console"), lambda: platform.log("console"))
    return address


class Client:
    def __init__(self, address, tls=None):
        self.address, self.tls, self.headers = address, tls, {}

    def call(self, path, body=None, status=200, **headers):
        kind, options = (
            (http.client.HTTPSConnection, {"context": self.tls}) if self.tls else (http.client.HTTPConnection, {})
        )
        connection = kind(self.address, timeout=PATIENCE_S, **options)
        sent = self.headers | ({} if body is None else {"Content-Type": "application/json"})
        sent |= {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, None if body is None else json.dumps(body), sent)
        self.last = connection.getresponse()
        text = self.last.read().decode()
        connection.close()
        assert status in (None, self.last.status), text
        return json.loads(text) if "json" in self.last.headers["Content-Type"] else text

    def log_in(self, name, password):
        token = self.call("/api/login", {"name": name, "password": password})["token"]
        self.headers = {"X-Tickwire-Token": token, "Cookie": self.last.headers["Set-Cookie"].split(";")[0]}
        return self

    def preview(self, command, *operands, status=200, **more):
        return self.call("/api/preview", {"command": command, "operands": operands, "reason": "test"} | more, status)


@contextmanager
def open_browser(folder):
    webdriver = pytest.importorskip("selenium.webdriver")
    programs = [shutil.which(name) or pytest.skip(f"{name} is not installed") for name in ("chromium", "chromedriver")]
    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    flags = f"--headless --lang=en-US --disable-sync --disable-dev-shm-usage {QUIET}".split()
    for flag in (
        flags + ["--no-sandbox"] * (os.geteuid() == 0) + ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    ):
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(folder)})
    with webdriver.Chrome(service=webdriver.chrome.service.Service(programs[1]), options=options) as driver:
        driver.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride",
            {"width": 1280, "height": 720, "deviceScaleFactor": 1, "mobile": False},
        )
        yield Page(driver, folder)


class Page:
    """Each call waits for what it needs, since the page redraws by itself."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def text(self, where="body"):
        return self.driver.execute_script("return document.querySelector(arguments[0])?.innerText ?? ''", where)

    def see(self, pattern, where="body"):
        return wait_for(lambda: re.search(pattern, self.text(where)), lambda: f"{pattern!r} in {self.text(where)!r}")

    def find(self, where, text=None):
        script = """return [...document.querySelectorAll(arguments[0])].find((each) => each.checkVisibility() &&
            (arguments[1] === null || each.firstChild?.textContent === arguments[1]))"""
        return wait_for(
            lambda: self.driver.execute_script(script, where, text), lambda: f"{where} {text}: {self.text()}"
        )

    def click(self, text, where=""):
        self.find(f"{where} :is(a, button:enabled)", text).click()

    def fill(self, **fields):
        for name, value in fields.items():
            field = self.find(f"[name='{name}']")
            if field.tag_name == "select":
                field.find_element("css selector", f"[value='{value}']").click()
            elif value is True:
                field.click()
            else:
                field.send_keys(str(value))

    def log_in(self, address, name, password):
        self.driver.get(f"http://{address}/")
        self.driver.execute_script("localStorage.clear()")
        self.driver.refresh()
        self.fill(name=name, password=password)
        self.click("Log in")
        return self

    def go(self, place):
        self.driver.execute_script("location.hash = arguments[0]", place)

    def preview(self, button, shows, where="main", **fields):
        self.click(button, where)
        self.fill(**{"reason": f"why {button}"} | fields)
        self.click("Preview")
        self.see(shows, "dialog .effect")

    def act(self, button, shows, where="main", **fields):
        self.preview(button, shows, where, **fields)
        self.click("Confirm")
        self.finish()

    def finish(self, says="Done"):
        self.see(says, "dialog")
        self.click("Close", "dialog")
        wait_for(lambda: not self.text("dialog"), "the dialog to close")

    def download(self, button, name):
        self.click(button)
        path = wait_for(lambda: next(self.downloads.glob(f"{name}*.csv"), None), f"the file {name}")
        return wait_for(lambda: path.read_text(encoding="utf-8-sig"), f"the text of {name}")
