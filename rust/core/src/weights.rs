//! What makes sample weights valid.

use crate::error::{Error, Result, expect_size};

/// Checks that there is a weight for each row, that all are finite and not negative, and that
/// some row has a weight above 0.
pub fn check_weights(weights: &[f64], rows: usize) -> Result<()> {
    expect_size("sample_weight", "rows", weights.len(), rows)?;
    let is_valid = |weight: f64| (0.0..=f64::MAX).contains(&weight);
    // A loop with no early exit is vectorized; the place of a fault is looked for afterwards.
    if !weights.iter().fold(true, |all, &weight| all & is_valid(weight)) {
        let row = weights.iter().take_while(|&&weight| is_valid(weight)).count();
        return Err(Error::SampleWeight { row, value: weights[row] });
    }
    if rows > 0 && weights.iter().all(|&weight| weight == 0.0) {
        return Err(Error::NoWeight);
    }
    Ok(())
}
