"""What the outputs say: every one follows the status, and none contradicts a finding."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from html import unescape
from pathlib import Path

import pytest
from made_results import (
    hostile_result,
    made_result,
    shifted_result,
    with_assay,
    with_column,
    with_flags,
    with_sexes,
)

import labelsift as ls
from labelsift.cli._demo_study import demo_study
from labelsift.detectors import METHODS
from labelsift.model._findings import Flag, SheetColumn
from labelsift.model._words import SERIOUS, FlagKind, Role, Standing
from labelsift.report._multiqc import section_json, status_json
from labelsift.report._page import report_html
from labelsift.report._reasons import flag_sentence
from labelsift.report._samples import sample_lines

RELEASED = sorted((Path(__file__).resolve().parents[2] / "shared" / "released").glob("*/*.json"))
COMFORT = re.compile(r"None of the|No sample was flagged|Nothing that was checked needs")
UNFIT_FOR_A_CLIENT = re.compile(r"accus|nobody|Nothing can be told|groups with|-0%|\bnan\b", re.I)


def page(result):
    """The report's markup, without its scripts."""
    return report_html(result).partition(b"<main>")[2].partition(b"</main>")[0].decode()


def outputs(result):
    """The text of everything that gives the answer."""
    marked_up = [
        page(result),
        result._repr_html_(),
        json.loads(section_json(result))["description"],
    ]
    return [result.summary(), *(unescape(re.sub("<.*?>", "", each)) for each in marked_up)]


def status_cells(result):
    (cells,) = json.loads(status_json(result))["data"].values()
    return cells


def clean():
    return made_result(suspects=0)


def test_the_answer_comes_first_then_the_repair_then_what_to_check():
    lines = [line for line in repr(made_result()).splitlines() if line]
    assert lines[:2] == [
        "2 of 12 samples look mislabelled: s0 and s1.",
        "Exchange s0 and s1. Very likely (probability above 0.99).",
    ]
    assert lines[2].startswith("  s0: Its condition is recorded as class0")
    assert lines[4:6] == ["What to check:", "  Check the tube labels and the records of s0 and s1."]
    for text in outputs(made_result()):
        assert text.index(lines[0]) < text.index(lines[1])


def test_a_pass_says_so_everywhere():
    result = clean()
    assert all("None of the 12 samples looks mislabelled." in text for text in outputs(result))
    assert 'class="answer pass"' in page(result)
    assert "No sample was flagged" in result.methods()
    assert status_cells(result) == {"status": "pass", "flagged": 0, "caught": "about 90%"}


@pytest.mark.parametrize(
    ("share", "words"),
    [(0.49, "only about 49%"), (0.0, "hardly any"), (-1e-9, "hardly any"), (None, "no estimate")],
)
def test_a_check_that_would_miss_most_errors_gives_no_comfort(share, words):
    result = replace(clean(), caught_share=share)
    for text in outputs(result):
        assert "cannot confirm that the 12 samples are labelled correctly" in text
        assert words in text
    assert not COMFORT.search(" ".join([*outputs(result), result.methods()]))
    assert not UNFIT_FOR_A_CLIENT.search(" ".join([*outputs(result), result.methods()]))
    assert 'class="answer unchecked"' in page(result)
    assert status_cells(result)["status"] == "unchecked"


@pytest.mark.parametrize("kind", FlagKind)
def test_any_flag_takes_away_the_comfort_and_is_worded_once(kind):
    flag = Flag(3, kind, "condition", "class1", "s4", measure=0.25)
    result = with_flags(clean(), flag)
    status = "fail" if kind in SERIOUS else "review"
    assert not COMFORT.search(" ".join([*outputs(result), result.methods()]))
    assert all(re.search("1 of 12 samples [a-z ]+: s3", text) for text in outputs(result))
    sentence = flag_sentence(flag, "posterior")
    assert [text.count(sentence) for text in outputs(result)[:3]] == [1, 1, 1]
    assert f'class="answer {status}"' in page(result)
    assert status_cells(result)["status"] == status
    name, cells = next(iter(json.loads(section_json(result))["data"].items()))
    assert (name, unescape(cells["finding"])) == ("s3", sentence)
    assert cells["verdict"] not in ("ok", "nothing found")
    assert "number" not in cells


