//! The loop that takes tiles of rows through the stages.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::columns::Columns;
use crate::compute::{Compute, take_front};
use crate::decision::{Confidence, Outputs, Rejector};
use crate::decoders::top_two::top_two;
use crate::decoders::{Decoder, LossDecoder};
use crate::error::{Error, Result, expect_size};
use crate::matrix::{Csr, Matrix, Order};
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant, max_abs, zeros};
use crate::simd::product::Product;
use crate::simd::tile::{MAX_LANES, load, store};

/// Nanoseconds of work between chances to be interrupted.
const WORK_PER_PART: usize = 20_000_000;

/// Rows of features, or of column scores for a model without [`Columns`].
#[derive(Debug, Clone, Copy)]
pub enum Input<'a, T> {
    /// All entries.
    Dense(Matrix<'a, T>),
    /// The entries that are not zero.
    Sparse(Csr<'a, T>),
}

impl<'a, T> From<Matrix<'a, T>> for Input<'a, T> {
    fn from(matrix: Matrix<'a, T>) -> Self {
        Self::Dense(matrix)
    }
}

impl<T: Real> Input<'_, T> {
    /// The number of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        match self {
            Self::Dense(matrix) => matrix.shape(),
            Self::Sparse(matrix) => [matrix.rows(), matrix.columns],
        }
    }
}

/// The stages from input to decision. One model may serve many threads at once.
#[derive(Debug, Clone)]
pub struct Model<T> {
    /// What is subtracted from each input column and the factor after that, or empty.
    scaling: Vec<[T; 2]>,
    columns: Option<Columns<T>>,
    decoder: Decoder<T>,
    rejector: Rejector<T>,
    /// The input's name in error messages.
    name: &'static str,
}

