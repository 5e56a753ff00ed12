//! NumPy arrays as the core's views.

use demur_core::{Code, Matrix, Order};
use numpy::IntoPyArray;
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArrayDyn, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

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

/// Views an aligned array whose rows or columns are contiguous.
pub fn matrix<'a, T: Element + Copy>(
    array: &'a PyReadonlyArray2<'_, T>,
) -> PyResult<Matrix<'a, T>> {
    let shape @ [rows, columns] = [array.shape()[0], array.shape()[1]];
    if array.is_contiguous() {
        let (order, stride) = if array.is_c_contiguous() {
            (Order::RowMajor, columns)
        } else {
            (Order::ColumnMajor, rows)
        };
        return Matrix::strided(array.as_slice()?, shape, order, stride).or_raise();
    }
    let size = size_of::<T>() as isize;
    let (order, stride) = match *array.strides() {
        [down, across] if across == size && down > 0 => (Order::RowMajor, down),
        [down, across] if down == size && across > 0 => (Order::ColumnMajor, across),
        _ => (Order::RowMajor, -1),
    };
    if stride < 0 || stride % size != 0 || !array.data().is_aligned() {
        return Err(PyValueError::new_err("the array needs aligned, contiguous rows or columns"));
    }
    let stride = (stride / size) as usize;
    // SAFETY: the span runs from the array's first entry to its last, so it lies in the buffer that
    // the borrow keeps alive. This lets blocks of a Fortran array be scored without a copy.
    let data = unsafe {
        std::slice::from_raw_parts(array.data(), Matrix::<T>::span(shape, order, stride))
    };
    Matrix::strided(data, shape, order, stride).or_raise()
}

pub fn code(array: &PyReadonlyArray2<'_, i8>) -> PyResult<Code> {
    Code::new(matrix(array)?).or_raise()
}

pub fn optional<'a>(array: &'a Option<PyReadonlyArray1<'_, f64>>) -> PyResult<Option<&'a [f64]>> {
    Ok(array.as_ref().map(|array| array.as_slice()).transpose()?)
}

/// The bands of a C-ordered array whose last axis holds the two ends.
pub fn bands<'a>(array: &'a numpy::PyReadonlyArrayDyn<'_, f64>) -> PyResult<&'a [[f64; 2]]> {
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