def test_a_sheet_out_of_order_fails_without_a_flag():
    result = with_column(clean(), "sex", Role.SEX, ["F", "M"], Standing.OUT_OF_ORDER)
    for text in outputs(result):
        assert "The sheet as a whole looks out of order." in text
        assert "fit 'sex' no better than chance" in text
    assert "Rebuild the sheet" in result.summary()
    assert not COMFORT.search(result.methods())


def test_a_pass_names_what_it_does_not_cover():
    result = with_column(clean(), "diet", Role.LABEL, ["a", "b"], Standing.NO_SIGNAL)
    result.table.loc[["s0", "s1"], "verdict"] = "unassessed"
    assert result.summary().startswith(
        "None of the 10 samples that could be assessed (of 12) looks mislabelled, "
        "but 'diet' could not be checked."
    )
    result = with_assay(result, is_linked=False)
    assert result.status == "unchecked"
    assert "allow \u201cdiet\u201d and \u201cprotein\u201d to be checked" in result.methods()


def test_a_sample_that_was_not_assessed_gets_no_number():
    result = made_result()
    result.table.loc["s5", ["verdict", "reason"]] = ["unassessed", "It has no label."]
    lines = {each.name: each for each in sample_lines(result)}
    assert (lines["s5"].number, lines["s5"].finding) == (None, "It has no label.")
    assert lines["s0"].number == result.table.loc["s0", "probability"]


def test_one_accident_is_one_card():
    result = shifted_result()
    assert page(result).count('class="card"') == 1
    assert result.summary().count("\n") < 15
    assert "Compare rows 1 to 26 of the sheet with the original list" in result.summary()


def test_a_set_of_duplicates_is_one_card():
    pairs = [(2, "s5"), (5, "s2"), (7, "s2"), (8, "s9"), (9, "s8")]
    flags = (Flag(row, FlagKind.DUPLICATE, suggested=other) for row, other in pairs)
    titles = re.findall("<summary>.*?<strong>(.*?)<", page(with_flags(clean(), *flags)))
    assert titles == ["s2, s5 and s7", "s8 and s9"]


def test_a_tie_and_a_weak_repair_say_how_unsure_they_are():
    result = made_result(suspects=4)
    first, second, third = result.repairs
    tie = replace(first, probability=0.5, alternatives=(second,))
    result = replace(result, repairs=(tie, replace(third, probability=0.3)))
    for text in outputs(result):
        assert f"Not settled (probability 0.50). The data fit this about as well: {second}" in text
        assert "Too uncertain to act on (probability 0.30)" in text
    assert page(result).count('class="card"') == 2


def test_hundreds_of_repairs_stay_short_and_hide_no_other_finding():
    result = with_flags(
        made_result(900, suspects=400), Flag(899, FlagKind.DUPLICATE, None, None, "s7")
    )
    summary = result.summary()
    assert summary.startswith("400 of 900 samples look mislabelled. Of the others, 1 looks like a")
    assert "s899 (duplicate)" in summary
    assert "384 more" in summary
    assert summary.count("\n") < 40
    assert page(result).count('class="card"') == 400
    assert page(result).count('class="plot"') < 80
    assert "399 repairs" in result.methods()
    section = json.loads(section_json(result))
    assert list(section["data"]).index("s899") == 400
    assert len(section["data"]) == 500
    assert "500 most suspicious" in section["description"]


def test_only_the_caveats_that_apply_are_shown():
    def caveats(result):
        return " ".join(re.findall('class="caveat">(.*?)<', page(result)))

    assert "inflates" not in caveats(clean())
    assert "same &#x27;condition&#x27; cannot be seen" in caveats(clean())
    assert caveats(with_assay(clean())) == ""
    assert "so small a study" in caveats(made_result())
    large = with_column(made_result(40), "response", Role.OUTCOME, ["yes", "no"])
    assert "inflates" in caveats(large)
    assert not re.search("so small|biology", caveats(large))
    assert "biology" in caveats(with_flags(large, Flag(0, FlagKind.LABEL, "response", "yes", "no")))


