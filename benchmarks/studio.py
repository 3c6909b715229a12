"""Times the studio in Chromium, on 200 nodes and at its limit. Run it with `python -m`."""

import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

from tests.cli.processes import save
from tests.studio.browser import (
    CHROMIUM,
    HOW_TO_GET,
    chromium,
    new_window,
    opened,
    served,
)
from tests.support.canvases import canvas, if_, llm, par, seq

EDITS, MOVES = 20, 120
# This times from the key's event to the frame in which the node's error comes or goes.
UNTIL_SHOWN = """(id) => {
  window.took = new Promise((resolve) => addEventListener("keydown", ({timeStamp}) => {
    const card = document.querySelector(`[data-id=${id}] > .card`);
    new MutationObserver(() => requestAnimationFrame(() => resolve(performance.now() - timeStamp)))
      .observe(card, {attributeFilter: ["data-severity"]});
  }, {once: true, capture: true}));
}"""
COUNT_FRAMES = """() => {
  const frames = (window.frameTimes = []);
  const note = (time) => frames.push(time) && window.frameTimes === frames && requestAnimationFrame(note);
  requestAnimationFrame(note);
}"""


def drawn(size):
    """Returns a canvas in blocks of ten nodes: models, a fan-out and an if/else."""

    def block(n):
        def model(name, reads):
            return llm(f"{name}{n}", f"Improve {{{reads}}}", key=f"{name}_{n}")

        read = f"first_{n}"
        return [
            model("first", f"last_{n - 1}" if n else "user_input"),
            par(*(model(name, read) for name in "abc"), id_=f"fan{n}"),
            if_(
                f"{read} == 'yes'", model("yes", read), model("no", read), id_=f"if{n}"
            ),
            model("next", read),
            model("last", read),
        ]

    return canvas(seq(*[child for n in range(size // 10) for child in block(n)][:-1]))


def diagnostics(studio):
    studio.select("first0")
    studio.field("Instruction").click()
    studio.page.keyboard.press("Control+End")
    studio.page.keyboard.press("ArrowLeft")
    times = []
    for key in ["x", "Backspace"] * (EDITS // 2):
        # Like a typist's, some keys come while the last edit is still being compiled.
        studio.page.wait_for_timeout(40 * len(times))
        studio.page.evaluate(UNTIL_SHOWN, "first0")
        studio.page.keyboard.press(key)
        times.append(studio.page.evaluate("window.took"))
    return times


def dragging(studio):
    mouse, (x, y) = (
        studio.page.mouse,
        studio.at(studio.node("first0").locator("header")),
    )
    mouse.move(x, y)
    mouse.down()
    mouse.move(x + 8, y + 8)
    studio.page.evaluate(COUNT_FRAMES)
    mouse.move(x + 150, y + 300, steps=MOVES)
    frames = studio.page.evaluate("window.frameTimes.splice(0)")
    assert studio.at("first0")[1] > y + 250
    mouse.up()
    return sorted(after - before for before, after in pairwise(frames))


def measure(browser, size, folder):
    file = save(Path(folder, f"{size}.json"), drawn(size))
    with served(file) as address:
        began = time.perf_counter()
        with opened(new_window(browser), address, file) as studio:
            studio.node("first0").wait_for()
            opening = time.perf_counter() - began
            assert studio.page.locator(".react-flow__node").count() == size
            studio.python.get_by_text("root_agent =").wait_for()
            times, frames = diagnostics(studio), dragging(studio)
    return {
        "Opening, ms": opening * 1000,
        "From a key to its diagnostic, median ms": median(times),
        "The same, at its worst": max(times),
        "A frame while dragging, median ms": median(frames),
        "The same, 95th percentile": frames[len(frames) * 95 // 100],
    }


def main():
    if not CHROMIUM:
        sys.exit(HOW_TO_GET)
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        small, usual, largest = (measure(browser, n, folder) for n in (10, 200, 1000))
    print("| Measure | 10 nodes | 200 nodes | 1000 nodes | 200 / 10 |")
    print("| --- | --- | --- | --- | --- |")
    for name in small:
        figures = " | ".join(
            f"{result[name]:.0f}" for result in (small, usual, largest)
        )
        print(f"| {name} | {figures} | {usual[name] / small[name]:.2f} |")


if __name__ == "__main__":
    main()
