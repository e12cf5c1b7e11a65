"""Runs the examples of README.md and docs/.

Each page runs from top to bottom in one namespace, in a folder that holds the demo study as
expression.tsv and samples.tsv. ``python`` blocks are executed, as doctests where they have prompts.
In ``console`` blocks each ``$ labelsift`` line is run, and any lines under it must be its output,
in which ``...`` matches anything. Blocks that name ../shared are left out when it is absent.
"""

import doctest
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from labelsift.cli import main
from labelsift.cli._demo_study import demo_files, demo_study

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
MATCHING = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(kind, text) for kind, text in blocks if SHARED.is_dir() or "../shared" not in text]


def run_python(text, namespace, page):
    if not text.startswith(">>>"):
        exec(compile(text, page.name, "exec"), namespace)
        return
    test = doctest.DocTestParser().get_doctest(text, namespace, page.name, str(page), 0)
    assert not doctest.DocTestRunner(optionflags=MATCHING).run(test, clear_globs=False).failed
    namespace.update(test.globs)


def run_console(text):
    for example in re.split(r"^\$ ", text.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        line, _, expected = example.partition("\n")
        program, *arguments = shlex.split(line, comments=True)
        if program != "labelsift":
            continue
        ran = CliRunner().invoke(main, arguments, prog_name=program)
        statuses = {0, 1} if "--fail-on-suspects" in arguments else {0}
        assert ran.exit_code in ({2} if "Error:" in expected else statuses), ran.output
        matches = doctest.OutputChecker().check_output(expected, ran.output, MATCHING)
        assert matches or not expected.strip(), f"$ {line}\n{ran.output}"


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    folder = tmp_path / "study"
    folder.mkdir()
    if SHARED.is_dir():
        (tmp_path / "shared").symlink_to(SHARED)
    for name, content in demo_files(demo_study()).items():
        (folder / name).write_bytes(content)
    monkeypatch.chdir(folder)
    namespace = {}
    for kind, text in examples(page):
        if kind == "python":
            run_python(text, namespace, page)
        else:
            run_console(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
