"""Detectors that kill a process or never end, in a module that workers can import cheaply.

Each acts when it is asked for its memory, which happens once in every check.
"""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from labelsift.detectors._base import Posterior


@dataclass(frozen=True)
class Dying(Posterior):
    """Dies every time or, given a file to leave its process id in, only the first time."""

    marker: str = ""

    def working_bytes(self, samples, genes):
        if self.marker:
            try:
                with open(self.marker, "x") as file:
                    file.write(str(os.getpid()))
            except FileExistsError:
                return super().working_bytes(samples, genes)
        os.kill(os.getpid(), signal.SIGKILL)


@dataclass(frozen=True)
class KillingItsWorker(Posterior):
    """Takes the worker that started it along, as the death of a container does."""

    marker: str = ""

    def working_bytes(self, samples, genes):
        Path(self.marker).touch()
        os.kill(os.getppid(), signal.SIGKILL)
        os.kill(os.getpid(), signal.SIGKILL)


@dataclass(frozen=True)
class Waiting(Posterior):
    """Leaves its process id as the name of a file in ``folder``, and waits for ``until``."""

    folder: str = ""
    until: str = ""

    def working_bytes(self, samples, genes):
        Path(self.folder, f"{os.getpid()}.pid").touch()
        while not os.path.exists(self.until):
            time.sleep(0.05)
        return super().working_bytes(samples, genes)
