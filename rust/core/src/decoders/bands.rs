//! Which side of its column's band a score is on.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::compute::Compute;
use crate::error::{Error, Result, expect_size};
use crate::matrix::{Matrix, Order};
use crate::real::Real;
use crate::simd::lanes::{Lanes, Mask, splat};
use crate::simd::prefetch::prefetch;

/// `[low, high]`: a score below `low` says -1, one above `high` says +1, and the others abstain.
///
/// An empty band has `low` at the float just above `high`.
pub type Band = [f64; 2];

/// Scores that [`band_sides`] compares at a time. They and their bands stay in the nearest cache.
const BLOCK: usize = 512;
/// Scores that are compared in one unrolled step: one for each bit of a mask.
const STEP: usize = 64;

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

/// -1 below the band, +1 above it, and 0 inside.
#[inline(always)]
pub(super) fn side<S: Simd, T: Real>(
    simd: S,
    score: Lanes<T, S>,
    [low, high]: [T; 2],
) -> Lanes<T, S> {
    let [below, above] = outside::<S, T>(score, [splat(simd, low), splat(simd, high)]);
    let one = splat(simd, T::of(1.0));
    above.select(one, below.select(-one, splat(simd, T::default())))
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
    let block_rows = BLOCK.div_ceil(columns).min(scores.rows());
    let padded = (block_rows * columns).next_multiple_of(STEP);
    let repeated = bands.iter().cycle().take(padded);
    let (lows, highs): (Vec<T>, Vec<T>) = repeated.map(|&[low, high]| (low, high)).unzip();
    let mut copied = Vec::new();
    for (first, sides) in (0..).step_by(block_rows).zip(sides.chunks_mut(block_rows * columns)) {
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

/// Compares each score with the ends in the same place of `lows` and `highs`, which are padded to
/// whole steps.
#[simd]
fn sides_of_run<S: Simd, T: Real>(
    simd: S,
    scores: &[T],
    [lows, highs]: [&[T]; 2],
    sides: &mut [i8],
) {
    let (steps, last_scores) = scores.as_chunks::<STEP>();
    let (results, last_sides) = sides.as_chunks_mut::<STEP>();
    let mut bands = lows.as_chunks().0.iter().zip(highs.as_chunks().0);
    for ((scores, sides), (lows, highs)) in steps.iter().zip(results).zip(&mut bands) {
        (0..STEP)
            .step_by(64 / size_of::<T>())
            .for_each(|place| prefetch(scores, place + 2 * BLOCK));
        sides_of_step(simd, scores, [lows, highs], sides);
    }
    if let Some((lows, highs)) = bands.next().filter(|_| !last_scores.is_empty()) {
        let mut padded = [T::default(); STEP];
        padded[..last_scores.len()].copy_from_slice(last_scores);
        let mut sides = [0; STEP];
        sides_of_step(simd, &padded, [lows, highs], &mut sides);
        last_sides.copy_from_slice(&sides[..last_scores.len()]);
    }
}

/// Takes the comparisons as bit masks and looks up their bytes, eight at a time. Narrowing vectors
/// of floats to bytes is slower.
#[inline(always)]
fn sides_of_step<S: Simd, T: Real>(
    simd: S,
    scores: &[T; STEP],
    [lows, highs]: [&[T; STEP]; 2],
    sides: &mut [i8; STEP],
) {
    let lanes = Lanes::<T, S>::LEN;
    let mut below = 0;
    let mut above = 0;
    for start in (0..STEP / lanes).map(|vector| vector * lanes) {
        let read = |values: &[T]| Lanes::<T, S>::from_slice(simd, &values[start..][..lanes]);
        let masks = outside::<S, T>(read(scores), [read(lows), read(highs)]);
        below |= masks[0].to_bitmask() << start;
        above |= masks[1].to_bitmask() << start;
    }
    // As in `side`, a score on both sides of a reversed band counts as above it.
    below &= !above;
    for (group, sides) in sides.as_chunks_mut::<8>().0.iter_mut().enumerate() {
        let bytes = |mask: u64| BITS_AS_BYTES[usize::from((mask >> (8 * group)) as u8)];
        let eight = bytes(above) | (bytes(below) * 0xff);
        *sides = eight.to_le_bytes().map(u8::cast_signed);
    }
}

/// For each byte, eight bytes that are its bits, from the lowest up.
static BITS_AS_BYTES: [u64; 256] = {
    let mut table = [0; 256];
    let mut bits = 1;
    while bits < table.len() {
        table[bits] = table[bits / 2] << 8 | (bits % 2) as u64;
        bits += 1;
    }
    table
};
