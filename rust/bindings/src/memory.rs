//! Whether there is memory to prepare a model.
//!
//! Rust aborts the process when an allocation fails, and preparing a model allocates in many
//! places. So a bound on their total is reserved first, in a way that can fail, and given back.

use std::hint::black_box;

use numpy::prelude::*;
use numpy::{PyArray2, PyUntypedArray};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

/// For the small allocations, and the steps in which the heap grows.
const BASE_BYTES: usize = 1 << 20;
/// A term of a sum passes through growing lists and a hash table.
const BYTES_PER_DUAL: usize = 160;
const BYTES_PER_SIGN: usize = 96;
/// The core stores a matrix in panels of this many rows.
const PANEL_ROWS: usize = 16;
/// The core refuses more features than this before it allocates for them.
const MAX_SPREAD_FEATURES: usize = 1 << 28;

/// Raises `MemoryError` unless the core has room to prepare these stages.
pub fn expect_room(stages: &Bound<'_, PyAny>) -> PyResult<()> {
    let bytes = BASE_BYTES + needed_bytes(stages)?;
    let mut room = Vec::<u8>::new();
    let outcome = room.try_reserve_exact(bytes);
    // The compiler may otherwise drop an allocation that nothing uses.
    black_box(&room);
    outcome.map_err(|_| {
        let size = bytes.div_ceil(1 << 20);
        PyMemoryError::new_err(format!("unable to allocate {size} MiB to prepare the model"))
    })
}

/// The bound for a record or a tuple of records. Faults in them are left for their readers to name.
fn needed_bytes(value: &Bound<'_, PyAny>) -> PyResult<usize> {
    if let Ok(records) = value.cast::<PyTuple>() {
        return records.iter().map(|record| needed_bytes(&record)).sum();
    }
    let Some(fields) = value.getattr_opt("__dict__")? else { return Ok(0) };
    let fields = fields.cast_into::<PyDict>()?;
    let mut total = spread_bytes(&fields)?;
    for (name, field) in &fields {
        total += match field.cast::<PyUntypedArray>() {
            Ok(array) => array_bytes(&name.extract::<String>()?, array)?,
            Err(_) => needed_bytes(&field)?,
        };
    }
    Ok(total)
}

/// What the core builds from the array in the field `name`, with its temporary copies.
fn array_bytes(name: &str, array: &Bound<'_, PyUntypedArray>) -> PyResult<usize> {
    let copy = array.len() * size_of::<f64>();
    Ok(match name {
        "code" => 3 * array.len() + BYTES_PER_SIGN * count_signs(array)?,
        "coefficients" => panel_bytes(array),
        "support_vectors" | "projection" | "prototypes" | "costs" => panel_bytes(array) + 2 * copy,
        "dual_values" => BYTES_PER_DUAL * array.len(),
        "weights" => 6 * copy,
        _ => 2 * copy,
    })
}

/// Linear learners on few features also need a place for every feature, and their panels again in
/// a growing list.
fn spread_bytes(fields: &Bound<'_, PyDict>) -> PyResult<usize> {
    let features = fields.get_item("n_features")?.and_then(|count| count.extract::<usize>().ok());
    let Some(features) = features.filter(|&count| count <= MAX_SPREAD_FEATURES) else {
        return Ok(0);
    };
    let coefficients = fields.get_item("coefficients")?.and_then(|array| array.cast_into().ok());
    let panels = coefficients.as_ref().map_or(0, panel_bytes);
    Ok(features * size_of::<u32>() + 2 * panels)
}

fn panel_bytes(array: &Bound<'_, PyUntypedArray>) -> usize {
    let &[rows, columns] = array.shape() else { return 0 };
    rows.next_multiple_of(PANEL_ROWS) * (columns + 2) * size_of::<f64>()
}

fn count_signs(array: &Bound<'_, PyUntypedArray>) -> PyResult<usize> {
    let Ok(code) = array.cast::<PyArray2<i8>>() else { return Ok(0) };
    Ok(code.try_readonly()?.as_array().fold(0, |count, &sign| count + usize::from(sign != 0)))
}
