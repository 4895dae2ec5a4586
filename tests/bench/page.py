"""The benchmark of the HTML report, and of reports of totals, on a large generated job."""
import math
import shutil
import time
from pathlib import Path

from . import stencil
from .rig import Rig, cheapest, require

RANKS = 1024
EVENTS = 100e6
TOTALS = ["summary", "ranks", "regions", "tree", "mpi", "messages", "hotspots"]
# Writing the page takes too long to repeat it often.
WRITES_MAX = 2
# The second frame begins once the first has been drawn.
AWAIT_DRAWING = "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"


def generate(rig: Rig) -> Path:
    recording = rig.folder / "large.perfd"
    events_per_chunk = RANKS * stencil.STEPS_PER_CHUNK * stencil.EVENTS_PER_STEP
    stencil.generate({math.ceil(EVENTS / events_per_chunk): recording}, RANKS)
    return recording


def measure_writing(rig: Rig, recording: Path, path: Path) -> None:
    costs = [rig.cost([rig.perfd, "report", recording, "--format", "html", "-o", path])
             for _ in range(min(rig.rounds, WRITES_MAX))]
    rig.at_most("size of the page", path.stat().st_size / 1e6, "MB", 10)
    rig.at_most("time to write it", min(cost.run.wall_s for cost in costs), "s", 30)
    rig.show("CPU time", cheapest(costs).run.cpu_s, "s")
    rig.at_most("memory", costs[-1].memory_mib, "MiB", 1024)


def measure_opening(rig: Rig, path: Path) -> None:
    # No other section needs Selenium.
    from tests.system.harness.browser import Browser

    def open_s() -> float:
        """In a new browser, which has none of the page's scripts compiled."""
        browser = Browser()
        try:
            browser.driver.get("about:blank")
            start_s = time.monotonic()
            browser.driver.get(path.as_uri())
            browser.driver.execute_async_script(AWAIT_DRAWING)
            taken_s = time.monotonic() - start_s
            require(f"Of {RANKS:,} ranks" in browser.find(".timeline-summary").text and
                    not browser.driver.get_log("browser"), "the page did not draw its timeline")
            return taken_s
        finally:
            browser.close()

    require(shutil.which("chromedriver") is not None, "Chromium is missing; run scripts/setup")
    rig.at_most("time until Chromium has drawn it",
                min(open_s() for _ in range(rig.rounds)), "s", 2)


def page(rig: Rig) -> None:
    """The HTML report, and reports of totals, for 1,024 ranks and 100 million events"""
    recording, path = generate(rig), rig.folder / "large.html"
    measure_writing(rig, recording, path)
    measure_opening(rig, path)
    for view in TOTALS:
        rig.at_most(f"time of --view {view}", min(
            rig.run([rig.perfd, "report", recording, "--view", view]).wall_s
            for _ in range(rig.rounds)), "s", 1)
    shutil.rmtree(recording)
