//! The network that turns a column's statistics into log likelihood ratios.
//!
//! It treats all rows alike and all classes alike. `benches/train/network.py` is its twin, and
//! lists its weights in the order in which they are read here.

use std::sync::LazyLock;

use ndarray::{Array1, Array2, ArrayView2, Axis, azip, concatenate, s};

use super::inputs::{CONTEXT, Inputs, OWN, PER_CELL, PER_VIEW, VIEWS};
use crate::error::{Result, require};
use crate::numeric::linalg::{add_product, product};

const WIDTH: usize = 32;
const HEADS: usize = 6;
const EMBEDDING: usize = 8;
const BLOCKS: usize = 2;

/// The weights that ship, as little-endian `f32`.
pub static SHIPPED: LazyLock<Networks> = LazyLock::new(|| {
    let numbers = include_bytes!("weights.bin")
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| f32::from_le_bytes(bytes));
    Networks::new(&Vec::from_iter(numbers)).expect("the weights fit the network")
});

/// Several networks, whose tables are averaged.
pub struct Networks(Vec<Network>);

impl Networks {
    /// From the weights of each network in turn.
    pub fn new(weights: &[f32]) -> Result<Self> {
        let (mut rest, mut networks) = (weights, Vec::new());
        while let Some(network) = Network::read(&mut rest) {
            networks.push(network);
            if rest.is_empty() {
                break;
            }
        }
        require!(
            rest.is_empty() && !networks.is_empty(),
            "{} weights do not fit the network",
            weights.len()
        );
        Ok(Self(networks))
    }

    /// For each cell, its log ratio against the first of its row.
    pub(crate) fn ratios(&self, inputs: &Inputs) -> Vec<f32> {
        let sum = self
            .0
            .iter()
            .map(|each| each.ratios(inputs))
            .reduce(|a, b| a + b);
        (sum.expect("there are networks") / self.0.len() as f32).to_vec()
    }
}

struct Layer {
    /// Outputs x inputs.
    weights: Array2<f32>,
    biases: Array1<f32>,
}

fn matrix(rest: &mut &[f32], shape: (usize, usize)) -> Option<Array2<f32>> {
    Array2::from_shape_vec(shape, rest.split_off(..shape.0 * shape.1)?.to_vec()).ok()
}

impl Layer {
    fn read(rest: &mut &[f32], inputs: usize, outputs: usize) -> Option<Self> {
        Some(Self {
            weights: matrix(rest, (outputs, inputs))?,
            biases: matrix(rest, (1, outputs))?.remove_axis(Axis(0)),
        })
    }

    fn of(&self, x: ArrayView2<f32>) -> Array2<f32> {
        product(x, self.weights.t()) + &self.biases
    }

    fn of_both(&self, a: &Array2<f32>, b: &Array2<f32>) -> Array2<f32> {
        let (first, second) = self.weights.view().split_at(Axis(1), a.ncols());
        let mut out = product(a.view(), first.t()) + &self.biases;
        add_product(out.view_mut(), 1.0, b.view(), second.t());
        out
    }
}

fn rectified(x: Array2<f32>) -> Array2<f32> {
    x.mapv_into(|each| each.max(0.0))
}

struct Network {
    embedding: Array2<f32>,
    attention: [Layer; 2],
    of_summary: Layer,
    entry: [Layer; 2],
    /// What a cell hears from itself, its row, its class and its column, and the way back.
    blocks: Vec<[Layer; 5]>,
    exit: Layer,
}

impl Network {
    fn read(rest: &mut &[f32]) -> Option<Self> {
        let embedding = matrix(rest, (VIEWS, EMBEDDING))?;
        let mut layer = |inputs, outputs| Layer::read(rest, inputs, outputs);
        let attention = [
            layer(PER_VIEW + EMBEDDING + CONTEXT, WIDTH)?,
            layer(WIDTH, HEADS)?,
        ];
        let of_summary = layer(PER_VIEW * HEADS + CONTEXT, WIDTH)?;
        let entry = [layer(PER_CELL * HEADS + OWN, WIDTH)?, layer(WIDTH, WIDTH)?];
        let block = |_| {
            [1, 2, 2, 2, 1]
                .into_iter()
                .map(|parts| layer(parts * WIDTH, WIDTH))
                .collect::<Option<Vec<_>>>()?
                .try_into()
                .ok()
        };
        Some(Self {
            blocks: (0..BLOCKS).map(block).collect::<Option<_>>()?,
            exit: layer(WIDTH, 1)?,
            embedding,
            attention,
            of_summary,
            entry,
        })
    }

