//! The threads, cancellation and progress of one call.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::error::{Error, Result};

/// One call's thread pool, with the flags through which another thread watches or stops it.
///
/// The pool belongs to the call because rayon's global pool deadlocks after `fork`.
///
/// ```
/// let job = labelsift::Job::new(2)?;
/// assert_eq!(job.install(rayon::current_num_threads), 2);
/// job.cancel();
/// assert!(job.check().is_err());
/// # Ok::<(), labelsift::Error>(())
/// ```
pub struct Job {
    pool: Arc<rayon::ThreadPool>,
    cancelled: AtomicBool,
    done: AtomicU64,
    total: AtomicU64,
}

impl Job {
    /// Starts `threads` threads, or one for each core when it is 0.
    pub fn new(threads: usize) -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .map_err(|error| Error::Threads(error.to_string()))?;
        Ok(Self::on(Arc::new(pool)))
    }

    /// A further job on the same threads, which saves starting them.
    pub fn next(&self) -> Self {
        Self::on(self.pool.clone())
    }

    fn on(pool: Arc<rayon::ThreadPool>) -> Self {
        Self {
            pool,
            cancelled: AtomicBool::new(false),
            done: AtomicU64::new(0),
            total: AtomicU64::new(0),
        }
    }

    /// Runs `work` on this job's threads. Every parallel loop must lie inside such a call.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// Runs `work` on this job's threads while the calling thread runs `watch`, and waits for both.
    pub fn watched<T>(&self, work: impl FnOnce() + Send, watch: impl FnOnce() -> T) -> T {
        self.pool.in_place_scope(|scope| {
            scope.spawn(|_| work());
            watch()
        })
    }

    /// Asks the work to stop; it then returns [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Fails once the job is cancelled. Work calls this several times a second.
    pub fn check(&self) -> Result<()> {
        match self.cancelled.load(Relaxed) {
            true => Err(Error::Cancelled),
            false => Ok(()),
        }
    }

    /// Announces `steps` further steps of work.
    pub fn plan(&self, steps: usize) {
        self.total.fetch_add(steps as u64, Relaxed);
    }

    /// Counts one announced step as done, and fails once the job is cancelled.
    pub fn step(&self) -> Result<()> {
        self.done.fetch_add(1, Relaxed);
        self.check()
    }

    /// The steps done and the steps announced so far.
    pub fn progress(&self) -> (u64, u64) {
        (self.done.load(Relaxed), self.total.load(Relaxed))
    }
}
