"""A detector that kills its own process, in a module that workers can import cheaply."""

import os
import signal
from dataclasses import dataclass

from labelsift.detectors._posterior import Posterior


@dataclass(frozen=True)
class Dying(Posterior):
    """Dies every time or, given a file to leave its process id in, only the first time."""

    marker: str = ""

    def assess(self, problem, runtime):
        if self.marker:
            try:
                with open(self.marker, "x") as file:
                    file.write(str(os.getpid()))
            except FileExistsError:
                return super().assess(problem, runtime)
        os.kill(os.getpid(), signal.SIGKILL)
