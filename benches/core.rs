//! The default detector, the SVM and the LOOPC matrix without Python: `cargo bench --bench core`.

use std::fmt;

use divan::Bencher;
use labelsift::ndarray::{Array2, ArrayView2};
use labelsift::{Column, Job, Result, Sheet, Source, loopc, mfmw, svm};

const STUDIES: [Study; 3] = [
    Study(62, 2_000, 0.1),
    Study(200, 20, 0.15),
    Study(300, 5_000, 0.05),
];

/// Samples, genes, and the shift between the classes in each gene.
#[derive(Clone, Copy)]
struct Study(usize, usize, f64);

impl Study {
    /// Two alternating classes. The sine of a square stands in for noise of variance 1.
    fn make(self) -> (Array2<f64>, Vec<f64>, Job) {
        let Self(samples, genes, shift) = self;
        let signs: Vec<f64> = (0..samples).map(|i| [1.0, -1.0][i % 2]).collect();
        let x = Array2::from_shape_fn((samples, genes), |(i, gene)| {
            shift * signs[i] + 2f64.sqrt() * ((i * genes + gene) as f64).powi(2).sin()
        });
        (x, signs, Job::new(0).unwrap())
    }

    fn time<T>(self, bencher: Bencher, work: impl Fn(ArrayView2<f64>, &[f64], &Job) -> Result<T>) {
        let (x, signs, job) = self.make();
        bencher.bench_local(|| work(x.view(), &signs, &job).unwrap());
    }
}

impl fmt::Display for Study {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} x {}", self.0, self.1)
    }
}

#[divan::bench(args = STUDIES)]
fn default_detector(bencher: Bencher, study: Study) {
    let (x, signs, job) = study.make();
    let labels = signs.iter().map(|&sign| Some(usize::from(sign > 0.0)));
    let (columns, source) = (vec![Column::label(labels)], Source::F64(x.view()));
    let sheet = Sheet {
        columns,
        ..Sheet::default()
    };
    bencher.bench_local(|| labelsift::detect(&source, &sheet, &Default::default(), &job).unwrap());
}

#[divan::bench(args = STUDIES)]
fn gram_matrix(bencher: Bencher, study: Study) {
    study.time(bencher, |x, _, job| svm::centred_gram(x, job));
}

#[divan::bench(args = STUDIES)]
fn one_fit(bencher: Bencher, study: Study) {
    study.time(bencher, |x, signs, job| svm::train(x, signs, 1.0, job));
}

#[divan::bench(args = STUDIES)]
fn leave_one_out(bencher: Bencher, study: Study) {
    study.time(bencher, |x, signs, job| {
        svm::leave_one_out(svm::centred_gram(x, job)?.view(), signs, 1.0, job)
    });
}

#[divan::bench(args = STUDIES)]
fn loopc_by_svm(bencher: Bencher, study: Study) {
    study.time(bencher, |x, signs, job| {
        loopc::svm(svm::centred_gram(x, job)?.view(), signs, 1.0, job)
    });
}

#[divan::bench(args = STUDIES)]
fn loopc_by_knn(bencher: Bencher, study: Study) {
    study.time(bencher, |x, signs, job| {
        loopc::knn(loopc::nearest_neighbours(x, 3, job)?.view(), signs)
    });
}

#[divan::bench(args = STUDIES)]
fn mfmw_pass(bencher: Bencher, study: Study) {
    study.time(bencher, |x, signs, job| {
        mfmw::leave_one_out(x, signs, &mfmw::Settings::default(), job)
    });
}

fn main() {
    // Half a second for each case is enough for several runs of most.
    let budget = std::time::Duration::from_millis(500);
    divan::Divan::default()
        .max_time(budget)
        .config_with_args()
        .main();
}
