"""XIST and the genes of the Y chromosome against the recorded sex, in human and mouse."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift._text import counted, fold, listing, quoted
from labelsift.checks._outcome import Outcome, blank_column
from labelsift.detectors._base import NONE
from labelsift.model._design import Factor
from labelsift.pipeline._prepare import Prepared
from labelsift.runtime._threads import Runtime

XIST = ("XIST", "ENSG00000229807", "ENSMUSG00000086503")
#: Y genes that nearly every tissue expresses: symbols, then human and mouse Ensembl ids.
Y_GENES = (
    *("RPS4Y1", "ENSG00000129824"),
    *("DDX3Y", "ENSG00000067048", "ENSMUSG00000069045"),
    *("KDM5D", "ENSG00000012817", "ENSMUSG00000056673"),
    *("UTY", "ENSG00000183878", "ENSMUSG00000068457"),
    *("USP9Y", "ENSG00000114374"),
    *("EIF1AY", "ENSG00000198692"),
    *("EIF2S3Y", "ENSMUSG00000069049"),
)
FEMALE, MALE = 0, 1
SEXES = ("female", "male")
SPELLINGS = {
    **dict.fromkeys(("f", "female", "females", "fem", "woman", "women", "w", "xx"), FEMALE),
    **dict.fromkeys(("m", "male", "males", "man", "men", "xy"), MALE),
}
OFF, UNSURE, ON = -1, 0, 1
#: A marker splits a study when two groups lie this many log2 units and standard deviations apart.
MIN_GAP, MIN_DEVIATIONS = 1.5, 4.0
#: Samples in this middle share of the gap are not called.
UNSURE_SHARE = 0.2
#: Quantiles of the genes' mean levels. A marker is off below the first, and on above the second.
#: In between, only a split of the study can tell.
OFF_BELOW, ON_ABOVE = 0.3, 0.5
#: The lower group of a split is not off if it lies above this quantile.
NEVER_OFF_ABOVE = 0.75
#: Genes needed for such quantiles to mean anything.
MIN_GENES_FOR_LEVELS = 50


def check_sex(prepared: Prepared, sex: Factor, runtime: Runtime) -> Outcome:
    """Fill ``inferred_sex`` and ``sex_mismatch`` for all but the empty and failed samples."""
    samples = prepared.study.samples
    profile = prepared.values.mean(axis=0)
    has_levels = prepared.plan.scale not in ("ratio", "log-ratio")
    levels = profile if has_levels and len(profile) >= MIN_GENES_FOR_LEVELS else None
    xist, y = (_marker(prepared, names, levels, runtime) for names in (XIST, Y_GENES))
    inferred = np.full(len(samples), NONE)
    inferred[prepared.rows] = _infer(xist, y)
    recorded = _recorded(sex, inferred)
    mismatch = (inferred != NONE) & (recorded != NONE) & (inferred != recorded)
    column = blank_column(len(samples))
    column[inferred != NONE] = np.array(SEXES)[inferred[inferred != NONE]]
    reasons = {
        int(row): f"recorded as {sex.cells.iloc[row]}, but its sex genes look {column[row]}"
        for row in np.flatnonzero(mismatch)
    }
    if xist is not None and y is not None:
        both = "it expresses both XIST and Y genes, as a mixture or an XXY genotype would"
        reasons |= dict.fromkeys(prepared.rows[(xist == ON) & (y == ON)].tolist(), both)
    used = [name for name, found in (("XIST", xist), ("Y genes", y)) if found is not None]
    note = _note(" and ".join(used), sex, inferred, recorded, samples[mismatch])
    return Outcome({"inferred_sex": column, "sex_mismatch": mismatch}, reasons, (note,))


def _note(used: str, sex: Factor, inferred: Any, recorded: Any, mismatched: pd.Index) -> str:
    if not used:
        return (
            "Sex could not be checked: XIST and the Y genes are absent from the matrix "
            "(looked for by human or mouse symbol and Ensembl id)."
        )
    if (inferred == NONE).all():
        return f"Sex could not be checked: the values of {used} give no clear signal."
    if (recorded == NONE).all():
        return f"Sex was inferred from {used}, but {quoted(sex.name)} does not read as sexes."
    found = f"contradicts the record for {listing(mismatched)}" if len(mismatched) else "agrees"
    called = counted(int((inferred != NONE).sum()))
    return f"Sex was inferred from {used} for {called}, and {found}."


def _marker(
    prepared: Prepared, names: tuple[str, ...], levels: NDArray[Any] | None, runtime: Runtime
) -> NDArray[np.int64] | None:
    """Whether each sample expresses these genes, or ``None`` if the matrix has none of them."""
    # A name may carry a version, or stand beside another, as in "XIST|7503". "UTY-AS1" is not UTY.
    pattern = re.compile(rf"(?<![^\W_]|-)(?:{'|'.join(names)})(?![^\W_]|-)")
    ids, symbols = prepared.study.genes, prepared.study.symbols
    known = ids if symbols is None else map("{}|{}".format, ids, symbols)
    genes = [at for at, gene in enumerate(known) if pattern.search(str(gene).upper())]
    if not genes:
        return None
    logs = pd.DataFrame(prepared.logs_of(genes, runtime), dtype=float)
    # The mean on the linear scale follows the strongest gene, and ignores the silent ones.
    top = logs.max(axis=1)
    score = (top + np.log2((2 ** logs.sub(top, axis=0)).mean(axis=1))).to_numpy()
    state = np.full(len(score), UNSURE)
    if (seen := ~np.isnan(score)).any():
        state[seen] = _states(score[seen], levels)
    return state


def _states(score: NDArray[np.float64], levels: NDArray[Any] | None) -> NDArray[np.int64]:
    low, high, spread = _two_groups(score)
    splits = high - low >= max(MIN_GAP, MIN_DEVIATIONS * spread)
    if levels is not None:
        off, on, never_off = np.quantile(levels, [OFF_BELOW, ON_ABOVE, NEVER_OFF_ABOVE])
        splits = splits and high > off and low < never_off
    if splits:
        position = (score - low) / (high - low) - 0.5
        return np.where(np.abs(position) < UNSURE_SHARE / 2, UNSURE, np.sign(position)).astype(int)
    if levels is None:
        return np.full(len(score), UNSURE)
    # One sex only: the study's level decides, but not for a sample that is clearly on the far side.
    usual = np.median(score)
    if usual > on:
        return np.where(score > off, ON, UNSURE)
    return np.where((usual <= off) & (score <= on), OFF, UNSURE)


def _two_groups(score: NDArray[np.float64]) -> tuple[float, float, float]:
    """The two means of the best split of the values, and the spread around them."""
    if len(score) < 2:
        return score[0], score[0], 0.0
    below = np.arange(1, len(score))
    sums = np.cumsum(np.sort(score) - score.mean())[:-1]
    explained = sums**2 / below + sums**2 / below[::-1]
    cut = explained.argmax()
    spread = np.sqrt(max(score.var() - explained[cut] / len(score), 0))
    return score.mean() + sums[cut] / below[cut], score.mean() - sums[cut] / below[-1 - cut], spread


def _infer(xist: NDArray[np.int64] | None, y: NDArray[np.int64] | None) -> Any:
    """Silence counts only where it is telling: tumours and cell lines lose both XIST and Y."""
    if xist is None:
        return NONE if y is None else np.select([y == ON, y == OFF], [MALE, FEMALE], NONE)
    if y is None:
        return np.select([xist == ON, (xist == OFF) & (xist == ON).any()], [FEMALE, MALE], NONE)
    xist_is_unmeasured = (y == ON).any() and not (xist == ON).any()
    female = ((xist == ON) & (y != ON)) | ((y == OFF) & xist_is_unmeasured)
    return np.select([female, (y == ON) & (xist != ON)], [FEMALE, MALE], NONE)


def _recorded(sex: Factor, inferred: NDArray[np.int64]) -> NDArray[np.int64]:
    """The recorded sexes. Codes such as 1 and 2 mean whatever fits most samples."""
    meanings = [SPELLINGS.get(fold(level), NONE) for level in sex.levels]
    if set(meanings) == {NONE} and len(meanings) <= len(SEXES):
        known = (inferred != NONE) & (sex.codes != NONE)
        turned = 2 * (inferred[known] != sex.codes[known]).sum() > known.sum()
        meanings = [MALE, FEMALE] if turned else [FEMALE, MALE]
    return np.array([*meanings, NONE])[sex.codes]
