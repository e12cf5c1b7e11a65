"""What a column is for, from its name and its values."""

import re
from collections.abc import Callable

import numpy as np

from labelsift.intake._factors import key_of, numbers_of
from labelsift.intake._layout import FILE_ENDING, WELL
from labelsift.model._codes import sizes_of
from labelsift.model._design import Factor
from labelsift.model._sheet_columns import LABEL_WORDS
from labelsift.model._words import MEASUREMENT, Role

Test = Callable[[str], object]


def _any_word(words: str) -> Test:
    return re.compile(rf"\b(?:{words})s?\b").search


def _whole(pattern: str) -> Test:
    return re.compile(pattern).fullmatch


# Kinds of names. Each test takes the words of a name.
_WHAT = (
    r"label|class|condition|group|treat\w*|arm|\w+otype|strain|diet|diagnos\w+|disease|tissue"
    r"|(?:cell|sample) ?type|subtype|organ"
)
names_design = _any_word(
    rf"{_WHAT}|dose|stimul\w+|agent|drug|infection|exposure|time ?(?:point)?|visit|week|day|hour"
)
#: The last word says what a column holds: a "lab diagnosis" is no lab, a "treatment date" a date.
_ends_in_design = _any_word(f"(?:{_WHAT})$")
_names_covariate = _any_word(
    r"smok\w+|tobacco|alcohol|race|ethnic\w*|ancestry|family|medication|procedure|history|prior"
    r"|cage|litter|description|comment|note|id"
)
names_sex = _any_word("(?:sex[eo]?|gender|geschlecht)(?! (?:hormone|steroid))")
_names_quantity = _any_word("weight|mass|height|length|volume|bmi|score|purity|percent|pct")
_names_prognosis = _any_word(
    r"\w*response|responder|outcome|survival|relapse|recurrence|remission|progression|vital|death"
    r"|dead|event|censor(?:ed)?|\w*benefit|prognosis|os|pf[si]|df[si]|rfs|dss|tumou?r status"
)
_names_severity = _any_word(r"(?:tumou?r|ajcc|clinical|patholog\w+|tnm) stage|\w*grade|severity")
#: Where and when a specimen came from. That may be a batch, but it goes where the tube goes.
_names_origin = _any_word(
    r"birth\w*|dob|born|death|diagnos\w+|surgery|biopsy|visit|onset|enrol\w+|admission|consent"
    r"|collect\w+|harvest\w*|sampling|hospital|cohort|(?<!sequencing )(?:site|cent(?:er|re))"
)
_names_life_event = _any_word(r"birth\w*|dob|born|death|diagnos\w+|onset")
#: A set of samples. It is a batch if its classes are only numbered, and a label if they are named.
names_set = _any_word(
    "study|dataset|series|cohort|project|experiment|protocol|site|set|round|block|pool"
)
names_replicate = _any_word("replicate|rep|biorep")
_BY_NAME = (
    (Role.DERIVED, _any_word(r"original(?: \d+)?$")),
    (
        Role.TECHNICAL,
        _any_word(
            r"fastq\d*|fq\d*|bam|file|filename|path|dir|folder|url|ftp|md5|checksum|read|base|byte"
            r"|spot|mapp(?:ed|ing)|aligned|depth|(?:lib|library|insert|fragment) (?:size|length)"
            r"|libsize|(?:size|norm) ?factor|rin|rqn|dv200|concentration ng|yield|index\d*"
            r"|barcode|channel|qc|adapter|order|datastore|consent|contact|submission|release|update"
            r"|version|status date|notebook|page|(?:number of|n|num|total) (?:cell|gene|count|tech)"
            r"|(?:n|num|total) feature|^cell(?=s$)|avg length"
        ),
    ),
    (Role.WELL, _any_word("well|(?:plate|array) position|^pos(?:ition)?$")),
    (Role.PLATE, _any_word("plate")),
    (
        Role.BATCH,
        _any_word(
            r"batch|batche|lane|run|flow ?cell|chip|slide|sentrix|array|date|cent(?:er|re)|lab"
            r"|(?:collection|study|sequencing|source) site|laboratory|hospital|operator"
            r"|technician|platform|instrument|sequencer|machine|scanner|kit|layout|extraction"
            r"|strand(?:ed(?:ness)?)?|library (?:prep|type|selection|strategy|source)|paired end"
            r"|single end|plex|tmt|split|extract protocol"
        ),
    ),
    (Role.BATCH, names_replicate),
    (Role.OUTCOME, _names_severity),
)
PERSON = "patient|subject|individual|participant|volunteer|person|animal|mouse|mice|rat"
_CODE = (
    "(?: submitter| study| unique)? ?(?:(?:uu)?id|identifier|n[or]|num(?:ber)?|(?:bar)?code|name)"
)
#: A word for a person, or a short form or an animal before a word for a code: PTID, Case ID.
names_subject = _whole(
    rf"(?:\w+ )?(?:(?:{PERSON}|donor|pair|u?subj|indiv|proband)(?:{_CODE})?|pid"
    rf"|(?:sub|pat|pt|ind|cases?|pig|cow|dog|bird|fish|monkey|nhp){_CODE})|pt|mrn|(?:ear|mouse) tag"
)
names_title = _any_word("title|name|alias|description")
_names_code = _whole("(?:study|sample|specimen|record|[a-z]{1,2})? ?(?:id|no|nr|number)|block|case")
_names_sample = _any_word(
    r"sample|id|accession|name|title|biosample|library|alias|no|nr|column \d+|unnamed|^x$"
)

