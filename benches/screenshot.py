"""Retakes the manual's two pictures in Chromium: a public study's report, and a figure of the demo.

    python benches/screenshot.py

Needs selenium, and chromium and chromedriver on PATH.
"""

import base64
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from harness import DOCS, PUBLIC
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

#: Its sheet, as a course handed it out, has the cell types of two samples exchanged.
STUDY = PUBLIC / "studies" / "mammary_fu"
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
        top = browser.execute_cdp_cmd(
            "Page.captureScreenshot", {"clip": clip, "captureBeyondViewport": True}
        )["data"]
        position = browser.find_element("xpath", "//h2[starts-with(., 'How well each')]/..")
        browser.execute_script("arguments[0].scrollIntoView()", position)
        WebDriverWait(browser, 60).until(lambda _: position.find_elements("css selector", ".point"))
        return {"report.png": base64.b64decode(top), "position.png": position.screenshot_as_png}


def main() -> None:
    sheet = pd.read_csv(STUDY / "samples.tsv", sep="\t")
    sheet["cell_type"] = sheet.pop("recorded_cell_type")
    study = ["detect", "counts.tsv.gz", "--samples", "samples.tsv", "--title", "GSE60450"]
    with tempfile.TemporaryDirectory() as folder:
        sheet.to_csv(Path(folder, "samples.tsv"), sep="\t", index=False)
        shutil.copy(STUDY / "expression.tsv.gz", Path(folder, "counts.tsv.gz"))
        for name, words in {"report.png": study, "position.png": ["demo"]}.items():
            command = [sys.executable, "-m", "labelsift", *words, "--out", "results"]
            subprocess.run(command, check=True, cwd=folder)
            (DOCS / name).write_bytes(screenshot(Path(folder, "results", "report.html"))[name])


if __name__ == "__main__":
    main()
