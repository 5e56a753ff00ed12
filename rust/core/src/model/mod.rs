//! From features or column scores to decisions, in one pass.
//!
//! Rows are taken a strip at a time, one row in each vector lane, through three stages:
//! [`Columns`] turn features into column scores, a [`Decoder`] turns those into a loss for each
//! class, and a [`Rejector`] turns the losses into what the caller asked for. A strip stays in the
//! cache throughout, so no stage writes an array of all rows for the next.
//!
//! Reranking and familiarity read another class's prototypes for each row. They wait for a block of
//! strips, and then take its rows class by class.

mod part;
mod reader;
mod strip;

use std::ops::Range;

use fearless_simd::dispatch;

use crate::batch::Batch;
use crate::columns::{Columns, MarginLink};
use crate::compute::{Compute, parts_for};
use crate::decision::{Confidence, Outputs, Rejector};
use crate::decoders::{Decoder, LossDecoder, Reranking};
use crate::error::{Error, Result, expect_all, expect_size};
use crate::familiarity::Familiarity;
use crate::input::Input;
use crate::real::Real;
use crate::simd::scaling::Scaling;
use crate::simd::tile::MAX_LANES;

/// Nanoseconds of work between chances to be interrupted.
const WORK_PER_PART: usize = 20_000_000;

/// What error messages call the input, and what sets its width.
#[derive(Debug, Clone, Copy)]
struct Names {
    input: &'static str,
    owner: &'static str,
}

/// The stages from input to decision. One model may serve many threads at once.
#[derive(Debug, Clone)]
pub struct Model<T> {
    /// One for each column of the input, or empty.
    scaling: Vec<Scaling<T>>,
    columns: Option<Columns<T>>,
    link: MarginLink,
    decoder: Decoder<T>,
    rejector: Rejector<T>,
    familiarity: Option<Familiarity<T>>,
    names: Names,
}

impl<T: Real> From<LossDecoder<T>> for Model<T> {
    /// Decodes column scores, with minus the least loss as confidence, and rejects nothing.
    fn from(decoder: LossDecoder<T>) -> Self {
        let rejector = Rejector::new(Confidence::Loss, 1.0, &[f64::NEG_INFINITY]);
        Self {
            scaling: Vec::new(),
            columns: None,
            link: MarginLink::default(),
            decoder: Decoder::Loss(decoder),
            rejector: rejector.expect("the settings are valid"),
            familiarity: None,
            names: Names { input: "scores", owner: "code" },
        }
    }
}

impl<T: Real> Model<T> {
    /// Joins the stages. Without `columns`, the input is the column scores.
    pub fn new(
        columns: Option<Columns<T>>,
        decoder: Decoder<T>,
        rejector: Rejector<T>,
    ) -> Result<Self> {
        let decoding = decoder.requirements();
        if decoding.classes == 0 {
            return Err(Error::Empty { name: "classes" });
        }
        if let Some(columns) = &columns {
            expect_size("the learners", "columns", columns.count(), decoding.columns)?;
        }
        rejector.check(decoding.classes)?;
        let names = Names { input: "X", owner: "model's input" };
        let link = MarginLink::default();
        Ok(Self { scaling: Vec::new(), columns, link, decoder, rejector, familiarity: None, names })
    }

    /// Each column of the input becomes `(x - center) * factor` first.
    pub fn scaled(self, centers: &[f64], factors: &[f64]) -> Result<Self> {
        expect_size("centers", "entries", centers.len(), self.inputs())?;
        expect_size("factors", "entries", factors.len(), self.inputs())?;
        if self.columns.as_ref().and_then(Columns::as_linear).is_some_and(|map| map.is_spread()) {
            expect_all("a center", centers, "0 for sparse learners", |center| center == 0.0)?;
        }
        let scaling = std::iter::zip(centers, factors)
            .map(|(&center, &factor)| Scaling { center: T::of(center), factor: T::of(factor) });
        Ok(Self { scaling: scaling.collect(), ..self })
    }

    /// The column scores go through `link` before they are decoded.
    pub fn with_link(self, link: MarginLink) -> Self {
        Self { link, ..self }
    }

