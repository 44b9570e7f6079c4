//! Wall-clock times.

use std::time::Instant;

use crate::Fallible;

const ROUNDS: usize = 5;

/// The median seconds of each job. They take turns, so that a slow spell of the machine hits all alike.
pub fn medians<const N: usize>(jobs: [&dyn Fn() -> Fallible<f64>; N]) -> Fallible<[f64; N]> {
    let mut times = [[0.0; ROUNDS]; N];
    for round in 0..ROUNDS {
        for (job, times) in jobs.iter().zip(&mut times) {
            times[round] = job()?;
        }
    }
    Ok(times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1))
}

pub fn seconds<T>(job: impl FnOnce() -> Fallible<T>) -> Fallible<f64> {
    let start = Instant::now();
    std::hint::black_box(job()?);
    Ok(start.elapsed().as_secs_f64())
}
