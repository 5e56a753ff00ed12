//! A hash of each row, for finding copies.
//!
//! A row's hash is the sum, over its entries, of the entry's bits mixed with a key for its column.
//! A zero adds nothing and a sum has no order, so dense, sparse and transposed layouts agree.
//! Fitted models store these hashes, so the function must never change.

use crate::compute::Compute;
use crate::error::Result;
use crate::input::Input;
use crate::matrix::Order;
use crate::real::Real;

/// Rows hashed at a time. Their sums stay in the cache while columns are read.
const BLOCK: usize = 4096;
/// The fraction bits that `f64` has beyond those of `f32`.
const EXTRA_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;

/// Equal rows get equal hashes, in either float type. All NaNs are equal, and so are both zeros.
///
/// With `rounded`, entries are first rounded to the digits of `f32`, but not to its range.
pub fn row_hashes<T: Real>(
    input: Input<'_, T>,
    rounded: bool,
    compute: Compute,
) -> Result<Vec<u64>> {
    let [rows, columns] = input.shape();
    let term = |value: T, key: u64| {
        let product = u128::from(canonical_bits(value.wide(), rounded)) * u128::from(key);
        (product >> 64) as u64 ^ product as u64
    };
    let (keys, entries) = match input {
        Input::Dense(_) => ((0..columns).map(column_key).collect(), rows * columns),
        Input::Sparse(matrix) => (Vec::new(), matrix.values.len()),
    };
    let mut hashes = vec![0u64; rows];
    let blocks = (0..).step_by(BLOCK).zip(hashes.chunks_mut(BLOCK));
    compute.try_map(compute.threads_for(entries), blocks, |(first, sums)| {
        match input {
            Input::Dense(matrix) if matrix.order() == Order::ColumnMajor => {
                for (line, &key) in matrix.lines().zip(&keys) {
                    for (sum, &value) in sums.iter_mut().zip(&line[first..]) {
                        *sum = sum.wrapping_add(term(value, key));
                    }
                }
            }
            Input::Dense(matrix) => {
                for (row, sum) in (first..).zip(&mut *sums) {
                    let terms =
                        matrix.line(row).iter().zip(&keys).map(|(&value, &key)| term(value, key));
                    *sum = terms.fold(0, u64::wrapping_add);
                }
            }
            Input::Sparse(matrix) => {
                for (row, sum) in (first..).zip(&mut *sums) {
                    let terms =
                        matrix.entries(row)?.map(|(column, value)| term(value, column_key(column)));
                    *sum = terms.fold(0, u64::wrapping_add);
                }
            }
        }
        sums.iter_mut().for_each(|sum| *sum = scramble(*sum));
        Ok(())
    })?;
    Ok(hashes)
}

#[inline(always)]
fn canonical_bits(value: f64, rounded: bool) -> u64 {
    // Adding zero turns -0.0 into 0.0.
    let bits = if value.is_nan() { 0x7ff8 << 48 } else { (value + 0.0).to_bits() };
    if !rounded {
        return bits;
    }
    // To the nearest, and of two the even one, as a cast does.
    (bits + (1 << (EXTRA_BITS - 1)) - 1 + (bits >> EXTRA_BITS & 1)) >> EXTRA_BITS << EXTRA_BITS
}

fn column_key(column: usize) -> u64 {
    scramble(column as u64) | 1
}

/// The output function of SplitMix64, after which each bit depends on all.
#[inline(always)]
fn scramble(bits: u64) -> u64 {
    let mut bits = bits.wrapping_add(0x9e37_79b9_7f4a_7c15);
    for (shift, factor) in [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb)] {
        bits = (bits ^ bits >> shift).wrapping_mul(factor);
    }
    bits ^ bits >> 31
}
