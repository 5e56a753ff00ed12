//! The learned decoder: each class's logit is a mix of three kinds of evidence.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::coupling::Coupling;
use super::lanes::{Lanes, constant, ln};
use super::loss::{ClassLosses, Loss, Weights};
use super::model::Needs;
use super::podium::{Podium, best_two};
use super::product::Product;
use super::sums::{Plain, Sums};
use crate::code::Code;
use crate::error::{Error, Result, expect_all, expect_size};
use crate::matrix::Matrix;
use crate::real::Real;

/// A row with a larger score, in units of the scale, is shrunk as a whole so that nothing overflows.
const LARGEST_SCORE: f64 = 1e4;
/// Bounds what was learned and where a row is projected to, so that squares fit `f32`.
const LARGEST_VALUE: f64 = 1e15;
/// Added to a squared distance before its logarithm; the mean one within a class is 1.
const DISTANCE_FLOOR: f64 = 0.05;

/// What fitting a learned decoder found.
#[derive(Debug, Clone, Copy)]
pub struct Learned<'a> {
    /// Scores are divided by this first.
    pub scale: f64,
    /// The column of each pair of classes, (1, 0), (2, 0), (2, 1) and so on, or empty.
    pub pairs: &'a [i32],
    /// Turns a pair's score into log odds.
    pub slope: f64,
    /// The weights of three terms: the coupled log probability, or without pairs minus the hinge
    /// loss; half the signed sum of the other columns; and minus the log of the squared distance to
    /// the class's nearest prototype.
    pub mix: [f64; 3],
    /// Maps scores to the space of the prototypes, one row for each axis.
    pub projection: Matrix<'a, f64>,
    /// Added after the projection.
    pub offsets: &'a [f64],
    /// One row for each prototype, class by class.
    pub prototypes: Matrix<'a, f64>,
    /// How many prototypes each class has. One with none is as far away as the farthest.
    pub prototype_counts: &'a [i32],
}

#[derive(Debug, Clone)]
enum Base<T> {
    Coupled(Coupling<T>),
    Hinge(Box<ClassLosses<T>>),
}

/// A learned decoder, prepared for decoding.
#[derive(Debug, Clone)]
pub struct LearnedDecoder<T> {
    scale: T,
    mix: [T; 3],
    base: Base<T>,
    /// The columns that are not pairs, and each class's signed sum of them.
    others: Vec<usize>,
    signed_sums: Sums<T>,
    projection: Product<T>,
    /// A point's squared distances to the prototypes, less its own squared length.
    distances: Product<T>,
    prototype_counts: Vec<usize>,
}

impl<T: Real> LearnedDecoder<T> {
    /// Checks that the parts fit each other and the code.
    pub fn new(code: Code, learned: Learned<'_>) -> Result<Self> {
        let Learned { scale, pairs, slope, mix, projection, offsets, prototypes, prototype_counts } =
            learned;
        expect_all("scale", &[scale], "above 0", |scale| scale > 0.0)?;
        projection.expect_shape("projection", [offsets.len(), code.columns()])?;
        expect_size("prototype_counts", "entries", prototype_counts.len(), code.classes())?;
        let prototype_counts: Vec<usize> =
            prototype_counts.iter().map(|&count| count as u32 as usize).collect();
        prototypes.expect_shape("prototypes", [prototype_counts.iter().sum(), offsets.len()])?;
        if prototypes.shape().contains(&0) {
            return Err(Error::Empty { name: "prototypes" });
        }
        let points = prototypes.to_vec();
        for values in [&points[..], &projection.to_vec(), offsets, &mix, &[slope]] {
            expect_all("a learned value", values, "at most 1e15 in size", |value| {
                value.abs() <= LARGEST_VALUE
            })?;
        }
        let norms: Vec<f64> =
            points.chunks(offsets.len()).map(|point| point.iter().map(|x| x * x).sum()).collect();
        let doubled: Vec<f64> = points.iter().map(|x| -2.0 * x).collect();

        let coupling =
            (!pairs.is_empty()).then(|| Coupling::new(&code, pairs, slope)).transpose()?;
        let mut paired = vec![false; code.columns()];
        pairs.iter().for_each(|&column| paired[column as usize] = true);
        let others: Vec<usize> = (0..code.columns()).filter(|&column| !paired[column]).collect();
        let sides = code.words().map(|word| {
            let signs = others
                .iter()
                .map(|&column| word[column])
                .enumerate()
                .filter(|&(_, sign)| sign != 0);
            signs.map(|(place, sign)| 2 * place + usize::from(sign < 0))
        });
        Ok(Self {
            scale: T::of(scale.clamp(1.0 / T::MAX.wide(), T::MAX.wide())),
            mix: mix.map(T::of),
            signed_sums: Sums::shared(2 * others.len(), 2, sides),
            others,
            projection: Product::new("projection", projection, offsets)?,
            distances: Product::new(
                "prototypes",
                Matrix::row_major(&doubled, offsets.len())?,
                &norms,
            )?,
            prototype_counts,
            base: match coupling {
                Some(coupling) => Base::Coupled(coupling),
                None => Base::Hinge(Box::new(ClassLosses::new(
                    code,
                    Loss::Hinge,
                    Weights::Nonzero,
                    true,
                )?)),
            },
        })
    }

