//! Random codes, prototypes, and the solvers.

use demur_core::{
    Compute, Input, LinearProblem, Matrix, Objective, Result, Rounds, condense, fit_linear,
    fit_machines, random_code,
};

use crate::draw::{Draw, assert_no_nan, trace};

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
    let rows = draw.below(24);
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
        let shape = [rows, draw.pick(&[8, 8, 0, 3, 80])];
        let dense = draw.dense("X", shape, Draw::fitted);
        let sparse = draw.sparse("X", shape, Draw::fitted);
        let problem = LinearProblem {
            input: if draw.flag() { Input::Sparse(sparse.view()) } else { dense.view()?.into() },
            penalties: &vec![1.0; draw.about(shape[1])],
            objective: draw.pick(&[
                Objective::SquaredHinge,
                Objective::Logistic,
                Objective::Squared,
            ]),
            tolerance: 1e-6,
        };
        let mut found = vec![0.0; draw.about(rounds.side_costs.len() * shape[1])];
        let ends = fit_linear(problem, rounds, &mut found, draw.flag(), draw.compute())?;
        if ends.iter().all(|end| end.converged) {
            assert_no_nan("coefficients", &found);
        }
        Ok(())
    })
}

pub fn prototypes(draw: &mut Draw<'_>) -> Result<()> {
    let [rows, axes, classes] = [draw.below(60), draw.below(5), 1 + draw.below(4)];
    let points = draw.dense("points", [rows, axes], Draw::reals::<f32>);
    let labels = draw.labels(rows, classes);
    let weights = draw.magnitudes(rows);
    let limits = [draw.below(70), draw.below(70)];
    let points = points.view()?;
    let (means, counts) = condense(points, &labels, &weights, classes, limits, draw.compute())?;
    assert_eq!(means.len(), counts.iter().sum::<i32>() as usize * points.shape()[1]);
    Ok(())
}
