//! The best two classes of each row.

use fearless_simd::prelude::*;

use crate::real::Real;
use crate::simd::lanes::{Lanes, Mask, constant, splat};

/// The best two classes of each row. A class number is held as the bit pattern of its lane.
#[derive(Clone, Copy)]
pub(crate) struct TopTwo<S: Simd, T: Real> {
    pub label: Lanes<T, S>,
    pub runner_up: Lanes<T, S>,
    /// The label's loss.
    pub loss: Lanes<T, S>,
    pub runner_up_loss: Lanes<T, S>,
    pub margin: Lanes<T, S>,
    /// Added to a confidence that comes from the loss or the margin, to order rows that tie.
    pub tie_break: Lanes<T, S>,
    /// The probability of all classes but the label over the runner-up's, once a rejector needs it.
    pub rivals: Lanes<T, S>,
}

impl<S: Simd, T: Real> TopTwo<S, T> {
    #[inline(always)]
    pub fn new(
        simd: S,
        [label, runner_up]: [Lanes<T, S>; 2],
        [loss, runner_up_loss]: [Lanes<T, S>; 2],
    ) -> Self {
        let zero = constant::<S, T>(simd, 0.0);
        let margin = (runner_up_loss - loss).min(T::MAX);
        Self { label, runner_up, loss, runner_up_loss, margin, tie_break: zero, rivals: zero }
    }
}

/// The lanes whose `label` is `class`.
#[inline(always)]
pub(crate) fn is_class<S: Simd, T: Real>(simd: S, label: Lanes<T, S>, class: usize) -> Mask<T, S> {
    label.to_bits().simd_eq(splat(simd, T::from_pattern(class as u64)).to_bits())
}

/// The two least of `losses`; of equals, the lower class.
#[inline(always)]
pub(crate) fn top_two<S: Simd, T: Real>(simd: S, losses: &[Lanes<T, S>]) -> TopTwo<S, T> {
    let zero = constant::<S, T>(simd, 0.0);
    let one = splat(simd, T::from_pattern(1)).to_bits();
    let mut label = zero;
    let mut runner_up = zero;
    let mut loss = losses[0];
    let mut runner_up_loss = constant::<S, T>(simd, f64::INFINITY);
    let mut counter = zero.to_bits();
    for &value in &losses[1..] {
        counter += one;
        let class = Lanes::<T, S>::from_bits(counter);
        let is_first = value.simd_lt(loss);
        let is_second = value.simd_lt(runner_up_loss);
        // In this order, each running value waits for one step a class, not two.
        runner_up = is_second.select(is_first.select(label, class), runner_up);
        label = is_first.select(class, label);
        runner_up_loss = runner_up_loss.min(value.max(loss));
        loss = loss.min(value);
    }
    TopTwo::new(simd, [label, runner_up], [loss, runner_up_loss])
}

/// Appends the [`top_two`] of each tile of a strip.
#[inline(always)]
pub(crate) fn push_top_twos<S: Simd, T: Real>(
    simd: S,
    losses: &[Lanes<T, S>],
    classes: usize,
    tops: &mut Vec<TopTwo<S, T>>,
) {
    for tile in losses.chunks(classes) {
        tops.push(top_two::<S, T>(simd, tile));
    }
}
