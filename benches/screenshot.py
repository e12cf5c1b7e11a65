"""Retakes docs/report.png: the top of the demo's report, in Chromium.

    python benches/screenshot.py

Needs selenium, and chromium and chromedriver on PATH.
"""

import base64
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

TARGET = Path(__file__).resolve().parents[1] / "docs" / "report.png"
#: The page's own width, so that the picture has no empty sides.
WIDTH = 1040
#: Hides the toolbars, and gives the height down to the end of the first card.
FRAME = """
document.querySelectorAll(".modebar").forEach((each) => each.remove());
return document.querySelector(".card").getBoundingClientRect().bottom + 16;
"""


def screenshot(report: Path) -> bytes:
    """The answer and its evidence, as a PNG."""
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
        return base64.b64decode(
            browser.execute_cdp_cmd("Page.captureScreenshot", {"clip": clip})["data"]
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "labelsift", "demo", "--out", folder], check=True)
        TARGET.write_bytes(screenshot(Path(folder, "report.html")))


if __name__ == "__main__":
    main()
