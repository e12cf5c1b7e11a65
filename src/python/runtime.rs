//! Runs Rust work without the GIL, while Python keeps its signals and sees the progress.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::Duration;

use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError};
use pyo3::prelude::*;

use crate::error::{Error, Result};
use crate::threads::Job;

pyo3::import_exception!(labelsift._errors, InputError);

/// How long Ctrl-C and the progress display wait at most.
const POLL: Duration = Duration::from_millis(100);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Input(cause) => InputError::new_err(cause),
            Error::Cancelled => PyKeyboardInterrupt::new_err(()),
            Error::Threads(_) => PyRuntimeError::new_err(error.to_string()),
        }
    }
}

/// Threads that the stages of one call share.
#[pyclass(frozen, module = "labelsift._core")]
pub struct Pool(Job);

#[pymethods]
impl Pool {
    #[new]
    fn new(threads: usize) -> PyResult<Self> {
        Ok(Self(Job::new(threads)?))
    }
}

/// The Rust side of `labelsift.runtime._threads.Runtime`.
#[derive(FromPyObject)]
pub struct Runtime {
    threads: usize,
    on_progress: Option<Py<PyAny>>,
    pool: Option<Py<Pool>>,
}

impl Runtime {
    /// Runs `work` on the pool, or on one of its own. A panic becomes a `RuntimeError`.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Job) -> Result<T> + Send,
    ) -> PyResult<T> {
        let job = &match &self.pool {
            Some(pool) => pool.get().0.next(),
            None => Job::new(self.threads)?,
        };
        let (sender, receiver) = mpsc::channel();
        // Nobody listens any more after Ctrl-C.
        let work = move || drop(sender.send(catch_unwind(AssertUnwindSafe(|| work(job)))));
        let watch = move || -> PyResult<_> {
            loop {
                if let Ok(outcome) = receiver.recv_timeout(POLL) {
                    return Ok(outcome);
                }
                Python::attach(|py| self.watch(py, job)).inspect_err(|_| job.cancel())?;
            }
        };
        let bug = |_| PyRuntimeError::new_err("labelsift hit an internal error; please report it");
        Ok(py.detach(|| job.watched(work, watch))?.map_err(bug)??)
    }

    fn watch(&self, py: Python<'_>, job: &Job) -> PyResult<()> {
        py.check_signals()?;
        if let Some(report) = &self.on_progress {
            report.call1(py, job.progress())?;
        }
        Ok(())
    }
}
