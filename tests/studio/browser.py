"""Starts a studio in a process of its own, and uses its page as a person would."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from ..cli.processes import Started, wait_until

CHROMIUM = shutil.which("chromium")
HOW_TO_GET = "needs Chromium on the PATH: `apt-get install chromium`"
_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
]
expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)


@contextmanager
def served(canvas, *options, prepare=None):
    """Runs `canvasc studio`, and yields the address that it prints."""
    with Started("studio", canvas, *options, prepare=prepare) as started:
        wait_until(lambda: "\n" in started.read("stdout") or started.process.exitcode)
        yield started.read("stdout").strip()
        assert "Traceback" not in started.read("stderr"), started.read("stderr")


def new_window(browser):
    return browser.new_context(viewport={"width": 1500, "height": 940})


@contextmanager
def opened(window, address, canvas):
    """Yields a new tab, and fails if it throws an error or calls any other server."""
    with window.new_page() as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.startswith(origin) or faults.append(r.url))
        origin = address.partition("?")[0]
        page.goto(address)
        yield Studio(page, Path(canvas))
        assert not faults


class Studio:
    """A page object for the studio, which has `file` open."""

    def __init__(self, page, file):
        self.page, self.file = page, file
        self.side = page.get_by_role("tabpanel")
        self.problems = page.get_by_role("region", name="Problems")
        self.problem_count = self.problems.get_by_role("heading")
        self.python = page.get_by_role("region", name="Python")

    def node(self, id_):
        return self.page.locator(f".react-flow__node[data-id={json.dumps(id_)}]")

    def handle(self, id_, name="out"):
        return self.node(id_).locator(f".source[data-handleid={json.dumps(name)}]")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self.side.get_by_label(label, exact=True)

    def at(self, element, x=0.5, y=0.5):
        """Returns a point of an element, or of a node that is given by its id."""
        if isinstance(element, str):
            element = self.node(element)
        box = element.bounding_box()
        return box["x"] + box["width"] * x, box["y"] + box["height"] * y

    def foot_of(self, container):
        x, y = self.at(container, y=1)
        return x, y - 8

    def pane_at(self, x, y):
        return self.at(self.page.locator(".flow"), x, y)

    def drag(self, start, end):
        mouse = self.page.mouse
        mouse.move(*start)
        mouse.down()
        mouse.move(start[0] + 6, start[1] + 6)
        mouse.move(*end, steps=3)
        mouse.up()

    def move(self, id_, point):
        self.drag(self.at(self.node(id_).locator("header")), point)

    def add(self, title, point, **fields):
        palette = self.page.get_by_role("navigation", name="Palette")
        self.drag(self.at(palette.get_by_role("button", name=title, exact=True)), point)
        self.fill(**fields)

    def connect(self, source, handle, target):
        self.drag(self.at(self.handle(source, handle)), self.at(target))

    def select(self, id_):
        self.node(id_).locator("header b").click()

    def fill(self, **fields):
        for name, text in fields.items():
            self.field(name.replace("_", " ").capitalize()).fill(text)
            self.page.evaluate("document.activeElement.blur()")

    def saved(self):
        with self.page.expect_response("**/api/save?*"):
            self.button("Save").click()
        expect(self.page.get_by_role("status").first).to_have_text("Saved")
        return json.loads(self.file.read_bytes())

    def run(self, message):
        self.page.get_by_role("tab", name="Runs").click()
        self.field("Message").fill(message)
        self.button("Send").click()

    def open_run(self, run_id):
        self.page.get_by_role("tab", name="Runs").click()
        self.field("Earlier chats").select_option(run_id)

    def expect_run(self, status):
        expect(self.side.locator("output")).to_have_text(status)

    def expect_nodes(self, **ids_by_status):
        """Waits until just these nodes of the board have each status."""
        for status, ids in ids_by_status.items():
            marked = self.page.locator(f"[data-node-status={status}]")
            for id_ in ids:
                expect(self.node(id_).locator(marked)).to_have_count(1)
            expect(marked).to_have_count(len(ids))

    def nodes_with_status(self, status):
        nodes = self.page.locator(
            f".react-flow__node:has(> [data-node-status={status}])"
        )
        return {node.get_attribute("data-id") for node in nodes.all()}
