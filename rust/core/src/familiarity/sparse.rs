//! Fences for the stored values, and a profile of the heaviest columns of each class.
//!
//! ```text
//! u = -ln(floor + sum(|x[j]| * profile[class, j]) / norm(x))
//! ```
//!
//! Nothing here grows with the number of features, and a row costs one search for each entry.

use crate::csr::Csr;
use crate::error::{Result, expect_all, expect_size};

/// The training rows of texts and the like.
#[derive(Debug, Clone)]
pub struct SparseSummary {
    features: usize,
    /// The rising columns that have fences of their own, which are no narrower than the shared ones.
    fenced: Vec<(usize, [f64; 2])>,
    shared: [f64; 2],
    empty_is_far: bool,
    /// For each class, rising columns and their weights.
    profiles: Vec<(Vec<u32>, Vec<f32>)>,
    floor: f64,
}

impl SparseSummary {
    /// `lower` and `upper` have an entry for each of `columns`, and a last one for all others.
    pub fn new(
        columns: &[i32],
        lower: &[f64],
        upper: &[f64],
        empty_is_far: bool,
        profiles: Csr<'_, f32>,
        floor: f64,
    ) -> Result<Self> {
        expect_size("lower", "entries", lower.len(), columns.len() + 1)?;
        expect_size("upper", "entries", upper.len(), columns.len() + 1)?;
        expect_all("floor", &[floor], "between 1e-30 and 1e30", |floor| {
            (1e-30..=1e30).contains(&floor)
        })?;
        let fences = lower.iter().zip(upper).map(|(&lower, &upper)| [lower, upper]);
        let profile = |class| {
            Ok(profiles.row(class)?.map(|(column, weight)| (column as u32, weight.abs())).unzip())
        };
        Ok(Self {
            features: profiles.columns,
            fenced: columns.iter().map(|&column| column as usize).zip(fences).collect(),
            shared: [lower[columns.len()], upper[columns.len()]],
            empty_is_far,
            profiles: (0..profiles.rows()).map(profile).collect::<Result<_>>()?,
            floor,
        })
    }

    pub(super) fn shape(&self) -> [usize; 2] {
        [self.profiles.len(), self.features]
    }

    /// The exponential of `u`. Zeros, and the NaNs that some learners take, count as absent.
    pub(super) fn distance(
        &self,
        entries: impl Iterator<Item = (usize, f64)>,
        class: usize,
    ) -> f64 {
        let is_outside = |value: f64, [lower, upper]: [f64; 2]| value < lower || value > upper;
        let (columns, weights) = &self.profiles[class];
        let mut overlap = 0.0;
        let mut squares = 0.0;
        for (column, value) in entries.filter(|(_, value)| value.abs() > 0.0) {
            if is_outside(value, self.shared) {
                let own = self.fenced.binary_search_by_key(&column, |&(column, _)| column);
                if own.map_or(true, |place| is_outside(value, self.fenced[place].1)) {
                    return f64::INFINITY;
                }
            }
            if let Ok(place) = columns.binary_search(&(column as u32)) {
                overlap += value.abs() * f64::from(weights[place]);
            }
            squares += value * value;
        }
        if squares == 0.0 && self.empty_is_far {
            return f64::INFINITY;
        }
        let cosine = overlap / squares.sqrt();
        (if cosine.is_finite() { cosine } else { 0.0 } + self.floor).recip()
    }
}
