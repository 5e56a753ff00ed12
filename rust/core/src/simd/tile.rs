//! Moving rows between a matrix and the lanes of a tile.
//!
//! The plain algorithm is `tile[column][lane] = matrix[first + lane][column]`, entry by entry.
//!
//! - In a column-major matrix the lanes of a column lie side by side, so it is a single load.
//! - A row-major matrix is read in squares, a vector from each row, that are transposed in
//!   registers. A square of side `n` takes `n log n` shuffles, against `n^2` moves of single
//!   entries.
//! - Nothing past the end of a row is read. Its last vector is moved back to overlap the one
//!   before, and a row shorter than a vector is read as a head and a tail that overlap.
//! - Short rows with no gaps between them are read as whole vectors. The same shuffles transpose
//!   those too, whatever the width, as each doubles an entry's place modulo the last place.
//! - When only half of a square is kept, the compiler drops half of the shuffles.
//! - Later rows are prefetched, because the processor does not guess reads that jump between lines.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::lanes::{Lanes, splat};
use super::prefetch::prefetch;
use crate::matrix::{Matrix, Order};
use crate::real::Real;

/// The most lanes of any vector: sixteen `f32` in 512 bits.
pub(crate) const MAX_LANES: usize = 16;
/// The most rows of a strip, so that a `u128` has a bit for each.
pub(crate) const MAX_STRIP_ROWS: usize = 128;
/// How many bytes ahead a column-major matrix is prefetched, over all its columns.
const COLUMNS_PREFETCH: usize = 32 << 10;
/// How many bytes ahead a row-major matrix is prefetched, unless the next strip is farther.
const ROW_PREFETCH: usize = 4096;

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

