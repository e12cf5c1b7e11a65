//! Bindings of the parser for delimited text.

use numpy::PyArray2;
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use super::runtime::Runtime;
use crate::error::Error;
use crate::table::{self, Cell, Layout, Record, Role};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_LINE_BYTES", table::MAX_LINE_BYTES)?;
    module.add("MAX_ROWS", table::MAX_ROWS)?;
    module.add_function(wrap_pyfunction!(row_widths, module)?)?;
    module.add_function(wrap_pyfunction!(split_rows, module)?)?;
    module.add_function(wrap_pyfunction!(cell_spans, module)?)?;
    module.add_function(wrap_pyfunction!(read_table, module)?)
}

fn ascii(delimiter: char) -> PyResult<u8> {
    let byte = u8::try_from(delimiter).ok().filter(u8::is_ascii);
    Ok(byte.ok_or_else(|| Error::Input("the separator must be ASCII".into()))?)
}

fn rows(text: &str, delimiter: char, complete: bool) -> PyResult<impl Iterator<Item = Record<'_>>> {
    Ok(table::records(text, ascii(delimiter)?, complete).filter(|record| !record.is_blank()))
}

/// The number of cells in each of the first rows that are neither blank nor comments.
#[pyfunction]
fn row_widths(text: &str, delimiter: char, limit: usize) -> PyResult<Vec<usize>> {
    let rows = rows(text, delimiter, true)?.filter(|row| !row.text.starts_with('#'));
    Ok(rows.take(limit).map(|row| row.cells().count()).collect())
}

/// The line, the cells and a letter for each cell's kind, of the first rows that are not blank.
#[pyfunction]
fn split_rows<'py>(
    py: Python<'py>,
    text: &str,
    delimiter: char,
    complete: bool,
    limit: usize,
) -> PyResult<Vec<Bound<'py, pyo3::types::PyTuple>>> {
    let letter = |cell: &str| match Cell::of(cell) {
        Cell::Empty => ' ',
        Cell::Missing => 'm',
        Cell::Number => 'n',
        Cell::Word => 'w',
    };
    let split = |row: Record| {
        py.check_signals()?;
        let cells: Vec<_> = row
            .cells()
            .map(|cell| table::unquote(&row.text[cell]))
            .collect();
        let kinds: String = cells.iter().map(|cell| letter(cell)).collect();
        (row.line, cells, kinds).into_pyobject(py)
    };
    rows(text, delimiter, complete)?
        .take(limit)
        .map(split)
        .collect()
}

type Spans = Vec<(usize, usize)>;

/// The line of each row that is not blank, and the bytes of `text` that its cells cover.
#[pyfunction]
fn cell_spans(text: &str, delimiter: char) -> PyResult<Vec<(usize, Spans)>> {
    let spans = |row: Record| {
        let cells = row.cells();
        (
            row.line,
            cells
                .map(|cell| (row.start + cell.start, row.start + cell.end))
                .collect(),
        )
    };
    Ok(rows(text, delimiter, true)?.map(spans).collect())
}

/// The Rust side of `labelsift.io._delimited.Layout`.
#[derive(FromPyObject)]
struct Request {
    delimiter: char,
    first_line: usize,
    roles: String,
    names: Vec<String>,
    thousands: Option<u8>,
    max_bytes: usize,
}

type Read<'py> = (
    Bound<'py, PyArray2<f64>>,
    Vec<String>,
    Option<String>,
    Option<u8>,
);

#[pyfunction]
fn read_table<'py>(
    py: Python<'py>,
    blocks: Py<PyIterator>,
    layout: Request,
    runtime: Runtime,
) -> PyResult<Read<'py>> {
    let role = |letter| match letter {
        'n' => Role::Number,
        't' => Role::Text,
        'k' => Role::Key,
        _ => Role::Skip,
    };
    let layout = Layout {
        delimiter: ascii(layout.delimiter)?,
        first_line: layout.first_line,
        roles: layout.roles.chars().map(role).collect(),
        names: layout.names,
        thousands: layout.thousands,
        max_bytes: layout.max_bytes,
    };
    // The core cannot carry a Python exception, so it waits here while the core stops.
    let mut raised = None;
    let blocks = std::iter::from_fn(|| {
        let block = Python::attach(|py| {
            let next = blocks.bind(py).clone().next();
            next.map(|block| block?.extract::<String>())
        })?;
        Some(block.map_err(|error| {
            raised = Some(error);
            Error::Cancelled
        }))
    });
    let read = runtime.run(py, |job| table::read(blocks, &layout, job));
    let table = read.map_err(|error| raised.unwrap_or(error))?;
    let values = PyArray2::from_owned_array(py, table.values);
    Ok((
        values,
        table.texts,
        table.closing_remark,
        table.misread_mark,
    ))
}
