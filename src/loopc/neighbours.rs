//! Exact nearest neighbours. Distances are estimated from inner products, with bounds on their
//! errors, and those that the bounds leave in doubt are measured on the values themselves.

use multiversion::multiversion;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis, CowArray, Ix2, s};

use crate::error::Result;
use crate::error::require;
use crate::numeric::linalg::product;
use crate::svm::{
    CoarseGram, Size, centred_genes, centred_gram, check, for_each_where, gram_doubles, maximum,
    share_out, sum_of,
};
use crate::threads::Job;

/// Squared distances from exact products are good to this share of the squared norms.
const ROUNDING: f64 = 1e-12;
/// About the share of a distance by which the coarse Gram matrix is off. Any value gives true
/// bounds, and this one gives the tightest.
const COARSENESS: f64 = 2e-4;
/// Up to this many genes, multiplying twice is faster than storing the Gram matrix.
const FEW_GENES: usize = 64;
/// Samples in a unit of parallel work.
const BAND: usize = 32;
/// Measuring one distance costs about as much as this many entries of the exact Gram matrix.
const MEASURING_COST: usize = 32;
/// Distances that are compared side by side.
const LANES: usize = 16;

/// The `k` other samples nearest to each sample by Euclidean distance, nearest first.
/// At equal distances the earlier sample is the nearer.
///
/// A matrix too small to repay starting threads can be searched with `None` for the job.
pub fn nearest_neighbours<'job>(
    x: ArrayView2<f64>,
    k: usize,
    job: impl Into<Option<&'job Job>>,
) -> Result<Array2<usize>> {
    let (n, job) = (x.nrows(), job.into());
    require!(
        0 < k && k < n,
        "k must be at least 1 and less than the number of samples ({n}), not {k}"
    );
    if let Some(coarse) = CoarseGram::of(x, job)? {
        let most_measured = 2 * k + n / MEASURING_COST;
        if let Some(found) = Estimates::coarse(coarse).search(x, k, most_measured, job)? {
            return Ok(found);
        }
    }
    let products = match x.ncols() <= FEW_GENES {
        true => Products::Of(centred_genes(x)?.t().as_standard_layout().into_owned()),
        false => Products::Stored(centred_gram(x, job)?),
    };
    let found = Estimates::exact(products).search(x, k, n, job)?;
    Ok(found.expect("no sample has more distances than that"))
}

/// The doubles that [`nearest_neighbours`] holds at its peak, beside its answer.
pub fn neighbours_doubles(size: Size) -> usize {
    match size.genes <= FEW_GENES {
        true => 2 * size.matrix() + size.threads * BAND * size.samples,
        false => gram_doubles(size),
    }
}

enum Products {
    Stored(Array2<f64>),
    /// The centred values, genes x samples.
    Of(Array2<f64>),
}

/// The estimate `d` of a squared distance is off by at most `share * d` and both samples' `slack`.
struct Estimates {
    products: Products,
    norms: Vec<f64>,
    share: f64,
    slack: Vec<f64>,
}

/// A possible neighbour, whose squared distance lies from `least` to `most`.
#[derive(Clone, Copy)]
struct Candidate {
    least: f64,
    most: f64,
    sample: usize,
}

impl Estimates {
    fn exact(products: Products) -> Self {
        let norms = match &products {
            Products::Stored(kernel) => kernel.diag().to_vec(),
            Products::Of(x) => x
                .columns()
                .into_iter()
                .map(|sample| sample.dot(&sample))
                .collect(),
        };
        let slack = norms.iter().map(|norm| ROUNDING * norm).collect();
        Self {
            products,
            norms,
            share: 0.0,
            slack,
        }
    }

    /// Rounding moves a distance `√d` by at most `e = eᵢ + eⱼ`, and so its square by `2 e √d + e²`.
    /// That is at most `share * d + (1 + 1 / share) e²`, and `e²` is at most `2 eᵢ² + 2 eⱼ²`.
    fn coarse(CoarseGram { kernel, errors, .. }: CoarseGram) -> Self {
        let norms = kernel.diag().to_vec();
        let slack = |(norm, error): (&f64, f64)| {
            2.0 * ((1.0 + 1.0 / COARSENESS) * error + CoarseGram::SHORTFALL * norm)
        };
        Self {
            products: Products::Stored(kernel),
            slack: norms.iter().zip(errors).map(slack).collect(),
            norms,
            share: COARSENESS,
        }
    }

