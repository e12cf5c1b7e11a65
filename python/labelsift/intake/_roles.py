"""What a column is for, from its name and its values."""

import re

from labelsift._text import fold
from labelsift.intake._factors import numbers_of
from labelsift.intake._layout import WELL
from labelsift.model._codes import sizes_of
from labelsift.model._design import Factor
from labelsift.model._sexes import sex_of
from labelsift.model._sheet_columns import LABEL_WORDS
from labelsift.model._words import Role


def _any_word(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})s?\b")


#: Each is sought among the words of a name, and the first that is found decides.
_BY_NAME = (
    (Role.DERIVED, _any_word(r"original(?: \d+)?$")),
    (Role.SEX, _any_word("(?:sex|gender)(?! (?:hormone|steroid))")),
    (
        Role.TECHNICAL,
        _any_word(
            r"fastq\d*|fq\d*|bam|file|filename|path|url|ftp|md5|checksum|read|base|byte|spot|mapped"
            r"|mapping|aligned|depth|(?:lib|library|insert|fragment) (?:size|length)|libsize"
            r"|size ?factor|norm ?factor|rin|rqn|dv200|concentration ng|yield|index\d*|barcode"
            r"|qc|adapter|order|datastore|consent|contact|submission|release|version|status date"
            r"|(?:number of|n|num|total) (?:cell|gene|count|feature)|^cell(?=s$)"
        ),
    ),
    (Role.WELL, _any_word("well|(?:plate|array) position")),
    (Role.PLATE, _any_word("plate")),
    (
        Role.BATCH,
        _any_word(
            r"batch|batche|lane|run|flow ?cell|chip|slide|sentrix|array|date|cent(?:er|re)|lab"
            r"|(?:collection|study|sequencing|source) site|laboratory|hospital|operator"
            r"|technician|platform|instrument|sequencer|machine|scanner|kit|protocol|layout"
            r"|strand(?:ed(?:ness)?)?|library (?:prep|type|selection|strategy|source)|paired end"
            r"|single end|extraction|study|dataset|series|cohort|project|pool|plex|tmt|set|split"
            r"|round|block|replicate|rep|biorep|experiment"
        ),
    ),
    (
        Role.OUTCOME,
        _any_word(
            "\\w*response|responder|outcome|survival|relapse|recurrence|remission|progression|vital"
            "|death|dead|event|censor(?:ed)?|benefit|clinicalbenefit|prognosis|os|pfs|dfs|rfs"
            "|(?:tumou?r|ajcc|clinical|patholog\\w+|tnm) stage|grade|severity"
        ),
    ),
)
_SUBJECT = re.compile(
    r"(?:\w+ )?(?:patient|donor|subject|individual|participant|volunteer|person|animal|mouse|mice"
    r"|rat|pair)(?: ?(?:id|identifier|no|nr|number|code|name|barcode))?"
)
#: Such a word makes a label of a name that also holds a batch's word, as in "study group".
_DESIGN = _any_word("label|class|condition|group|treatment|arm|genotype|diagnosis|disease|tissue")
_IDENTIFIER = _any_word(
    "sample|id|accession|name|title|biosample|library|alias|no|nr|column \\d+|unnamed|^x$"
)
_ACCESSION = re.compile(r"(?:[SED]R[RXS]|GSM|SAM[NED]A?)\d+")
_PATH = re.compile(r".*\.(?:f(?:ast)?q|bam|cram|cel|idat|raw|mzml|sf|txt|tsv|h5)(?:\.gz)?", re.I)
_STAGE = re.compile(r"(?:stage )?(?:I{1,3}|IV)[ABC]?", re.I)
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[./]\d\d?[./]\d{2,4}\b.*")
#: A numeric column with more levels than this, or fewer samples to each, is no set of classes.
MAX_NUMERIC_CLASSES, MIN_NUMERIC_CLASS = 16, 2.5
#: Names are read as combinations of words only where the classes and the shared words are few.
MAX_PARTED_CLASSES, MAX_PARTS = 24, 6


def words_of(name: object) -> str:
    """A column's name as lower-case words, without GEO's ``ch1``."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", str(name))
    return re.sub(r"\b(?:characteristics|ch[12])\b", "", fold(spaced)).strip()


def has_classes(factor: Factor) -> bool:
    """Whether it has several values, and most samples share theirs."""
    sizes = sizes_of(factor.codes)
    return len(sizes) > 1 and 2 * int((sizes == 1).sum()) <= sizes.sum()


def is_called_a_label(factor: Factor) -> bool:
    """Whether its name is one that labels have, such as ``condition``."""
    return bool(LABEL_WORDS.search(words_of(factor.name)))


def reads_as_sexes(factor: Factor) -> bool:
    """Whether every value is a word for a sex, and both occur."""
    return {sex_of(each) for each in factor.levels} == {0, 1}


def parts_of(factor: Factor) -> list[list[int]]:
    """The sets of a label's classes whose names share a word, as ``Dex`` and ``Alb_Dex`` do."""
    if factor.role != Role.LABEL or not 4 <= len(factor.levels) <= MAX_PARTED_CLASSES:
        return []
    words = [set(re.findall(r"[^\W_]*[^\W\d_][^\W_]*", str(each))) for each in factor.levels]
    everyone, parts = frozenset(range(len(words))), {}
    for word in sorted(set().union(*words)):
        part = frozenset(code for code in everyone if word in words[code])
        if 1 < len(part) < len(everyone) - 1:
            parts[frozenset({part, everyone - part})] = sorted(part)
    return list(parts.values()) if len(parts) <= MAX_PARTS else []


def role_of(factor: Factor) -> Role:
    """The part that a column would play, whatever the other columns are."""
    words, values = words_of(factor.name), [str(each).strip() for each in factor.levels[:50]]
    named = next((role for role, pattern in _BY_NAME if pattern.search(words)), None)
    if named in (Role.BATCH, Role.TECHNICAL) and _DESIGN.search(words) and has_classes(factor):
        named = None
    if _SUBJECT.fullmatch(words):
        return Role.SUBJECT if (sizes_of(factor.codes) > 1).sum() > 1 else Role.UNUSED
    if named == Role.DERIVED or not values:
        return Role.UNUSED
    if named == Role.SEX or reads_as_sexes(factor):
        return Role.SEX
    if named == Role.WELL or words in ("position", "pos"):
        return Role.WELL if all(map(WELL.fullmatch, values)) else Role.TECHNICAL
    if named == Role.PLATE:
        return Role.PLATE
    if named == Role.TECHNICAL or all(map(_ACCESSION.fullmatch, values)):
        return Role.TECHNICAL
    if all(map(_PATH.fullmatch, values)):
        return Role.TECHNICAL
    if named == Role.BATCH or all(map(_DATE.fullmatch, values)):
        return Role.BATCH if has_classes(factor) else Role.TECHNICAL
    is_few = len(factor.levels) <= min(
        MAX_NUMERIC_CLASSES, max(2, sizes_of(factor.codes).sum() / MIN_NUMERIC_CLASS)
    )
    if "stage" in words and all(map(_STAGE.fullmatch, values)):
        named = Role.OUTCOME
    if not has_classes(factor) and _IDENTIFIER.search(words):
        return Role.TECHNICAL
    if not is_few and numbers_of(factor) is not None:
        return Role.UNUSED if named == Role.OUTCOME else Role.NUMBER
    return (named or Role.LABEL) if has_classes(factor) else Role.UNUSED
