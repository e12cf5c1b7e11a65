"""The fixed words of a result. Each is text too, so it compares with and is stored as its value."""

from enum import StrEnum


class Word(StrEnum):
    """Shows as its text."""

    def __repr__(self) -> str:
        return repr(self.value)


class Verdict(Word):
    """What became of a sample, or of one of its labels."""

    MISLABELLED = "mislabelled"
    AMBIGUOUS = "ambiguous"
    OUTLIER = "outlier"
    OK = "ok"
    UNASSESSED = "unassessed"


class Status(Word):
    """What became of a study, the gravest first."""

    FAIL = "fail"
    REVIEW = "review"
    UNCHECKED = "unchecked"
    PASS = "pass"


class Role(Word):
    """What a column of the sheet was taken for."""

    LABEL = "label"
    NUMBER = "number"
    OUTCOME = "outcome"
    SUBJECT = "subject"
    SEX = "sex"
    BATCH = "batch"
    PLATE = "plate"
    WELL = "well"
    #: Says which samples are technical replicates.
    TUBE = "tube"
    #: Says nothing that other columns do not.
    DERIVED = "derived"
    #: Names the sample or describes its measurement, as a file path or a read count does.
    TECHNICAL = "technical"
    UNUSED = "unused"


#: The roles of columns that stay where they are when tubes are exchanged.
MEASUREMENT = frozenset({Role.BATCH, Role.PLATE, Role.WELL, Role.TUBE, Role.TECHNICAL})


class Standing(Word):
    """Whether expression could check a column or an assay, and if not, why."""

    CHECKED = "checked"
    NO_SIGNAL = "no signal"
    #: The samples split cleanly, but in a way that too many labels contradict.
    OTHER_SPLIT = "other split"
    TOO_FEW = "too few"
    #: Expression always predicts such a column, and this one fits no better than chance.
    OUT_OF_ORDER = "out of order"


class RepairKind(Word):
    """The accident that a repair mends."""

    EXCHANGE = "exchange"
    RELABEL = "relabel"
    SHIFT = "shift"
    REVERSAL = "reversal"
    RECODE = "recode"


class FlagKind(Word):
    """What stands against a sample, the gravest first."""

    LABEL = "label"
    SEX = "sex"
    #: A wrong label in a column whose classes are tissues with markers.
    TISSUE = "tissue"
    SUBJECT = "subject"
    #: It is not of its recorded subject, nor of any other.
    NO_MATCH = "no match"
    ASSAY = "assay"
    DUPLICATE = "duplicate"
    #: An error that is less probable than not.
    POSSIBLE = "possible"
    #: A named gene is high in the class in which it should be low, or the reverse.
    REVERSED_GENE = "reversed gene"
    #: Its sex is unlike that of all other samples, or of its subject's.
    ODD_SEX = "odd sex"
    #: Its subject and another are one individual.
    SAME_INDIVIDUAL = "same individual"
    MIXTURE = "mixture"
    #: It holds material of a tissue that it should not.
    FOREIGN_TISSUE = "foreign tissue"
    #: A few genes are high in it, and in none of its replicates.
    FOREIGN_GENES = "foreign genes"
    EMPTY = "empty"
    MISSING = "missing"
    NO_PROFILE = "no profile"
    SHALLOW = "shallow"
    ISOLATED = "isolated"
    POOR_REPLICATE = "poor replicate"
    #: It is on the smaller side of a strong split, which cuts across a main column unexplained.
    SPLIT = "split"


#: The flags against a cell that names a class.
WRONG_CLASS = frozenset({FlagKind.LABEL, FlagKind.SEX, FlagKind.TISSUE})
#: The flags that make a sample ``mislabelled``, and those that fail a study.
MISMATCHES = WRONG_CLASS | {FlagKind.SUBJECT, FlagKind.NO_MATCH, FlagKind.ASSAY}
SERIOUS = MISMATCHES | {FlagKind.DUPLICATE}
#: The failures that distances to other samples show, and all the flags that make an ``outlier``.
FAR_OFF = frozenset({FlagKind.NO_PROFILE, FlagKind.ISOLATED, FlagKind.POOR_REPLICATE})
FAILURES = FAR_OFF | {FlagKind.MISSING, FlagKind.SHALLOW}
