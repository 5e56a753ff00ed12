//! The core's errors as exceptions, and Ctrl-C as one of its errors.

use std::cell::Cell;
use std::time::{Duration, Instant};

use demur_core::{Compute, Error};
use pyo3::exceptions::PyValueError;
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
    let outcome = Python::attach(|py| py.check_signals());
    LAST_CHECK.set(Instant::now());
    outcome.map_err(|error| RAISED.set(Some(error))).is_err()
}

/// Call this with the GIL, so that no Python thread changes the environment while it is read.
pub fn interruptible(n_threads: Option<usize>) -> Compute {
    Compute::new(n_threads).with_interrupt(interrupted)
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
