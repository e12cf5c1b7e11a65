//! What a mistake costs: the genes that differ by a column, as recorded and as mended.
//!
//! The test is limma's moderated F with a trend (Smyth 2004; Law et al. 2014). For each gene
//!
//! ```text
//! F = (RSS without the column − RSS with it) / k  /  ((d s² + d₀ s₀²) / (d + d₀))
//! ```
//!
//! on `k` and `d + d₀` degrees of freedom. The prior variance `s₀²` follows a natural spline in
//! the gene's mean, and genes are counted by Benjamini and Hochberg's rule.
//!
//! Mending by expression lengthens the list even when the mend is wrong, so these numbers are never
//! evidence.

use std::collections::BTreeMap;

use multiversion::multiversion;
use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;
use special::{Beta, Gamma};

use crate::error::Result;
use crate::numeric::groups::{codes, members};
use crate::numeric::kernels::{median, quantile};
use crate::numeric::linalg::{invert, product};
use crate::numeric::rows::Rows;
use crate::posterior::{Cell, Role, Sheet};
use crate::threads::Job;

const FALSE_DISCOVERY_RATE: f64 = 0.05;
/// Factors allowed for, at most, which keeps the cost linear in the columns of a sheet.
const MAX_COVARIATES: usize = 8;
/// Levels in a model, at most, beside those of its largest factor. They are solved for densely.
const MAX_LEVELS: usize = 1000;
/// Genes that are fitted together, so that their totals stay in the cache.
const GENE_BLOCK: usize = 512;
/// A term that keeps less than this share of its squared length adds no direction.
const DEPENDENT: f64 = 1e-9;

/// The numbers of genes that differ by one column, at a false discovery rate of 5 %.
#[derive(Clone, Debug, PartialEq)]
pub struct Impact {
    /// Its position in the sheet.
    pub column: usize,
    /// By the sheet as it stands.
    pub recorded: usize,
    /// By that sheet, with the suspects left out.
    pub without_suspects: usize,
    /// By the repaired sheet.
    pub repaired: usize,
}

/// Counts the genes that differ by `column`, allowing for the subject, the other main columns and
/// the batches. `repaired` holds the cells of every column after the repairs.
///
/// Technical replicates are averaged, and so are a subject's samples if the column lies between
/// subjects. A factor that would leave nothing to test is passed over. All three counts use one
/// model, which is chosen on the repaired sheet. `None` if the column has no replicates.
pub fn impact(
    values: ArrayView2<f32>,
    sheet: &Sheet,
    column: usize,
    suspects: &[bool],
    repaired: &[Vec<Cell>],
    job: &Job,
) -> Result<Option<Impact>> {
    let values = Rows::new(&values)?;
    let recorded: Vec<&[Cell]> = sheet.columns.iter().map(|c| &c.cells[..]).collect();
    let repaired: Vec<&[Cell]> = repaired.iter().map(Vec::as_slice).collect();
    let Some(design) = Design::choose(sheet, column, &repaired) else {
        return Ok(None);
    };
    let sheets = [
        (&recorded, &[][..]),
        (&recorded, suspects),
        (&repaired, &[]),
    ];
    let count =
        |(cells, left_out): (&Vec<_>, _)| design.changed_genes(&values, cells, left_out, job);
    let counts: Vec<usize> =
        job.install(|| sheets.into_par_iter().map(count).collect::<Result<_>>())?;
    Ok(Some(Impact {
        column,
        recorded: counts[0],
        without_suspects: counts[1],
        repaired: counts[2],
    }))
}

/// A factor of the sheet, by its position among the columns or the batches.
#[derive(Clone, Copy)]
enum Term {
    Column(usize),
    Batch(usize),
}

/// What is tested, and what is allowed for.
struct Design<'a> {
    sheet: &'a Sheet,
    column: usize,
    /// The subject column, if the tested column lies between subjects.
    between: Option<usize>,
    covariates: Vec<Term>,
}

