//! Work that is shared among a job's threads, or done on the spot where there is no job.
//!
//! Starting threads takes about as long as fitting a study of fifty samples.

use rayon::prelude::*;

use crate::error::Result;
use crate::threads::Job;

/// Fails once the job, if there is one, is cancelled.
pub fn check(job: Option<&Job>) -> Result<()> {
    job.map_or(Ok(()), Job::check)
}

/// What `work` makes of each task, in order. Cancellation is checked before each.
pub fn share_out<T: Send, U: Send>(
    job: Option<&Job>,
    tasks: impl Iterator<Item = T>,
    work: impl Fn(T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let Some(job) = job else {
        return tasks.map(work).collect();
    };
    let tasks = Vec::from_iter(tasks).into_par_iter().with_max_len(1);
    job.install(|| {
        tasks
            .map(|task| job.check().and_then(|()| work(task)))
            .collect()
    })
}
