//! NumPy arrays as the core's views.

use demur_core::{Batch, Code, Csr, Input, Matrix, Order, Real};
use numpy::prelude::*;
use numpy::{
    Element, IntoPyArray, PyArray1, PyArray2, PyArrayDyn, PyReadonlyArray1, PyReadonlyArray2,
    PyReadonlyArrayDyn, PyUntypedArray,
};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::errors::OrRaise;

pub type Array1<'py, T> = Bound<'py, PyArray1<T>>;

/// Calls a generic function with `$array` borrowed as float32 or float64.
macro_rules! with_floats {
    ($array:ident: $kind:ident => $body:expr) => {
        if let Ok(single) = $array.cast::<numpy::$kind<f32>>() {
            let $array = numpy::PyArrayMethods::try_readonly(single)?;
            $body
        } else {
            let $array = numpy::PyArrayMethods::try_readonly($array.cast::<numpy::$kind<f64>>()?)?;
            $body
        }
    };
}
pub(crate) use with_floats;

/// Views an aligned array whose rows or columns are contiguous, without a copy.
pub fn matrix<'a, T: Element + Copy>(
    array: &'a PyReadonlyArray2<'_, T>,
) -> PyResult<Matrix<'a, T>> {
    let shape @ [rows, columns] = [array.shape()[0], array.shape()[1]];
    if array.is_c_contiguous() {
        return Matrix::strided(array.as_slice()?, shape, Order::RowMajor, columns).or_raise();
    }
    if array.is_fortran_contiguous() {
        return Matrix::strided(array.as_slice()?, shape, Order::ColumnMajor, rows).or_raise();
    }
    let size = size_of::<T>() as isize;
    let refusal = || PyValueError::new_err("the array needs aligned, contiguous rows or columns");
    let (order, bytes) = match *array.strides() {
        [down, across] if across == size && down > 0 => (Order::RowMajor, down),
        [down, across] if down == size && across > 0 => (Order::ColumnMajor, across),
        _ => return Err(refusal()),
    };
    if bytes % size != 0 || !array.data().is_aligned() {
        return Err(refusal());
    }
    // SAFETY: the lines are exactly the array's own entries, which are aligned, and which the
    // borrow keeps alive for `'a`. The gaps between them are not borrowed, and the matrix never
    // reads them.
    Ok(unsafe { Matrix::from_raw_lines(array.data(), shape, order, (bytes / size) as usize) })
}

/// Calls `work` with a dense array, a list of columns, or the values, indices, offsets and width of
/// a CSR matrix.
pub fn with_input<T: Real + Element, R>(
    rows: &Bound<'_, PyAny>,
    work: impl FnOnce(Input<'_, T>) -> PyResult<R>,
) -> PyResult<R> {
    if let Ok(dense) = rows.cast::<PyArray2<T>>() {
        return work(matrix(&dense.try_readonly()?)?.into());
    }
    if rows.is_instance_of::<PyList>() {
        let arrays: Vec<PyReadonlyArray1<T>> = rows.extract()?;
        let columns = arrays.iter().map(|array| array.as_slice()).collect::<Result<Vec<_>, _>>()?;
        return work(Matrix::from_columns(&columns).or_raise()?.into());
    }
    let (values, indices, offsets, columns): (
        PyReadonlyArray1<T>,
        PyReadonlyArray1<i32>,
        PyReadonlyArray1<i32>,
        usize,
    ) = rows.extract()?;
    work(Input::Sparse(Csr {
        values: values.as_slice()?,
        indices: indices.as_slice()?,
        offsets: offsets.as_slice()?,
        columns,
    }))
}

/// The same, where `rows` may also be a float16 array.
pub fn with_batch<T: Real + Element, R>(
    rows: &Bound<'_, PyAny>,
    work: impl FnOnce(Batch<'_, T>) -> PyResult<R>,
) -> PyResult<R> {
    let is_halves = rows.cast::<PyUntypedArray>().is_ok_and(|array| array.dtype().itemsize() == 2);
    if is_halves {
        let py = rows.py();
        let bits = rows.call_method1(intern!(py, "view"), (u16::get_dtype(py),))?;
        return work(Batch::Halves(matrix(&bits.cast::<PyArray2<u16>>()?.try_readonly()?)?));
    }
    with_input(rows, |input| work(input.into()))
}

pub fn code(array: &PyReadonlyArray2<'_, i8>) -> PyResult<Code> {
    Code::new(matrix(array)?).or_raise()
}

pub fn optional<'a>(array: &'a Option<PyReadonlyArray1<'_, f64>>) -> PyResult<Option<&'a [f64]>> {
    Ok(array.as_ref().map(|array| array.as_slice()).transpose()?)
}

/// The bands of a C-ordered array whose last axis holds the two ends.
pub fn bands<'a>(array: &'a PyReadonlyArrayDyn<'_, f64>) -> PyResult<&'a [[f64; 2]]> {
    if !array.is_c_contiguous() || array.shape().last() != Some(&2) {
        return Err(PyValueError::new_err("bands needs a low and a high end for each column"));
    }
    Ok(array.as_slice()?.as_chunks().0)
}

pub fn shaped<'py, T: Element>(
    py: Python<'py>,
    values: Vec<T>,
    shape: &[usize],
) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
    values.into_pyarray(py).reshape(shape)
}
