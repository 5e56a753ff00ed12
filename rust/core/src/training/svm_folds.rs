//! Held-out scores of RBF support vector machines, for all columns and folds from one kernel matrix.
//!
//! libsvm would copy its part of the matrix for each of thousands of small problems. This is its
//! method, sequential minimal optimisation with second-order selection (Fan, Chen and Lin, 2005),
//! reading the shared matrix. The machines are dropped; the final learners are scikit-learn's own.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::code::Code;
use crate::compute::Compute;
use crate::error::{Error, Result, expect_all, expect_size};
use crate::matrix::Matrix;

/// Rows are padded to a whole number of the widest vectors.
const PADDING: usize = 16;

/// The rows that train one machine, and those that it scores.
#[derive(Debug, Clone)]
pub struct Fold<'a> {
    /// Each row's `C` times its weight, which is 0 unless it trains.
    pub bounds: &'a [f64],
    /// The held-out rows.
    pub held_out: Range<usize>,
}

/// For each column, the scores of the folds' held-out rows, one fold after the other.
///
/// `kernel` is symmetric with ones on its diagonal. A column with one side scores that side.
pub fn svm_fold_scores(
    kernel: Matrix<'_, f32>,
    labels: &[i64],
    code: &Code,
    folds: &[Fold<'_>],
    tolerance: f64,
    compute: Compute,
) -> Result<Vec<Vec<f64>>> {
    let rows = labels.len();
    kernel.expect_shape("kernel", [rows, rows])?;
    code.check_labels(labels)?;
    let bounded =
        |row| kernel.line(row).iter().fold(true, |all, value| all & (0.0..=1.0).contains(value));
    if let Some(row) = (0..rows).find(|&row| !bounded(row)) {
        return Err(Error::Overflow { row });
    }
    expect_all("tol", &[tolerance], "at least 1e-4", |tolerance| tolerance >= 1e-4)?;
    for fold in folds {
        expect_size(
            "a fold",
            "rows",
            fold.bounds.len().max(fold.held_out.end).max(fold.held_out.start),
            rows,
        )?;
        expect_size("a fold", "bounds", fold.bounds.len(), rows)?;
        expect_all("a bound", fold.bounds, "from 0 to 1e4", |bound| (0.0..=1e4).contains(&bound))?;
    }
    let threads = compute.threads_for(100 * rows * code.columns());
    compute.try_map(threads, 0..code.columns(), |column| {
        let side = |row: usize| code.word(labels[row] as usize)[column];
        let members: Vec<usize> = (0..rows).filter(|&row| side(row) != 0).collect();
        let sides = members.iter().map(|&row| f32::from(side(row))).collect();
        let mut problem = Problem { kernel, lines: vec![Vec::new(); members.len()], members, sides };
        let mut scores = Vec::new();
        for fold in folds {
            let (duals, intercept) = dispatch!(compute.level, simd => problem.solve(simd, fold.bounds, tolerance as f32));
            let start = scores.len();
            scores.resize(start + fold.held_out.len(), intercept);
            for (&row, &dual) in problem.members.iter().zip(&duals).filter(|(_, dual)| **dual != 0.0) {
                let values = kernel.line(row).get(fold.held_out.clone()).unwrap_or_default();
                dispatch!(compute.level, _ => scores[start..].iter_mut().zip(values).for_each(|(score, &value)| *score += dual * f64::from(value)));
            }
        }
        Ok(scores)
    })
}

/// One column's rows.
struct Problem<'a> {
    kernel: Matrix<'a, f32>,
    members: Vec<usize>,
    sides: Vec<f32>,
    /// The kernel among the members, each line gathered when some fold first needs it.
    lines: Vec<Vec<f32>>,
}

