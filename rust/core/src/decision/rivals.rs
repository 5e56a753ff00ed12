//! The summed probability of the winner's rivals, over that of the runner-up.
//!
//! ```text
//! rivals = sum over classes c but the winner of 2^((runner-up's loss - loss[c]) * halvings)
//! ```
//!
//! Measured from the runner-up the sum is at least 1, so it cannot underflow. The winner is counted
//! as one more runner-up and then taken off, which spares telling it from the others.
//!
//! A row of many classes may also be summed with the classes across the lanes. A tile then adds in
//! that order, so both give the same bits.

use std::ops::Add;

use fearless_simd::prelude::*;

use crate::real::Real;
use crate::simd::lanes::{Lanes, constant};
use crate::simd::math::decay;
use crate::simd::tile::MAX_LANES;

/// From this many classes on, a row fills enough vectors to be worth taking on its own.
pub(crate) const MANY_CLASSES: usize = 64;

/// What a class adds whose loss is `lead` less than the runner-up's.
#[inline(always)]
pub(super) fn share<S: Simd, T: Real>(simd: S, lead: Lanes<T, S>, halvings: T) -> Lanes<T, S> {
    decay::<S, T>(simd, (lead * halvings).min(T::default()))
}

/// The sum of the first `lanes` of `parts`, by halves.
#[inline(always)]
pub(super) fn add_up<V: Copy + Add<Output = V>>(mut parts: [V; MAX_LANES], lanes: usize) -> V {
    for half in [8, 4, 2, 1] {
        if half < lanes {
            for lane in 0..half {
                parts[lane] = parts[lane] + parts[lane + half];
            }
        }
    }
    parts[0]
}

/// The rivals of each row of a tile.
#[inline(always)]
pub(super) fn of_tile<S: Simd, T: Real>(
    simd: S,
    losses: &[Lanes<T, S>],
    runner_up_loss: Lanes<T, S>,
    halvings: T,
) -> Lanes<T, S> {
    let lanes = Lanes::<T, S>::LEN;
    let mut total = constant::<S, T>(simd, 0.0);
    match losses.len() {
        2 => return constant::<S, T>(simd, 1.0),
        ..MANY_CLASSES => {
            for &loss in losses {
                total += share::<S, T>(simd, runner_up_loss - loss, halvings);
            }
        }
        classes => {
            // A row's first vector is the short one, and the others are counted from the end.
            let mut parts = [total; MAX_LANES];
            let (short, whole) = losses.split_at(classes % lanes);
            for vector in whole.rchunks_exact(lanes).chain([short]) {
                for (part, &loss) in parts.iter_mut().zip(vector) {
                    *part += share::<S, T>(simd, runner_up_loss - loss, halvings);
                }
            }
            total = add_up(parts, lanes);
        }
    }
    total - T::of(1.0)
}
