//! A few points that stand for each class's rows.
//!
//! Each class starts as one cell. The cell of greatest scatter is then halved at its mean across its
//! widest axis, again and again. Unlike k-means, that needs no random start and few passes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use fearless_simd::dispatch;

use crate::code::check_labels;
use crate::compute::Compute;
use crate::error::{Error, Result, expect_all, expect_size};
use crate::matrix::{Matrix, Order};

/// Variances are compared without this many of their last bits, so that rounding breaks no ties.
const DROPPED_BITS: u32 = 32;

struct Cell {
    class: usize,
    /// Its part of the list of all rows.
    span: Range<usize>,
    mean: Vec<f64>,
    widest: usize,
    widest_variance: f64,
    scatter: f64,
}

fn rank(value: f64) -> u64 {
    (value.max(0.0).to_bits() + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS
}

struct Points<'a> {
    points: Matrix<'a, f32>,
    weights: &'a [f64],
    compute: Compute,
}

impl Points<'_> {
    fn cell(&self, class: usize, rows: &[usize], span: Range<usize>) -> Cell {
        let rows = &rows[span.clone()];
        // Measured from one of the rows, the squares do not cancel.
        let origin = self.points.line(rows[0]);
        let mut sums = vec![0.0; origin.len()];
        let mut squares = sums.clone();
        let mut mass = 0.0;
        dispatch!(self.compute.level, _ => for &row in rows {
            let weight = self.weights[row];
            mass += weight;
            let values = self.points.line(row).iter().zip(origin);
            for ((sum, square), (&value, &origin)) in sums.iter_mut().zip(&mut squares).zip(values) {
                let offset = f64::from(value) - f64::from(origin);
                *sum += weight * offset;
                *square += weight * offset * offset;
            }
        });
        let mut cell =
            Cell { class, span, mean: sums, widest: 0, widest_variance: 0.0, scatter: 0.0 };
        for (axis, (mean, square)) in cell.mean.iter_mut().zip(squares).enumerate() {
            let offset = *mean / mass;
            let variance = square / mass - offset * offset;
            *mean = offset + f64::from(origin[axis]);
            cell.scatter += mass * variance;
            if rank(variance) > rank(cell.widest_variance) {
                cell.widest = axis;
                cell.widest_variance = variance;
            }
        }
        cell
    }

    /// The two halves of a cell, unless its rows are all alike. It reorders that cell's `rows`.
    fn halve(&self, cell: &Cell, rows: &mut [usize]) -> Option<[Cell; 2]> {
        let cut = cell.mean[cell.widest] + 1e-6 * cell.widest_variance.sqrt();
        let Range { start, end } = cell.span;
        let mut middle = start;
        for place in start..end {
            let is_lower = f64::from(self.points.line(rows[place])[cell.widest]) <= cut;
            rows.swap(place, middle);
            middle += usize::from(is_lower);
        }
        let halves = [start..middle, middle..end];
        (start < middle && middle < end)
            .then(|| halves.map(|span| self.cell(cell.class, rows, span)))
    }
}

/// The means of the cells, class by class, and how many each class has.
///
/// There are at most `limit` cells, unless there are more classes, and `class_limit` for one class.
/// Weights are above 0.
pub fn condense(
    points: Matrix<'_, f32>,
    labels: &[i64],
    weights: &[f64],
    classes: usize,
    [limit, class_limit]: [usize; 2],
    compute: Compute,
) -> Result<(Vec<f32>, Vec<i32>)> {
    expect_size("y", "rows", labels.len(), points.rows())?;
    expect_size("weights", "rows", weights.len(), points.rows())?;
    expect_all("a weight", weights, "finite and above 0", |value| {
        value > 0.0 && value.is_finite()
    })?;
    if points.order() != Order::RowMajor || points.columns() == 0 {
        return Err(Error::Empty { name: "a row of points" });
    }
    check_labels(labels, classes)?;
    let mut by_class = vec![Vec::new(); classes];
    labels.iter().enumerate().for_each(|(row, &class)| by_class[class as usize].push(row));
    let points = Points { points, weights, compute };
    let mut rows = Vec::with_capacity(labels.len());
    let mut cells = Vec::new();
    let mut counts = vec![0; classes];
    for (class, own) in by_class.into_iter().enumerate().filter(|(_, own)| !own.is_empty()) {
        let start = rows.len();
        rows.extend(own);
        cells.push(points.cell(class, &rows, start..rows.len()));
        counts[class] = 1;
    }
    let priority = |cells: &[Cell], place: usize| (rank(cells[place].scatter), Reverse(place));
    let mut queue: BinaryHeap<_> = (0..cells.len()).map(|place| priority(&cells, place)).collect();
    while cells.len() < limit
        && let Some((_, Reverse(place))) = queue.pop()
    {
        let class = cells[place].class;
        if (counts[class] as usize) < class_limit
            && let Some([lower, upper]) = points.halve(&cells[place], &mut rows)
        {
            cells[place] = lower;
            cells.push(upper);
            counts[class] += 1;
            queue.extend([place, cells.len() - 1].map(|place| priority(&cells, place)));
        }
    }
    cells.sort_unstable_by_key(|cell| cell.span.start);
    let means = cells.iter().flat_map(|cell| &cell.mean).map(|&value| value as f32);
    Ok((means.collect(), counts))
}