impl<'a> Design<'a> {
    fn choose(sheet: &'a Sheet, column: usize, cells: &[&[Cell]]) -> Option<Self> {
        let others = || (0..cells.len()).filter(|&at| at != column);
        let subject = others().find(|&at| matches!(sheet.columns[at].role, Role::Subject));
        let between = subject.filter(|&at| is_constant_within(cells[column], cells[at]));
        let mut design = Self {
            sheet,
            column,
            between,
            covariates: Vec::new(),
        };
        let units = design.units(cells, &[]);
        design.models(cells, &units)?;
        let main = others().filter(|&at| sheet.columns[at].is_main && Some(at) != subject);
        let block = subject.filter(|_| between.is_none());
        let columns = block.into_iter().chain(main).map(Term::Column);
        let batches = (0..sheet.batches.len()).map(Term::Batch);
        for term in columns.chain(batches).take(MAX_COVARIATES) {
            design.covariates.push(term);
            if design.models(cells, &units).is_none() {
                design.covariates.pop();
            }
        }
        Some(design)
    }

    /// The samples that are averaged into each independent observation.
    fn units(&self, cells: &[&[Cell]], left_out: &[bool]) -> Vec<Vec<usize>> {
        let mut units: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (sample, &class) in cells[self.column].iter().enumerate() {
            let tube = *self.sheet.tubes.get(sample).unwrap_or(&Some(sample));
            if class.is_some() && tube.is_some() && left_out.get(sample) != Some(&true) {
                let subject = self.between.and_then(|at| cells[at][sample]);
                let key = (subject, tube.filter(|_| subject.is_none()), class);
                units.entry(key).or_default().push(sample);
            }
        }
        units.into_values().collect()
    }

    /// The models without and with the column, unless they leave nothing to test or to test by.
    fn models(&self, cells: &[&[Cell]], units: &[Vec<usize>]) -> Option<[Model; 2]> {
        let level = |term: Term, sample: usize| match term {
            Term::Column(at) => cells[at][sample],
            Term::Batch(at) => Some(self.sheet.batches[at].levels[sample]),
        };
        // A unit that spans several levels, as a tube does lanes, takes that set for its level.
        let factor = |&term: &Term| {
            codes(units.iter().map(|unit| {
                let first = level(term, unit[0]);
                let mut levels: Vec<Cell> = Vec::new();
                if unit.iter().any(|&sample| level(term, sample) != first) {
                    levels.extend(unit.iter().map(|&sample| level(term, sample)));
                    levels.sort_unstable();
                    levels.dedup();
                }
                (first.filter(|_| levels.is_empty()), levels)
            }))
        };
        let mut factors = vec![vec![0; units.len()]];
        factors.extend(self.covariates.iter().map(factor));
        let without = Model::new(&factors)?;
        factors.push(factor(&Term::Column(self.column)));
        let with = Model::new(&factors)?;
        (without.rank < with.rank && with.rank < units.len()).then_some([without, with])
    }

    fn changed_genes(
        &self,
        values: &Rows,
        cells: &[&[Cell]],
        left_out: &[bool],
        job: &Job,
    ) -> Result<usize> {
        let units = self.units(cells, left_out);
        let Some([without, with]) = self.models(cells, &units) else {
            return Ok(0);
        };
        let (tested, free) = (with.rank - without.rank, units.len() - with.rank);
        let starts = (0..values.genes()).into_par_iter().step_by(GENE_BLOCK);
        let blocks = starts.map(|start| {
            let genes = start..values.genes().min(start + GENE_BLOCK);
            let row = |sample: usize| &values.row(sample)[genes.clone()];
            let averages: Vec<_> = units.iter().map(|unit| average(unit, row)).collect();
            let rows: Vec<&[f32]> = (units.iter().zip(&averages))
                .map(|(unit, average)| average.as_deref().unwrap_or_else(|| row(unit[0])))
                .collect();
            let (totals, full) = with.fit(&rows);
            let reduced = match without.rank {
                1 => totals
                    .iter()
                    .map(|total| total * total / rows.len() as f64)
                    .collect(),
                _ => without.fit(&rows).1,
            };
            let mut squares = vec![0.0; genes.len()];
            add_rows(&mut squares, rows.iter().copied(), |value| value * value);
            let fits = (0..genes.len()).map(|gene| GeneFit {
                mean: totals[gene] / rows.len() as f64,
                variance: (squares[gene] - full[gene]).max(0.0) / free as f64,
                effect: (full[gene] - reduced[gene]).max(0.0) / tested as f64,
            });
            job.check().map(|()| fits.collect::<Vec<_>>())
        });
        let fits = blocks.collect::<Result<Vec<_>>>()?.concat();
        let (ratios, free) = moderated(&fits, free as f64);
        Ok(discoveries(ratios, tested as f64, free))
    }
}

