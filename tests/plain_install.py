"""A pytest plugin for a plain install: what fails for want of an optional library is skipped.

Load it with ``-p plain_install``. A full install runs without it, and so skips nothing this way.
"""

import pytest

OPTIONAL = {
    *("anndata", "distributed", "h5py", "openpyxl", "pyarrow", "python_calamine", "rdata"),
    *("imblearn", "polars", "selenium"),
}


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    return skipped_if_wanting(report, getattr(report, "call", None), collector)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    return skipped_if_wanting((yield), call, item)


def skipped_if_wanting(report, call, node):
    error = call.excinfo.value if report.failed and call and call.excinfo else None
    while error:
        if isinstance(error, ImportError) and (name := wanted_by(error)):
            report.outcome = "skipped"
            report.longrepr = (str(node.path), 0, f"needs {name}")
            break
        error = error.__cause__ or error.__context__
    return report


def wanted_by(error):
    """pandas names a missing library only in its message."""
    return next(
        (name for name in OPTIONAL if name == error.name or f"`Import {name}`" in str(error)), None
    )
