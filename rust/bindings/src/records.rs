//! A fitted record of the Python package, whose `kind` says how its attributes are read.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pub type Record<'py> = Bound<'py, PyAny>;

pub fn kind(record: &Record<'_>) -> PyResult<String> {
    record.getattr("kind")?.extract()
}

pub fn unknown(name: &str, value: &str) -> PyErr {
    PyValueError::new_err(format!("unknown {name} {value:?}"))
}
