"""The default detector: the probability that each label is wrong."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from labelsift import _core
from labelsift.detectors._base import NONE, Detector, Findings, Preparation, Problem
from labelsift.detectors._posterior_wording import reasons, statement
from labelsift.intake._arrays import whole_number
from labelsift.model._design import names_of
from labelsift.runtime._threads import Runtime

#: Bytes for each sample in the folds' selected genes and the views' scores.
SAMPLE_BYTES = 80_000
#: Bytes for each pair of samples in the copies of the kernel of all genes.
KERNEL_BYTES = 64


@dataclass(frozen=True)
class Posterior(Detector):
    """Accuses a sample when its label is more probably wrong than right.

    It weighs how much the sample resembles another class against how well the classes separate at
    all, so labels that expression cannot predict bring no accusation. Nothing in it is random.

    Attributes
    ----------
    all_genes_up_to
        The most samples for which one of the models uses all genes, at a cost that grows with the
        square of their number. ``None`` means 600.
    """

    name: ClassVar[str] = "posterior"
    preparation: ClassVar[Preparation] = "normalised"
    max_samples: ClassVar[int] = 100_000
    handles_design: ClassVar[bool] = True
    all_genes_up_to: int | None = None

    def __post_init__(self) -> None:
        if self.all_genes_up_to is not None:
            whole_number("all_genes_up_to", self.all_genes_up_to, minimum=0)

    def assess(self, problem: Problem, runtime: Runtime) -> Findings:
        found = _core.posterior(problem, self.all_genes_up_to, runtime)
        verdict = np.array(found["verdict"], dtype=object)
        fitted = np.isfinite(found["probability"])
        details: dict[str, Any] = {
            "caught_share": found["caught_share"],
            "small_study": found["small_study"],
        }
        if found["accuracy"] is not None:
            details["accuracy"] = found["accuracy"]
            details["error_rate"] = float(found["probability"][fitted].mean())
        suggests = (verdict == "mislabelled") | (problem.codes == NONE)
        return Findings(
            verdict=verdict,
            score=found["score"],
            suggested=np.where(suggests, found["rival"], NONE),
            reason=reasons(problem, found),
            statement=statement(problem, found),
            informative=found["outcome"] == "Informative",
            columns={
                "probability": found["probability"],
                "position": found["position"],
                "swap_partner": names_of(problem.samples, found["swap_partner"]),
            },
            rival=found["rival"],
            details=details,
        )

    def working_bytes(self, samples: int, genes: int) -> int:
        kernels = KERNEL_BYTES * samples**2 if samples <= (self.all_genes_up_to or 0) else 0
        return samples * (4 * genes + min(SAMPLE_BYTES, 40 * genes + 8 * samples)) + kernels
