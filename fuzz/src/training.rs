//! Random codes, prototypes, row hashes, and the solvers.

use std::fmt::Debug;

use demur_core::{
    Compute, Csr, Input, LinearProblem, Matrix, Objective, Real, Result, Rounds, Search, condense,
    fit_linear, fit_machines, random_code, row_hashes, search_lines,
};

use crate::draw::{Draw, assert_no_nan, trace};

const OBJECTIVES: [Objective; 3] =
    [Objective::SquaredHinge, Objective::Logistic, Objective::Squared];

pub fn code(draw: &mut Draw<'_>) -> Result<()> {
    // The search has a fixed effort, as long as that of a thousand other calls.
    if !draw.rare() {
        return Ok(());
    }
    let mut shape = [draw.below(12), draw.below(80)];
    draw.spoil(&mut shape, &[1 << 21, usize::MAX]);
    let [classes, columns] = shape;
    let zeros = draw.float().abs();
    let seed = draw.rng.u64(..);
    trace("random_code", (shape, zeros, seed));
    let code = random_code(classes, columns, zeros, seed, Compute::default())?;
    assert_eq!([code.classes(), code.columns()], shape);
    for column in 0..columns {
        let holds = |sign| code.entries()[column..].iter().step_by(columns).any(|&x| x == sign);
        assert!(holds(1) && holds(-1), "column {column} is one-sided");
    }
    Ok(())
}

/// Calls `solve` with the number of rows and two rounds of a code's columns on them.
fn with_rounds(
    draw: &mut Draw<'_>,
    solve: impl FnOnce(&mut Draw<'_>, usize, Rounds<'_>) -> Result<()>,
) -> Result<()> {
    let code = draw.code()?;
    // Only with few columns is there time for enough rows to fill blocks of a kernel line.
    let rows = draw.below(24) * if code.columns() <= 2 { draw.pick(&[1, 1, 1, 6]) } else { 1 };
    let labels = draw.labels(rows, code.classes());
    let weights = draw.dense("weights", [2, rows], Draw::magnitudes);
    let count = draw.about(2 * code.columns());
    let costs = trace("costs", draw.magnitudes(2 * count));
    let code = Matrix::row_major(code.entries(), code.columns())?;
    let side_costs = costs.as_chunks().0;
    solve(draw, rows, Rounds { labels: &labels, code, weights: weights.view()?, side_costs })
}

pub fn machines(draw: &mut Draw<'_>) -> Result<()> {
    with_rounds(draw, |draw, rows, rounds| {
        let shape = [rows, draw.below(4)];
        let dense = draw.dense("X", shape, Draw::reals::<f32>);
        let sparse = draw.sparse("X", shape, Draw::reals::<f32>);
        let input = if draw.flag() { Input::Sparse(sparse.view()) } else { dense.view()?.into() };
        let tolerance = if draw.flag() { draw.float() } else { 1e-3 };
        for machine in fit_machines(input, draw.float(), rounds, tolerance, draw.compute())? {
            assert_no_nan("duals", &machine.duals);
            assert_no_nan("intercept", &[machine.intercept]);
        }
        Ok(())
    })
}

pub fn linear(draw: &mut Draw<'_>) -> Result<()> {
    with_rounds(draw, |draw, rows, rounds| {
        let shape = [rows, draw.pick(&[8, 8, 0, 3, 80, 272])];
        let dense = draw.dense("X", shape, Draw::fitted);
        let sparse = draw.sparse("X", shape, Draw::fitted);
        let mut penalties = vec![1.0; draw.about(shape[1])];
        if let Some(intercept) = penalties.last_mut() {
            *intercept = draw.pick(&[1.0, 0.0, 1e-12, 2.0, f64::NAN]);
        }
        let problem = LinearProblem {
            input: if draw.flag() { Input::Sparse(sparse.view()) } else { dense.view()?.into() },
            penalties: trace("penalties", &penalties),
            objective: trace("objective", draw.pick(&OBJECTIVES)),
            tolerance: 1e-6,
        };
        let count = draw.about(rounds.side_costs.len() * shape[1]);
        let mut found =
            if draw.flag() { trace("start", draw.fitted(count)) } else { vec![0.0; count] };
        let ends = fit_linear(problem, rounds, &mut found, draw.flag(), draw.compute())?;
        if ends.iter().all(|end| end.converged) {
            assert_no_nan("coefficients", &found);
        }
        Ok(())
    })
}

/// Steps on tables that overflow may be NaN, so only the shapes are checked.
pub fn searches<T: Real + Debug>(draw: &mut Draw<'_>) -> Result<()> {
    let count = draw.below(4);
    let entries = count * 16 * draw.below(20);
    let [costs, mut scores, mut moves] = ["costs", "scores", "moves"].map(|name| {
        let entries = draw.about(entries);
        trace(name, draw.reals::<T>(entries))
    });
    let search = |_| Search {
        descent: -draw.float(),
        penalty_slope: draw.float(),
        penalty_curvature: draw.float(),
        guess: draw.float(),
    };
    let searches = trace("searches", (0..count).map(search).collect::<Vec<_>>());
    let objective = trace("objective", draw.pick(&OBJECTIVES));
    let steps =
        search_lines(objective, &costs, &mut scores, &mut moves, &searches, draw.compute())?;
    assert_eq!(steps.len(), count);
    Ok(())
}

/// A row's hash must not depend on its layout or its float type.
pub fn hashes<T: Real + Debug>(draw: &mut Draw<'_>) -> Result<()> {
    let shape = [draw.rows().min(9000), 1 + draw.below(6)];
    let (rounded, compute) = (draw.flag(), draw.compute());
    if draw.flag() {
        let sparse = draw.sparse("X", shape, Draw::reals::<T>);
        return row_hashes(Input::Sparse(sparse.view()), rounded, compute).map(drop);
    }
    let dense = draw.dense("X", shape, Draw::reals::<T>);
    let matrix = dense.view()?;
    let hashes = row_hashes(matrix.into(), rounded, compute)?;
    let [rows, columns] = matrix.shape();
    let values: Vec<f64> = matrix.to_vec().into_iter().map(T::wide).collect();
    let indices: Vec<i32> = (0..values.len()).map(|place| (place % columns) as i32).collect();
    let offsets: Vec<i32> = (0..=rows).map(|row| (row * columns) as i32).collect();
    let twin = Csr { values: &values, indices: &indices, offsets: &offsets, columns };
    assert_eq!(hashes, row_hashes(Input::Sparse(twin), rounded, compute)?);
    Ok(())
}

pub fn prototypes(draw: &mut Draw<'_>) -> Result<()> {
    let [rows, axes, classes] = [draw.rows().min(900), draw.below(20), 1 + draw.below(4)];
    let points = draw.dense("points", [rows, axes], Draw::reals::<f32>);
    let labels = draw.labels(rows, classes);
    let weights = draw.magnitudes(rows);
    let limits = [draw.below(70), draw.below(70)];
    let points = points.view()?;
    let (means, counts) = condense(points, &labels, &weights, classes, limits, draw.compute())?;
    assert_eq!(means.len(), counts.iter().sum::<i32>() as usize * points.shape()[1]);
    Ok(())
}
