//! Random codes, and support vector machines on a shared kernel matrix.

use demur_core::{Compute, Fold, Matrix, Result, random_code, svm_fold_scores};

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

pub fn folds(draw: &mut Draw<'_>) -> Result<()> {
    let code = draw.code()?;
    let rows = draw.below(40);
    let compute = draw.compute();
    let labels = draw.labels(rows, code.classes());
    let points = draw.floats(rows);
    let radial =
        |place: usize| (-(points[place / rows] - points[place % rows]).powi(2)).exp() as f32;
    let mut kernel: Vec<f32> = (0..rows * rows).map(radial).collect();
    draw.spoil(&mut kernel, &[0.0, 1.0, -1.0, 2.0, f32::NAN]);
    let bounds: Vec<Vec<f64>> = (0..draw.below(4))
        .map(|_| {
            let rows = draw.about(rows);
            draw.magnitudes(rows)
        })
        .collect();
    let folds: Vec<_> = bounds
        .iter()
        .map(|bounds| Fold {
            bounds,
            scored: (0..2).map(|_| draw.below(rows + 2)..draw.below(rows + 2)).collect(),
        })
        .collect();
    let tolerance = if draw.flag() { draw.float() } else { 1e-3 };
    trace("svm", (&points, &folds, tolerance));
    let kernel = Matrix::row_major(&kernel, rows)?;
    for scores in svm_fold_scores(kernel, &labels, &code, &folds, tolerance, compute)? {
        assert_eq!(
            scores.len(),
            folds.iter().flat_map(|fold| &fold.scored).map(|run| run.len()).sum()
        );
        assert_no_nan("scores", &scores);
    }
    Ok(())
}
