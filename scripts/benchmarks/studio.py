"""The studio in Chromium: from the click to the picture, and to a large folder's cards."""

import os

import numpy as np
import tifffile

from fixtures.browser import chromium, studio_process
from scripts.benchmarks.harness import Row

# Timed inside the page, up to the frame after the element appears.
_TIMED = """async ([place, selector]) => {
    const start = performance.now();
    location.hash = place;
    while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return (performance.now() - start) / 1000;
}"""


def run(folder):
    for name in ("many", "large"):
        (folder / name).mkdir()
    counts = np.random.default_rng(0).integers(0, 4000, (4096, 4096), np.uint16)
    for number in range(3):
        tifffile.imwrite(folder / f"large/{number}.tif", counts)
    tifffile.imwrite(folder / "many/0.tif", counts[:256, :256])
    for number in range(1, 5000):
        os.link(folder / "many/0.tif", folder / f"many/{number}.tif")

    with chromium() as browser, studio_process(folder) as address:
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        page.goto(address)

        def timed(place, selector):
            page.evaluate(_TIMED, ["verify", ".dropzone"])
            return page.evaluate(_TIMED, [place, selector])

        images = [timed(f"file=large/{number}.tif", "[data-shown]") for number in range(3)]
        folders = [timed("folder=many", ".tile img") for _ in range(3)]
    for name, times in (("a 4096² image", images), ("a folder of 5,000 files", folders)):
        yield Row(f"studio shows {name}, first time", times[0], "s")
        yield Row(f"studio shows {name}", min(times), "s")
