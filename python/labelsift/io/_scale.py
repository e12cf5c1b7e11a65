"""What a file's own words say of a scale that its values leave open."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from labelsift import _core
from labelsift._errors import InputError
from labelsift.io._model import Matrix
from labelsift.io._vocabulary import WORD_BREAK
from labelsift.runtime._threads import Runtime

#: ΔCt is also written with its sign turned, so its name settles nothing.
DELTA = re.compile(r"(\b(d+|neg\w*|minus)|delta|δ|∆) ?c[tq]s?\b")
CYCLES = re.compile(r"\b(c[tqp]s?|crt|undetermined)\b|cycle threshold")
LOGS = re.compile(r"\b(log\w*|ln|vsn|npx|lfq|intensit\w+|abundances?)\b")
#: No qPCR panel is larger.
MAX_ASSAYS = 768
#: Ct values lie between these. A failed well may be given the last cycle, or -1 or the like.
FIRST_CYCLE, LAST_CYCLE = 3, 50
FAILED_WELLS = (LAST_CYCLE, -1, -999)
METHYLATION_PROBE = re.compile(r"cg\d{8}")


def with_scale(matrix: Matrix, name: str) -> Matrix:
    """The matrix, with the scale that its file's ``name``, titles or every column gives away.

    Words alone never decide: CT is also short for a control.
    """
    if matrix.scale or not isinstance(matrix.values, np.ndarray):
        return matrix
    if METHYLATION_PROBE.match(matrix.genes[len(matrix.genes) // 2]):
        # Among M values, the probes in XIST would pass for its expression.
        is_share = not ((matrix.values < 0) | (matrix.values > 100)).any()
        return replace(matrix, scale="beta") if is_share else replace(matrix, symbols=())
    if len(matrix.genes) > MAX_ASSAYS:
        return matrix
    for code in (code for code in FAILED_WELLS if code in matrix.values):
        cycles = matrix.values[(matrix.values != code) & ~np.isnan(matrix.values)]
        if ((cycles > FIRST_CYCLE) & (cycles < LAST_CYCLE)).all() and (cycles % 1).any():
            matrix.values[matrix.values == code] = np.nan
            matrix = replace(matrix, notes=(*matrix.notes, f"{code} was read as missing."))
    sides = (matrix.samples, matrix.genes, matrix.annotations.get("second header", [""]))
    firsts = ((word, names) for names in sides for word in WORD_BREAK.split(names[0]))
    shared = (word for word, names in firsts if all(word in each for each in names))
    text = WORD_BREAK.sub(" ", " ".join([name, matrix.words, *shared])).lower()
    is_delta, is_ct, is_log = (bool(each.search(text)) for each in (DELTA, CYCLES, LOGS))
    if is_delta or is_ct != is_log:
        with suppress(InputError):  # Unusable values are refused when they are prepared.
            plan = _core.plan_preparation(matrix.values, None, False, Runtime(1))
            if not (plan.is_sign_known or is_delta):
                return replace(matrix, scale="ct" if is_ct else "log")
            if plan.scale in ("log", "log-ratio") and (is_delta or is_ct):
                return replace(matrix, scale="log-or-ct")
    return matrix
