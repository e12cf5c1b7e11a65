"""The report in a real Chromium, and the section that a real MultiQC makes."""

import json
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from made_results import HOSTILE, hostile_result, made_result

from labelsift._text import printable


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("chromium and chromedriver are not on PATH")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    # Chromium cannot start its own sandbox as root, which CI containers are.
    for argument in ("--headless", "--no-sandbox", "--window-size=1100,900"):
        options.add_argument(argument)
    # No name resolves, so a request that should not be made is logged but goes nowhere.
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        yield chromium


def show(browser, result, folder):
    from selenium.webdriver.support.wait import WebDriverWait

    result.write(folder)
    browser.get("about:blank")
    browser.get_log("performance")
    address = (folder / "report.html").as_uri()
    browser.get(address)
    WebDriverWait(browser, 60, 0.1).until(lambda _: texts(browser, "body[data-ready] h1"))
    events = [json.loads(each["message"])["message"] for each in browser.get_log("performance")]
    requests = [
        each["params"]["request"]["url"]
        for each in events
        if each["method"] == "Network.requestWillBeSent"
    ]
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert browser.get_log("browser") == []


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)"
    return browser.execute_script(script, selector)


def test_hostile_names_stay_text_in_the_page_and_its_plots(browser, tmp_path):
    show(browser, hostile_result(), tmp_path)
    assert sorted(texts(browser, "#samples tbody td:first-child")) == sorted(HOSTILE)
    assert sorted(texts(browser, "summary strong")) == sorted(HOSTILE)
    assert texts(browser, "main b, main img, main script, .plot text a") == []
    short = {printable(name) for name in HOSTILE if not name.startswith("<img")}
    for figure in ("position-0", "map-0", "loopc-0", "gene_frequencies-0", "markers-0-0"):
        assert short <= set(texts(browser, f"[data-figure={figure}] text"))
    browser.execute_script(
        "Plotly.Fx.hover(document.querySelector('.plot'), [{curveNumber: 0, pointNumber: 0}])"
    )
    assert HOSTILE[0] in texts(browser, ".hovertext tspan")
    assert browser.get_log("browser") == []


def test_the_table_sorts_and_filters_and_a_folded_card_opens(browser, tmp_path, monkeypatch):
    monkeypatch.setattr("labelsift.report._page.OPEN_CARDS", 1)
    result = made_result(300, classes=10, suspects=30)
    show(browser, result, tmp_path)
    names = "#samples tbody td:first-child"
    assert texts(browser, names)[:2] == ["s0", "s1"]
    assert texts(browser, "#shown") == ["Showing 200 of 300 samples."]

    browser.find_element("id", "more").click()
    browser.find_element("xpath", "//button[text()='position']").click()
    assert texts(browser, names) == list(result.table.sort_values("position").index[::-1])

    browser.find_element("id", "search").send_keys("S29")
    assert sorted(texts(browser, names)) == ["s29", *(f"s29{digit}" for digit in range(10))]

    assert texts(browser, "#sample-29 svg") == []
    browser.find_element("link text", "s29").click()
    browser.implicitly_wait(20)
    assert browser.find_element("css selector", "#sample-29 .ytick").text == "gene0"
    assert browser.get_log("browser") == []


class Texts(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_data(self, data):
        self.found.append(data.strip())


@pytest.mark.skipif(not shutil.which("multiqc"), reason="multiqc is not on PATH")
def test_multiqc_shows_the_section_with_names_as_text(tmp_path):
    hostile_result().write(tmp_path / "results")
    command = ["multiqc", "--strict", "--no-version-check", "--no-ai", "--no-data-dir", "results"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    page = (tmp_path / "multiqc_report.html").read_text(encoding="utf-8")
    shown = Texts(page).found
    assert any(text.startswith("6 of 6 samples look mislabelled: </script><b>x") for text in shown)
    assert {printable(name) for name in HOSTILE} <= set(shown)
    assert "mislabelled" in shown
    assert any("labelled =1+1, looks like" in text for text in shown)
    assert HOSTILE[0] not in page
    assert HOSTILE[2] not in page
