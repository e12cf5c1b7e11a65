//! The ways in which a call can fail.

/// Why a call gave no result.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The caller's data or settings cannot be used. The text names the cause.
    #[error("{0}")]
    Input(String),
    /// [`Job::cancel`](crate::threads::Job::cancel) was called.
    #[error("cancelled")]
    Cancelled,
    /// The operating system refused to start the threads.
    #[error("could not start threads: {0}")]
    Threads(String),
}

/// The result of every fallible call in this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// Returns [`Error::Input`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err($crate::error::Error::Input(format!($($message)+))),
        }
    };
}
pub(crate) use require;

/// Refuses a matrix that holds NaN or an infinity, naming the first such cell.
pub fn require_finite<T: Copy + Into<f64>>(x: ndarray::ArrayView2<T>) -> Result<()> {
    if x.fold(true, |finite, &value| finite & value.into().is_finite()) {
        return Ok(());
    }
    for ((row, column), &value) in x.indexed_iter() {
        let value: f64 = value.into();
        require!(
            value.is_finite(),
            "the matrix holds {value} at row {row}, column {column}; every value must be finite"
        );
    }
    Ok(())
}
