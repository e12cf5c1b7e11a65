//! A column of very many classes is cut into blocks, each of a size that the network has seen.

use ndarray::{Array2, ArrayView2};

use crate::error::Result;
use crate::numeric::groups::members;
use crate::numeric::linalg::parallel_product;
use crate::threads::Job;

/// More classes than this are cut into blocks of about half as many.
pub const MAX_CLASSES: usize = 40;

/// The classes of each block, rising. A row that lies nearer to another class than to its own gets
/// that class into its block, the plainest cases first. `classes` hold rows of `genes`, two or more.
pub fn blocks(
    genes: ArrayView2<f32>,
    classes: &[Vec<usize>],
    job: &Job,
) -> Result<Vec<Vec<usize>>> {
    let mut centres = Array2::zeros((classes.len(), genes.ncols()));
    for (mut centre, rows) in centres.outer_iter_mut().zip(classes) {
        rows.iter()
            .for_each(|&row| centre.scaled_add((rows.len() as f32).recip(), &genes.row(row)));
    }
    let products = parallel_product(genes, centres.t(), job)?;
    let lengths = Vec::from_iter(centres.outer_iter().map(|centre| centre.dot(&centre)));
    let mut links = Vec::new();
    for (own, &row) in classes
        .iter()
        .enumerate()
        .flat_map(|(at, rows)| rows.iter().map(move |row| (at, row)))
    {
        let length = genes.row(row).dot(&genes.row(row));
        // A mean of fewer rows is noisier, and one that holds the row is drawn towards it.
        let distance = |class: usize| {
            let size = classes[class].len() as f32;
            (length - 2.0 * products[(row, class)] + lengths[class]) * size
                / (size + if class == own { -1.0 } else { 1.0 })
        };
        let others = (0..classes.len())
            .filter(|&class| class != own)
            .map(|class| (distance(class), class));
        links.extend(
            others
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .map(|(nearest, class)| (nearest / distance(own), own, class)),
        );
    }
    links.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut sets, size) = (Vec::from_iter(0..classes.len()), MAX_CLASSES / 2);
    let mut held = members(sets.iter().copied().map(Some));
    for (_, a, b) in links {
        let (a, b) = (sets[a], sets[b]);
        if a != b && held[a].len() + held[b].len() <= size {
            let moved = std::mem::take(&mut held[b]);
            moved.iter().for_each(|&class| sets[class] = a);
            held[a].extend(moved);
        }
    }
    held.sort_by_key(|set| std::cmp::Reverse(set.len()));
    let mut blocks: Vec<Vec<usize>> = Vec::new();
    for set in held {
        match blocks
            .last_mut()
            .filter(|last| last.len() < size / 2 || set.len() < 2 && last.len() < MAX_CLASSES - 1)
        {
            Some(last) => last.extend(set),
            None => blocks.push(set),
        }
    }
    if let Some(single) = blocks.pop_if(|last| last.len() < 2) {
        blocks[0].extend(single);
    }
    blocks.iter_mut().for_each(|block| block.sort_unstable());
    Ok(blocks)
}
