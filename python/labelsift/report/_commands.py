"""Next steps as they can be pasted: commands after a command, and Python after a call."""

import shlex
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

#: Where a check that wrote nothing is told to write.
RESULTS = "results"


@dataclass(frozen=True)
class Commands:
    """``words`` are those of the command that ran, in which each option precedes its one value."""

    words: list[str]

    def detect(self, *without: str, **options: str) -> list[str]:
        """The check again, with these options in place of any of their names."""
        if not self.words:
            given = "".join(f", {name}={value!r}" for name, value in options.items())
            return [f"ls.detect(study{given})"]
        dropped = {f"--{name}" for name in (*without, *options)}
        pairs = zip(self.words, ["", *self.words], strict=False)
        words = [word for word, before in pairs if dropped.isdisjoint([word, before])]
        words += [word for name, value in options.items() for word in (f"--{name}", value)]
        return [shlex.join(words)] if self.words[1] == "detect" else []

    def correct(self, name: str, accept: int = 0, exchange: tuple[Any, ...] = ()) -> list[str]:
        """Writing a new sheet under this name, after the result if that has not been written."""
        if not self.words:
            given = f", accept=[{accept}]" * bool(accept) + f", exchange=[{exchange}]" * bool(
                exchange
            )
            return [f"{name} = ls.repair(result, study.sheet{given})"]
        if self.words[1] != "detect":
            return []
        results, sheet = self._value("--out"), self._value("--samples") or self.words[2]
        suffixes = PurePath(sheet.lower()).suffixes
        name += next((each for each in (".xlsx", ".csv") if each in suffixes), ".tsv")
        words = ["labelsift", "correct", results or RESULTS, "--samples", sheet, "--out", name]
        words += ["--accept", str(accept)] * bool(accept)
        words += ["--exchange", *map(str, exchange)] * bool(exchange)
        return [*([] if results else self.detect(out=RESULTS)), shlex.join(words)]

    def _value(self, option: str) -> str | None:
        return self.words[self.words.index(option) + 1] if option in self.words[:-1] else None