/// Whether most of the subjects with several samples have one class.
fn is_constant_within(classes: &[Cell], subjects: &[Cell]) -> bool {
    let mut repeated = members(subjects.iter().zip(classes).map(|(&s, class)| class.and(s)));
    repeated.retain(|samples| samples.len() > 1);
    let constant = repeated
        .iter()
        .filter(|samples| samples.iter().all(|&at| classes[at] == classes[samples[0]]));
    2 * constant.count() > repeated.len()
}

/// The mean row of a unit, if it has several.
fn average<'a>(unit: &[usize], row: impl Fn(usize) -> &'a [f32]) -> Option<Vec<f32>> {
    (unit.len() > 1).then(|| {
        let mean = |gene: usize| {
            let sum: f64 = unit.iter().map(|&at| f64::from(row(at)[gene])).sum();
            (sum / unit.len() as f64) as f32
        };
        (0..row(unit[0]).len()).map(mean).collect()
    })
}

/// A linear model of factors. The one with the most levels is absorbed, by centring within its
/// levels, so thousands of subjects cost no more than two.
struct Model {
    blocks: Vec<Block>,
    /// A generalised inverse of `XᵀX`, for the centred indicators of the other factors' levels.
    inverse: Array2<f64>,
    rank: usize,
}

/// One level of the absorbed factor.
struct Block {
    /// Each combination of indicators, with the units that have it.
    groups: Vec<(Vec<usize>, Vec<usize>)>,
    /// Each indicator, with the share of the units that have it.
    shares: Vec<(usize, f64)>,
    size: f64,
}

impl Model {
    fn new(factors: &[Vec<usize>]) -> Option<Self> {
        let levels: Vec<usize> = (factors.iter())
            .map(|factor| factor.iter().max().map(|last| last + 1))
            .collect::<Option<_>>()?;
        let absorbed = (0..factors.len()).max_by_key(|&at| levels[at])?;
        let (mut width, mut offsets) = (0, Vec::new());
        for at in (0..factors.len()).filter(|&at| at != absorbed) {
            offsets.push((&factors[at], width));
            width += levels[at] - 1;
        }
        if width > MAX_LEVELS {
            return None;
        }
        let mut gram = vec![0.0; width * width];
        let block = |units: Vec<usize>| {
            let (mut groups, size) = (
                BTreeMap::<Vec<usize>, Vec<usize>>::new(),
                units.len() as f64,
            );
            for unit in units {
                // A factor's first level is its baseline, and has no indicator.
                let indicators = (offsets.iter())
                    .filter_map(|(factor, offset)| Some(offset + factor[unit].checked_sub(1)?));
                groups.entry(indicators.collect()).or_default().push(unit);
            }
            let mut shares = BTreeMap::new();
            for (indicators, units) in &groups {
                for &a in indicators {
                    *shares.entry(a).or_default() += units.len() as f64 / size;
                    (indicators.iter()).for_each(|b| gram[a * width + b] += units.len() as f64);
                }
            }
            let (groups, shares) = (Vec::from_iter(groups), Vec::from_iter(shares));
            for (a, with_a) in &shares {
                for (b, with_b) in &shares {
                    gram[a * width + b] -= size * with_a * with_b;
                }
            }
            Block {
                groups,
                shares,
                size,
            }
        };
        let blocks = members(factors[absorbed].iter().copied().map(Some));
        let blocks: Vec<Block> = blocks.into_iter().map(block).collect();
        let (inverse, rank) = generalised_inverse(gram, width, factors[0].len() as f64);
        Some(Self {
            rank: rank + blocks.len(),
            blocks,
            inverse,
        })
    }

