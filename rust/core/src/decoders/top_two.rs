use fearless_simd::prelude::*;

use crate::real::Real;
use crate::simd::lanes::{Lanes, splat};

/// The best two classes of each row. A class number is held as the bit pattern of its lane.
#[derive(Clone, Copy)]
pub(crate) struct TopTwo<S: Simd, T: Real> {
    pub label: Lanes<T, S>,
    pub runner_up: Lanes<T, S>,
    /// The label's loss.
    pub loss: Lanes<T, S>,
    /// The runner-up's loss.
    pub runner_up_loss: Lanes<T, S>,
    pub margin: Lanes<T, S>,
    /// Added to a confidence that comes from the loss or the margin.
    pub tie_break: Lanes<T, S>,
}

/// The lanes whose `label` is `class`.
#[inline(always)]
pub(crate) fn is_class<S: Simd, T: Real>(
    simd: S,
    label: Lanes<T, S>,
    class: usize,
) -> crate::simd::lanes::Mask<T, S> {
    label.to_bits().simd_eq(splat(simd, T::from_pattern(class as u64)).to_bits())
}

/// The two least of `losses`; of equals, the lower class.
#[inline(always)]
pub(crate) fn top_two<S: Simd, T: Real>(simd: S, losses: &[Lanes<T, S>]) -> TopTwo<S, T> {
    let (mut loss, mut second) = (losses[0], splat(simd, T::of(f64::INFINITY)));
    let mut class = splat(simd, T::default()).to_bits();
    let (mut label, mut runner_up) = (splat(simd, T::default()), splat(simd, T::default()));
    let one = splat(simd, T::from_pattern(1)).to_bits();
    for &value in &losses[1..] {
        class += one;
        let (number, wins) = (Lanes::<T, S>::from_bits(class), value.simd_lt(loss));
        let loser = value.max(loss);
        runner_up = wins.select(label, value.simd_lt(second).select(number, runner_up));
        label = wins.select(number, label);
        second = second.min(loser);
        loss = loss.min(value);
    }
    TopTwo {
        label,
        runner_up,
        loss,
        runner_up_loss: second,
        margin: (second - loss).min(T::MAX),
        tie_break: splat(simd, T::default()),
    }
}
