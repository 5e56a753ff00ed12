//! Runs a model, with the GIL released if that pays.

use demur_core::{Batch, Compute, Model, Outputs, Real};
use pyo3::prelude::*;

use crate::errors::{OrRaise, interruptible, without_gil};

/// Shorter work, in nanoseconds, keeps the GIL: getting it back from a busy thread takes far
/// longer.
const WORK_TO_DETACH: usize = 20_000;

/// Runs `model` on a block that starts at row `first` of the caller's batch. `features` is the input
/// again, unless that holds scores.
pub fn run<T: Real>(
    py: Python<'_>,
    model: &Model<T>,
    [input, features]: [Batch<'_, T>; 2],
    first: usize,
    outputs: Outputs<'_, T>,
    n_threads: Option<usize>,
) -> PyResult<()> {
    let work = |compute| {
        let outcome = model.run_with_features(input, features, outputs, compute);
        outcome.map_err(|error| error.in_block(first))
    };
    if model.work(input.shape()[0]) < WORK_TO_DETACH {
        return work(Compute::new(Some(1))).or_raise();
    }
    let compute = interruptible(n_threads);
    without_gil(py, || work(compute))
}
