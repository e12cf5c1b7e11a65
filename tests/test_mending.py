"""What `labelsift correct` and `ls.repair` apply, leave and move."""

import gzip
import os
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from studies import check, exchanged, sheet_of, study_of

import labelsift as ls
from labelsift.cli import main
from labelsift.model._findings import Change, Move, Repair
from labelsift.model._words import RepairKind

ROWS = np.arange(24)
SHEET = sheet_of(
    24,
    genotype=np.where(ROWS % 2, "KO", "WT"),
    diet=np.where(ROWS < 12, "chow", "fat"),
    donor=[f"D{at // 4}" for at in ROWS],
)
SHEET["group"] = SHEET["genotype"] + "_" + SHEET["diet"]
RIGHT = check(study_of(SHEET, ["genotype", "diet", "donor"]), SHEET)


def exchange(first, second, probability=0.99, **more):
    moves = Move(first, second), Move(second, first)
    cells = [(k.sample, n, *SHEET.loc[[k.sample, k.source], n]) for n in SHEET for k in moves]
    changes = tuple(Change(*each) for each in cells if each[2] != each[3])
    columns = tuple(dict.fromkeys(each.column for each in changes))
    made = Repair(RepairKind.EXCHANGE, (first, second), columns, probability, (), changes, moves)
    return replace(made, sentence=f"Exchange {first} and {second}.", **more)


def relabel(sample, old, new):
    change = Change(sample, "genotype", old, new)
    return Repair(RepairKind.RELABEL, (sample,), ("genotype",), 0.99, changes=(change,))


SAFE, SURE, DOUBTFUL = (
    exchange("S01", "S02", is_safe=True),
    relabel("S07", "WT", "KO"),
    exchange("S03", "S16", 0.7),
)


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def changed(sheet):
    differs = sheet[SHEET.columns] != SHEET.loc[sheet.index]
    return list(sheet.index[differs.any(axis=1)])


def run(words):
    return CliRunner().invoke(main, shlex.split(words))


def correct(repairs, options="", name="sheet.tsv"):
    replace(RIGHT, repairs=tuple(repairs)).write("results")
    SHEET.to_csv(name, sep="\t")
    return run(f"correct results --samples {shlex.quote(name)} --out new.tsv {options}")


def written():
    return pd.read_csv("new.tsv", sep="\t", index_col=0)


@pytest.mark.parametrize(
    ("accept", "samples"),
    [
        ([], []),
        ([2], ["S07"]),
        (["sure"], ["S07"]),
        ([3], ["S03", "S16"]),
        ([3, "sure"], ["S03", "S07", "S16"]),
    ],
)
def test_only_safe_and_accepted_repairs_are_applied(accept, samples):
    repairs, samples = (SAFE, SURE, DOUBTFUL), ["S01", "S02", *samples]
    assert changed(ls.repair(replace(RIGHT, repairs=repairs), SHEET, accept=accept)) == samples
    assert correct(repairs, " ".join(f"--accept {each}" for each in accept)).exit_code == 0
    assert changed(written()) == samples


@pytest.mark.parametrize("accept", [0, 2, -1, True, 1.0, "all", "1"])
def test_a_repair_that_is_not_there_cannot_be_accepted(accept):
    with pytest.raises(ls.InputError, match="has 1 repair,"):
        ls.repair(replace(RIGHT, repairs=(SURE,)), SHEET, accept=accept)


def test_where_nothing_is_safe_each_repair_comes_with_a_command_that_applies_it():
    ran = correct([SURE, DOUBTFUL], name="Ann's $heet; 1.tsv")
    assert (ran.exit_code, changed(written())) == (0, [])
    assert "No repair is safe" in ran.stdout
    assert "Left repair 2: Exchange S03 and S16. Its probability is only 0.70." in ran.stdout
    commands = [k.partition("labelsift ")[2] for k in ran.stdout.splitlines() if "--accept" in k]
    for command, samples in zip(commands, (["S07"], ["S03", "S16"]), strict=True):
        assert (run(command).exit_code, changed(written())) == (0, samples)


@pytest.mark.parametrize(
    ("pair", "options", "samples", "asked"),
    [
        (("S01", "S02"), "--keep S02", [], ["S01"]),
        (("S01", "S02"), "--label genotype", ["S01", "S02"], ["S01", "S02"]),
        (("S01", "S06"), "--label genotype", [], ["S01", "S06"]),
    ],
)
def test_no_option_applies_a_part_of_an_exchange_unasked(pair, options, samples, asked):
    correct([exchange(*pair, is_safe=True)], options)
    assert changed(written()) == samples
    assert written()["group"].equals(written()["genotype"] + "_" + written()["diet"])
    correct([exchange(*pair, is_safe=True)], f"{options} --accept 1 --force")
    assert changed(written()) == asked


def test_dropping_takes_both_samples_of_an_exchange_in_any_column():
    correct([exchange("S01", "S05", is_safe=True), SURE], "--drop")
    assert written().equals(SHEET.drop(["S01", "S05"]))


def test_repairs_that_contradict_each_other_are_not_both_applied():
    result = replace(RIGHT, repairs=(exchange("S01", "S02", 0.5), exchange("S01", "S04", 0.4)))
    assert changed(ls.repair(result, SHEET, accept=[2])) == ["S01", "S04"]
    with pytest.raises(ls.InputError, match="overlaps"):
        ls.repair(result, SHEET, accept=[1, 2])
    result = replace(RIGHT, repairs=(SAFE,))
    assert changed(ls.repair(result, SHEET, exchange=[("S02", "S03")])) == ["S02", "S03"]