    pub(super) fn needs(&self) -> Needs {
        let (scratch, work) = match &self.base {
            Base::Coupled(coupling) => (coupling.scratch(), coupling.work()),
            Base::Hinge(hinge) => (hinge.sums.slots(), hinge.work()),
        };
        let classes = self.prototype_counts.len();
        Needs {
            columns: self.projection.inputs,
            classes,
            scratch: classes
                + scratch
                    .max(self.signed_sums.slots())
                    .max(self.projection.room() + self.distances.room()),
            work: work + self.signed_sums.work() + self.projection.work() + self.distances.work(),
        }
    }

    /// A class's loss is minus its logit. A term with no weight is skipped.
    #[simd]
    pub(super) fn decode<S: Simd>(
        &self,
        simd: S,
        scores: &mut [Lanes<T, S>],
        peak: Lanes<T, S>,
        scratch: &mut [Lanes<T, S>],
        losses: &mut [Lanes<T, S>],
    ) -> Podium<S, T> {
        let gain = (peak * T::of(1.0 / LARGEST_SCORE)).max(self.scale).recip();
        scores.iter_mut().for_each(|score| *score *= gain);
        losses.fill(constant::<S, T>(simd, 0.0));
        let (term, scratch) = scratch.split_at_mut(losses.len());
        for (kind, &weight) in
            self.mix.iter().enumerate().filter(|(_, weight)| **weight != T::default())
        {
            let factor = match (kind, &self.base) {
                (0, Base::Coupled(coupling)) => {
                    coupling.apply(simd, scores, scratch, term);
                    -weight
                }
                (0, Base::Hinge(hinge)) => {
                    hinge.evaluate(simd, Loss::Hinge, scores, &[], scratch, term);
                    weight
                }
                (1, _) => {
                    for (sides, &column) in self
                        .signed_sums
                        .inputs(scratch)
                        .as_chunks_mut()
                        .0
                        .iter_mut()
                        .zip(&self.others)
                    {
                        *sides = [scores[column], -scores[column]];
                    }
                    self.signed_sums.evaluate::<S, Plain>(simd, scratch, term);
                    weight * T::of(-0.5)
                }
                _ => {
                    self.log_distances(simd, scores, scratch, term);
                    weight
                }
            };
            losses
                .iter_mut()
                .zip(&*term)
                .for_each(|(loss, term)| *loss = term.mul_add(factor, *loss));
        }
        best_two::<S, T>(simd, losses)
    }

    #[simd]
    fn log_distances<S: Simd>(
        &self,
        simd: S,
        scores: &[Lanes<T, S>],
        scratch: &mut [Lanes<T, S>],
        logs: &mut [Lanes<T, S>],
    ) {
        let (point, distances) = scratch.split_at_mut(self.projection.room());
        self.projection.apply(simd, scores, point);
        let point = &mut point[..self.projection.outputs];
        point
            .iter_mut()
            .for_each(|axis| *axis = axis.min(T::of(LARGEST_VALUE)).max(T::of(-LARGEST_VALUE)));
        self.distances.apply(simd, point, distances);
        let mut norm = constant::<S, T>(simd, 0.0);
        point.iter().for_each(|axis| norm = axis.mul_add(*axis, norm));

        let (mut rest, mut farthest) = (&*distances, constant::<S, T>(simd, DISTANCE_FLOOR.ln()));
        for (log, &count) in
            logs.iter_mut().zip(&self.prototype_counts).filter(|(_, count)| **count > 0)
        {
            // Fours keep the chain of dependent minima short.
            let (mut nearest, (fours, others)) = (rest[0], rest[..count].as_chunks());
            fours.iter().for_each(|&[a, b, c, d]| nearest = nearest.min(a.min(b).min(c.min(d))));
            others.iter().for_each(|&distance| nearest = nearest.min(distance));
            *log = ln::<S, T>(simd, (nearest + norm).max(T::default()) + T::of(DISTANCE_FLOOR));
            (rest, farthest) = (&rest[count..], farthest.max(*log));
        }
        logs.iter_mut()
            .zip(&self.prototype_counts)
            .filter(|(_, count)| **count == 0)
            .for_each(|(log, _)| *log = farthest);
    }
}