def test_the_table_of_columns_says_what_each_was_taken_for():
    result = with_assay(with_column(clean(), "diet", Role.LABEL, ["a"], Standing.NO_SIGNAL))
    idle = [SheetColumn(name, Role.TECHNICAL) for name in ("fastq", "reads")]
    offered = SheetColumn("donor", Role.UNUSED, suggested=Role.SUBJECT)
    result = replace(result, columns=(*result.columns, *idle, offered))
    rows = re.findall("<tr>" + "<td>(.*?)</td>" * 4, page(result))
    assert [row[:3] for row in rows] == [
        ("condition", "a label", "yes"),
        ("diet", "a label", "no"),
        ("donor", "not used", "no"),
        ("protein", "an assay", "yes"),
        ("fastq, reads", "technical", "no"),
    ]
    for row, words in zip(rows, ["97%", "does not predict", "the subject", "80%", ""], strict=True):
        assert words in row[3]


def test_the_methods_paragraph_holds_what_was_done_and_nothing_else():
    plain = made_result().methods()
    for part in ("2,000 genes in 12 samples", "Wilks", "90%", "Exchange s0 and s1", "inflates"):
        assert part in plain
    full = with_assay(with_sexes(made_result()))
    full = replace(
        full,
        n_genes=20_000,
        measures=full.measures.assign(tube=0),
        settings=full.settings | {"batch": ["lane"]},
    )
    for part in ("4,096", "regressed out", "lane", "XIST", "protein", "replicates were averaged"):
        assert part in full.methods()
        assert part not in plain


@pytest.mark.parametrize("method", METHODS)
def test_the_result_of_each_method_renders(method):
    study = demo_study()
    result = ls.detect(study.expression.iloc[:, :150], study.labels, method=method)
    assert all(result.summary().splitlines()[0] in text for text in outputs(result))
    assert ("Wilks" in result.methods()) is (method == "posterior")
    assert not UNFIT_FOR_A_CLIENT.search(" ".join(outputs(result)))
    assert {"map", "distances"} < set(result.figures())


@pytest.mark.parametrize("part", ["sex", "patient", "assay"])
def test_a_result_without_a_label_renders(part):
    study = demo_study()
    sheet = study.sheet[[] if part == "assay" else [part]]
    assays = {"assay": study.expression} if part == "assay" else None
    result = ls.detect(replace(study, sheet=sheet, label_columns=()), assays=assays)
    assert not result.assessments
    assert all(result.summary().splitlines()[0] in text for text in outputs(result))
    assert f"\u201c{part}\u201d" in result.methods()
    assert ("Wilks" in result.methods()) is (part == "patient")
    assert next(iter(result.figures())) == "map"


@pytest.mark.parametrize("path", [None, *RELEASED], ids=lambda path: path.stem if path else "made")
def test_a_result_of_the_first_release_renders(path):
    made = made_result()
    bare = replace(made, repairs=(), measures=made.measures[[]], explained=())
    result = ls.Result.load(path) if path else bare
    assert all(str(result.suspects[0]) in text for text in outputs(result))
    assert not UNFIT_FOR_A_CLIENT.search(" ".join(outputs(result)))
    assert "Wilks" not in result.methods()
    assert list(result.figures(result.assessments[0].label))[1] == "map"


def test_hostile_names_stay_text_in_the_terminal_and_the_notebook():
    result = hostile_result()
    assert "\\x1b[31m[bold]red" in result.summary()
    assert all(line.isprintable() for line in result.summary().split("\n"))
    assert "&lt;/script&gt;&lt;b&gt;x" in result._repr_html_()
    assert "<img" not in result._repr_html_()


def test_the_demo_records_its_origin_and_imports_no_drawing_library(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "labelsift", "demo", "--out", tmp_path]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not re.findall(r"\| +(plotly|scipy|sklearn)$", ran.stderr, re.MULTILINE)
    report, result = (tmp_path / "report.html").read_text("utf-8"), ls.Result.load(tmp_path)
    origin = result.provenance
    assert f'<meta name="generator" content="labelsift {ls.__version__}">' in report
    for part in ("check: demo", origin.date, origin.command, *(f.sha256 for f in origin.inputs)):
        assert part in page(result)
    assert len(origin.inputs) == 2
    assert {each.standing for each in result.columns} == {Standing.CHECKED}
