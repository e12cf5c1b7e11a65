"""What a check found."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from labelsift._core import __version__
from labelsift._errors import InputError
from labelsift._text import listing

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, eq=False)
class Assessment:
    """What the detector can say about one label column as a whole.

    Attributes
    ----------
    label : str
        The column's name.
    prefix : str
        What its columns in ``Result.table`` start with: empty, or ``"<label>_"`` beside others.
    class_sizes : dict
        Labelled samples in each class.
    statement : str
        How well expression predicts these labels, and what could not be told.
    informative : bool
        False when the method could have accused nobody.
    details : dict
        The method's own results, as numbers, text, lists, dicts and NumPy arrays. Samples and genes
        appear by name; per-sample arrays follow ``details["samples"]``.
    markers : pandas.DataFrame
        The genes that speak most against each flagged sample's label, strongest first. Columns:
        ``sample``, ``gene``, ``value``, ``label_mean``, ``label_sd``, ``other_class``,
        ``other_mean`` and ``other_sd``, on the normalised scale, and ``symbol`` if the study
        has symbols.
    """

    label: str
    prefix: str
    class_sizes: dict[Any, int]
    statement: str
    informative: bool
    details: dict[str, Any] = field(default_factory=dict)
    markers: pd.DataFrame = field(default_factory=pd.DataFrame)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The outcome of :func:`labelsift.detect`.

    Attributes
    ----------
    table : pandas.DataFrame
        One row per input sample, in input order, indexed by sample name.
    assessments : tuple of Assessment
        One for each label column.
    settings : dict
        ``method``, ``method_settings`` and the options of the call.
    notes : tuple of str
        What was recognised and done, and what the checks found about the study as a whole.
    n_genes : int
        Genes in the input.
    coordinates : pandas.DataFrame
        A label-free map of the samples: columns ``x`` and ``y``, indexed like ``table``.
    sources : tuple of Path
        The files that the study was read from, which :meth:`write` never replaces. They are not
        saved, as a shared ``result.json`` should not disclose paths.
    version : str
        The version of labelsift that made the result.
    """

    table: pd.DataFrame
    assessments: tuple[Assessment, ...]
    settings: dict[str, Any]
    notes: tuple[str, ...]
    n_genes: int
    coordinates: pd.DataFrame
    sources: tuple[Path, ...] = ()
    version: str = __version__

    @property
    def suspects(self) -> list[Any]:
        """Names of the samples that are ``mislabelled`` under any label, in input order."""
        verdicts = self.table[[f"{each.prefix}verdict" for each in self.assessments]]
        return list(self.table.index[(verdicts == "mislabelled").any(axis=1)].tolist())

    @property
    def has_suspects(self) -> bool:
        """Whether any sample is mislabelled, a duplicate, or of another sex or subject."""
        from labelsift.report._findings import SERIOUS, list_findings

        return any(finding.kind in SERIOUS for finding in list_findings(self))

    def assessment(self, label: str | None = None) -> Assessment:
        """The assessment of one label column, which need not be named when it is the only one."""
        matches = [each for each in self.assessments if label in (None, each.label)]
        if len(matches) != 1:
            names = listing(each.label for each in self.assessments)
            raise InputError(f"name one of the label columns that were checked: {names}")
        return matches[0]

    def summary(self) -> str:
        """The findings in a few plain lines, as the command prints them."""
        from labelsift.report._terminal import summary

        return summary(self)

    def methods(self) -> str:
        """A paragraph for the methods section of a paper."""
        from labelsift.report._methods import methods_paragraph

        return methods_paragraph(self)

    def figures(self, label: str | None = None) -> "dict[str, Figure]":
        """The report's figures for one label column, as plotly objects.

        Returns
        -------
        dict
            ``position`` (``score`` for methods without one) and ``map``, then ``loopc`` or
            ``gene_frequencies`` where the method gives them.
        """
        from plotly.graph_objects import Figure

        from labelsift.report._figures import study_figures

        figures = study_figures(self, self.assessment(label))
        return {name: Figure(figure) for name, figure in figures.items()}

    def marker_figure(self, sample: Any, label: str | None = None) -> "Figure":
        """A flagged sample's marker genes against both classes, as on its card in the report."""
        from plotly.graph_objects import Figure

        from labelsift.report._figures import marker_figure
        from labelsift.report._findings import markers_by_sample

        assessment = self.assessment(label)
        markers = markers_by_sample(assessment)
        if sample not in markers:
            raise InputError(f"sample {sample!r} has no marker genes; only flagged samples do")
        labels = self.table[f"{assessment.prefix}label"]
        return Figure(marker_figure(markers[sample], labels[sample], assessment))

    def write(self, folder: str | PathLike[str]) -> list[Path]:
        """Write ``samples.tsv``, ``result.json``, ``report.html`` and ``labelsift_mqc.json``.

        All four are written or none is. Earlier outputs are replaced; an input never is.

        Returns
        -------
        list of Path
            The files.
        """
        from labelsift.report._outputs import write_outputs

        return write_outputs(self, Path(folder))

    @staticmethod
    def load(path: str | PathLike[str]) -> "Result":
        """Read a ``result.json``, given the file or its folder."""
        from labelsift.report._storage import load

        return load(Path(path))

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from labelsift.report._page import notebook_html

        return notebook_html(self)