# Kinds of values. Each test takes one value in lower case.
_is_technical = _whole(
    rf"(?:[sed]r[rxs]|gsm|sam[ned]a?)\d+|.*{FILE_ENDING}|(?:[a-z]\w*:|\.*|~)[/\\].+"
)
_is_file = _whole(r".*\.[a-z]\w{0,5}|\S+[/\\]\S+")
_is_stage = _whole(r"(?:stage )?(?:i{1,3}|iv)[abc]?")
_is_date = _whole(r"\d{4}-\d\d-\d\d.*|\d\d?[./]\d\d?[./]\d{2,4}\b.*")
_is_subject = _whole(rf"(?:{PERSON}|donor)[\W_]*\d+")
_is_prognosis = _whole(r"alive|dead|living|deceased|cr|pr|sd|pd|ne|(?:non)?\W?responder")
_is_control = _whole(r"control|ctrl|untreated|vehicle|mock|sham|placebo|wt|wild\W?type|healthy")
#: A numeric column with more levels than this, or fewer samples to each, is no set of classes.
MAX_NUMERIC_CLASSES, MIN_NUMERIC_CLASS = 16, 2.5
#: The values that are looked at to tell their kind.
SHOWN_VALUES = 50
#: The share that counts as most, and a number of classes that is too few for subjects.
MOST, FEW_CLASSES = 0.75, 4


def has_classes(factor: Factor) -> bool:
    """Whether it has several values, and most samples share theirs."""
    sizes = sizes_of(factor.codes)
    return len(sizes) > 1 and 2 * int((sizes == 1).sum()) <= sizes.sum()


def is_design(factor: Factor) -> bool:
    """Whether it is called what factors and diagnoses are, or has a class of controls."""
    is_called = names_design(factor.words) and not _names_covariate(factor.words)
    return bool(is_called) or any(map(_is_control, _values(factor)))


def is_covariate(factor: Factor) -> bool:
    """Whether it is called what nobody assigns: a habit, a descent, a remark or a further code."""
    return bool(_names_covariate(factor.words) or names_subject(factor.words))


def is_prognosis(factor: Factor) -> bool:
    """Whether it says what became of a subject after the sample was taken."""
    is_worded = all(map(_is_prognosis, _values(factor))) and not _ends_in_design(factor.words)
    return is_worded or bool(_names_prognosis(factor.words))


def could_be_design(factor: Factor) -> bool:
    """Whether it looks assigned, with classes as equal as chance allows, or is a common diagnosis.

    The sizes alone decide, so that no accident which moves cells between rows can change it.
    """
    sizes, samples = sizes_of(factor.codes), len(factor.codes)
    chi_square, freedom = sizes.var() * len(sizes) / sizes.mean(), len(sizes) - 1
    is_even = sizes.min() > 1 and chi_square < freedom + 4 * np.sqrt(2 * freedom)
    is_common = LABEL_WORDS.search(factor.words) and sizes.max() < MOST * sizes.sum()
    return bool(sizes.sum() > MOST * samples and (is_even or is_common))