    /// Each gene's total, and the part of its raw sum of squares that the model explains.
    fn fit(&self, rows: &[&[f32]]) -> (Vec<f64>, Vec<f64>) {
        let genes = rows[0].len();
        let [mut totals, mut explained, mut in_block] = [(); 3].map(|()| vec![0.0; genes]);
        let mut sums = vec![0.0; self.inverse.nrows() * genes];
        for block in &self.blocks {
            in_block.fill(0.0);
            for (indicators, units) in &block.groups {
                let own = || units.iter().map(|&unit| rows[unit]);
                add_rows(&mut in_block, own(), |value| value);
                for at in indicators {
                    add_rows(&mut sums[at * genes..][..genes], own(), |value| value);
                }
            }
            for (at, share) in &block.shares {
                add(&mut sums[at * genes..], &in_block, |sum| -share * sum);
            }
            let share = block.size.recip();
            add(&mut totals, &in_block, |sum| sum);
            add(&mut explained, &in_block, |sum| share * sum * sum);
        }
        let sums = Array2::from_shape_vec((self.inverse.nrows(), genes), sums).expect("its shape");
        for row in (product(self.inverse.view(), sums.view()) * sums).outer_iter() {
            add(&mut explained, row.as_slice().expect("a row"), |part| part);
        }
        (totals, explained)
    }
}

