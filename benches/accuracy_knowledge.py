"""Measures named genes, tissues, sex and references on the public studies.

    python benches/accuracy_knowledge.py genes published_sheets tissues sex cohorts pairs

An exchange is found if its two samples are named and nobody else. A false alarm is a run on the
published sheet that names anybody, although some of those are real errors.
"""

import argparse
import re
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

import labelsift as ls
from labelsift.model._study import Study

HERE = Path(__file__).resolve().parent
SHARED = HERE.parent.parent / "shared"
PANELS = "hpa_tissues lin_human_tissues bodymap_tissues dog_tissues"
PANELS += " merkin_mouse_tissues encode_mouse_tissues"
#: The classes of those panels that are whole tissues with markers.
MARKED = (
    "adipose|adrenal|brain|cerebr|heart|kidney|liver|lung|muscle$|pancreas|spleen|testi|^thyroid"
)


@lru_cache(4)
def read(name, folder="corpus"):
    """Samples x genes, and the sheet."""
    sheet = pd.read_csv(SHARED / folder / name / "samples.tsv", sep="\t", dtype=str, index_col=0)
    if ARGUMENTS.pickles:
        return pd.read_pickle(ARGUMENTS.pickles / f"{name}.pkl")[sheet.index].T, sheet
    values = pd.read_csv(SHARED / folder / name / "expression.tsv.gz", sep="\t", index_col=0)
    return values[sheet.index].T, sheet


def corpus():
    studies = pd.read_csv(SHARED / "corpus/studies.tsv", sep="\t", na_filter=False, index_col=0)
    parts = pd.read_csv(HERE / "corpus.tsv", sep="\t", index_col=0)["part"]
    return studies[(parts[studies.index] == ARGUMENTS.part) | (ARGUMENTS.part == "all")]


def detect(values, labels=None, **options):
    return ls.detect(values, labels, progress=False, n_jobs=1, **options)


def named(result):
    return set(np.flatnonzero(result.table["verdict"] == "mislabelled").tolist())


def named_alone(values, labels):
    """Without a reference, a study with one sample in most classes is refused."""
    try:
        return named(detect(values, labels))
    except ls.InputError:
        return set()


def flagged(result, *kinds):
    return [flag for flag in result.flags if flag.kind in kinds]


def exchanged(sheet, rng, among=None):
    """The sheet with two unlike rows exchanged, and those two."""
    record = sheet.groupby(list(sheet)).ngroup().to_numpy()
    among = np.ones(len(sheet), bool) if among is None else among
    pair = rng.choice(np.argwhere((record[:, None] < record) & among[:, None] & among))
    order = np.arange(len(sheet))
    order[pair] = pair[::-1]
    return sheet.iloc[order].set_axis(sheet.index), set(pair.tolist())


def inverted(label, first, second):
    return label.map(lambda cell: {first: second, second: first}.get(cell, cell))


def targets_in(values, row):
    words = set(re.split(r"[|#\n]", "\n".join(values.columns.astype(str)).upper()))
    return [gene for gene in row.target_gene.split(",") if gene and gene.upper() in words]


def genes():
    """Exchanges with the target gene expected, and inversions where it differs twofold."""
    for row in corpus().query("target_gene != ''").itertuples():
        (values, sheet), rng = read(row.Index), np.random.default_rng(0)
        sheet = sheet[row.labels.split(",")].dropna()
        values, expect = values.loc[sheet.index], targets_in(values, row)
        if not expect:
            continue
        clean = detect(values, sheet, expect=expect)
        draws = [exchanged(sheet, rng) for _ in range(ARGUMENTS.draws)]
        found = [named(detect(values, wrong, expect=expect)) == pair for wrong, pair in draws]
        measured = {"study": row.Index, "found": np.mean(found), "false alarm": bool(named(clean))}
        measured["called reversed"] = bool(flagged(clean, "reversed gene"))
        label = sheet.iloc[:, -1]
        means = clean.measures[f"gene_{expect[0]}"].groupby(label).median()
        if len(means) == 2 and np.ptp(means) > 1:
            wrong = sheet.assign(**{label.name: inverted(label, *means.index)})
            status = detect(values, wrong, expect=expect).status
            measured["inversion caught"] = status in ("fail", "review")
        yield measured


def published_sheets():
    """With no options: the genes that are recognised, and the findings on tissue and sex."""
    for row in corpus().query("species in ('human', 'mouse', 'dog', 'rat')").itertuples():
        values, sheet = read(row.Index)
        try:
            result = detect(Study(values.to_numpy(), values.columns, sheet, ()))
        except ls.InputError:  # It has no column to check.
            continue
        classes = " ".join(sheet.filter(row.labels.split(",")).stack().unique()).upper()
        spelt = {gene.upper() for gene in targets_in(values, row) if gene.upper() in classes}
        recognised = {gene.name.upper() for gene in result.named_genes}
        yield {
            "study": row.Index,
            "recognised": bool(recognised & spelt) if spelt else None,
            "another gene": bool(recognised - set(row.target_gene.upper().split(","))),
            "tissue finding": bool(flagged(result, "tissue", "foreign tissue")),
            "odd sex": bool(flagged(result, "odd sex")),
        }