impl<T: Real> From<LossDecoder<T>> for Model<T> {
    /// Decodes column scores, with minus the least loss as confidence, and rejects nothing.
    fn from(decoder: LossDecoder<T>) -> Self {
        let rejector = Rejector::new(Confidence::Loss, 1.0, f64::NEG_INFINITY)
            .expect("the settings are valid");
        Self {
            scaling: Vec::new(),
            columns: None,
            decoder: Decoder::Loss(decoder),
            rejector,
            name: "scores",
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
        let needs = decoder.requirements();
        if needs.classes == 0 {
            return Err(Error::Empty { name: "classes" });
        }
        if let Some(columns) = &columns {
            expect_size("the learners", "columns", columns.count(), needs.columns)?;
        }
        rejector.check(needs.classes)?;
        Ok(Self { scaling: Vec::new(), columns, decoder, rejector, name: "X" })
    }

    /// Each column of the input becomes `(x - center) * factor` first.
    pub fn scaled(self, centers: &[f64], factors: &[f64]) -> Result<Self> {
        expect_size("centers", "entries", centers.len(), self.inputs())?;
        expect_size("factors", "entries", factors.len(), self.inputs())?;
        let scaling = centers
            .iter()
            .zip(factors)
            .map(|(&center, &factor)| [center, factor].map(T::of))
            .collect();
        Ok(Self { scaling, ..self })
    }

    /// The columns that the input must have.
    pub fn inputs(&self) -> usize {
        self.columns
            .as_ref()
            .map_or_else(|| self.decoder.requirements().columns, |columns| columns.features())
    }

    /// The entries in each row of the output table.
    pub fn classes(&self) -> usize {
        self.decoder.requirements().classes
    }

    /// About how many nanoseconds one thread takes for `rows` rows.
    pub fn work(&self, rows: usize) -> usize {
        let needs = self.decoder.requirements();
        let of_columns = self.columns.as_ref().map_or(0, |columns| columns.work());
        let operations =
            10 * self.inputs() + of_columns + needs.work + self.rejector.work(needs.classes);
        rows.saturating_mul(operations * size_of::<T>()) / 256
    }

    /// Decides every row of `input`.
    pub fn run(
        &self,
        input: Input<'_, T>,
        mut outputs: Outputs<'_, T>,
        compute: Compute,
    ) -> Result<()> {
        let ([rows, columns], width) = (input.shape(), self.classes());
        if columns != self.inputs() {
            let owner = if self.name == "X" { "model's input" } else { "code" };
            return Err(Error::Width {
                name: self.name,
                owner,
                found: columns,
                expected: self.inputs(),
            });
        }
        outputs.check(rows, width)?;
        let work = self.work(rows);
        let threads = compute.threads_for(work);
        // Several parts a thread even out a core that is slower or busy.
        let parts = (8 * threads - 7).max(work / WORK_PER_PART);
        let size = rows.div_ceil(parts).next_multiple_of(MAX_LANES).max(1);
        let parts = (0..rows)
            .step_by(size)
            .map(|start| (start..rows.min(start + size), outputs.take_rows(size, width)));
        let run = |(rows, outputs)| dispatch!(compute.level, simd => self.run_part(simd, &input, rows, outputs));
        compute.try_map(threads, parts, run).map(drop)
    }

    #[simd]
    fn run_part<S: Simd>(
        &self,
        simd: S,
        input: &Input<'_, T>,
        rows: Range<usize>,
        mut outputs: Outputs<'_, T>,
    ) -> Result<()> {
        let lanes = Lanes::<T, S>::LEN;
        let needs = self.decoder.requirements();
        let every_class = self.rejector.needs_every_class(&outputs);
        // Linear scores are computed row by row as they are loaded, for a few rows that would leave
        // most lanes idle, and for sparse rows if a zero adds nothing.
        let sparse = matches!(input, Input::Sparse(_));
        let by_row = if sparse {
            self.scaling.iter().all(|&[center, _]| center == T::default())
        } else {
            rows.len() <= lanes / 4
        };
        let loaded_by = self.columns.as_ref().and_then(Columns::as_linear).filter(|_| by_row);
        let (scaling, columns) = if loaded_by.is_some() {
            (&[][..], None)
        } else {
            (&self.scaling[..], self.columns.as_ref())
        };
        let width = if columns.is_some() { self.inputs() } else { needs.columns };
        let pitch = width.next_multiple_of(MAX_LANES);
        let mut expanded = vec![
            T::default();
            if sparse || loaded_by.is_some() {
                lanes.min(rows.len()) * pitch + lanes
            } else {
                0
            }
        ];
        let (room, of_columns) =
            columns.map_or((0, 0), |columns| (columns.padded_outputs(), columns.scratch()));
        let shared = of_columns.max(needs.scratch).max(self.rejector.scratch(needs.classes));
        let mut memory = zeros::<S, T>(simd, pitch + room + needs.classes + shared);
        let mut scratch = &mut memory[..];
        let [tile, computed, losses] =
            [pitch, room, needs.classes].map(|size| take_front(&mut scratch, size));
        let are_probabilities = matches!(self.decoder, Decoder::Probabilities(_));

        for first in rows.clone().step_by(lanes) {
            let count = lanes.min(rows.end - first);
            match (input, loaded_by) {
                (Input::Dense(matrix), None) => load(simd, matrix, [first, count], tile),
                _ => {
                    for (row, dense) in (first..first + count).zip(expanded.chunks_exact_mut(pitch))
                    {
                        self.expand(simd, input, row, loaded_by, dense)?;
                    }
                    load(
                        simd,
                        &Matrix::strided(&expanded, [count, width], Order::RowMajor, pitch)?,
                        [0, count],
                        tile,
                    );
                }
            }
            let mut scores = &mut tile[..width];
            for (value, &[center, factor]) in scores.iter_mut().zip(scaling) {
                *value = (*value - center) * factor;
            }
            if let Some(columns) = columns {
                // A linear score is not finite if a feature is not, but a kernel may hide that.
                if columns.as_linear().is_none() {
                    self.check(simd, scores, input, first, count)?;
                }
                columns.score(simd, scores, scratch, computed);
                scores = &mut computed[..needs.columns];
            }
            let largest = self.check(simd, scores, input, first, count)?;
            let place = [first - rows.start, count];
            let top = match &self.decoder {
                Decoder::Loss(decoder) => decoder.decode(
                    simd,
                    scores,
                    largest,
                    &mut scratch[..needs.scratch],
                    losses,
                    every_class,
                ),
                Decoder::Learned(decoder) => decoder.decode(simd, scores, largest, scratch, losses),
                Decoder::Passthrough(_) => {
                    if !outputs.table.is_empty() {
                        store(simd, scores, count, &mut outputs.table[place[0] * needs.columns..]);
                    }
                    continue;
                }
                Decoder::Logits(_) | Decoder::Probabilities(_) => {
                    if are_probabilities {
                        check_probabilities::<S, T>(simd, scores, first, count)?;
                    }
                    losses.iter_mut().zip(&*scores).for_each(|(loss, &score)| *loss = -score);
                    top_two::<S, T>(simd, losses)
                }
            };
            self.rejector.write(
                simd,
                (losses, top),
                are_probabilities,
                scratch,
                &mut outputs,
                place,
            );
        }
        Ok(())
    }

    /// Writes one row's scores if `linear` is given, and else a sparse row in full.
    #[simd]
    fn expand<S: Simd>(
        &self,
        simd: S,
        input: &Input<'_, T>,
        row: usize,
        linear: Option<&Product<T>>,
        dense: &mut [T],
    ) -> Result<()> {
        let scale = |(column, value): (usize, T)| {
            (
                column,
                self.scaling
                    .get(column)
                    .map_or(value, |&[center, factor]| (value - center) * factor),
            )
        };
        match (input, linear) {
            (Input::Sparse(matrix), Some(linear)) => {
                linear.apply_to_row(simd, matrix.row(row)?.map(scale), dense)
            }
            (Input::Dense(matrix), Some(linear)) => linear.apply_to_row(
                simd,
                (0..matrix.columns).map(|column| scale((column, matrix.get(row, column)))),
                dense,
            ),
            (Input::Sparse(matrix), None) => {
                dense.fill(T::default());
                matrix.row(row)?.for_each(|(column, value)| dense[column] += value);
            }
            (Input::Dense(_), None) => {}
        }
        Ok(())
    }

    /// The largest magnitude in each row of a tile, or the reason why it is not finite.
    #[inline(always)]
    fn check<S: Simd>(
        &self,
        simd: S,
        tile: &[Lanes<T, S>],
        input: &Input<'_, T>,
        first: usize,
        count: usize,
    ) -> Result<Lanes<T, S>> {
        let largest = max_abs::<S, T>(simd, tile);
        let lane = (!largest.is_finite()).to_bitmask().trailing_zeros() as usize;
        if lane >= count {
            return Ok(largest);
        }
        if let Input::Dense(matrix) = input {
            matrix.expect_finite(self.name, first..first + count)?;
        }
        Err(Error::Overflow { row: first + lane })
    }
}

#[inline(always)]
fn check_probabilities<S: Simd, T: Real>(
    simd: S,
    scores: &[Lanes<T, S>],
    first: usize,
    count: usize,
) -> Result<()> {
    let (mut total, mut least, mut most) = (constant::<S, T>(simd, 0.0), scores[0], scores[0]);
    for &score in scores {
        (total, least, most) = (total + score, least.min(score), most.max(score));
    }
    // Loose enough for probabilities that were rounded for storage, but not for logits.
    let odd = least.simd_lt(T::of(-1e-6))
        | most.simd_gt(T::of(1.001))
        | (total - T::of(1.0)).abs().simd_gt(T::of(0.1));
    match odd.to_bitmask().trailing_zeros() as usize {
        lane if lane < count => Err(Error::NotProbabilities { row: first + lane }),
        _ => Ok(()),
    }
}
