"""Takes the README's picture of the studio, docs/studio.png. Run it with `make picture`."""

import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from playwright.sync_api import expect
from tests.studio.browser import CHROMIUM, HOW_TO_GET, chromium, opened, served

PROJECT = Path(__file__).parents[1]
EXAMPLE, SELECTED = "support_triage.json", "billing"


def main():
    if not CHROMIUM:
        sys.exit(HOW_TO_GET)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copy(PROJECT / "canvases" / EXAMPLE, folder)
        with served(EXAMPLE) as address, chromium() as browser:
            window = browser.new_context(
                viewport={"width": 1480, "height": 880}, device_scale_factor=1.25
            )
            with opened(window, address, EXAMPLE) as studio:
                studio.select(SELECTED)
                expect(
                    studio.python.locator("[aria-current=true]").first
                ).to_be_in_viewport()
                studio.page.wait_for_load_state("networkidle")
                studio.page.mouse.move(0, 0)
                studio.page.screenshot(path=PROJECT / "docs/studio.png")


if __name__ == "__main__":
    main()