    fn ratios(&self, inputs: &Inputs) -> Array1<f32> {
        // Each head averages the views, by how well they fit the column.
        let context = Array2::from(vec![inputs.context]);
        let keys = concatenate![
            Axis(1),
            inputs.views,
            self.embedding,
            Array2::from(vec![inputs.context; VIEWS])
        ];
        let mut heads = self.attention[1].of(rectified(self.attention[0].of(keys.view())).view());
        for mut head in heads.columns_mut() {
            let top = head.fold(f32::MIN, |a, &b| a.max(b));
            head.mapv_inplace(|each| (3.0 * (each - top)).max(-30.0).exp());
            head /= head.sum();
        }
        let pooled = |x: &Array2<f32>, rows: usize| {
            let pooled = product(x.t(), heads.view());
            let columns = pooled.len() / rows;
            pooled
                .into_shape_with_order((rows, columns))
                .expect("row-major")
        };
        let summary = self.of_summary.of_both(&pooled(&inputs.views, 1), &context);
        let entry =
            self.entry[0].of_both(&pooled(&inputs.cells, inputs.classes.len()), &inputs.own);
        let mut state = self.entry[1].of(rectified(entry + summary).view());
        for block in &self.blocks {
            state += &hear(block, &state, inputs);
        }
        let mut ratios = 4.0 * self.exit.of(state.view()).remove_axis(Axis(1));
        for mut row in ratios.exact_chunks_mut(inputs.classes.ncols()) {
            let given = row[0];
            row -= given;
        }
        ratios
    }
}

fn hear(
    [of_cell, of_row, of_class, of_column, back]: &[Layer; 5],
    state: &Array2<f32>,
    inputs: &Inputs,
) -> Array2<f32> {
    let (width, count) = (inputs.classes.ncols(), inputs.scores.ncols());
    let mut normal = state.clone();
    for mut cell in normal.outer_iter_mut() {
        cell *= (cell.dot(&cell) / WIDTH as f32 + 1e-3).sqrt().recip();
    }
    let slot = |at: usize| normal.slice(s![at..;width, ..]);
    let (given, mut best) = (slot(0).to_owned(), slot(1).to_owned());
    (2..width)
        .for_each(|at| azip!((best in &mut best, &other in slot(at)) *best = best.max(other)));

    // A class hears from the cells that are believed to be in it, and from its given rows' rivals.
    let [mut inside, mut leaving] = [(); 2].map(|()| Array2::<f32>::zeros((count, WIDTH)));
    let [mut believed, mut sizes] = [(); 2].map(|()| Array2::from_elem((count, 1), 1e-3));
    for ((cell, &class), &belief) in normal
        .outer_iter()
        .zip(&inputs.classes)
        .zip(inputs.own.column(1))
    {
        inside.row_mut(class).scaled_add(belief, &cell);
        believed[(class, 0)] += belief;
    }
    let mut worst = Array2::from_elem((1, WIDTH), f32::MIN);
    for (best, &class) in best.outer_iter().zip(inputs.classes.column(0)) {
        leaving.row_mut(class).scaled_add(1.0, &best);
        sizes[(class, 0)] += 1.0;
        azip!((worst in worst.row_mut(0), &best in best) *worst = worst.max(best));
    }
    let usual = leaving.sum_axis(Axis(0)).insert_axis(Axis(0)) / best.nrows() as f32;
    let classes = of_class.of_both(&(inside / believed), &(leaving / sizes))
        + of_column.of_both(&usual, &worst);
    let (rows, mut heard) = (of_row.of_both(&given, &best), of_cell.of(normal.view()));
    for (cell, ((row, _), &class)) in heard.outer_iter_mut().zip(inputs.classes.indexed_iter()) {
        azip!((cell in cell, row in rows.row(row), class in classes.row(class)) *cell = (*cell + row + class).max(0.0));
    }
    back.of(heard.view())
}
