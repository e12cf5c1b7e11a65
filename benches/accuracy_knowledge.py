"""Measures named genes, tissues, sex and references, and writes the table of docs/knowledge.md.

    python benches/accuracy_knowledge.py [MEASURE ...]

With measures named, it only prints them. Needs the public studies of docs/studies.md. Each trial
is a row with its study, and with the outcomes that apply to it.
"""

import argparse
import re
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from harness import PUBLIC, write_section

import labelsift as ls
from labelsift.model._study import Study

PARTS = pd.read_csv(Path(__file__).with_name("corpus.tsv"), sep="\t", index_col=0)["part"]
#: Exchanges that are planted in each study, and in each pair of studies.
DRAWS, PAIR_DRAWS = 6, 2
PANELS = "hpa_tissues lin_human_tissues bodymap_tissues dog_tissues"
PANELS += " merkin_mouse_tissues encode_mouse_tissues"
#: The classes of those panels that are whole tissues with markers.
MARKED = (
    "adipose|adrenal|brain|cerebr|heart|kidney|liver|lung|muscle$|pancreas|spleen|testi|^thyroid"
)


@lru_cache(4)
def read(name, folder="corpus"):
    """Samples x genes, and the sheet."""
    sheet = pd.read_csv(PUBLIC / folder / name / "samples.tsv", sep="\t", dtype=str, index_col=0)
    if ARGUMENTS.pickles:
        return pd.read_pickle(ARGUMENTS.pickles / f"{name}.pkl")[sheet.index].T, sheet
    values = pd.read_csv(PUBLIC / folder / name / "expression.tsv.gz", sep="\t", index_col=0)
    return values[sheet.index].T, sheet


def corpus():
    studies = pd.read_csv(PUBLIC / "corpus/studies.tsv", sep="\t", na_filter=False, index_col=0)
    return studies[(PARTS[studies.index] == "tuning") | (not ARGUMENTS.tuning)]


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
        draws = [exchanged(sheet, rng) for _ in range(DRAWS)]
        found = [named(detect(values, wrong, expect=expect)) == pair for wrong, pair in draws]
        measured = {
            "study": row.Index,
            "`--expect`: exchanges found": np.mean(found),
            "`--expect`: false alarms": bool(named(clean)),
            "`--expect`: right labels called the wrong way round": bool(
                flagged(clean, "reversed gene")
            ),
        }
        label = sheet.iloc[:, -1]
        means = clean.measures[f"gene_{expect[0]}"].groupby(label).median()
        if len(means) == 2 and np.ptp(means) > 1:
            wrong = sheet.assign(**{label.name: inverted(label, *means.index)})
            status = detect(values, wrong, expect=expect).status
            is_caught = status in ("fail", "review")
            measured["`--expect`: inversions caught, if the gene differs twofold"] = is_caught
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
            "no options: the gene is read, if a class spells it": bool(recognised & spelt)
            if spelt
            else None,
            "no options: another gene is read": bool(
                recognised - set(row.target_gene.upper().split(","))
            ),
            "no options: a finding on tissue": bool(flagged(result, "tissue", "foreign tissue")),
            "no options: an odd sex": bool(flagged(result, "odd sex")),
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
        for _ in range(DRAWS):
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
                "tissues: exchanges found": named(detect(values, wrong)) - already
                == pair - already,
                "tissues: inversions found": named(detect(values, turned)) - already
                == struck - already,
                "tissues: a tenth of liver, pancreas or muscle named": any(
                    flag.row == host for flag in foreign
                ),
            }


def sex():
    """The sexes that Toker, Feng and Pavlidis found wrong, each study on its own."""
    values, sheet = read("toker_sexgenes", "studies")
    for name, part in sheet.groupby("study"):
        result = detect(values.loc[part.index].dropna(axis=1), part["recorded_sex"].rename("sex"))
        is_wrong = (part["sex"] != part["recorded_sex"]) & part["sex"].isin(["female", "male"])
        mixtures = {flag.row for flag in flagged(result, "mixture")}
        for at, is_named in enumerate(result.table["sex_mismatch"]):
            wrong = {
                "sex: wrong ones named": is_named,
                "sex: wrong ones named, or called mixtures": is_named or at in mixtures,
            }
            yield {"study": name} | (
                wrong if is_wrong.iloc[at] else {"sex: others named": is_named}
            )


