//! What a column pays for errors and abstentions, and the ROC tangents that follow from it.

use crate::error::{Result, expect_all};
use crate::real::power_of_two_below;

/// What a column pays for each outcome but a right answer.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Costs {
    /// Saying -1 to a positive row.
    pub false_negative: f64,
    /// Saying +1 to a negative row.
    pub false_positive: f64,
    /// Abstaining on a positive row.
    pub reject_positive: f64,
    /// Abstaining on a negative row.
    pub reject_negative: f64,
}

/// The prices that one end of a band trades off. Their ratio is the slope of a ROC tangent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tangent {
    /// The price of a negative row above the end.
    pub false_positive: f64,
    /// The price of a positive row below the end.
    pub false_negative: f64,
}

impl From<[f64; 4]> for Costs {
    /// The costs in the order of the fields.
    fn from([false_negative, false_positive, reject_positive, reject_negative]: [f64; 4]) -> Self {
        Self { false_negative, false_positive, reject_positive, reject_negative }
    }
}

impl Costs {
    pub(super) fn check(self) -> Result<()> {
        let errors = [self.false_negative, self.false_positive];
        expect_all("the cost of an error", &errors, "finite and above 0", |cost| {
            cost > 0.0 && cost.is_finite()
        })?;
        let abstentions = [self.reject_positive, self.reject_negative];
        expect_all("the cost of abstaining", &abstentions, "finite and not negative", |cost| {
            cost >= 0.0 && cost.is_finite()
        })
    }

    /// The same costs in a unit that keeps every product finite. The change is exact.
    pub(super) fn rescaled(self) -> Self {
        let Self { false_negative, false_positive, reject_positive, reject_negative } = self;
        let unit = power_of_two_below(false_negative.max(false_positive));
        [false_negative, false_positive, reject_positive, reject_negative]
            .map(|cost| cost / unit)
            .into()
    }

    fn abstaining_pays(self) -> bool {
        let Self { false_negative, false_positive, reject_positive, reject_negative } =
            self.rescaled();
        reject_positive * false_positive + reject_negative * false_negative
            < false_negative * false_positive
    }

    /// The tangent of the upper end and then of the lower, or one for both if the band is empty.
    pub(super) fn tangents(self) -> Vec<Tangent> {
        let Self { false_negative, false_positive, reject_positive, reject_negative } = self;
        if !self.abstaining_pays() {
            return vec![Tangent { false_positive, false_negative }];
        }
        let upper = Tangent {
            false_positive: false_positive - reject_negative,
            false_negative: reject_positive,
        };
        let lower = Tangent {
            false_positive: reject_negative,
            false_negative: false_negative - reject_positive,
        };
        vec![upper, lower]
    }
}

/// The tangents that [`cost_bands`](crate::cost_bands) finds the ends of a band with, in the unit
/// of `costs`. The upper end's comes first; where abstaining does not pay, there is only one.
pub fn band_tangents(costs: Costs) -> Result<Vec<Tangent>> {
    costs.check()?;
    Ok(costs.tangents())
}
