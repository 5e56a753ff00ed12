//! From the rows of one strip to their losses.

use fearless_simd::prelude::*;

use super::Model;
use super::reader::Reader;
use crate::columns::MarginLink;
use crate::decision::Outputs;
use crate::decoders::top_two::TopTwo;
use crate::decoders::{Decoder, given};
use crate::error::{Error, Result};
use crate::real::Real;
use crate::simd::lanes::{self, Lanes};
use crate::simd::tile::tiles_of;

/// Room for the largest strip.
pub(super) struct Room<'a, 'b, S: Simd, T: Real> {
    pub reading: &'a mut [Lanes<T, S>],
    pub max_abs: &'a mut [Lanes<T, S>],
    pub losses: &'a mut [Lanes<T, S>],
    /// The stages run in turn, so they share it.
    pub scratch: &'b mut [Lanes<T, S>],
}

/// A decoded strip.
pub(super) struct Strip<'a, V> {
    /// The scores as the decoder leaves them, unless the losses took their place.
    pub scores: &'a [V],
    pub losses: &'a mut [V],
    /// A bit for each row that has no answer.
    pub refused: u128,
}

impl<T: Real> Model<T> {
    /// Reads and decodes `rows`, and replaces `tops` by theirs.
    #[inline(always)]
    pub(super) fn decode_strip<'a, S: Simd>(
        &self,
        simd: S,
        reader: &mut Reader<'_, T>,
        Room { reading, max_abs, losses, scratch }: Room<'a, '_, S, T>,
        rows @ [_, count]: [usize; 2],
        outputs: &Outputs<'_, T>,
        tops: &mut Vec<TopTwo<S, T>>,
    ) -> Result<Strip<'a, Lanes<T, S>>> {
        if self.reads_bare_logits()
            && self.rejector.decode_wide(
                simd,
                reader.input,
                rows,
                outputs,
                &mut reader.staged,
                tops,
            )
        {
            return Ok(Strip { scores: &[], losses: &mut [], refused: 0 });
        }
        let max_abs = &mut max_abs[..count.div_ceil(Lanes::<T, S>::LEN)];
        let losses = &mut losses[..max_abs.len() * self.classes()];
        let scores = reader.read(simd, rows, reading, scratch)?;
        let refused = self.screen(simd, reader, scores, max_abs, rows)?;
        tops.clear();
        match &self.decoder {
            Decoder::Loss(decoder) => {
                let every_class = self.rejector.needs_every_class(outputs);
                decoder.decode(simd, [scores, losses, scratch], max_abs, every_class, tops);
            }
            Decoder::Learned(decoder) => {
                decoder.decode(simd, [scores, losses, scratch], max_abs, tops)
            }
            Decoder::Logits(given) | Decoder::Probabilities(given) => {
                let losses = given.decode::<S, T>(simd, scores, losses, tops);
                return Ok(Strip { scores: &[], losses, refused });
            }
            Decoder::Passthrough(_) => {}
        }
        Ok(Strip { scores, losses, refused })
    }

    /// Whether the input's columns are the classes' logits, in order and with nothing to apply.
    fn reads_bare_logits(&self) -> bool {
        matches!(&self.decoder, Decoder::Logits(given) if given.is_in_order())
            && self.columns.is_none()
            && self.scaling.is_empty()
            && self.link == MarginLink::default()
    }

    /// Leaves a strip's scores as the decoder takes them, and writes each tile's largest magnitudes.
    ///
    /// It returns a bit for each row that has no answer.
    #[inline(always)]
    fn screen<S: Simd>(
        &self,
        simd: S,
        reader: &mut Reader<'_, T>,
        scores: &mut [Lanes<T, S>],
        max_abs: &mut [Lanes<T, S>],
        rows: [usize; 2],
    ) -> Result<u128> {
        let lanes = Lanes::<T, S>::LEN;
        let columns = self.decoder.requirements().columns;
        let mut refused = 0;
        for (number, own_rows @ [first, count]) in tiles_of(rows, lanes).enumerate() {
            let tile = &mut scores[number * columns..][..columns];
            let mut largest = reader.check(simd, tile, number, own_rows)?;
            if self.link != MarginLink::default() {
                self.link.apply::<S, T>(simd, tile);
                largest = lanes::max_abs::<S, T>(simd, tile);
            }
            max_abs[number] = largest;
            let unanswered = match self.decoder {
                Decoder::Logits(_) if !largest.is_finite().all_true() => {
                    given::bound_logits::<S, T>(tile)
                }
                Decoder::Probabilities(_) => {
                    let [invalid, zero] = given::check_probabilities::<S, T>(simd, tile);
                    let lane = invalid.trailing_zeros() as usize;
                    if lane < count && !reader.marks_invalid {
                        return Err(Error::NotProbabilities { row: first + lane });
                    }
                    invalid | zero
                }
                _ => continue,
            };
            refused |= u128::from(unanswered) << (number * lanes);
        }
        Ok(refused | reader.invalid)
    }
}