/// Adds a `term` of each row's values, four rows at a time, as stores are what takes the time.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn add_rows<'a>(
    totals: &mut [f64],
    mut rows: impl ExactSizeIterator<Item = &'a [f32]>,
    term: impl Fn(f64) -> f64,
) {
    let genes = totals.len();
    while rows.len() >= 4 {
        let [a, b, c, d] = [(); 4].map(|()| &rows.next().expect("there are four")[..genes]);
        for gene in 0..genes {
            let term = |row: &[f32]| term(row[gene].into());
            totals[gene] += (term(a) + term(b)) + (term(c) + term(d));
        }
    }
    for row in rows {
        (totals.iter_mut().zip(row)).for_each(|(total, &value)| *total += term(value.into()));
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn add(totals: &mut [f64], values: &[f64], term: impl Fn(f64) -> f64) {
    (totals.iter_mut().zip(values)).for_each(|(total, &value)| *total += term(value));
}

/// The inverse and the rank of a Gram matrix whose entries are at most `scale`.
fn generalised_inverse(mut gram: Vec<f64>, size: usize, scale: f64) -> (Array2<f64>, usize) {
    let mut rank = size;
    invert(&mut gram, size, |_, pivot| {
        let is_lost = pivot <= DEPENDENT * scale;
        rank -= usize::from(is_lost);
        is_lost
    });
    let inverse = Array2::from_shape_vec((size, size), gram).expect("it is square");
    (inverse, rank)
}

#[derive(Clone, Copy)]
struct GeneFit {
    mean: f64,
    /// The residual mean square.
    variance: f64,
    /// The mean square of the tested column.
    effect: f64,
}

/// Each gene's moderated F, and the degrees of freedom of its denominator. The prior is fitted to
/// the moments of the log variances, as in limma's `fitFDist`.
fn moderated(fits: &[GeneFit], free: f64) -> (Vec<f64>, f64) {
    /// Variances are raised to this share of their median, so that a constant gene has a logarithm.
    const FLOOR: f64 = 1e-5;
    /// A median variance below this is rounding error, and most genes are constant.
    const ROUNDING: f64 = 1e-12;
    // The mean of the logarithm of a chi-squared variable over its degrees of freedom.
    let bias = |free: f64| (free / 2.0).digamma() - (free / 2.0).ln();
    let typical = median(fits.iter().map(|fit| fit.variance));
    let floor = FLOOR * if typical > ROUNDING { typical } else { 1.0 };
    let logs: Vec<f64> = fits.iter().map(|f| f.variance.max(floor).ln()).collect();
    let (trend, scatter) = spline_fit(fits.iter().map(|fit| fit.mean).collect(), &logs);
    let prior_free = 2.0 * inverse_trigamma(scatter - (free / 2.0).trigamma());
    let (weight, offset) = (free / (free + prior_free), bias(prior_free) - bias(free));
    let ratios = fits.iter().zip(trend).map(|(fit, trend)| {
        fit.effect / (weight * fit.variance + (1.0 - weight) * (trend + offset).exp())
    });
    let pooled = free * fits.len() as f64;
    (ratios.collect(), pooled.min(free + prior_free))
}

/// The `x` at which trigamma takes this value, by bisection. It is huge for a value of 0 or less.
fn inverse_trigamma(value: f64) -> f64 {
    let (mut low, mut high) = (1e-3_f64, 1e6_f64);
    while high > low * (1.0 + 1e-8) {
        let middle = (low * high).sqrt();
        match middle.trigamma() > value {
            true => low = middle,
            false => high = middle,
        }
    }
    low
}

/// The values that a natural cubic spline in `x` fits to `y`, and the residual mean square. Its
/// knots lie at even quantiles, and as in limma their number grows with the points, up to four.
fn spline_fit(x: Vec<f64>, y: &[f64]) -> (Vec<f64>, f64) {
    let terms = [1, 3, 6, 30].iter().filter(|&&n| x.len() >= n).count();
    let mut shuffled = x.clone();
    let knots: Vec<f64> = (0..terms)
        .map(|at| quantile(&mut shuffled, at as f64 / (terms - 1).max(1) as f64))
        .collect();
    let x = ndarray::aview1(&x);
    let (first, last) = (knots[0], knots[terms - 1]);
    let span = (last - first).max(f64::EPSILON);
    let cubic = |knot: f64| {
        let scale = (span.powi(2) * (last - knot).max(f64::EPSILON)).recip();
        x.mapv(|x| scale * (x - knot).max(0.0).powi(3))
    };
    let mut basis = Array2::ones((terms, x.len()));
    for (term, mut row) in basis.outer_iter_mut().enumerate().skip(1) {
        row.assign(&match term {
            1 => (&x - first) / span,
            _ => cubic(knots[term - 2]) - cubic(knots[terms - 2]),
        });
    }
    let gram = product(basis.view(), basis.t()).into_iter().collect();
    let (inverse, rank) = generalised_inverse(gram, terms, 1.0);
    let y = ndarray::aview1(y);
    let fitted = product(
        inverse.dot(&basis.dot(&y)).view().insert_axis(Axis(0)),
        basis.view(),
    );
    let left: f64 = fitted.iter().zip(y).map(|(a, b)| (a - b).powi(2)).sum();
    let scatter = left / (x.len() - rank).max(1) as f64;
    (fitted.into_iter().collect(), scatter)
}

/// Benjamini and Hochberg's count, from F ratios. It takes few tail areas: the count is at most the
/// number of genes that pass the bound for any larger count, which a bisection finds.
fn discoveries(ratios: Vec<f64>, tested: f64, free: f64) -> usize {
    let (a, b) = (free / 2.0, tested / 2.0);
    let (ln_beta, mut tails) = (a.ln_beta(b), BTreeMap::new());
    let mut tail = |bits: u64| {
        let x = free / (free + tested * f64::from_bits(bits));
        *(tails.entry(bits)).or_insert_with(|| x.inc_beta(a, b, ln_beta))
    };
    // No ratio below 1 is significant, and positive numbers sort as their bits do, but faster.
    let large = ratios.iter().filter(|&&ratio| ratio > 1.0);
    let mut large: Vec<u64> = large.map(|ratio| ratio.to_bits()).collect();
    large.sort_unstable();
    let mut count = large.len();
    loop {
        let bound = FALSE_DISCOVERY_RATE * count as f64 / ratios.len() as f64;
        match large.len() - large.partition_point(|&bits| tail(bits) > bound) {
            passed if passed >= count => return count,
            passed => count = passed,
        }
    }
}
