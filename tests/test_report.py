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
    with_genes,
    with_sexes,
    with_subjects,
)

import labelsift as ls
from labelsift.cli._demo_study import demo_study
from labelsift.detectors import METHODS
from labelsift.model._findings import Flag, Impact, SheetColumn
from labelsift.model._words import SERIOUS, FlagKind, Role, Standing, Status
from labelsift.report._cases import MISFITS
from labelsift.report._multiqc import section_json, status_json
from labelsift.report._page import report_html
from labelsift.report._sentences import flag_sentence
from labelsift.report._tables import sample_lines

RELEASED = sorted((Path(__file__).parent / "fixtures" / "released").glob("*/*.json"))
COMFORT = re.compile(r"None of the|No sample was flagged|Nothing that was checked needs")
UNFIT_FOR_A_CLIENT = re.compile(
    r"accus|nobody|Nothing can be told|groups with|-0%|\bnan\b|\bNone\b(?! of)|by posterior|Wilks"
    r"|balanced accuracy|borderline| in : ",
    re.I,
)


def page(result):
    """The report's markup, without its scripts."""
    return report_html(result).partition("<main>")[2].partition("</main>")[0]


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
        "Repair 1: Exchange s0 and s1. Very likely (probability above 0.99). Safe to apply.",
    ]
    assert lines[2].startswith("  s0: Its condition is recorded as class0")
    assert lines[4:6] == ["What to do:", "  Check the tube labels and the records of s0 and s1."]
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
    [(0.49, "only about 49%"), (0.0, "hardly any"), (1e-9, "hardly any"), (None, "no estimate")],
)
def test_a_check_that_would_miss_most_errors_gives_no_comfort(share, words):
    result = replace(clean(), caught_share=share, status=Status.UNCHECKED)
    for text in outputs(result):
        assert "cannot confirm that the 12 samples are labelled correctly" in text
        assert words in text
    assert not COMFORT.search(" ".join([*outputs(result), result.methods()]))
    assert not UNFIT_FOR_A_CLIENT.search(" ".join([*outputs(result), result.methods()]))
    assert 'class="answer unchecked"' in page(result)
    assert status_cells(result)["status"] == "unchecked"


@pytest.mark.parametrize("kind", FlagKind)
def test_any_flag_takes_away_the_comfort_and_is_worded_once(kind):
    flag = Flag(3, kind, "condition", "class1", "s4", measure=0.25, genes=("ALB",))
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
    result = replace(result, status=Status.FAIL)
    for text in outputs(result):
        assert "The sheet as a whole looks out of order." in text
        assert "fit 'sex' no better than chance" in text
    assert "Rebuild the sheet" in result.summary()
    assert not COMFORT.search(result.methods())


def test_a_pass_names_what_it_does_not_cover():
    result = with_column(clean(), "diet", Role.LABEL, ["a", "b"], Standing.NO_SIGNAL, is_main=True)
    result.table.loc[["s0", "s1"], "verdict"] = "unassessed"
    assert result.summary().startswith(
        "None of the 10 samples that could be assessed (of 12) looks mislabelled, "
        "but 'diet' could not be checked."
    )
    result = with_assay(result, is_linked=False)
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
    assert result.summary().count("\n") < 20
    assert "Compare rows 1 to 26 with the original list" in result.summary()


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
        ("condition", "main label", "pass"),
        ("diet", "label", ""),
        ("fastq, reads", "technical", ""),
        ("donor", "unused", ""),
        ("protein", "assay", ""),
    ]
    for row, words in zip(rows, ["90%", "does not predict", "", "as subject", "80%"], strict=True):
        assert words in row[3]


def test_the_methods_paragraph_holds_what_was_done_and_nothing_else():
    plain = made_result().methods()
    for part in ("2,000 genes in 12 samples", "network", "90%", "Exchange s0 and s1", "inflates"):
        assert part in plain
    full = with_assay(with_sexes(made_result()))
    full = replace(
        full,
        n_genes=20_000,
        measures=full.measures.assign(tube=0),
        settings=full.settings | {"batch": ["lane"]},
    )
    for part in ("lane", "sex genes", "protein", "replicates were averaged"):
        assert part in full.methods()
        assert part not in plain


