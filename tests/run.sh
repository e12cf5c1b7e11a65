#!/usr/bin/env bash
# Builds labelsift into .venv and runs every check. Needs Python and Rust.
# Tests that need chromium, chromedriver, multiqc, Rscript or snakemake run when it is on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."

# Many tests start Python, which would otherwise compile the package each time.
unset PYTHONDONTWRITEBYTECODE
python3 -m venv .venv
source .venv/bin/activate

# Prints what labelsift depends on: "plain" for no extras, or "all".
requirements() {
    python - "$1" <<'PYTHON'
import sys
import tomllib

with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]
extras = project["optional-dependencies"].values() if sys.argv[1] == "all" else []
print(*project["dependencies"], *sum(extras, []), sep="\n")
PYTHON
}

# A plain install gets pandas 3, which anndata keeps out of .venv. It shares .venv's build.
PLAIN=$PWD/target/plain
install_plain() {
    python -m venv --without-pip "$PLAIN"
    requirements plain > "$PLAIN/requirements.txt"
    pip --python "$PLAIN/bin/python" install --quiet --no-compile \
        --requirement "$PLAIN/requirements.txt" "pandas>=3" hypothesis pytest pytest-xdist \
        scikit-learn scipy  # the tests' oracles; test_estimator.py runs labelsift without them
    local packages=("$PLAIN"/lib/python*/site-packages)
    echo "$PWD/python" > "${packages[0]}/labelsift.pth"
}

# Tests that need an optional library skip here, and with this PATH so do those that need a program.
# Those of the core's arithmetic do not depend on pandas, and are not repeated.
test_plain() {
    PATH=$PLAIN/bin PYTHONPATH=$PWD/tests "$PLAIN/bin/python" -m pytest -p plain_install \
        --numprocesses auto --maxprocesses 4 \
        --ignore=tests/test_{accuracy,loopc,papers_memory,posterior_reference,svm}.py \
        --ignore=tests/test_mfmw_{outliers,pieces}.py
}

# pip and mypy use one core each, so each runs beside a Rust build.
requirements all > .venv/requirements.txt
(pip install --quiet --requirement .venv/requirements.txt; install_plain) &
cargo fmt --check
# The release profile shares its dependencies with the install. Optimising labelsift itself would take
# longer than its Rust tests run.
cargo test --release --locked --config profile.release.package.labelsift.opt-level=0
wait $!

ruff check .
ruff format --check .
mypy &
pip install --quiet --no-deps --editable .
cargo clippy --release --locked --all-targets --features python -- -D warnings
wait $!
lint-imports --no-cache
python -m mypy.stubtest --allowlist <(echo labelsift._core.__all__) labelsift._core

pytest --numprocesses auto --maxprocesses 4
test_plain
