"""Retakes the manual's two pictures from the demo's report, in Chromium.

    python benches/screenshot.py

Needs selenium, and chromium and chromedriver on PATH.
"""

import base64
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import DOCS
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

#: The page's own width, so that the picture has no empty sides.
WIDTH = 1040
#: Hides the toolbars, and gives the height down to the end of the first card.
FRAME = """
document.querySelectorAll(".modebar").forEach((each) => each.remove());
return document.querySelector(".card").getBoundingClientRect().bottom + 16;
"""


def screenshot(report: Path) -> dict[str, bytes]:
    """The answer with its evidence, and the figure of the samples' positions."""
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for argument in ("--headless", "--no-sandbox", "--hide-scrollbars", "--disable-lcd-text"):
        options.add_argument(argument)
    options.add_argument(f"--window-size={WIDTH},1200")
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with webdriver.Chrome(options, service) as browser:
        browser.get(report.as_uri())
        WebDriverWait(browser, 60).until(
            lambda _: browser.find_elements("css selector", "[data-ready]")
        )
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": browser.execute_script(FRAME), "scale": 1}
        top = browser.execute_cdp_cmd("Page.captureScreenshot", {"clip": clip})["data"]
        position = browser.find_element("xpath", "//h2[starts-with(., 'How well each')]/..")
        browser.execute_script("arguments[0].scrollIntoView()", position)
        WebDriverWait(browser, 60).until(lambda _: position.find_elements("css selector", ".point"))
        return {"report.png": base64.b64decode(top), "position.png": position.screenshot_as_png}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "labelsift", "demo", "--out", folder], check=True)
        for name, picture in screenshot(Path(folder, "report.html")).items():
            (DOCS / name).write_bytes(picture)


if __name__ == "__main__":
    main()
