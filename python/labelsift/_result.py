"""Findings as users hold them, with the ways to show and keep them."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from labelsift.model._findings import Findings
from labelsift.report._methods import methods_paragraph
from labelsift.report._terminal import notebook_html, summary

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class Result(Findings):
    """The outcome of :func:`labelsift.detect`. To keep one, use :meth:`write` and :meth:`load`.

    Attributes
    ----------
    table : pandas.DataFrame
        One row per input sample, in input order, indexed by sample name.
    status : str
        ``fail``, ``review``, ``unchecked`` or ``pass``.
    repairs : tuple of Repair
        What happened and how to mend it, the most probable first.
    caught_share : float or None
        The share of exchanges, between unlike rows of one batch, in which both samples would be
        named. The papers' methods give none.
    flags : tuple of Flag
        Each thing that stands against a sample, the gravest first.
    columns : tuple of SheetColumn
        What each column of the sheet was taken for, and whether expression can check it.
    impact : tuple of Impact
        What the findings do to the list of changed genes, for each main column that they touch.
    named_genes : tuple of NamedGene
        The genes that were held against the labels.
    assessments : tuple of Assessment
        One for each label column.
    assays : tuple of Assay
        One for each further assay.
    sheet : pandas.DataFrame
        The recorded values of the columns that were used.
    settings : dict
        ``method``, ``method_settings`` and the options of the call.
    notes : tuple of str
        What was recognised and done.
    n_genes : int
        Genes in the input.
    coordinates : pandas.DataFrame
        The first two principal components, ``x`` and ``y``, indexed like ``table``.
    measures : pandas.DataFrame
        What the figures show: components ``pc1`` and up, ``detected`` genes, and where they apply
        ``depth``, ``tube``, ``sheet_row``, ``xist``, ``y_genes``, and for each assay
        ``<name>_own`` and ``<name>_other``, its match with the sample and with the best other one.
    explained : tuple of float
        Each component's share of the variance.
    provenance : Provenance
        The study's name and title, its files' checksums, the date and the command.
    sources : tuple of Path
        The files that the study was read from, which :meth:`write` never replaces. They are not
        saved, as a shared ``result.json`` should not disclose paths.
    version : str
        The version of labelsift that made the result.
    """

    def summary(self) -> str:
        """The findings in a few plain lines, as the command prints them."""
        return summary(self)

    def methods(self) -> str:
        """A paragraph for the methods section of a paper."""
        return methods_paragraph(self)

    def figures(
        self, label: str | None = None, *, colour_by: str | None = None
    ) -> "dict[str, Figure]":
        """The report's figures, as plotly objects.

        Parameters
        ----------
        label : str, optional
            The label column, where several were checked.
        colour_by : str, optional
            A column of ``sheet`` that colours the samples in place of the label.

        Returns
        -------
        dict
            ``position`` (``score`` for methods without one) and ``map``, then ``loopc`` or
            ``gene_frequencies`` where the method gives them. Then, where they apply,
            ``distances``, ``sex``, ``assay_<name>``, ``quality``, and
            ``repair_<number>`` for a stretch or a plate, counting ``repairs`` from 1.
        """
        from plotly.graph_objects import Figure

        from labelsift.report._figures.panels import Panels

        return {name: Figure(k) for name, k in Panels.of(self).named(label, colour_by).items()}

    def marker_figure(self, sample: Any, label: str | None = None) -> "Figure":
        """A flagged sample's marker genes against both classes, as on its card in the report."""
        from plotly.graph_objects import Figure

        from labelsift.report._figures.panels import Panels

        return Figure(Panels.of(self).markers(sample, self.assessment(label)))

    def write(self, folder: str | PathLike[str]) -> list[Path]:
        """Write ``samples.tsv``, ``result.json``, ``report.html`` and ``labelsift_mqc.json``.

        ``labelsift_status_mqc.json`` goes beside them. All are written or none is, and only earlier
        outputs of labelsift are replaced.

        Returns
        -------
        list of Path
            The first four files.
        """
        from labelsift.report._outputs import write_outputs

        return write_outputs(self, Path(folder))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a ``result.json`` of any release, given the file or its folder."""
        from labelsift.report._storage import load

        return cls(**vars(load(Path(path))))

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return notebook_html(self)