def tissues():
    """Exchanges, inversions and a tenth of another tissue, in panels of tissues."""
    studies = corpus()
    for name in studies.index.intersection(PANELS.split()):
        (values, sheet), rng = read(name), np.random.default_rng(0)
        label = sheet[studies.loc[name, "labels"].split(",")[-1]].rename("tissue")
        is_marked = label.str.replace("_normal", "").str.contains(MARKED, case=False).to_numpy()
        already = named(detect(values, label))
        amounts = 2**values if values.max().max() < 30 else values
        amounts = amounts.div(amounts.sum(axis=1) / amounts.sum(axis=1).mean(), axis=0)
        sources = np.flatnonzero(label.str.contains("liver|pancreas|skeletal", case=False))
        for _ in range(ARGUMENTS.draws):
            wrong, pair = exchanged(label.to_frame(), rng, is_marked)
            turned = inverted(label, *label.iloc[list(pair)])
            struck = set(np.flatnonzero(turned != label).tolist())
            source = rng.choice(sources)
            host = rng.choice(np.flatnonzero(is_marked & (label != label.iloc[source])))
            mixed = amounts.copy()
            mixed.iloc[host] = 0.9 * amounts.iloc[host] + 0.1 * amounts.iloc[source]
            mixed = np.log2(mixed) if values.max().max() < 30 else mixed
            foreign = flagged(detect(mixed, label), "foreign tissue")
            yield {
                "study": name,
                "exchange": named(detect(values, wrong)) - already == pair - already,
                "inversion": named(detect(values, turned)) - already == struck - already,
                "a tenth": any(flag.row == host for flag in foreign),
            }


def sex():
    """The sexes that Toker, Feng and Pavlidis found wrong, each study on its own."""
    values, sheet = read("toker_sexgenes", "studies")
    for name, part in sheet.groupby("study"):
        result = detect(values.loc[part.index].dropna(axis=1), part["recorded_sex"].rename("sex"))
        is_wrong = (part["sex"] != part["recorded_sex"]) & part["sex"].isin(["female", "male"])
        for is_named, wrong in zip(result.table["sex_mismatch"], is_wrong, strict=True):
            yield {"study": name, "wrong, named" if wrong else "right, named": is_named}


def as_reference(values, label):
    return Study(values.to_numpy(), values.columns, label.to_frame(), ())


def cohorts():
    """Four against four from a cohort's two largest classes, with the rest as the reference."""
    for row in corpus().query("kind == 'cohort'").itertuples():
        (values, sheet), rng = read(row.Index), np.random.default_rng(0)
        label = sheet[row.labels.split(",")[-1]].rename("class")
        sizes = label.value_counts().iloc[:2]
        for _ in range(ARGUMENTS.draws if sizes.min() >= 8 else 0):
            rows = np.concatenate(
                [rng.choice(label.index[label == c], 4, False) for c in sizes.index]
            )
            rest = rng.permutation(label.index[label.isin(sizes.index)].difference(rows))[:200]
            reference = as_reference(values.loc[rest], label[rest])
            wrong, pair = exchanged(label[rows].to_frame(), rng)
            yield {
                "study": row.Index,
                "found": named(detect(values.loc[rows], wrong, reference=reference)) == pair,
                "found without": named(detect(values.loc[rows], wrong)) == pair,
                "false alarm": bool(
                    named(detect(values.loc[rows], label[rows], reference=reference))
                ),
            }


def pairs():
    """Each study against each independent one that has its classes."""
    for row in corpus().query("reference_for != ''").itertuples():
        for other in row.reference_for.split(","):
            if not (SHARED / "corpus" / other).exists():
                continue
            (theirs, their_sheet), (values, sheet) = read(row.Index), read(other)
            label, rng = sheet["class"].dropna(), np.random.default_rng(0)
            label = label.groupby(label).head(12)
            shared = label.isin(their_sheet["class"]).to_numpy()
            if label[shared].nunique() < 2:
                continue
            values, reference = values.loc[label.index], as_reference(theirs, their_sheet["class"])
            clean, alone = detect(values, label, reference=reference), named_alone(values, label)
            is_used = any("reference" in column.evidence for column in clean.columns)
            for _ in range(ARGUMENTS.draws):
                wrong, pair = exchanged(label.to_frame(), rng, shared)
                turned = inverted(label, *label.iloc[list(pair)])
                caught = named(detect(values, turned, reference=reference)) - named(clean)
                yield {
                    "study": f"{other} by {row.Index}",
                    "used": is_used,
                    "inversion caught": bool(caught) if is_used else None,
                    "found": named(detect(values, wrong, reference=reference)) >= pair,
                    "found without": named_alone(values, wrong) >= pair,
                    "new alarm": bool(named(clean) - alone),
                }


TABLES = {each.__name__: each for each in (genes, published_sheets, tissues, sex, cohorts, pairs)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="+", choices=TABLES)
    parser.add_argument("--part", choices=["tuning", "aside", "all"], default="all")
    parser.add_argument("--draws", type=int, default=4)
    parser.add_argument("--pickles", type=Path, help="a folder of the matrices, already parsed")
    parser.add_argument("--each", action="store_true", help="print each study's figures")
    ARGUMENTS = parser.parse_args()
    for table in ARGUMENTS.tables:
        trials = pd.DataFrame(TABLES[table]()).set_index("study").astype(float)
        if ARGUMENTS.each:
            print((100 * trials.groupby("study").mean()).round().to_string())
        print(
            table, pd.DataFrame({"%": 100 * trials.mean(), "of": trials.count()}).round(1), sep="\n"
        )
