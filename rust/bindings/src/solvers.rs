//! The solvers that train the learners of all columns.

use demur_core::{LinearProblem, Real, Rounds, Search};
use numpy::prelude::*;
use numpy::{
    Element, IntoPyArray, PyArray2, PyArrayDyn, PyReadonlyArray1, PyReadonlyArray2,
    PyReadonlyArray3, PyReadwriteArray3,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::arrays::{Array1, matrix, shaped, with_floats, with_input};
use crate::errors::{OrRaise, interruptible, without_gil};

#[derive(FromPyObject)]
pub struct RoundsRecord<'py> {
    labels: PyReadonlyArray1<'py, i64>,
    code: PyReadonlyArray2<'py, i8>,
    weights: PyReadonlyArray2<'py, f64>,
    side_costs: PyReadonlyArray3<'py, f64>,
}

impl RoundsRecord<'_> {
    fn view(&self) -> PyResult<Rounds<'_>> {
        Ok(Rounds {
            labels: self.labels.as_slice()?,
            code: matrix(&self.code)?,
            weights: matrix(&self.weights)?,
            side_costs: self.side_costs.as_slice()?.as_chunks().0,
        })
    }
}

#[derive(FromPyObject)]
pub struct LinearRecord<'py> {
    penalties: PyReadonlyArray1<'py, f64>,
    objective: PyBackedStr,
    tolerance: f64,
}

/// Each learner's steps, and whether it converged.
#[pyfunction]
pub fn fit_linear<'py>(
    rows: &Bound<'py, PyAny>,
    settings: LinearRecord<'py>,
    rounds: RoundsRecord<'py>,
    mut coefficients: PyReadwriteArray3<'py, f64>,
    resumes: bool,
    n_threads: Option<usize>,
) -> PyResult<(Vec<usize>, Vec<bool>)> {
    let rounds = rounds.view()?;
    let coefficients = coefficients.as_slice_mut()?;
    let compute = interruptible(n_threads);
    let solutions = with_input(rows, |input| {
        let problem = LinearProblem {
            input,
            penalties: settings.penalties.as_slice()?,
            objective: settings.objective.parse().or_raise()?,
            tolerance: settings.tolerance,
        };
        without_gil(rows.py(), || {
            demur_core::fit_linear(problem, rounds, coefficients, resumes, compute)
        })
    })?;
    Ok(solutions.iter().map(|solution| (solution.steps, solution.converged)).unzip())
}

/// `searches` has a row of the four fields of `Search` for each line.
#[pyfunction]
pub fn search_lines<'py>(
    objective: &str,
    costs: &Bound<'py, PyAny>,
    scores: &Bound<'py, PyAny>,
    moves: &Bound<'py, PyAny>,
    searches: PyReadonlyArray2<'py, f64>,
    n_threads: Option<usize>,
) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    fn search<T: Real + Element>(
        objective: &str,
        costs: &PyReadonlyArray2<'_, T>,
        [scores, moves]: [&Bound<'_, PyAny>; 2],
        searches: &[Search],
        n_threads: Option<usize>,
    ) -> PyResult<Vec<[f64; 3]>> {
        let objective = objective.parse().or_raise()?;
        let mut scores = scores.cast::<PyArray2<T>>()?.try_readwrite()?;
        let mut moves = moves.cast::<PyArray2<T>>()?.try_readwrite()?;
        let (scores, moves) = (scores.as_slice_mut()?, moves.as_slice_mut()?);
        let (py, costs) = (costs.py(), costs.as_slice()?);
        let compute = interruptible(n_threads);
        without_gil(py, || {
            demur_core::search_lines(objective, costs, scores, moves, searches, compute)
        })
    }
    let py = costs.py();
    let as_search = |&[descent, penalty_slope, penalty_curvature, guess]: &[f64; 4]| Search {
        descent,
        penalty_slope,
        penalty_curvature,
        guess,
    };
    let searches: Vec<Search> = searches.as_slice()?.as_chunks().0.iter().map(as_search).collect();
    let found = with_floats!(costs: PyArray2 => {
        search(objective, &costs, [scores, moves], &searches, n_threads)
    })?;
    shaped(py, found.into_flattened(), &[searches.len(), 3])
}

/// A machine's support vectors by their rows, its duals, its intercept and its steps.
type Machine<'py> = (Array1<'py, usize>, Array1<'py, f64>, f64, usize);

#[pyfunction]
pub fn fit_machines<'py>(
    rows: &Bound<'py, PyAny>,
    gamma: f64,
    rounds: RoundsRecord<'py>,
    tolerance: f64,
    n_threads: Option<usize>,
) -> PyResult<Vec<Machine<'py>>> {
    let py = rows.py();
    let rounds = rounds.view()?;
    let compute = interruptible(n_threads);
    let machines = with_input(rows, |input| {
        without_gil(py, || demur_core::fit_machines(input, gamma, rounds, tolerance, compute))
    })?;
    let convert = |own: demur_core::Machine| {
        (own.rows.into_pyarray(py), own.duals.into_pyarray(py), own.intercept, own.steps)
    };
    Ok(machines.into_iter().map(convert).collect())
}
