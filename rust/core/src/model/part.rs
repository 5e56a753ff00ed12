//! One thread's rows, strip by strip through the stages.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::Model;
use super::reader::Reader;
use super::strip::{Room, Strip};
use crate::batch::Batch;
use crate::compute::take_front;
use crate::decision::{Decoded, Outputs};
use crate::decoders::top_two::push_top_twos;
use crate::decoders::{Block, Decoder, Reranking};
use crate::error::Result;
use crate::familiarity::{Familiarity, Waiting};
use crate::real::Real;
use crate::simd::lanes::{Lanes, zeros};
use crate::simd::tile::{MAX_STRIP_ROWS, store};

/// A strip's features, scores and losses take at most this many bytes, or else it is one tile.
///
/// With few classes, a stage has too little to do in one tile to hide its own start and latency.
/// But a longer strip is loaded in a burst that outruns the memory.
const STRIP_BYTES: usize = 8 << 10;

impl<T: Real> Model<T> {
    /// Decides `rows`. The first place of `outputs` is for the first of those.
    #[simd]
    pub(super) fn run_part<S: Simd>(
        &self,
        simd: S,
        [input, features]: [&Batch<'_, T>; 2],
        rows: Range<usize>,
        mut outputs: Outputs<'_, T>,
    ) -> Result<()> {
        let lanes = Lanes::<T, S>::LEN;
        let decoding = self.decoder.requirements();
        let classes = decoding.classes;
        let columns = self.columns.as_ref();
        let mut reader =
            Reader::new::<S>(input, self.names.input, &self.scaling, columns, rows.len());
        reader.marks_invalid = outputs.rejects_invalid;
        reader.takes_minus_infinity = columns.is_none()
            && matches!(self.decoder, Decoder::Logits(_) | Decoder::Passthrough(_));
        let fitting = STRIP_BYTES / ((reader.buffer(1) + classes) * size_of::<Lanes<T, S>>());
        let tiles = fitting.min(MAX_STRIP_ROWS.min(rows.len()).div_ceil(lanes)).max(1);

        let reranking = self.decoder.reranking();
        let mut block = reranking.map(|own| Block::new(simd, own, classes, rows.len(), tiles));
        let mut feature_reader = reranking
            .and_then(Reranking::features)
            .map(|_| Reader::new::<S>(features, "X", &self.scaling, None, rows.len()));
        let familiarity = self.familiarity_for(&outputs);
        let mut waiting = Waiting::new(familiarity.map_or(0, |_| classes));
        // For each strip that is decoded but not decided, its rows, and those with no answer.
        let mut pending = Vec::new();
        let mut tops = Vec::with_capacity(tiles);

        let scratch =
            reader.scratch().max(decoding.scratch).max(self.rejector.scratch(classes, tiles));
        let of_features = feature_reader.as_ref().map_or(0, |reader| reader.buffer(tiles));
        let sizes = [reader.buffer(tiles), of_features, tiles, tiles * classes, scratch];
        let mut memory = zeros::<S, T>(simd, sizes.iter().sum());
        let mut rest = &mut memory[..];
        let [reading, feature_buffer, max_abs, losses, scratch] =
            sizes.map(|size| take_front(&mut rest, size));

        for first in rows.clone().step_by(tiles * lanes) {
            let count = (tiles * lanes).min(rows.end - first);
            let is_last = first + count == rows.end;
            let place = first - rows.start;
            let room = Room { reading, max_abs, losses, scratch };
            let Strip { scores, mut losses, refused } =
                self.decode_strip(simd, &mut reader, room, [first, count], &outputs, &mut tops)?;
            if let Decoder::Passthrough(_) = self.decoder {
                let table = take_front(&mut outputs.table, count * classes);
                for (tile, table) in scores.chunks(classes).zip(table.chunks_mut(lanes * classes)) {
                    store(simd, tile, table.len() / classes, table);
                }
                continue;
            }
            pending.push(([place, count], refused));
            if let Some(block) = &mut block {
                let features = match &mut feature_reader {
                    Some(reader) => reader.read(simd, [first, count], feature_buffer, &mut [])?,
                    None => &mut [],
                };
                block.push(simd, [losses, scores, features], &tops, count);
                if !(block.is_full() || is_last) {
                    continue;
                }
                losses = block.finish(simd);
            }

            for (own_rows @ [place, count], refused) in pending.drain(..) {
                let losses = take_front(&mut losses, count.div_ceil(lanes) * classes);
                if reranking.is_some() {
                    tops.clear();
                    push_top_twos::<S, T>(simd, losses, classes, &mut tops);
                }
                if familiarity.is_some() {
                    waiting.push(&tops, [place, count], refused);
                }
                let are_probabilities = matches!(self.decoder, Decoder::Probabilities(_));
                let decoded =
                    Decoded { classes, losses, tops: &mut tops, are_probabilities, refused };
                self.rejector.decide(simd, decoded, scratch, &mut outputs, own_rows);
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