def as_reference(values, label):
    return Study(values.to_numpy(), values.columns, label.to_frame(), ())


def cohorts():
    """Four against four from a cohort's two largest classes, with the rest as the reference."""
    for row in corpus().query("kind == 'cohort'").itertuples():
        (values, sheet), rng = read(row.Index), np.random.default_rng(0)
        label = sheet[row.labels.split(",")[-1]].rename("class")
        sizes = label.value_counts().iloc[:2]
        for _ in range(DRAWS if sizes.min() >= 8 else 0):
            rows = np.concatenate(
                [rng.choice(label.index[label == c], 4, False) for c in sizes.index]
            )
            rest = rng.permutation(label.index[label.isin(sizes.index)].difference(rows))[:200]
            reference = as_reference(values.loc[rest], label[rest])
            wrong, pair = exchanged(label[rows].to_frame(), rng)
            batch, lone = values.loc[rows], rows[[rng.choice([0, -1])]]
            other = inverted(label[lone], *sizes.index)
            yield {
                "study": row.Index,
                "4 against 4: exchanges found": named(detect(batch, wrong, reference=reference))
                == pair,
                "4 against 4: the same without a reference": named(detect(batch, wrong)) == pair,
                "4 against 4: false alarms": bool(
                    named(detect(batch, label[rows], reference=reference))
                ),
                "one sample: a wrong label found": bool(
                    named(detect(values.loc[lone], other, reference=reference))
                ),
            }


def pairs():
    """Each study against each independent one that has its classes."""
    for row in corpus().query("reference_for != ''").itertuples():
        for other in row.reference_for.split(","):
            if not (PUBLIC / "corpus" / other).exists():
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
            for _ in range(PAIR_DRAWS):
                wrong, pair = exchanged(label.to_frame(), rng, shared)
                turned = inverted(label, *label.iloc[list(pair)])
                caught = named(detect(values, turned, reference=reference)) - named(clean)
                is_found = named(detect(values, wrong, reference=reference)) >= pair
                was_found = named_alone(values, wrong) >= pair
                yield {
                    "study": f"{other} {row.Index}",
                    "independent: the reference is used": is_used,
                    "independent: inversions caught then": bool(caught) if is_used else None,
                    "independent: exchanges found": is_found,
                    "independent: the same without it": was_found,
                    "independent: an exchange lost, or a new alarm": bool(
                        was_found > is_found or named(clean) - alone
                    ),
                }


def summary(trials):
    """A line of the table for each outcome. A trial is set aside if any of its studies is."""
    is_aside = np.array([(PARTS.reindex(each.split()) == "aside").any() for each in trials.index])
    for outcome, own in trials.items():
        parts = (own[~is_aside].dropna(), own[is_aside].dropna())
        cells = (
            f"{100 * each.mean():.1f} % of {len(each):,}" if len(each) else "" for each in parts
        )
        yield f"| {' | '.join([outcome, *cells])} |"


MEASURES = {each.__name__: each for each in (genes, published_sheets, tissues, sex, cohorts, pairs)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
    parser.add_argument("--tuning", action="store_true", help="leave out the set-aside studies")
    parser.add_argument("--pickles", type=Path, help="a folder of the matrices, already parsed")
    parser.add_argument("--each", action="store_true", help="print each study's figures")
    ARGUMENTS = parser.parse_args()
    lines = ["| | tuning | set aside |", "| --- | --- | --- |"]
    for measure in ARGUMENTS.measures or MEASURES:
        trials = pd.DataFrame(MEASURES[measure]()).set_index("study").astype(float)
        if ARGUMENTS.each:
            print((100 * trials.groupby("study").mean()).round().to_csv(sep="\t"), flush=True)
        lines += summary(trials)
    print("\n".join(lines))
    if not (ARGUMENTS.measures or ARGUMENTS.tuning):
        write_section("knowledge.md", "knowledge", "\n".join(lines))