    /// Rows that are unlike the training rows get a lower confidence.
    pub fn with_familiarity(self, familiarity: Familiarity<T>) -> Result<Self> {
        expect_size("the summary", "classes", familiarity.summary.shape()[0], self.classes())?;
        Ok(Self { familiarity: Some(familiarity), ..self })
    }

    /// The columns that the input must have.
    pub fn inputs(&self) -> usize {
        match &self.columns {
            Some(columns) => columns.features(),
            None => self.decoder.requirements().columns,
        }
    }

    /// The entries in each row of the output table.
    pub fn classes(&self) -> usize {
        self.decoder.requirements().classes
    }

    /// About how many nanoseconds one thread takes for `rows` rows.
    pub fn work(&self, rows: usize) -> usize {
        let decoding = self.decoder.requirements();
        let loading = 10 * self.inputs();
        let scoring = self.columns.as_ref().map_or(0, Columns::work);
        let measuring = self.familiarity.as_ref().map_or(0, |own| own.summary.work());
        let operations =
            loading + scoring + measuring + decoding.work + self.rejector.work(decoding.classes);
        rows.saturating_mul(operations * size_of::<T>()) / 256
    }

    /// Decides every row of `input`.
    pub fn run(
        &self,
        input: Input<'_, T>,
        outputs: Outputs<'_, T>,
        compute: Compute,
    ) -> Result<()> {
        self.run_with_features(input.into(), input.into(), outputs, compute)
    }

    /// The same where `input` holds scores that were computed elsewhere from `features`.
    ///
    /// A [`Reranking`] may read those, and so may a [`Familiarity`] if a confidence or a rejection is
    /// asked for. It then needs the outputs `label`, `confidence`, `rejected` and `unfamiliar`.
    pub fn run_with_features(
        &self,
        input: Batch<'_, T>,
        features: Batch<'_, T>,
        mut outputs: Outputs<'_, T>,
        compute: Compute,
    ) -> Result<()> {
        let [rows, found] = input.shape();
        let expected = self.inputs();
        if found != expected {
            let Names { input: name, owner } = self.names;
            return Err(Error::Width { name, owner, found, expected });
        }
        let classes = self.classes();
        outputs.check(rows, classes)?;
        let familiarity = self.familiarity_for(&outputs);
        let widths = [
            self.decoder.reranking().and_then(Reranking::features),
            familiarity.map(|familiarity| familiarity.summary.shape()[1]),
        ];
        for width in widths.into_iter().flatten() {
            expect_size("the features", "rows", features.shape()[0], rows)?;
            expect_size("the features", "columns", features.shape()[1], width)?;
        }
        if familiarity.is_some() {
            let Outputs { label, confidence, rejected, unfamiliar, .. } = &outputs;
            for found in [label.len(), confidence.len(), rejected.len(), unfamiliar.len()] {
                expect_size("an output", "entries", found, rows)?;
            }
        }

        let work = self.work(rows);
        let threads = compute.threads_for(work);
        let parts = parts_for(threads).max(work / WORK_PER_PART);
        let size = rows.div_ceil(parts).next_multiple_of(MAX_LANES).max(1);
        let tasks = (0..rows)
            .step_by(size)
            .map(|start| (start..rows.min(start + size), outputs.take_rows(size, classes)));
        compute.try_map(threads, tasks, |(rows, outputs)| {
            self.run_rows([&input, &features], rows, outputs, compute)
        })?;
        Ok(())
    }

    /// Decides some `rows` on this thread. The input and the outputs must have the right shapes.
    pub(crate) fn run_rows(
        &self,
        batches: [&Batch<'_, T>; 2],
        rows: Range<usize>,
        outputs: Outputs<'_, T>,
        compute: Compute,
    ) -> Result<()> {
        dispatch!(compute.level, simd => self.run_part(simd, batches, rows, outputs))
    }

    fn familiarity_for(&self, outputs: &Outputs<'_, T>) -> Option<&Familiarity<T>> {
        let is_judged = !(outputs.confidence.is_empty() && outputs.rejected.is_empty());
        self.familiarity.as_ref().filter(|_| is_judged)
    }
}
