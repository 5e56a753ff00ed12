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
    let mut largest = [0.0; 2];
    for (row, &value) in weights.iter().enumerate() {
        if !(0.0..=f64::MAX).contains(&value) {
            return Err(Error::SampleWeight { row, value });
        }
        let largest = &mut largest[usize::from(side(row))];
        if value > *largest {
            *largest = value;
        }
    }
    if rows > 0 && largest == [0.0; 2] {
        return Err(Error::NoWeight);
    }
    Ok(largest)
}
