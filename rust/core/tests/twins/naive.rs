//! Formulas that several twins share.

use demur_core::{Code, Loss};

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn naive_loss(loss: Loss, z: f64) -> f64 {
    let softplus = |x: f64| (x.max(0.0) + (-x.abs()).exp().ln_1p()) / 2f64.ln();
    match loss {
        Loss::Hinge => (1.0 - z).max(0.0),
        Loss::Hamming => 1.0 - f64::from(z > 0.0) + f64::from(z < 0.0),
        Loss::Linear => 1.0 - z,
        Loss::Quadratic => (1.0 - z).powi(2),
        Loss::Exponential => (-z).exp(),
        Loss::Logistic => softplus(-z),
        Loss::Deviance => softplus(-2.0 * z),
    }
}

pub fn naive_losses(
    row: &[f64],
    code: &Code,
    loss: Loss,
    weights: &[f64],
    normalize: bool,
) -> Vec<f64> {
    let words = code.entries().chunks(row.len()).zip(weights.chunks(row.len()));
    words
        .map(|(word, weights)| {
            let counted = (0..row.len()).filter(|&h| weights[h] > 0.0);
            let sum: f64 =
                counted.map(|h| weights[h] * naive_loss(loss, f64::from(word[h]) * row[h])).sum();
            sum / if normalize { weights.iter().sum() } else { 1.0 }
        })
        .collect()
}

/// The classes by rising loss; of equals, the lower first.
pub fn ranked(losses: &[f64]) -> Vec<usize> {
    let mut classes: Vec<usize> = (0..losses.len()).collect();
    classes.sort_by(|&a, &b| losses[a].partial_cmp(&losses[b]).unwrap());
    classes
}

pub fn nonzero(code: &Code) -> Vec<f64> {
    code.entries().iter().map(|sign| f64::from(sign.abs())).collect()
}
