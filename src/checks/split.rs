//! Two clear clusters of samples, on one of the first principal components.

use super::map::Map;

/// The components that are looked at.
const COMPONENTS: usize = 2;
/// A split is clear if it holds this share of its component's variance. Two equal clusters then lie
/// nine standard deviations apart.
const CLEAR: f64 = 0.95;
/// It is strong if it holds this share of the variance of all the most variable genes.
const STRONG: f64 = 0.25;
/// Fewer samples than this are outliers rather than a cluster.
const MIN_SIDE: usize = 3;

/// A strong and clear split of the samples.
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    /// The samples on each side, the smaller side first.
    pub sides: [Vec<usize>; 2],
    /// Its share of the variance.
    pub share: f64,
}

/// The splits of these `samples`, the strongest first.
pub fn splits(map: &Map, samples: &[usize]) -> Vec<Split> {
    let along = |component: usize| {
        let score = |sample: usize| map.coordinates[(sample, component)];
        let mut sorted = samples.to_vec();
        sorted.sort_by(|&a, &b| score(a).total_cmp(&score(b)));
        let count = sorted.len() as f64;
        let mean = sorted.iter().map(|&sample| score(sample)).sum::<f64>() / count;
        let total: f64 = sorted
            .iter()
            .map(|&sample| (score(sample) - mean).powi(2))
            .sum();
        let mut below = 0.0;
        let between = (1..sorted.len()).map(|cut| {
            below += score(sorted[cut - 1]) - mean;
            (
                below * below * count / (cut as f64 * (count - cut as f64)),
                cut,
            )
        });
        let (between, cut) = between.max_by(|a, b| a.0.total_cmp(&b.0))?;
        let mut sides = [sorted[cut..].to_vec(), sorted[..cut].to_vec()];
        sides.sort_by_key(Vec::len);
        let share = between / total * map.explained[component];
        (between >= CLEAR * total && share >= STRONG && sides[0].len() >= MIN_SIDE)
            .then_some(Split { sides, share })
    };
    (0..COMPONENTS).filter_map(along).collect()
}
