"""Made-up output of each tool that compares genotypes, for samples whose individuals are known."""

from itertools import combinations, product

import numpy as np

_SOMALIER = (
    "#sample_a sample_b relatedness ibs0 ibs2 concordance hets_a hets_b hets_ab shared_hets "
    "hom_alts_a hom_alts_b shared_hom_alts n x_ibs0 x_ibs2 expected_relatedness"
)
_PICARD = (
    "## htsjdk.samtools.metrics.StringHeader\n# CrosscheckFingerprints INPUT=[a.bam]\n\n"
    "## METRICS CLASS\tpicard.fingerprint.CrosscheckMetric\n"
    "LEFT_GROUP_VALUE\tRIGHT_GROUP_VALUE\tRESULT\tDATA_TYPE\tLOD_SCORE\tLEFT_SAMPLE\tLEFT_FILE\t"
    "RIGHT_SAMPLE\tRIGHT_FILE"
)
_MBV = (
    "SampleID n_geno_missing n_het_total n_hom_total n_het_covered n_hom_covered n_het_consistent "
    "n_hom_consistent perc_het_consistent perc_hom_consistent n_het_in_ase"
)


def _tabs(text):
    return text.replace(" ", "\t")


def _ncm(a, b, r):
    return f"{a}.vcf\t{'un' * (r < 0.7)}matched\t{b}.vcf\t{0.3 + 0.65 * r:.4f}\t12.5"


#: Each tool's header, and its row for two samples with a relatedness from 0 to 1.
ROWS = {
    "somalier": (
        _tabs(_SOMALIER),
        lambda a, b, r: _tabs(f"{a} {b} {r:.3f} 9 900 0.5 1 1 1 1 1 1 1 4000 0 0 -1.0"),
    ),
    "ngscheckmate": ("", _ncm),
    "ngscheckmate matched": ("", lambda a, b, r: _ncm(a, b, r) * (r > 0.7)),
    "picard": (
        _PICARD,
        lambda a, b, r: _tabs(
            f"{a} {b} ? SAMPLE {130 * r - 100:.4f} {a} file:///{a} {b} file:///{b}"
        ),
    ),
    "gtcheck": (
        "# This file was produced by bcftools\nINFO\tsites-compared\t900\n#DCv2\t[2]Query Sample",
        lambda a, b, r: _tabs(f"DCv2 {a} {b} {4700 - 4500 * r:e} 0.4 900 500"),
    ),
    "gtcheck 1.18": ("#DC", lambda a, b, r: _tabs(f"DC {a} {b} {520 - 490 * r:.0f} 300.1 900")),
    "plink2": (
        _tabs("#IID1 IID2 NSNP HETHET IBS0 KINSHIP"),
        lambda a, b, r: _tabs(f"{a} {b} 5000 0.2 0.01 {r / 2:.4f}"),
    ),
    "king": (
        _tabs("FID ID1 ID2 N_SNP Z0 Phi HetHet IBS0 Kinship Error"),
        lambda a, b, r: _tabs(f"F {a} {b} 5000 0.25 0.5 0.2 0.01 {r / 2:.4f} 0"),
    ),
    "plink1.9": (
        "  FID1  IID1  FID2  IID2 RT    EZ      Z0      Z1      Z2  PI_HAT PHE       DST",
        lambda a, b, r: f"   0  {a}   0  {b} UN    NA  0.0 0.0 0.0  {max(r, 0):.4f}  -1  0.9",
    ),
}
SQUARES = ("ngscheckmate matrix", "picard matrix", "plink2 square", "plink2 triangle")
TOOLS = (*ROWS, *SQUARES, "mbv")


def write(folder, tool, individuals, dna=None):
    """The path of the tool's comparison of samples, or of samples with `dna`. Both map names to
    individuals."""
    rng, path = np.random.default_rng(0), folder / f"{tool.replace(' ', '_')}.txt"
    individuals, everyone = dict(individuals), dict(individuals) | dict(dna or {})

    def related(a, b, others=everyone):
        return 0.95 * (individuals.get(a, everyone[a]) == others[b]) + rng.normal(0, 0.02)

    if tool == "mbv":
        (path := folder / "mbv").mkdir(exist_ok=True)
        for a in individuals:
            shares = ((b, related(a, b)) for b in dna or individuals)
            rows = (f"{b} 0 9 9 400 900 9 9 {0.45 + r / 2} {0.65 + r / 3} 0" for b, r in shares)
            (path / f"{a}.bamstat.txt").write_text("\n".join([_MBV, *rows, ""]))
        return path
    if tool in ROWS:
        header, row = ROWS[tool]
        pairs = (
            product(individuals, dna) if dna and "gtcheck" in tool else combinations(everyone, 2)
        )
        pairs = product(everyone, repeat=2) if tool == "picard" else pairs
        lines = [header, *(row(a, b, related(a, b)) for a, b in pairs)]
    elif tool.startswith("plink2"):
        names = list(everyone)
        path.with_name(f"{path.name}.id").write_text("\n".join(["#IID", *names, ""]))
        rows = ((a, names[:at] if "triangle" in tool else names) for at, a in enumerate(names))
        lines = ["\t".join(f"{related(a, b) / 2:.4f}" for b in others) for a, others in rows]
    else:
        corner, cell = {
            "picard matrix": ("SAMPLE", lambda a, b: f"{1300 * related(a, b) - 1100:,.3f}"),
            "ngscheckmate matrix": (
                "sample_ID",
                lambda a, b: f"{0.9 * (a != b and related(a, b) > 0.7)}",
            ),
        }[tool]
        lines = ["\t".join([corner, *everyone])]
        lines += ["\t".join([a, *(cell(a, b) for b in everyone)]) for a in everyone]
    path.write_text("".join(f"{line}\n" for line in lines if line))
    return path
