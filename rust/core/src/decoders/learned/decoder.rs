//! Mixes the evidence terms.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::reranking::Reranking;
use super::scale::{Scale, expect_bounded};
use super::terms::Term;
use crate::code::Code;
use crate::decoders::requirements::Requirements;
use crate::decoders::top_two::{TopTwo, push_top_twos};
use crate::error::{Result, expect_size};
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant};

/// A learned decoder, prepared for decoding.
#[derive(Debug, Clone)]
pub struct LearnedDecoder<T> {
    scale: Scale<T>,
    /// The terms that have a weight, each with that weight.
    terms: Vec<(Term<T>, T)>,
    pub(crate) reranking: Option<Reranking<T>>,
    requirements: Requirements,
}

impl<T: Real> LearnedDecoder<T> {
    /// Scores are divided by `scale`, and the terms are added in order, each times its weight in
    /// `mix`. A term of weight 0 is dropped.
    pub fn new(code: &Code, scale: f64, terms: Vec<Term<T>>, mix: &[f64]) -> Result<Self> {
        let scale = Scale::new(scale)?;
        expect_size("mix", "entries", mix.len(), terms.len())?;
        expect_bounded(mix)?;
        let mut total =
            Requirements { columns: code.columns(), classes: code.classes(), scratch: 0, work: 0 };
        let mut weighted = Vec::new();
        for (term, &weight) in terms.into_iter().zip(mix) {
            let own = term.requirements();
            expect_size("a term", "columns", own.columns, total.columns)?;
            expect_size("a term", "classes", own.classes, total.classes)?;
            if T::of(weight) != T::default() {
                total.scratch = total.scratch.max(own.scratch);
                total.work += own.work;
                weighted.push((term, T::of(weight)));
            }
        }
        // One term's values are held while they are added.
        total.scratch += total.classes;
        Ok(Self { scale, terms: weighted, reranking: None, requirements: total })
    }

    /// The closest classes then get a second look.
    pub fn with_reranking(mut self, reranking: Reranking<T>) -> Result<Self> {
        let Requirements { classes, columns, .. } = self.requirements;
        reranking.check(classes, columns)?;
        self.requirements.work += reranking.work(classes);
        Ok(Self { reranking: Some(reranking), ..self })
    }

    pub(crate) fn requirements(&self) -> Requirements {
        self.requirements
    }

    /// Decodes a strip. A class's loss is minus its logit, before any reranking. `max_abs` is each
    /// row's largest score in magnitude. The scores are left normalized.
    #[simd]
    pub(crate) fn decode<S: Simd>(
        &self,
        simd: S,
        [scores, losses, scratch]: [&mut [Lanes<T, S>]; 3],
        max_abs: &[Lanes<T, S>],
        tops: &mut Vec<TopTwo<S, T>>,
    ) {
        let Requirements { columns, classes, .. } = self.requirements;
        let (values, scratch) = scratch.split_at_mut(classes);
        losses.fill(constant::<S, T>(simd, 0.0));
        for (tile, &max_abs) in max_abs.iter().enumerate() {
            let scores = &mut scores[tile * columns..][..columns];
            let factor = self.scale.factor::<S>(max_abs);
            scores.iter_mut().for_each(|score| *score *= factor);
            for (term, weight) in &self.terms {
                let logit_factor = term.evaluate(simd, scores, scratch, values);
                let loss_factor = *weight * T::of(-logit_factor);
                for (loss, value) in losses[tile * classes..].iter_mut().zip(&*values) {
                    *loss = value.mul_add(loss_factor, *loss);
                }
            }
        }
        push_top_twos::<S, T>(simd, losses, classes, tops);
    }
}
