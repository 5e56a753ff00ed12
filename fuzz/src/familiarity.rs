//! Summaries of the training rows, and distances from them.

use std::fmt::Debug;

use demur_core::{DenseSummary, Familiarity, Input, Link, Real, Result, SparseSummary, Summary};

use crate::draw::{Draw, assert_no_nan, trace};

/// Often wide, since a row outside its fences is not measured.
fn fences(draw: &mut Draw<'_>, count: usize) -> [Vec<f64>; 2] {
    let margin = draw.pick(&[2.0, 0.0, 1e6]);
    let fences = [-1.0, 1.0].map(|side| {
        let count = draw.about(count);
        let is_reversed = draw.rare();
        let fence = |x: f64| if is_reversed { x } else { side * (x.abs() + margin) };
        draw.fitted(count).into_iter().map(fence).collect()
    });
    trace("fences", fences)
}

fn summary<T: Real>(draw: &mut Draw<'_>, [classes, features]: [usize; 2]) -> Result<Summary<T>> {
    let floor = trace("floor", draw.fitted_one());
    if draw.flag() {
        let mut columns: Vec<i32> = (0..features as i32).filter(|_| draw.rng.bool()).collect();
        draw.spoil(&mut columns, &[-1, 0, features as i32, i32::MAX]);
        let [lower, upper] = fences(draw, columns.len() + 1);
        let profiles = draw.sparse("profiles", [classes, features], Draw::reals::<f32>);
        let (columns, empty_is_far) = trace("fenced", (&columns, draw.flag()));
        return SparseSummary::new(columns, &lower, &upper, empty_is_far, profiles.view(), floor)
            .map(Summary::Sparse);
    }
    let [lower, upper] = fences(draw, features);
    let points = classes * (1 + draw.below(20));
    let prototypes = draw.dense("prototypes", [points, features], Draw::reals::<f32>);
    DenseSummary::new(&lower, &upper, prototypes.view()?, draw.about(classes), floor)
        .map(Summary::Dense)
}

pub fn familiarity<T: Real>(draw: &mut Draw<'_>, shape: [usize; 2]) -> Result<Familiarity<T>> {
    let [slope, coupling, offset, usual, cut] = std::array::from_fn(|_| draw.float());
    Familiarity::new(
        summary(draw, shape)?,
        trace("link", Link { slope, coupling, offset, usual, cut }),
    )
}

pub fn distances<T: Real + Debug>(draw: &mut Draw<'_>) -> Result<()> {
    let [rows, classes, features] = [draw.rows().min(2300), 1 + draw.below(6), 1 + draw.below(40)];
    let summary = summary::<T>(draw, [classes, features])?;
    let labels = draw.labels(rows, classes);
    let compute = draw.compute();
    let distances = if draw.flag() {
        let sparse = draw.sparse("X", [rows, features], Draw::reals);
        summary.log_distances(Input::Sparse(sparse.view()), &labels, compute)
    } else {
        let dense = draw.dense("X", [rows, features], Draw::reals);
        summary.log_distances(dense.view()?.into(), &labels, compute)
    };
    assert_no_nan("log_distances", &distances?);
    Ok(())
}
