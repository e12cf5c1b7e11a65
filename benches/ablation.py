"""What each of the model's constants is worth, on the studies that it was tuned on.

    python benches/ablation.py

Writes its table into docs/specification.md.
"""

from concurrent.futures import ProcessPoolExecutor
from unittest.mock import patch

import pandas as pd
from accuracy import markdown
from accuracy_cohorts import MISTAKES, measures
from accuracy_exchanges import drawn, scored, whole
from accuracy_studies import TUNING, studies
from harness import write_section

from labelsift import _core

#: For each constant, a value that switches it off, or else a much larger one.
CHANGES = {
    "clip": 100.0,
    "view_sizes": [1000],
    "powers": [1.0],
    "noises": [0.05],
    "variance_floor": 0.01,
    "chosen_genes": 1e-30,
    "pooling": 0.0,
    "boost": 1.0,
    "prior_samples": 0.0,
    "tail": 1000.0,
    "coincidence": 1e-30,
    "exchange_rate": 0.1,
    "slip_rate": 0.01,
    "careless": 1e-30,
    "careless_rate": 0.02,
}


def row(name: str) -> dict[str, str]:
    """The measures with one constant changed, or with none if the name is empty."""
    judge, changes = _core.judge, {name: CHANGES[name]} if name else {}
    with patch.object(_core, "judge", lambda *arguments: judge(*arguments, changes)):
        tables = {"experiments": scored(whole(TUNING, 10)), "small": scored(drawn(TUNING, 4))}
        cohorts = [measures(each, "labelsift", range(3)) for each in studies("cohort", TUNING)]
    means = {key: 100 * table.loc["**mean**"] for key, table in tables.items()}
    return {
        "constant": f"`{name}`" if name else "the defaults",
        "value": str(_core.default_constants().get(name, "")),
        "changed to": str(changes.get(name, "")),
        **{key: f"{each['found']:.0f} / {each['false alarms']:.1f}" for key, each in means.items()},
        "cohorts": f"{pd.DataFrame(cohorts)[MISTAKES].mean():.2f}",
    }


def main() -> None:
    with ProcessPoolExecutor() as pool:
        rows = list(pool.map(row, ["", *_core.default_constants()]))
    table = markdown(pd.DataFrame(rows).set_index("constant"))
    print(table)
    write_section("specification.md", "ablation", table)


if __name__ == "__main__":
    main()
