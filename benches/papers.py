"""Regenerates the tables and curves of Malossini 2006 and Leung 2012 in docs/papers.md."""

import argparse
import sys

import papers_cohorts
import papers_leung
import papers_malossini
from harness import DATA, DOCS, write_section
from papers_common import Run

SECTIONS = papers_malossini.SECTIONS | papers_leung.SECTIONS | papers_cohorts.SECTIONS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="two trials a row; write nothing")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, metavar="SECTION")
    parser.add_argument("--jobs", type=int, default=-1, help="processes for the trials")
    options = parser.parse_args()
    if not DATA.is_dir():
        sys.exit(f"the public studies must lie in {DATA}")
    run = Run(options.quick, options.jobs)
    for name in options.only or SECTIONS:
        if name in papers_cohorts.SECTIONS and not papers_cohorts.FOLDER.is_dir():
            print(f"## {name} stays as it is, since {papers_cohorts.FOLDER} is absent\n")
            continue
        text = SECTIONS[name](run)
        if not options.quick:
            write_section("papers.md", name, text)
        print(f"## {name}\n\n{text}\n", flush=True)
    if not options.quick:
        for name, drawing in run.figures.items():
            (DOCS / name).write_text(drawing, "utf-8")


if __name__ == "__main__":
    main()
