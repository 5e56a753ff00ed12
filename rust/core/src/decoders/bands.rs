//! Which side of its column's band a score is on.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::compute::Compute;
use crate::error::{Error, Result, expect_size};
use crate::matrix::{Matrix, Order};
use crate::real::Real;
use crate::simd::lanes::{Lanes, Mask, splat};
use crate::simd::tile::read;

/// `[low, high]`: a score below `low` says -1, one above `high` says +1, and the others abstain.
///
/// An empty band has `low` at the float just above `high`.
pub type Band = [f64; 2];

/// Scores that [`band_sides`] compares at a time. They and their bands stay in the nearest cache.
const BLOCK: usize = 512;

/// Checks the bands and rounds them inwards, so that an `f32` score compares as its exact value.
pub(super) fn rounded_bands<T: Real>(bands: &[Band], columns: usize) -> Result<Vec<[T; 2]>> {
    expect_size("bands", "rows", bands.len(), columns)?;
    if let Some(column) = bands.iter().position(|[low, high]| low.is_nan() || high.is_nan()) {
        return Err(Error::Band { column });
    }
    Ok(bands.iter().map(|&[low, high]| [T::at_least(low), -T::at_least(-high)]).collect())
}

/// The lanes that are below the band, and those that are above it.
#[inline(always)]
fn outside<S: Simd, T: Real>(score: Lanes<T, S>, [low, high]: [Lanes<T, S>; 2]) -> [Mask<T, S>; 2] {
    [score.simd_lt(low), score.simd_gt(high)]
}

/// The score, or 0 if it is inside the band.
#[inline(always)]
pub(super) fn trim<S: Simd, T: Real>(
    simd: S,
    score: Lanes<T, S>,
    [low, high]: [T; 2],
) -> Lanes<T, S> {
    let [below, above] = outside::<S, T>(score, [splat(simd, low), splat(simd, high)]);
    (below | above).select(score, splat(simd, T::default()))
}

/// `minus` below the band, `plus` above it, and 0 inside.
#[inline(always)]
pub(super) fn side<S: Simd, T: Real>(
    simd: S,
    score: Lanes<T, S>,
    band: [Lanes<T, S>; 2],
    [minus, plus]: [T; 2],
) -> Lanes<T, S> {
    let [below, above] = outside::<S, T>(score, band);
    let unless_above = below.select(splat(simd, minus), splat(simd, T::default()));
    above.select(splat(simd, plus), unless_above)
}

/// -1 for each score below its column's band, +1 for each above it, and 0 for the others.
///
/// The result is packed in the order of `scores`, row by row or column by column.
pub fn band_sides<T: Real>(
    scores: Matrix<'_, T>,
    bands: &[Band],
    compute: Compute,
) -> Result<Vec<i8>> {
    let [rows, columns] = scores.shape();
    let bands = rounded_bands::<T>(bands, columns)?;
    let mut sides = vec![0; rows * columns];
    if !sides.is_empty() {
        dispatch!(compute.level, simd => match scores.order() {
            Order::RowMajor => sides_by_row(simd, scores, &bands, &mut sides),
            Order::ColumnMajor => sides_by_column(simd, scores, &bands, &mut sides),
        });
    }
    Ok(sides)
}

/// Takes many rows as one run against repeated bands, so that short rows still fill the vectors.
fn sides_by_row<S: Simd, T: Real>(
    simd: S,
    scores: Matrix<'_, T>,
    bands: &[[T; 2]],
    sides: &mut [i8],
) {
    let columns = bands.len();
    let block_rows = BLOCK.div_ceil(columns).next_multiple_of(Lanes::<T, S>::LEN);
    let block_rows = block_rows.min(scores.rows());
    let repeated = bands.iter().cycle().take(block_rows * columns);
    let (lows, highs): (Vec<T>, Vec<T>) = repeated.map(|&[low, high]| (low, high)).unzip();
    let mut copied = Vec::new();
    for (first, sides) in (0..).step_by(block_rows).zip(sides.chunks_mut(lows.len())) {
        let run = match scores.packed() {
            Some(entries) => &entries[first * columns..][..sides.len()],
            None => {
                copied.clear();
                for row in first..first + sides.len() / columns {
                    copied.extend_from_slice(scores.line(row));
                }
                &copied
            }
        };
        sides_of_run(simd, run, [&lows, &highs], sides);
    }
}

fn sides_by_column<S: Simd, T: Real>(
    simd: S,
    scores: Matrix<'_, T>,
    bands: &[[T; 2]],
    sides: &mut [i8],
) {
    for (column, sides) in sides.chunks_mut(scores.rows()).enumerate() {
        let [lows, highs] = bands[column].map(|end| [end; BLOCK]);
        for (run, sides) in scores.line(column).chunks(BLOCK).zip(sides.chunks_mut(BLOCK)) {
            sides_of_run(simd, run, [&lows, &highs], sides);
        }
    }
}

/// Compares each score with the ends in the same place of `lows` and `highs`.
#[simd]
fn sides_of_run<S: Simd, T: Real>(
    simd: S,
    scores: &[T],
    [lows, highs]: [&[T]; 2],
    sides: &mut [i8],
) {
    let lanes = Lanes::<T, S>::LEN;
    // The low byte of a lane's bits is its side: truncating is much faster than converting floats.
    let patterns = [-1i8, 1].map(|side| T::from_pattern(side as u64));
    let mut wide = [T::default(); BLOCK];
    for (start, sides) in (0..).step_by(BLOCK).zip(sides.chunks_mut(BLOCK)) {
        let places = (start..start + sides.len()).step_by(lanes);
        for (place, wide) in places.zip(wide.chunks_exact_mut(lanes)) {
            let band = [read(simd, &lows[place..]), read(simd, &highs[place..])];
            side(simd, read(simd, &scores[place..]), band, patterns).store_slice(wide);
        }
        for (side, wide) in sides.iter_mut().zip(&wide) {
            *side = wide.pattern() as i8;
        }
    }
}
