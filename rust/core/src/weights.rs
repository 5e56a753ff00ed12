//! What makes sample weights valid.

use crate::error::{Error, Result, expect_size};

/// Checks that there is a weight for each row, that all are finite and not negative, and that
/// some row has a weight above 0.
pub fn check_weights(weights: &[f64], rows: usize) -> Result<()> {
    largest_weights(weights, rows, |_| false).map(drop)
}

/// Checks the weights, and in the same pass finds the largest on each `side`.
pub(crate) fn largest_weights(
    weights: &[f64],
    rows: usize,
    side: impl Fn(usize) -> bool,
) -> Result<[f64; 2]> {
    expect_size("sample_weight", "rows", weights.len(), rows)?;
    // As integers, valid weights keep their order and all others rank above them. Adding zero turns
    // -0.0 into 0.0.
    let mut largest = [0; 2];
    for (row, &value) in weights.iter().enumerate() {
        let bits = (value + 0.0).to_bits();
        let on_second = bits * u64::from(side(row));
        largest = [largest[0].max(bits - on_second), largest[1].max(on_second)];
    }
    if largest.iter().any(|&bits| bits > f64::MAX.to_bits()) {
        let row = weights.iter().take_while(|value| (0.0..=f64::MAX).contains(value)).count();
        return Err(Error::SampleWeight { row, value: weights[row] });
    }
    let largest = largest.map(f64::from_bits);
    if rows > 0 && largest == [0.0; 2] {
        return Err(Error::NoWeight);
    }
    Ok(largest)
}