@pytest.mark.parametrize("method", METHODS)
def test_the_result_of_each_method_renders(method):
    study = demo_study()
    result = ls.detect(study.expression.iloc[:, :150], study.labels, method=method)
    assert all(result.summary().splitlines()[0] in text for text in outputs(result))
    assert ("network" in result.methods()) is (method == "posterior")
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
    assert "network" not in result.methods()
    assert next(iter(result.figures())) == "map"


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_result_of_an_earlier_release_renders(path):
    result = ls.Result.load(path)
    assert all(result.summary().splitlines()[0] in text for text in outputs(result))
    assert all(str(name) in page(result) for name in result.suspects[:1])
    assert not UNFIT_FOR_A_CLIENT.search(" ".join(outputs(result)))
    assert "network" not in replace(result, version="0.0.1").methods()
    assert "map" in result.figures(result.assessments[0].label)


def test_each_repair_has_its_number_and_says_whether_it_is_applied_unasked():
    result = made_result(suspects=3)
    assert str(result.repairs[1]) == "Change the condition of s2 from class0 to class1."
    for text in outputs(result):
        assert re.search(r"Repair 1: Exchange s0 and s1\. [^\n]*?\. Safe to apply\.", text)
        assert re.search(r"Repair 2: Change [^\n]*?\. Applied only with --accept 2\.", text)


def test_the_impact_is_a_sentence_and_a_figure_and_no_evidence():
    result = replace(made_result(), impact=(Impact("condition", 0, 2300, 4596),))
    for text in outputs(result):
        assert "0 as recorded, 2,300 without the suspects and 4,596 after the repairs." in text
        assert "even when the mend is wrong" in text
    assert [line.count("#") for line in result.summary().split("\n") if "|" in line] == [0, 15, 30]
    assert result.figures()["impact_condition"].data[0].x == (0, 2300, 4596)
    assert "after the repairs" not in replace(result, repairs=()).summary()


def test_the_terminal_lists_every_column_with_its_role():
    result = clean()
    for at in range(12):
        result = with_column(result, f"factor{at}", Role.LABEL, ["a", "b"], is_main=at < 9)
    idle = tuple(SheetColumn(f"file{at}", Role.TECHNICAL) for at in range(12))
    summary = replace(result, columns=result.columns + idle).summary()
    assert f"  {', '.join(f'factor{at}' for at in range(9))} (main label)" in summary
    assert "  factor9, factor10, factor11 (label)" in summary
    assert "file10, file11 (technical)" in summary
    assert "'factor7' and 'factor8'." in summary
    assert " more" not in summary


def figures_of_cards(result):
    cards = page(result).partition('id="cards"')[2].partition("</section>")[0]
    return [re.findall('data-figure="([^"-]+)', card) for card in cards.split('class="card"')[1:]]


@pytest.mark.parametrize(
    ("flag", "figures"),
    [
        (Flag(3, FlagKind.MIXTURE, "sex", None, "male", measure=0.3), ["sex"]),
        (Flag(3, FlagKind.ODD_SEX, None, None, "male"), ["sex"]),
        (Flag(3, FlagKind.ODD_SEX, "patient", None, "male"), ["sex"]),
        (Flag(3, FlagKind.SUBJECT, "patient", "P1", "P2"), ["subject"]),
        (Flag(3, FlagKind.NO_MATCH, "patient", "P1"), ["subject"]),
        (Flag(3, FlagKind.SAME_INDIVIDUAL, "patient", "P1", "P2"), ["subject"]),
        (Flag(3, FlagKind.ASSAY, "protein", None, "s4"), ["assay_protein"]),
        (Flag(3, FlagKind.FOREIGN_TISSUE, None, None, "liver", genes=("ALB", "TTR")), ["genes"]),
        (Flag(3, FlagKind.REVERSED_GENE, "condition", "class1", genes=("TTR",)), ["genes"]),
        (Flag(3, FlagKind.POSSIBLE, "condition", "class1", "class0"), ["position"]),
        (Flag(3, FlagKind.DUPLICATE, None, None, "s4"), ["distances"]),
        (Flag(3, FlagKind.SHALLOW, measure=0.01), ["quality"]),
        (Flag(3, FlagKind.SPLIT, "condition", measure=0.4), ["map"]),
    ],
    ids=lambda each: getattr(each, "kind", ""),
)
def test_a_card_plots_the_evidence_that_raised_it(flag, figures):
    result = with_genes(with_subjects(with_assay(with_sexes(clean()))), "ALB", "TTR")
    assert figures_of_cards(with_flags(result, flag)) == [figures]
    twice = with_flags(result, flag, replace(flag, row=5))
    assert len(figures_of_cards(twice)) == (2 if flag.kind in MISFITS else 1)