    fn band(&self, first: usize) -> CowArray<'_, f64, Ix2> {
        let rows = s![first..self.norms.len().min(first + BAND), ..];
        match &self.products {
            Products::Stored(kernel) => kernel.slice(rows).into(),
            Products::Of(x) => product(x.t().slice(rows), x.view()).into(),
        }
    }

    /// `None` if a band of samples has more than `most_measured` distances each in doubt.
    fn search(
        &self,
        x: ArrayView2<f64>,
        k: usize,
        most_measured: usize,
        job: Option<&Job>,
    ) -> Result<Option<Array2<usize>>> {
        let n = x.nrows();
        let bands = share_out(job, (0..n).step_by(BAND), |first| {
            let (mut found, mut allowed) = (Vec::with_capacity(BAND * k), BAND * most_measured);
            let (mut near, mut buffers) = (Vec::new(), Buffers::default());
            for (j, products) in (first..).zip(self.band(first).axis_iter(Axis(0))) {
                let products = products.to_slice().expect("rows are contiguous");
                candidates(self, j, k, products, &mut near, &mut buffers);
                for run in overlapping(&mut near, k).filter(|run| run.len() > 1) {
                    let Some(left) = allowed.checked_sub(run.len()) else {
                        return Ok(None);
                    };
                    allowed = left;
                    for candidate in run.iter_mut() {
                        candidate.least = squared_distance(x.row(candidate.sample), x.row(j));
                    }
                    run.sort_unstable_by(by_least);
                    check(job)?;
                }
                found.extend(near[..k].iter().map(|candidate| candidate.sample));
            }
            Ok(Some(found))
        })?;
        let bands: Option<Vec<_>> = bands.into_iter().collect();
        Ok(bands.map(|bands| Array2::from_shape_vec((n, k), bands.concat()).expect("k each")))
    }
}

#[derive(Default)]
struct Buffers {
    /// The upper bound on each squared distance, and the least of those in each group of samples.
    most: Vec<f64>,
    nearest: Vec<f64>,
}

fn by_least(a: &Candidate, b: &Candidate) -> std::cmp::Ordering {
    a.least.total_cmp(&b.least).then(a.sample.cmp(&b.sample))
}

/// Fills `near` with every sample that may be among the `k` nearest to `j`, by rising `least`.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn candidates(
    estimates: &Estimates,
    j: usize,
    k: usize,
    products: &[f64],
    near: &mut Vec<Candidate>,
    buffers: &mut Buffers,
) {
    let Estimates {
        norms,
        share,
        slack,
        ..
    } = estimates;
    let (n, groups) = (norms.len(), (2 * k).next_multiple_of(LANES));
    let Buffers { most, nearest } = buffers;
    most.resize(n.next_multiple_of(groups), f64::INFINITY);
    // Copied into the closures, since the loops are not vectorised otherwise.
    let (own_norm, own_slack, share) = (norms[j], slack[j], *share);
    let estimate = move |norm: f64, slack: f64, product: f64| {
        let distance = norm + own_norm - 2.0 * product;
        (distance, share * distance.abs() + (slack + own_slack))
    };
    for (most, ((&norm, &slack), &product)) in
        most.iter_mut().zip(norms.iter().zip(slack).zip(products))
    {
        let (distance, error) = estimate(norm, slack, product);
        *most = distance + error;
    }
    most[j] = f64::INFINITY;
    // The nearest of each group are different samples, so the kth of them bounds the kth of all.
    nearest.clear();
    for lanes in 0..groups / LANES {
        let runs = most.as_chunks::<LANES>().0[lanes..].iter();
        let mut low = [f64::INFINITY; LANES];
        for run in runs.step_by(groups / LANES) {
            for at in 0..LANES {
                low[at] = if run[at] < low[at] { run[at] } else { low[at] };
            }
        }
        nearest.extend(low);
    }
    let bar = kth(nearest, k);
    near.clear();
    let may_be_near = move |[norm, slack, product]: [f64; 3]| {
        let (distance, error) = estimate(norm, slack, product);
        distance - error <= bar
    };
    for_each_where([norms, slack, products], may_be_near, |sample| {
        let (distance, error) = estimate(norms[sample], slack[sample], products[sample]);
        if sample != j {
            near.push(Candidate {
                least: distance - error,
                most: most[sample],
                sample,
            });
        }
    });
    near.sort_unstable_by(by_least);
}

/// The `k`th smallest value. Among few, counting is faster than selecting, which has branches.
#[inline(always)]
fn kth(values: &mut [f64], k: usize) -> f64 {
    let Ok(few) = <[f64; LANES]>::try_from(&*values) else {
        return *values.select_nth_unstable_by(k - 1, f64::total_cmp).1;
    };
    let mut below = [0; LANES];
    for other in few {
        for at in 0..LANES {
            below[at] += usize::from(other < few[at]);
        }
    }
    let among = |(value, below): (f64, usize)| if below < k { value } else { f64::NEG_INFINITY };
    maximum(few.into_iter().zip(below).map(among))
}

/// The runs of candidates that start among the first `k` and whose order is in doubt.
fn overlapping(near: &mut [Candidate], k: usize) -> impl Iterator<Item = &mut [Candidate]> {
    // No candidate can be among the k nearest if it lies beyond all of the first k.
    let bar = near[..k]
        .iter()
        .fold(0.0, |bar, candidate| candidate.most.max(bar));
    let (count, mut reach) = (
        near.partition_point(|candidate| candidate.least <= bar),
        f64::NEG_INFINITY,
    );
    near[..count].chunk_by_mut(move |earlier, later| {
        reach = reach.max(earlier.most);
        later.least <= reach
    })
}

/// Every memory order gives the same bits.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn squared_distance(a: ArrayView1<f64>, b: ArrayView1<f64>) -> f64 {
    let (a, b) = (a.as_standard_layout(), b.as_standard_layout());
    let rows = [&a, &b].map(|row| row.as_slice().expect("the layout is standard"));
    sum_of(rows, |[a, b]| (a - b) * (a - b))
}
