"""The report in a real Chromium."""

import base64
import json
import shutil
import subprocess

import pytest
from made_results import (
    HOSTILE,
    hostile_result,
    made_result,
    shifted_result,
    turned_result,
    with_column,
    with_sexes,
)

from labelsift._text import printable
from labelsift.model._words import Role


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("chromium and chromedriver are not on PATH")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    # Chromium cannot start its own sandbox as root, which CI containers are.
    for argument in ("--headless", "--no-sandbox", "--window-size=1200,900"):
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
    assert texts(browser, ".plot:empty:not(details:not([open]) *)") == []


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)"
    return browser.execute_script(script, selector)


def test_hostile_names_stay_text_in_the_page_and_its_plots(browser, tmp_path):
    show(browser, hostile_result(), tmp_path)
    assert sorted(texts(browser, "#samples tbody td:first-child")) == sorted(HOSTILE)
    assert HOSTILE[0] in texts(browser, "summary strong")[0]
    assert texts(browser, "#record dd")[0] == HOSTILE[2]
    assert texts(browser, ".notes li")[-2:] == ["<script id=plotly>", "$body"]
    assert texts(browser, "main b, main img, main script, .plot text a") == []
    short = {printable(name) for name in HOSTILE if not name.startswith("<img")}
    for figure in ("position", "map", "loopc", "gene_frequencies", "markers-0-0", "distances"):
        assert short <= set(texts(browser, f"[data-figure={figure}] text"))
    plot = browser.find_element("css selector", "[data-figure=map]")
    browser.execute_script(
        "Plotly.Fx.hover(arguments[0], [{curveNumber: 0, pointNumber: 0}])", plot
    )
    assert HOSTILE[0] in texts(browser, ".hovertext tspan")
    assert browser.get_log("browser") == []


def test_the_table_sorts_and_filters_and_a_folded_card_opens(browser, tmp_path):
    result = made_result(300, classes=10, suspects=30)
    show(browser, result, tmp_path)
    names = "#samples tbody td:first-child"
    assert texts(browser, names)[:2] == ["s0", "s1"]
    assert texts(browser, "#shown") == ["Showing 200 of 300 samples."]

    browser.find_element("id", "more").click()
    browser.find_element("css selector", "#samples th.probability button").click()
    assert texts(browser, names) == list(result.table.sort_values("probability").index[::-1])

    browser.find_element("id", "search").send_keys("S29")
    assert sorted(texts(browser, names)) == ["s29", *(f"s29{digit}" for digit in range(10))]

    assert texts(browser, "#case-28 svg") == []
    browser.find_element("link text", "s29").click()
    browser.implicitly_wait(20)
    assert browser.find_element("css selector", "#case-28 .ytick").text == "gene0"
    assert browser.get_log("browser") == []


def test_the_map_takes_the_colours_of_the_chosen_column(browser, tmp_path):
    show(browser, with_sexes(made_result(20)), tmp_path)
    legend = "[data-figure=map] .legendtext"
    assert texts(browser, legend) == ["class0", "class1", "mislabelled"]
    browser.find_element("xpath", "//option[text()='sex']").click()
    assert texts(browser, legend) == ["F", "M", "mislabelled"]
    assert len(texts(browser, "[data-figure=map] .scatterlayer .point")) == 22
    assert browser.get_log("browser") == []


#: What is wider than its box, text that leaves its figure, and legends that are hidden in part.
FAULTS = """
const box = (each) => each.getBoundingClientRect();
const all = (root, selector) => [...root.querySelectorAll(selector)];
const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const leaves = (a, b) => a.left < b.left - 1 || a.right > b.right + 1 || a.bottom > b.bottom + 1;
const faults = all(document, "html, .scroll, .folded, .card")
  .filter((each) => each.scrollWidth > each.clientWidth).map((each) => `wide: ${each.className}`);
for (const plot of all(document, ".js-plotly-plot")) {
  const name = plot.dataset.figure, toolbar = box(plot.querySelector(".modebar"));
  for (const text of all(plot, "text").filter((each) => each.textContent)) {
    if (leaves(box(text), box(plot))) faults.push(`cut off in ${name}: ${text.textContent}`);
  }
  for (const legend of all(plot, ".legend")) {
    const others = [toolbar, ...all(plot, ".colorbar").map(box)];
    const own = box(legend.querySelector(".bg"));
    if (others.some((each) => meet(own, each))) faults.push(`covered: ${name}`);
    if (box(legend.querySelector(".scrollbar")).height) faults.push(`scrolls: ${name}`);
  }
}
return faults;
"""


def long_names():
    names = [f"2024-03-01_patient_{at:03}_left_ventricle_S{at}_L001_R1_001" for at in range(40)]
    result = made_result(names, [f"a rather long name for the group {at}" for at in range(8)])
    for at in range(6):
        cells = [f"characteristics_ch1_of_the_source_{each}" for each in range(2 + 3 * at)]
        result = with_column(result, f"characteristics_ch1.{at}_of_the_source", Role.LABEL, cells)
    return result


@pytest.mark.parametrize("make", [long_names, shifted_result, turned_result])
def test_nothing_is_cut_off_or_covered_at_1200_pixels(make, browser, tmp_path):
    show(browser, make(), tmp_path)
    assert len(texts(browser, ".js-plotly-plot .legend")) >= 5
    assert browser.execute_script(FAULTS) == []


def test_a_phone_gets_whole_words_and_no_wider_page(browser, tmp_path):
    screen = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    try:
        show(browser, long_names(), tmp_path)
        width = browser.execute_script("return document.documentElement.scrollWidth")
        remarks = browser.find_element("css selector", ".columns td:last-child").size
        plot = browser.find_element("css selector", "[data-figure=map] .nsewdrag").size
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width <= 390
    assert min(remarks["width"], plot["width"]) > 250


#: The ticks of the figure of positions that can be seen whole.
WHOLE_TICKS = """
const plot = document.querySelector("[data-figure=position]"), box = plot.getBoundingClientRect();
return [...plot.querySelectorAll(".xtick text, .ytick text")].filter((text) => {
  const own = text.getBoundingClientRect();
  return own.width && own.left >= box.left && own.right <= box.right && text.style.opacity !== "0";
}).map((text) => text.textContent);
"""


def test_a_phone_shows_long_class_names_on_both_axes(browser, tmp_path):
    names = ["ACUTE MYELOID LEUKAEMIA WITH MATURATION", "acute_lymphoblastic_leukaemia_of_b_cells"]
    screen = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    try:
        show(browser, made_result(12, names), tmp_path)
        ticks = browser.execute_script(WHOLE_TICKS)
        plot = browser.find_element("css selector", "[data-figure=position] .nsewdrag").size
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert [sum(end in tick for tick in ticks) for end in ("MATURATION", "cells")] == [2, 2]
    assert plot["width"] > 180


def test_a_print_opens_every_card_and_repeats_the_headings(browser, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    show(browser, made_result(150, suspects=7), tmp_path)
    document = base64.b64decode(browser.execute_cdp_cmd("Page.printToPDF", {})["data"])
    printed = subprocess.run(
        ["pdftotext", "-layout", "-", "-"], input=document, capture_output=True
    )
    pages = printed.stdout.decode().split("\f")
    assert "s6: Its condition is recorded as" in "".join(pages)
    assert "".join(pages).count("gene4") == 7
    with_rows = [page for page in pages if "nothing found" in page]
    assert len(with_rows) > 1
    assert all("verdict" in page for page in with_rows)
