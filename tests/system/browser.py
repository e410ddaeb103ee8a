"""Headless Chromium, driven through the DevTools protocol on a pair of pipes."""

import fcntl
import json
import os
import select
import shutil
import subprocess

PROGRAM = shutil.which("chromium") or shutil.which("google-chrome")
TIMEOUT_S = 120


def above_standard(descriptor):
    """Moves a descriptor out of the way of 3 and 4, where Chromium expects its pipes."""
    moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 10)
    os.close(descriptor)
    return moved


class Browser:
    def __init__(self, profile):
        their_in, self.writer = map(above_standard, os.pipe())
        self.reader, their_out = map(above_standard, os.pipe())
        flags = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--remote-debugging-pipe",
            f"--user-data-dir={profile}",
        ]
        redirect = f'exec "$@" 3<&{their_in} 4>&{their_out}'
        self.process = subprocess.Popen(
            ["bash", "-c", redirect, "bash", PROGRAM, *flags],
            pass_fds=(their_in, their_out),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        os.close(their_in)
        os.close(their_out)
        self.unread, self.calls, self.events, self.session = b"", 0, [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(1360, 900)

    def close(self):
        self.session = {}
        self.call("Browser.close")
        self.process.wait(TIMEOUT_S)
        os.close(self.reader)
        os.close(self.writer)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.reader], [], [], TIMEOUT_S)[0], "Chromium is silent"
            more = os.read(self.reader, 1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        raw, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(raw)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        os.write(self.writer, json.dumps(request).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def resize(self, width, height, scale=1):
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()
        self.settle()

    def evaluate(self, script):
        reply = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def settle(self):
        """Waits until what has come into view is drawn."""
        for _ in range(3):
            self.evaluate("new Promise(requestAnimationFrame)")

    def texts(self, selector):
        """Of the elements that are shown."""
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})]"
            ".filter(node => node.getClientRects().length).map(node => node.textContent)"
        )

    def hover(self, selector, across=0.5, down=0.5):
        node = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{node}.scrollIntoView({{block: 'center'}})")
        self.settle()
        box = self.evaluate(f"{node}.getBoundingClientRect().toJSON()")
        place = {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        self.settle()
        return place

    def click(self, selector):
        place = self.hover(selector)
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)
        self.settle()

    def type(self, selector, text):
        self.click(selector)
        self.call("Input.insertText", text=text)
        self.settle()

    def complaints(self):
        """Exceptions, console messages, blocked loads and dialogues since the page was opened."""
        kinds = (
            "Runtime.exceptionThrown",
            "Runtime.consoleAPICalled",
            "Log.entryAdded",
            "Page.javascriptDialogOpening",
        )
        return [event for kind in kinds for event in self.seen(kind)]

    def requests(self):
        urls = [sent["request"]["url"] for sent in self.seen("Network.requestWillBeSent")]
        return [url for url in urls if not url.startswith("data:")]
