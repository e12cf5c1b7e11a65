//! A matrix in whatever form the caller has it, read one sample at a time.

use ndarray::{ArrayView2, s};

use crate::error::Result;
use crate::error::require;

/// Samples gathered together from a column-major matrix: a cache line of `f32`.
const TILE_ROWS: usize = 16;
/// Genes gathered together, few enough for their cache lines to stay in the first-level cache.
const TILE_GENES: usize = 64;

/// A compressed sparse row matrix, borrowed. Repeated cells add up.
#[derive(Clone, Copy)]
pub struct Csr<'a, T> {
    starts: &'a [i64],
    columns: &'a [i32],
    values: &'a [T],
    genes: usize,
}

impl<'a, T: Copy + Into<f64>> Csr<'a, T> {
    /// Row `i` holds `values[starts[i]..starts[i + 1]]` in the same range of `columns`.
    pub fn new(
        starts: &'a [i64],
        columns: &'a [i32],
        values: &'a [T],
        genes: usize,
    ) -> Result<Self> {
        let stored = 0..=columns.len().min(values.len()) as i64;
        require!(
            !starts.is_empty() && starts.is_sorted() && starts.iter().all(|at| stored.contains(at)),
            "the sparse matrix is damaged: its row pointers do not fit its values"
        );
        Ok(Self {
            starts,
            columns,
            values,
            genes,
        })
    }

    fn read(&self, samples: &[usize], visit: &mut Visit) -> Result<()> {
        let mut row = vec![0.0; self.genes];
        for (at, &sample) in samples.iter().enumerate() {
            row.fill(0.0);
            let stored = self.starts[sample] as usize..self.starts[sample + 1] as usize;
            for (&gene, &value) in self.columns[stored.clone()]
                .iter()
                .zip(&self.values[stored])
            {
                require!(
                    (gene as usize) < self.genes,
                    "the sparse matrix is damaged: it has no column {gene}"
                );
                row[gene as usize] += value.into();
            }
            visit(at, &row)?;
        }
        Ok(())
    }
}

/// A samples x genes matrix. NaN marks a missing value.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// Single precision, in any layout.
    F32(ArrayView2<'a, f32>),
    /// Double precision, in any layout.
    F64(ArrayView2<'a, f64>),
    /// Sparse, single precision.
    SparseF32(Csr<'a, f32>),
    /// Sparse, double precision.
    SparseF64(Csr<'a, f64>),
}

type Visit<'a> = dyn FnMut(usize, &[f64]) -> Result<()> + 'a;

impl Source<'_> {
    /// The numbers of samples and genes.
    pub fn dim(&self) -> (usize, usize) {
        match self {
            Self::F32(x) => x.dim(),
            Self::F64(x) => x.dim(),
            Self::SparseF32(x) => (x.starts.len() - 1, x.genes),
            Self::SparseF64(x) => (x.starts.len() - 1, x.genes),
        }
    }

    /// Calls `visit` with the position in `samples` and the values of each of them, in order.
    pub(super) fn read(&self, samples: &[usize], visit: &mut Visit) -> Result<()> {
        match self {
            Self::F64(x) if x.strides()[1] == 1 => {
                samples.iter().enumerate().try_for_each(|(at, &sample)| {
                    visit(at, x.row(sample).as_slice().expect("genes are adjacent"))
                })
            }
            Self::F32(x) => read_dense(*x, samples, visit),
            Self::F64(x) => read_dense(*x, samples, visit),
            Self::SparseF32(x) => x.read(samples, visit),
            Self::SparseF64(x) => x.read(samples, visit),
        }
    }
}

fn read_dense<T: Copy + Into<f64>>(
    x: ArrayView2<T>,
    samples: &[usize],
    visit: &mut Visit,
) -> Result<()> {
    let genes = x.ncols();
    let (tile_rows, tile_genes) = match x.strides()[1] {
        1 => (1, genes),
        _ => (TILE_ROWS.min(samples.len()).max(1), TILE_GENES),
    };
    let mut tile = vec![0.0; tile_rows * genes];
    for (index, samples) in samples.chunks(tile_rows).enumerate() {
        for start in (0..genes).step_by(tile_genes) {
            let end = genes.min(start + tile_genes);
            let part = x.slice(s![.., start..end]);
            for (row, &sample) in tile.chunks_mut(genes).zip(samples) {
                let out = ndarray::aview_mut1(&mut row[start..end]);
                ndarray::Zip::from(out)
                    .and(part.row(sample))
                    .for_each(|out, &value| *out = value.into());
            }
        }
        for (at, row) in tile.chunks(genes).take(samples.len()).enumerate() {
            visit(index * tile_rows + at, row)?;
        }
    }
    Ok(())
}