impl Problem<'_> {
    fn gather(&mut self, member: usize, padded: usize) {
        if self.lines[member].is_empty() {
            let (whole, line) = (self.kernel.line(self.members[member]), &mut self.lines[member]);
            line.reserve_exact(padded);
            line.extend(self.members.iter().map(|&row| whole[row]));
            line.resize(padded, 0.0);
        }
    }

    /// The signed duals and the intercept.
    #[simd]
    fn solve<S: Simd>(&mut self, simd: S, bounds: &[f64], tolerance: f32) -> (Vec<f64>, f64) {
        let (count, lanes) = (self.members.len(), S::f32s::LEN);
        let padded = count.next_multiple_of(PADDING);
        let limits: Vec<[f64; 2]> = self
            .members
            .iter()
            .zip(&self.sides)
            .map(|(&row, &side)| if side > 0.0 { [0.0, bounds[row]] } else { [-bounds[row], 0.0] })
            .collect();
        let mut duals = vec![0.0; count];
        // Each row's side less its score without the intercept.
        let mut residuals = self.sides.clone();
        residuals.resize(padded, 0.0);
        // Infinite where a dual cannot rise, or cannot fall, and else 0.
        let (mut no_rise, mut no_fall) = (vec![f32::INFINITY; padded], vec![f32::INFINITY; padded]);
        let barrier = |free: bool| if free { 0.0 } else { f32::INFINITY };
        for (member, &[low, high]) in limits.iter().enumerate() {
            (no_rise[member], no_fall[member]) = (barrier(high > 0.0), barrier(low < 0.0));
        }
        let read = |values: &[f32]| S::f32s::from_slice(simd, values);

        let mut ends = [0.0; 2];
        // libsvm gives up after as many steps.
        for _ in 0..10_000_000.max(100 * count) {
            let (mut rising, mut least) =
                (Greatest::new(simd), S::f32s::splat(simd, f32::INFINITY));
            for ((residual, no_rise), no_fall) in residuals
                .chunks_exact(lanes)
                .zip(no_rise.chunks_exact(lanes))
                .zip(no_fall.chunks_exact(lanes))
            {
                rising.offer(read(residual) - read(no_rise));
                least = least.min(read(residual) + read(no_fall));
            }
            let (i, top) = rising.finish();
            ends = [top, least.reduce_min()];
            if top - ends[1] < tolerance {
                break;
            }
            self.gather(i, padded);
            let mut falling = Greatest::new(simd);
            for ((residual, no_fall), value) in residuals
                .chunks_exact(lanes)
                .zip(no_fall.chunks_exact(lanes))
                .zip(self.lines[i].chunks_exact(lanes))
            {
                let gap = (-(read(residual) + read(no_fall)) + top).max(0.0);
                falling.offer(gap * gap / (-read(value) + 1.0).max(1e-7));
            }
            let (j, _) = falling.finish();
            self.gather(j, padded);

            let best = f64::from((top - residuals[j]) / (2.0 * (1.0 - self.lines[i][j]).max(1e-7)));
            let rooms = [limits[i][1] - duals[i], duals[j] - limits[j][0]];
            let step = best.min(rooms[0]).min(rooms[1]);
            duals[i] = if step == rooms[0] { limits[i][1] } else { duals[i] + step };
            duals[j] = if step == rooms[1] { limits[j][0] } else { duals[j] - step };
            for member in [i, j] {
                (no_rise[member], no_fall[member]) = (
                    barrier(duals[member] < limits[member][1]),
                    barrier(duals[member] > limits[member][0]),
                );
            }
            for (residual, (a, b)) in
                residuals.iter_mut().zip(self.lines[i].iter().zip(&self.lines[j]))
            {
                *residual -= step as f32 * (a - b);
            }
        }
        let free: Vec<f32> = (0..count)
            .filter(|&member| no_rise[member] + no_fall[member] == 0.0)
            .map(|member| residuals[member])
            .collect();
        let anchors = if free.is_empty() {
            ends.into_iter().filter(|end| end.is_finite()).collect()
        } else {
            free
        };
        (
            duals,
            anchors.iter().map(|&anchor| f64::from(anchor)).sum::<f64>()
                / anchors.len().max(1) as f64,
        )
    }
}

/// The place of the first greatest value among vectors offered in turn.
struct Greatest<S: Simd> {
    value: S::f32s,
    place: S::u32s,
    next: S::u32s,
}

impl<S: Simd> Greatest<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let next = S::u32s::from_fn(simd, |lane| lane as u32);
        Self { value: S::f32s::splat(simd, f32::NEG_INFINITY), place: next, next }
    }

    #[inline(always)]
    fn offer(&mut self, value: S::f32s) {
        self.place = value.simd_gt(self.value).select(self.next, self.place);
        self.value = self.value.max(value);
        self.next += S::u32s::LEN as u32;
    }

    #[inline(always)]
    fn finish(self) -> (usize, f32) {
        let value = self.value.reduce_max();
        (self.value.simd_eq(value).select(self.place, self.next).reduce_min() as usize, value)
    }
}