def describes_specimen(factor: Factor, role: Role) -> bool:
    """Whether a column goes with the material in the tube, and not with its measurement."""
    is_origin = _names_origin(factor.words) and not any(map(_is_technical, _values(factor)))
    return role not in MEASUREMENT or bool(is_origin)


def role_of(factor: Factor) -> Role:
    """The part that a column would play, whatever the other columns are."""
    words, values, is_grouping = factor.words, _values(factor), has_classes(factor)
    named = next((role for role, test in _BY_NAME if test(words)), None)
    has_controls = len(values) <= FEW_CLASSES and any(map(_is_control, values))
    if named in (Role.BATCH, Role.TECHNICAL) and is_grouping:
        named = None if has_controls or _ends_in_design(words) else named
    if named == Role.DERIVED:
        return Role.TECHNICAL
    if not values or (_names_life_event(words) and all(map(_is_date, values))):
        return Role.UNUSED
    if names_sex(words) and len(values) <= MAX_NUMERIC_CLASSES:
        return Role.SEX
    if (names_subject(words) and not has_controls) or all(map(_is_subject, values)):
        return Role.SUBJECT if (sizes_of(factor.codes) > 1).sum() > 1 else Role.UNUSED
    if named == Role.WELL and all(map(WELL.fullmatch, values)):
        return Role.WELL
    if named in (Role.TECHNICAL, Role.WELL) or all(map(_is_technical, values)):
        return Role.TECHNICAL
    if named == Role.PLATE:
        return Role.PLATE
    if named == Role.BATCH or all(map(_is_date, values)):
        return Role.BATCH if is_grouping else Role.TECHNICAL
    if not is_grouping and (_names_sample(words) or names_set(words) or all(map(_is_file, values))):
        return Role.TECHNICAL
    if is_grouping and not names_design(words) and _are_numbered(values):
        if _names_code(words) and len(factor.levels) ** 2 >= len(factor.codes):
            return Role.SUBJECT
        if names_set(words):
            return Role.BATCH
    if is_prognosis(factor) or ("stage" in words and all(map(_is_stage, values))):
        named = Role.OUTCOME
    if (numbers := numbers_of(factor)) is not None and (role := _of_numbers(factor, numbers)):
        return Role.UNUSED if named == Role.OUTCOME else role
    return (named or Role.LABEL) if is_grouping else Role.UNUSED


def _values(factor: Factor) -> list[str]:
    return [key_of(str(each)) or "" for each in factor.levels.tolist()[:SHOWN_VALUES]]


def _are_numbered(values: list[str]) -> bool:
    """Whether they are codes such as ``set2``, ``B`` or ``GSE10327``, and not words."""
    return len({re.sub(r"\d+|(?<![a-z])[a-z]$", "#", each) for each in values}) == 1


def _of_numbers(factor: Factor, numbers: np.ndarray) -> Role | None:
    """The role of a column of numbers, or ``None`` where they stand for classes."""
    sizes, words = sizes_of(factor.codes), factor.words
    is_few = len(sizes) <= min(MAX_NUMERIC_CLASSES, max(2, sizes.sum() / MIN_NUMERIC_CLASS))
    # Levels that were set have about equal classes, and measured ones do not.
    is_even = sizes.max() <= 2 * sizes.min()
    is_set = is_even or len(sizes) <= MAX_NUMERIC_CLASSES
    if (is_set and (names_design(words) or _names_severity(words))) or len(sizes) < 3:
        return None if (sizes == 1).sum() <= 1 + len(sizes) // 10 else Role.NUMBER
    if _names_quantity(words):
        return Role.NUMBER
    # A running number counts the rows. One that starts high counts pages, cages or orders.
    if np.mean(np.diff(np.sort(numbers)) == 1) > MOST and "age" not in words.split():
        if not is_few:
            return Role.TECHNICAL
        if numbers.min() > 1:
            return Role.UNUSED
    return None if is_few and is_even else Role.NUMBER
