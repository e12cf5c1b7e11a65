//! The size of a problem, from which each method estimates its memory beside its allocations.

/// The shape of a matrix, and the threads that work on it. Estimates count doubles.
#[derive(Debug, Clone, Copy)]
pub struct Size {
    pub samples: usize,
    pub genes: usize,
    pub threads: usize,
}

impl Size {
    /// A samples x genes matrix.
    pub fn matrix(self) -> usize {
        self.samples.saturating_mul(self.genes)
    }

    /// A samples x samples matrix.
    pub fn square(self) -> usize {
        self.samples.saturating_mul(self.samples)
    }

    /// The same samples with at most so many genes.
    pub fn with_at_most(self, genes: usize) -> Self {
        Self {
            genes: self.genes.min(genes),
            ..self
        }
    }
}
