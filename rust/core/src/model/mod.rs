//! From features or column scores to decisions, in one pass.
//!
//! Rows are taken a tile at a time, one row in each vector lane, through three stages:
//! [`Columns`] turn features into column scores, a [`Decoder`] turns those into a loss for each
//! class, and a [`Rejector`] turns the losses into what the caller asked for. A tile stays in the
//! cache throughout, so no stage writes an array of all rows for the next.
//!
//! Reranking and familiarity read another class's prototypes for each row. They wait for a block of
//! tiles, and then take its rows class by class.

mod reader;

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::columns::{Columns, MarginLink};
use crate::compute::{Compute, parts_for};
use crate::decision::{Confidence, Decoded, Outputs, Rejector};
use crate::decoders::top_two::top_two;
use crate::decoders::{Block, Decoder, LossDecoder, Reranking, given};
use crate::error::{Error, Result, expect_all, expect_size};
use crate::familiarity::{Familiarity, Waiting};
use crate::input::{Input, Scaling};
use crate::real::Real;
use crate::simd::lanes::{self, Lanes, zeros};
use crate::simd::tile::{MAX_LANES, store};
use reader::Reader;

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
        self.run_with_features(input, input, outputs, compute)
    }

    /// The same where `input` holds scores that were computed elsewhere from `features`.
    ///
    /// A [`Reranking`] may read those, and so may a [`Familiarity`] if a confidence or a rejection is
    /// asked for. It then needs the outputs `label`, `confidence`, `rejected` and `unfamiliar`.
    pub fn run_with_features(
        &self,
        input: Input<'_, T>,
        features: Input<'_, T>,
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
            dispatch!(compute.level, simd => self.run_part(simd, &input, &features, rows, outputs))
        })?;
        Ok(())
    }

    fn familiarity_for(&self, outputs: &Outputs<'_, T>) -> Option<&Familiarity<T>> {
        let is_judged = !(outputs.confidence.is_empty() && outputs.rejected.is_empty());
        self.familiarity.as_ref().filter(|_| is_judged)
    }

    /// Decides `rows`. The first place of `outputs` is for the first of those.
    #[simd]
    fn run_part<S: Simd>(
        &self,
        simd: S,
        input: &Input<'_, T>,
        features: &Input<'_, T>,
        rows: Range<usize>,
        mut outputs: Outputs<'_, T>,
    ) -> Result<()> {
        let lanes = Lanes::<T, S>::LEN;
        let decoding = self.decoder.requirements();
        let every_class = self.rejector.needs_every_class(&outputs);
        let are_probabilities = matches!(self.decoder, Decoder::Probabilities(_));
        let columns = self.columns.as_ref();
        let mut reader =
            Reader::new::<S>(input, self.names.input, &self.scaling, columns, rows.len());
        reader.marks_invalid = outputs.rejects_invalid;
        reader.takes_minus_infinity = columns.is_none()
            && matches!(self.decoder, Decoder::Logits(_) | Decoder::Passthrough(_));

        // The stages run in turn, so they share their scratch.
        let deciding = self.rejector.scratch(decoding.classes);
        let scratch = reader.scratch().max(decoding.scratch).max(deciding);
        let mut memory = zeros::<S, T>(simd, reader.buffer() + decoding.classes + scratch);
        let (buffer, rest) = memory.split_at_mut(reader.buffer());
        let (losses, scratch) = rest.split_at_mut(decoding.classes);

        let familiarity = self.familiarity_for(&outputs);
        let mut waiting = Waiting::new(familiarity.map_or(0, |_| decoding.classes));
        let reranking = self.decoder.reranking();
        let mut block = reranking.map(|own| Block::new(simd, own, decoding.classes, rows.len()));
        let mut feature_reader = reranking
            .and_then(Reranking::features)
            .map(|_| Reader::new::<S>(features, "X", &self.scaling, None, rows.len()));
        let mut feature_buffer =
            zeros::<S, T>(simd, feature_reader.as_ref().map_or(0, Reader::buffer));
        // For each tile of the block, its first row, its number of rows, and those with no answer.
        let mut tiles = Vec::new();

        for first in rows.clone().step_by(lanes) {
            let count = lanes.min(rows.end - first);
            let place = first - rows.start;
            let is_last = first + count == rows.end;
            let scores = reader.read(simd, [first, count], buffer, scratch)?;
            let mut max_abs = reader.check(simd, scores, [first, count])?;
            if self.link != MarginLink::default() {
                self.link.apply::<S, T>(simd, scores);
                max_abs = lanes::max_abs::<S, T>(simd, scores);
            }
            let mut refused = reader.invalid;
            // Only a learned decoder has a second look, and reads its scores again.
            let (losses, top, scores) = match &self.decoder {
                Decoder::Loss(decoder) => {
                    let scratch = &mut scratch[..decoding.scratch];
                    let top = decoder.decode(simd, scores, max_abs, scratch, losses, every_class);
                    (&mut *losses, top, &[][..])
                }
                Decoder::Learned(decoder) => {
                    let top = decoder.decode(simd, scores, max_abs, scratch, losses);
                    (&mut *losses, top, &*scores)
                }
                Decoder::Logits(classes) => {
                    if !max_abs.is_finite().all_true() {
                        refused |= given::bound_logits::<S, T>(scores);
                    }
                    let (losses, top) = classes.decode::<S, T>(simd, scores, losses);
                    (losses, top, &[][..])
                }
                Decoder::Probabilities(classes) => {
                    let [invalid, zero] = given::check_probabilities::<S, T>(simd, scores);
                    let lane = invalid.trailing_zeros() as usize;
                    if lane < count && !outputs.rejects_invalid {
                        return Err(Error::NotProbabilities { row: first + lane });
                    }
                    refused |= invalid | zero;
                    let (losses, top) = classes.decode::<S, T>(simd, scores, losses);
                    (losses, top, &[][..])
                }
                Decoder::Passthrough(_) => {
                    if !outputs.table.is_empty() {
                        store(simd, scores, count, &mut outputs.table[place * decoding.columns..]);
                    }
                    continue;
                }
            };
            if let Some(block) = &mut block {
                let feature_tile = match &mut feature_reader {
                    Some(reader) => {
                        reader.read(simd, [first, count], &mut feature_buffer, scratch)?
                    }
                    None => &mut [],
                };
                block.push(simd, losses, &top, [scores, feature_tile], count);
                tiles.push((place, count, refused));
                if tiles.len() * lanes < block.capacity && !is_last {
                    continue;
                }
                block.finish(simd);
                for (tile, (place, count, refused)) in tiles.drain(..).enumerate() {
                    let losses = block.losses(tile);
                    let top = top_two::<S, T>(simd, losses);
                    let decoded = Decoded { losses, top, are_probabilities, refused };
                    self.rejector.decide(simd, decoded, scratch, &mut outputs, [place, count]);
                    if familiarity.is_some() {
                        waiting.push(place, &top.label.as_slice()[..count], refused);
                    }
                }
                block.clear();
            } else {
                let decoded = Decoded { losses, top, are_probabilities, refused };
                self.rejector.decide(simd, decoded, scratch, &mut outputs, [place, count]);
                if familiarity.is_some() {
                    waiting.push(place, &top.label.as_slice()[..count], refused);
                }
            }
            if let Some(Familiarity { summary, link }) = familiarity
                && (waiting.is_full() || is_last)
            {
                summary.measure(simd, features, &self.scaling, rows.start, &mut waiting)?;
                self.rejector.revise(simd, link, &waiting, &mut outputs);
            }
        }
        Ok(())
    }
}
