"""Formats that are not read, each with the way to a file that is."""

import re

from labelsift._errors import InputError

EXPORT = "Export the table as tab-separated text"
COUNT = "Give the table of values that your pipeline makes from these files"
UNPACK = "Unpack it, and give the table or the folder"
SERIES = "Give the series matrix file, which is on the same page of GEO"
NSOLVER = "Export the counts of all the samples from nSolver as one table"
NPX = "Export it in the long format, or save a table with the columns SampleID, Assay and NPX"
#: What a file is, how it starts, and what to do. A zip's start is the list of its files.
FORMATS = [
    ("a GEO SOFT file", rb"\^(DATABASE|SERIES|DATASET|SAMPLE|PLATFORM) = ", SERIES),
    ("a NanoString RCC file", rb"<Header>\W+FileVersion", NSOLVER),
    ("a wide Olink export", rb"(.*\n){0,2}\W*NPX data\b", NPX),
    ("a SomaScan ADAT file", rb"(!Checksum.*\n)?\^HEADER", "Read it with SomaDataIO, and save it"),
    ("a Matrix Market file", rb"%%MatrixMarket", "Load it with its names, and save it as h5ad"),
    ("a microarray's raw file", rb"\[CEL\]|@\0\0\0\x04\0\0\0|;\x01\0\0\0|IDAT.\0\0", COUNT),
    ("a file of reads", rb"BAM\x01|CRAM[\x01-\x04]|@HD\tVN|@.*\n[ACGTN]+\r?\n\+", COUNT),
    ("a tar archive", rb"(?s).{257}ustar[\0 ]", UNPACK),
    ("a 7z, RAR or Zstandard archive", rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd", UNPACK),
    ("an OpenDocument, Numbers or xlsb file", rb"(?s).*(META-INF/|\.iwa\n|workbook\.bin)", EXPORT),
    ("a PDF or Word document", rb"%PDF-|\{\\rtf|(?s:.*)\bword/document\.xml", EXPORT),
    ("a web page, XML or JSON", rb'(?i)\s*(<(!doctype|html|\?xml)|(\[\s*)?\{\s*")', EXPORT),
    ("a Feather or Arrow file", rb"ARROW1\0|FEA1\0", f"{EXPORT} or as Parquet"),
    ("a NumPy, pickle or MATLAB file", rb"\x93NUMPY|\x80[\x02-\x05]|MATLAB \d\.\d MAT", EXPORT),
    ("an SPSS, Stata or SAS file", rb"\$FL[23]|<stata_dta>|\0{12}\xc2\xea", EXPORT),
]
START_BYTES = 4096  # enough for any of those


def refuse_unsupported(start: bytes) -> None:
    """Raise :class:`InputError` for a file that starts like one of ``FORMATS``."""
    for name, pattern, advice in FORMATS:
        if re.match(pattern, start[:START_BYTES]):
            raise InputError(f"it is {name}, a format that is not supported. {advice}")
