//! Moving rows between a matrix and the lanes of a tile.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::lanes::Lanes;
use crate::compute::prefetch;
use crate::matrix::{Matrix, Order};
use crate::real::Real;

/// The most lanes of any vector: sixteen `f32` in 512 bits.
pub(super) const MAX_LANES: usize = 16;

/// The transpose of the square whose vectors `line` gives, in the first `LEN` places.
#[inline(always)]
fn transpose<S: Simd, V: SimdBase<S>>(line: impl Fn(usize) -> V) -> [V; MAX_LANES] {
    // Written out, because a loop here would keep the square out of the registers.
    macro_rules! lines {
        ($($place:literal)*) => { [$(line($place % V::LEN)),*] };
    }
    let mut square = lines!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    // Each perfect shuffle moves one bit of the row number into the column number.
    for _ in 0..V::LEN.ilog2() {
        let before = square;
        for pair in 0..V::LEN / 2 {
            (square[2 * pair], square[2 * pair + 1]) =
                before[pair].interleave(before[pair + V::LEN / 2]);
        }
    }
    square
}

/// A vector from the front of `data`, padded with zeros if that is too short.
#[inline(always)]
fn read<S: Simd, T: Real>(simd: S, data: &[T]) -> Lanes<T, S> {
    let lanes = Lanes::<T, S>::LEN;
    match data.get(..lanes) {
        Some(whole) => Lanes::<T, S>::from_slice(simd, whole),
        None => Lanes::<T, S>::from_slice(simd, &padded(data)[..lanes]),
    }
}

#[cold]
fn padded<T: Real>(data: &[T]) -> [T; MAX_LANES] {
    let mut padded = [T::default(); MAX_LANES];
    padded[..data.len()].copy_from_slice(data);
    padded
}

/// Loads `rows` as tiles of one vector for each column, which start `pitch` vectors apart.
///
/// `pitch` is the columns rounded up to whole vectors. Lanes past the last row are finite if it is.
#[simd]
pub(super) fn load<S: Simd, T: Real>(
    simd: S,
    matrix: &Matrix<'_, T>,
    rows: Range<usize>,
    tiles: &mut [Lanes<T, S>],
    pitch: usize,
) {
    let lanes = Lanes::<T, S>::LEN;
    if matrix.order == Order::ColumnMajor {
        for column in 0..matrix.columns {
            let line = &matrix.line(column)[rows.clone()];
            for (tile, values) in line.chunks(lanes).enumerate() {
                prefetch(line, tile * lanes + line.len());
                tiles[tile * pitch + column] = read(simd, values);
            }
        }
        return;
    }
    let (data, stride) = (matrix.data, matrix.stride);
    let ahead = (4096 / size_of::<T>()).max(lanes * stride);
    for (first, tile) in rows.clone().step_by(lanes).zip(tiles.chunks_exact_mut(pitch)) {
        let count = lanes.min(rows.end - first);
        // The last vector of a row may run on into the next row; those columns are never used.
        for (start, columns) in (first * stride..).step_by(lanes).zip(tile.chunks_exact_mut(lanes))
        {
            match data.get(start..start + (lanes - 1) * stride + lanes).filter(|_| count == lanes) {
                Some(window) => {
                    (0..lanes).for_each(|lane| prefetch(window, lane * stride + ahead));
                    let square = transpose(
                        #[inline(always)]
                        |lane| Lanes::<T, S>::from_slice(simd, &window[lane * stride..][..lanes]),
                    );
                    columns.copy_from_slice(&square[..lanes]);
                }
                None => {
                    let row = |lane: usize| &data[start + lane.min(count - 1) * stride..];
                    columns.copy_from_slice(
                        &transpose(
                            #[inline(always)]
                            |lane| read(simd, row(lane)),
                        )[..lanes],
                    );
                }
            }
        }
    }
}

/// Stores `count` lanes as rows at the front of `table`. It may overwrite the rows after them.
#[simd]
pub(super) fn store<S: Simd, T: Real>(
    simd: S,
    tile: &[Lanes<T, S>],
    count: usize,
    table: &mut [T],
) {
    let lanes = Lanes::<T, S>::LEN;
    // The last vector of a row may spill into the next row, so it is written first.
    for (block, columns) in tile.chunks(lanes).enumerate().rev() {
        let square = transpose(
            #[inline(always)]
            |column| columns[column.min(columns.len() - 1)],
        );
        for (lane, row) in square[..count].iter().enumerate() {
            let rest = &mut table[lane * tile.len() + block * lanes..];
            match rest.get_mut(..lanes) {
                Some(whole) => row.store_slice(whole),
                None => rest[..columns.len()].copy_from_slice(&row.as_slice()[..columns.len()]),
            }
        }
    }
}