/// The transpose of the square that holds the first vector of each `row`.
#[inline(always)]
fn read_square<'a, S: Simd, T: Real>(
    simd: S,
    row: impl Fn(usize) -> &'a [T],
) -> [Lanes<T, S>; MAX_LANES] {
    transpose(
        #[inline(always)]
        |lane| Lanes::<T, S>::from_slice(simd, &row(lane)[..Lanes::<T, S>::LEN]),
    )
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

/// The first row and the number of rows of each tile of a strip.
#[inline(always)]
pub(crate) fn tiles_of(
    [first, count]: [usize; 2],
    lanes: usize,
) -> impl Iterator<Item = [usize; 2]> {
    (0..count.div_ceil(lanes))
        .map(move |tile| [first + tile * lanes, lanes.min(count - tile * lanes)])
}

/// Loads `count` rows from row `first` on: tile after tile, one vector for each column.
///
/// Lanes past the last row mean nothing.
#[inline(always)]
pub(crate) fn load<S: Simd, T: Real>(
    simd: S,
    matrix: &Matrix<'_, T>,
    rows: [usize; 2],
    strip: &mut [Lanes<T, S>],
) {
    match matrix.order() {
        Order::RowMajor => load_rows(simd, matrix, rows, strip),
        Order::ColumnMajor => load_columns(simd, matrix, rows, strip),
    }
}

#[simd]
fn load_columns<S: Simd, T: Real>(
    simd: S,
    matrix: &Matrix<'_, T>,
    rows: [usize; 2],
    strip: &mut [Lanes<T, S>],
) {
    let lanes = Lanes::<T, S>::LEN;
    let matrix = *matrix;
    let columns = matrix.columns();
    let ahead = (COLUMNS_PREFETCH / columns.max(1)).clamp(256, ROW_PREFETCH) / size_of::<T>();
    for (tile, [first, count]) in tiles_of(rows, lanes).enumerate() {
        let vectors = strip[tile * columns..][..columns].iter_mut().enumerate();
        if count == lanes {
            for (column, vector) in vectors {
                let entries = &matrix.line(column)[first..][..lanes];
                prefetch(entries, ahead);
                *vector = Lanes::<T, S>::from_slice(simd, entries);
            }
            continue;
        }
        for (column, vector) in vectors {
            // Running on into the next column spares a short last tile its padding.
            let rest = match matrix.packed() {
                Some(entries) => &entries[column * matrix.stride() + first..],
                None => &matrix.line(column)[first..],
            };
            *vector = read(simd, rest);
        }
    }
}

#[simd]
fn load_rows<S: Simd, T: Real>(
    simd: S,
    matrix: &Matrix<'_, T>,
    rows @ [first, count]: [usize; 2],
    strip: &mut [Lanes<T, S>],
) {
    let lanes = Lanes::<T, S>::LEN;
    let matrix = *matrix;
    let columns = matrix.columns();
    let mut loaded = 0;
    if let Some(entries) = matrix.packed() {
        let entries = &entries[first * columns..][..count * columns];
        macro_rules! by_width {
            ($($width:literal)*) => {
                match columns {
                    $($width if $width < lanes => load_packed::<S, T, $width>(simd, entries, strip),)*
                    _ => 0,
                }
            };
        }
        loaded = by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    }
    let ahead = (ROW_PREFETCH / size_of::<T>()).max(count * matrix.stride());
    for (tile, [first, count]) in tiles_of(rows, lanes).enumerate().skip(loaded) {
        let tile = &mut strip[tile * columns..][..columns];
        if count == lanes && first + lanes <= matrix.rows() {
            gather(simd, matrix.rows_from([first, lanes]), ahead, tile);
        } else {
            gather(simd, matrix.rows_from([first, count]), 0, tile);
        }
    }
}

/// Loads the full tiles of `entries`, which are rows of `WIDTH`, and returns their number.
#[inline(always)]
fn load_packed<S: Simd, T: Real, const WIDTH: usize>(
    simd: S,
    entries: &[T],
    strip: &mut [Lanes<T, S>],
) -> usize {
    let lanes = Lanes::<T, S>::LEN;
    let ahead = (ROW_PREFETCH / size_of::<T>()).max(entries.len());
    for (tile, entries) in
        strip.as_chunks_mut().0.iter_mut().zip(entries.chunks_exact(WIDTH * lanes))
    {
        let mut vectors = [splat(simd, T::default()); WIDTH];
        for (vector, entries) in vectors.iter_mut().zip(entries.chunks_exact(lanes)) {
            prefetch(entries, ahead);
            *vector = Lanes::<T, S>::from_slice(simd, entries);
        }
        // Written out, because a loop here would keep the vectors out of the registers.
        let vectors = shuffled(vectors);
        let vectors = if lanes >= 4 { shuffled(vectors) } else { vectors };
        let vectors = if lanes >= 8 { shuffled(vectors) } else { vectors };
        *tile = if lanes >= 16 { shuffled(vectors) } else { vectors };
    }
    entries.len() / (WIDTH * lanes)
}

/// The first half of all entries, interleaved with the second half.
#[inline(always)]
fn shuffled<S: Simd, V: SimdBase<S>, const COUNT: usize>(before: [V; COUNT]) -> [V; COUNT] {
    let mut after = before;
    for pair in 0..COUNT.div_ceil(2) {
        let mut partner = before[COUNT / 2 + pair];
        // With an odd count, the second half starts in the middle of a vector.
        if COUNT % 2 == 1 {
            let next = before[(COUNT / 2 + pair + 1).min(COUNT - 1)];
            partner = match V::LEN {
                2 => partner.slide::<1>(next),
                4 => partner.slide::<2>(next),
                8 => partner.slide::<4>(next),
                _ => partner.slide::<8>(next),
            };
        }
        let (low, high) = before[pair].interleave(partner);
        after[2 * pair] = low;
        if 2 * pair + 1 < COUNT {
            after[2 * pair + 1] = high;
        }
    }
    after
}

/// Loads a row of the tile's length for each lane, and prefetches what lies `ahead` of each.
#[inline(always)]
pub(crate) fn gather<'a, S: Simd, T: Real>(
    simd: S,
    rows: impl Fn(usize) -> &'a [T] + Copy,
    ahead: usize,
    tile: &mut [Lanes<T, S>],
) {
    let lanes = Lanes::<T, S>::LEN;
    let columns = tile.len();
    if columns < lanes {
        (0..lanes).for_each(|lane| prefetch(rows(lane), ahead));
        return match columns {
            ..=2 => load_short_rows::<S, T, 1>(simd, rows, tile),
            3..=4 => load_short_rows::<S, T, 2>(simd, rows, tile),
            5..=8 => load_short_rows::<S, T, 4>(simd, rows, tile),
            _ => load_short_rows::<S, T, 8>(simd, rows, tile),
        };
    }
    for column in (0..columns).step_by(lanes) {
        let start = column.min(columns - lanes);
        let row = |lane: usize| &rows(lane)[start..];
        let vectors = &mut tile[start..][..lanes];
        if ahead > 0 {
            (0..lanes).for_each(|lane| prefetch(row(lane), ahead));
        }
        if columns - column <= lanes / 2 {
            vectors[lanes / 2..].copy_from_slice(&read_square(simd, row)[lanes / 2..lanes]);
        } else {
            vectors.copy_from_slice(&read_square(simd, row)[..lanes]);
        }
    }
}

/// Loads rows of `HALF` to `2 * HALF` entries, as their first `HALF` and their last `HALF`.
#[inline(always)]
fn load_short_rows<'a, S: Simd, T: Real, const HALF: usize>(
    simd: S,
    rows: impl Fn(usize) -> &'a [T],
    tile: &mut [Lanes<T, S>],
) {
    let tail = tile.len() - HALF;
    let square = transpose(
        #[inline(always)]
        |lane| {
            let mut entries = [T::default(); MAX_LANES];
            entries[..HALF].copy_from_slice(&rows(lane)[..HALF]);
            entries[HALF..2 * HALF].copy_from_slice(&rows(lane)[tail..][..HALF]);
            Lanes::<T, S>::from_slice(simd, &entries[..Lanes::<T, S>::LEN])
        },
    );
    tile[..HALF].copy_from_slice(&square[..HALF]);
    tile[tail..][..HALF].copy_from_slice(&square[HALF..2 * HALF]);
}

/// Stores `count` lanes as rows at the front of `table`. It may overwrite the rows after them.
#[simd]
pub(crate) fn store<S: Simd, T: Real>(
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
