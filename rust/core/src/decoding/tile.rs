//! Moving rows between a matrix and the lanes of a tile.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::lanes::{Lanes, splat};
use crate::matrix::{Matrix, Order};
use crate::real::Real;

/// The most lanes of any vector: sixteen `f32` in 512 bits.
pub(super) const MAX_LANES: usize = 16;

/// Transposes the square made of the first `LEN` vectors.
#[inline(always)]
fn transpose<S: Simd, V: SimdBase<S>>(mut square: [V; MAX_LANES]) -> [V; MAX_LANES] {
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

/// Asks for memory that will be read soon. Strided reads defeat the processor's own guesses.
#[inline(always)]
fn prefetch<T>(data: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch is a hint that may name any address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(data.as_ptr().wrapping_add(index).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (data, index);
}

/// Loads `rows` as tiles of one vector for each column, which start `pitch` vectors apart.
///
/// `pitch` is the columns rounded up to whole vectors. Lanes past the last row are zero.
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
            let mut square = [splat(simd, T::default()); MAX_LANES];
            if count == lanes
                && let Some(window) = data.get(start..start + (lanes - 1) * stride + lanes)
            {
                for (lane, row) in square[..lanes].iter_mut().enumerate() {
                    prefetch(window, lane * stride + ahead);
                    *row = Lanes::<T, S>::from_slice(simd, &window[lane * stride..][..lanes]);
                }
                columns.copy_from_slice(&transpose(square)[..lanes]);
            } else {
                for (lane, row) in square[..count].iter_mut().enumerate() {
                    *row = read(simd, &data[start + lane * stride..]);
                }
                columns.copy_from_slice(&transpose(square)[..lanes]);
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
        let mut square = [splat(simd, T::default()); MAX_LANES];
        for (column, vector) in square[..lanes].iter_mut().enumerate() {
            *vector = columns[column.min(columns.len() - 1)];
        }
        for (lane, row) in transpose(square)[..count].iter().enumerate() {
            let rest = &mut table[lane * tile.len() + block * lanes..];
            match rest.get_mut(..lanes) {
                Some(whole) => row.store_slice(whole),
                None => rest[..columns.len()].copy_from_slice(&row.as_slice()[..columns.len()]),
            }
        }
    }
}