def test_a_repair_within_a_stretch_waits_for_the_stretch():
    stretch = replace(exchange("S01", "S02"), kind=RepairKind.REVERSAL)
    result = replace(RIGHT, repairs=(replace(relabel("S02", "KO", "KO"), is_safe=True), stretch))
    assert ls.repair(result, SHEET, accept=[2])["genotype"].tolist()[:2] == ["KO", "KO"]
    with pytest.raises(ls.InputError, match="overlaps"):
        ls.repair(result, SHEET, accept=[1])


def test_a_confirmed_exchange_moves_the_specimens_facts_and_leaves_its_files():
    facts = {
        "date_of_birth": [f"19{50 + at}-03-04" for at in ROWS],
        "collection date": [f"2021-05-{at % 3 + 1:02}" for at in ROWS],
        "hospital": np.where(ROWS % 2, "north", "south"),
    }
    files = {
        "R1": [f"s3://reads/{at}_R1.fastq.gz" for at in ROWS],
        "quant": [f"salmon/{at}" for at in ROWS],
        "sequenced": [f"2021-06-{at % 3 + 1:02}" for at in ROWS],
        "no": ROWS + 1,
    }
    sheet = SHEET.assign(**facts, **files)
    for result in (RIGHT, check(study_of(SHEET, ["genotype"]), sheet)):
        mended = ls.repair(result, sheet, exchange=[("S01", "S14")])
        assert mended[[*SHEET, *facts]].equals(exchanged(sheet[[*SHEET, *facts]], (0, 13)))
        assert mended[list(files)].equals(sheet[list(files)])


@pytest.mark.parametrize("lanes", [(1, 1), (2, 2), (1, 3)])
def test_a_sheet_of_names_and_files_has_its_files_exchanged(lanes):
    names = [f"{group}_REP{at}" for group in ("WT", "KO") for at in range(1, 5)]
    groups = pd.DataFrame({"group": [name[:2] for name in names]}, names)
    study_of(groups, ["group"]).T.to_csv("values.tsv", sep="\t", index_label="gene")
    rows = zip(names, [lanes[0], *[1] * 6, lanes[1]], strict=True)
    lines = [f"{name},{name}_L{at}.fq.gz,auto\n" for name, count in rows for at in range(count)]
    Path("sheet.csv").write_text("".join(["sample,fastq_1,strandedness\n", *lines]))
    run("detect values.tsv --samples sheet.csv --out results")
    ran = run("correct results --samples sheet.csv --out new.csv --exchange WT_REP1 KO_REP4")
    assert "only names and files" in ran.stdout
    old, new = (
        pd.read_csv(k).groupby("sample")["fastq_1"].agg(list) for k in ("sheet.csv", "new.csv")
    )
    assert dict(new) == dict(old) | {"WT_REP1": old["KO_REP4"], "KO_REP4": old["WT_REP1"]}


def test_a_confirmed_exchange_adds_no_column_for_cells_that_are_the_same():
    correct([], "--exchange S01 S02")
    assert list(written().filter(like="_original")) == ["genotype_original", "group_original"]


def test_the_genes_of_a_frame_that_holds_the_labels_do_not_move():
    frame = study_of(SHEET, ["genotype"]).assign(genotype=SHEET["genotype"])
    mended = ls.repair(ls.detect(frame, "genotype"), frame, exchange=[("S01", "S02")])
    assert list(frame.columns[(mended[frame.columns] != frame).any()]) == ["genotype"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_a_private_sheet_stays_private():
    Path("sheet.tsv").touch(0o600)
    correct([SAFE])
    assert Path("new.tsv").stat().st_mode & 0o777 == 0o600


def test_a_compressed_sheet_is_written_as_its_new_name_says():
    correct([SAFE])
    Path("old.tsv.gz").write_bytes(gzip.compress(Path("sheet.tsv").read_bytes()))
    for name, read in (("plain.tsv", bytes), ("packed.tsv.gz", gzip.decompress)):
        run(f"correct results --samples old.tsv.gz --out {name}")
        assert read(Path(name).read_bytes()) == Path("new.tsv").read_bytes()


def test_a_sheet_of_donors_is_refused_and_that_of_their_samples_is_mended():
    SHEET[["genotype", "donor"]].to_csv("samples.tsv", sep="\t")
    replace(RIGHT, repairs=(exchange("S01", "S14", is_safe=True),)).write("results")
    assert run("correct results --samples samples.tsv --out new.tsv").exit_code == 0
    assert written()[["genotype", "donor"]].equals(exchanged(SHEET, (0, 13))[["genotype", "donor"]])
    sheet = SHEET.set_axis("GTEX-" + SHEET["donor"] + "Z-" + SHEET.index)
    check(study_of(sheet, ["diet"]), sheet).write("results")
    donors = pd.DataFrame({"SUBJID": "GTEX-" + SHEET["donor"] + "Z", "diet": SHEET["diet"]})
    donors.drop_duplicates().to_csv("donors.tsv", sep="\t", index=False)
    assert "row for each donor" in run("correct results --samples donors.tsv --out x.tsv").stderr
