//! The best few classes of each row, in order.

use fearless_simd::prelude::*;

use crate::decoders::top_two::{TopTwo, is_class, top_two};
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant};

/// Writes `length` classes for each row of `shortlists`, starting with those of `top`.
///
/// Each pass strikes out the two classes found last and finds the next two, so `losses` is spoilt.
#[inline(always)]
pub(super) fn write_shortlists<S: Simd, T: Real>(
    simd: S,
    losses: &mut [Lanes<T, S>],
    mut top: TopTwo<S, T>,
    shortlists: &mut [i64],
    length: usize,
) {
    for place in (0..length).step_by(2) {
        if place > 0 {
            for (class, loss) in losses.iter_mut().enumerate() {
                let is_listed = is_class::<S, T>(simd, top.label, class)
                    | is_class::<S, T>(simd, top.runner_up, class);
                *loss = is_listed.select(constant::<S, T>(simd, f64::INFINITY), *loss);
            }
            top = top_two::<S, T>(simd, losses);
        }
        let pairs = top.label.as_slice().iter().zip(top.runner_up.as_slice());
        for (shortlist, (first, second)) in shortlists.chunks_exact_mut(length).zip(pairs) {
            for (entry, class) in shortlist[place..].iter_mut().zip([first, second]) {
                *entry = class.pattern() as i64;
            }
        }
    }
}
