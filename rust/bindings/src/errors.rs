//! The core's errors as exceptions, and Ctrl-C as one of its errors.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use demur_core::{Compute, Error};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// Checking for signals takes the GIL, which another thread may hold for milliseconds.
const BETWEEN_CHECKS: Duration = Duration::from_millis(100);

thread_local! {
    static LAST_CHECK: Cell<Instant> = Cell::new(Instant::now());
    /// What a signal handler raised, until the interrupted call returns.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

fn interrupted() -> bool {
    if LAST_CHECK.get().elapsed() < BETWEEN_CHECKS {
        return false;
    }
    // A daemon thread can outlive the interpreter, and then there is no signal handler to run.
    let outcome = Python::try_attach(|py| py.check_signals());
    LAST_CHECK.set(Instant::now());
    let Some(Err(error)) = outcome else { return false };
    RAISED.set(Some(error));
    true
}

/// Call this with the GIL, so that no Python thread changes the environment while it is read.
pub fn interruptible(n_threads: Option<usize>) -> Compute {
    Compute::new(n_threads).with_interrupt(interrupted)
}

/// Runs `work` on the caller's arrays without the GIL.
///
/// Another thread can then write to them. The core reads some entries twice, and fails a bounds
/// check if the two readings disagree. Copying every array would prevent that, but at the price of
/// time and memory in every call.
pub fn without_gil<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    // Nothing that the work has written is used after a panic.
    match py.detach(|| catch_unwind(AssertUnwindSafe(work))) {
        Ok(outcome) => outcome.or_raise(),
        Err(_) => Err(PyRuntimeError::new_err(
            "an array seems to have changed while demur was reading it; pass a copy if another \
             thread writes to it, and otherwise report this as a bug",
        )),
    }
}

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T, Error> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| {
            RAISED.take().unwrap_or_else(|| PyValueError::new_err(error.to_string()))
        })
    }
}