def test_the_misfits_of_a_sheet_out_of_order_share_a_card():
    flags = [Flag(row, FlagKind.SEX, "sex", "F", "M", 0.99) for row in range(0, 12, 2)]
    result = with_flags(with_sexes(clean()), *flags)
    assert figures_of_cards(result) == [["sex"]]
    assert "Each of s0, s2, s4, s6, s8 and s10 (mislabelled): Its sex" in result.summary()


def test_a_named_gene_is_plotted_whatever_is_found():
    result = with_genes(clean(), "FOXA2", column="condition", direction="low", level="class1")
    assert all("FOXA2 should be low in class1" in text for text in outputs(result)[:3])
    (marks,) = result.figures()["gene_FOXA2"].data
    assert list(marks.x) == result.measures["gene_FOXA2"].tolist()
    assert [round(y) for y in marks.y] == [0, 1] * 6
    found = with_genes(made_result(), "FOXA2", column="condition")
    assert figures_of_cards(found) == [["markers", "markers", "gene_FOXA2"]]


def test_a_title_heads_the_report():
    result = clean()
    result = replace(result, provenance=replace(result.provenance, study="x", title="Lee's <mice>"))
    assert "Sample label check: Lee&#x27;s &lt;mice&gt;" in page(result)


def test_hostile_names_stay_text_in_the_terminal_and_the_notebook():
    result = hostile_result()
    assert "\\x1b[31m[bold]red" in result.summary()
    assert all(line.isprintable() for line in result.summary().split("\n"))
    assert "&lt;/script&gt;&lt;b&gt;x" in result._repr_html_()
    assert "<img" not in result._repr_html_()


def test_the_demo_records_its_origin_and_imports_no_heavy_library(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "labelsift", "demo", "--out", tmp_path]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not re.findall(
        r"\| +(plotly.graph_objs._figure|scipy|sklearn)$", ran.stderr, re.MULTILINE
    )
    report, result = (tmp_path / "report.html").read_text("utf-8"), ls.Result.load(tmp_path)
    origin = result.provenance
    assert f'<meta name="generator" content="labelsift {ls.__version__}">' in report
    for part in ("check: demo", origin.date, origin.command, *(f.sha256 for f in origin.inputs)):
        assert part in page(result)
    assert len(origin.inputs) == 2
    assert {each.standing for each in result.columns} == {Standing.CHECKED}


def test_foreign_tissue_is_shown_by_its_genes_under_their_symbols():
    from test_knowledge import MARKERS, counts, flat_study

    means = flat_study(8, [], genes=4000)
    means = means.reindex(columns=[*means, *MARKERS["symbol"][::-1]], fill_value=0.3)
    means[MARKERS.loc[MARKERS[0] == "liver", "symbol"]] = 30_000.0
    means.loc[2, MARKERS.loc[MARKERS[0] == "pancreas", "symbol"]] = 10_000.0
    result = ls.detect(counts(means), ["a", "b"] * 4)
    (flag,) = (flag for flag in result.flags if flag.kind == FlagKind.FOREIGN_TISSUE)
    assert result.measures[f"gene_{flag.genes[0]}"].idxmax() == "S2"
    assert ["genes"] in figures_of_cards(result)
