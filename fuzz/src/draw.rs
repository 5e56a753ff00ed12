//! Arguments from the fuzzer's bytes.
//!
//! The bytes choose shapes, settings and a few values for each array. A seeded generator spreads
//! those over the array, so that a short input can stand for thousands of rows.

use std::fmt::Debug;
use std::sync::LazyLock;

use demur_core::{Batch, Code, Compute, Csr, Level, Matrix, Order, Real, Result};
use fastrand::Rng;

const EXTREMES: [f64; 20] = [
    0.0,
    0.5,
    1.0,
    5e-324,
    f64::MIN_POSITIVE,
    1e-160,
    1e-45,
    f32::MIN_POSITIVE as f64,
    1e-12,
    88.8,
    710.0,
    1e12,
    2e19,
    f32::MAX as f64,
    1e39,
    1e154,
    1e300,
    f64::MAX,
    f64::INFINITY,
    f64::NAN,
];

/// Prints a value when tracing, and passes it on.
pub fn trace<T: Debug>(name: &str, value: T) -> T {
    static TRACING: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("DEMUR_FUZZ_TRACE").is_some());
    if *TRACING {
        eprintln!("{name} = {value:?}");
    }
    value
}

pub fn assert_no_nan<T: Real>(name: &str, values: &[T]) {
    let place = values.iter().position(|value| value.wide().is_nan());
    assert_eq!(place, None, "{name} holds NaN");
}

pub fn assert_below(name: &str, labels: &[i64], count: usize) {
    let stray = labels.iter().find(|&&label| label as usize >= count);
    assert_eq!(stray, None, "{name} is not below {count}");
}

/// The memory behind a [`Matrix`].
#[derive(Debug)]
pub struct Dense<T> {
    data: Vec<T>,
    shape: [usize; 2],
    order: Order,
    stride: usize,
}

impl<T: Copy> Dense<T> {
    pub fn view(&self) -> Result<Matrix<'_, T>> {
        Matrix::strided(&self.data, self.shape, self.order, self.stride)
    }
}

/// The memory behind a [`Csr`].
#[derive(Debug)]
pub struct Sparse<T> {
    values: Vec<T>,
    indices: Vec<i32>,
    offsets: Vec<i32>,
    columns: usize,
}

impl<T> Sparse<T> {
    pub fn view(&self) -> Csr<'_, T> {
        let Self { values, indices, offsets, columns } = self;
        Csr { values, indices, offsets, columns: *columns }
    }
}

/// The memory behind a [`Batch`].
pub enum Rows<T> {
    Dense(Dense<T>),
    Sparse(Sparse<T>),
    Halves(Dense<u16>),
    /// Each column in an allocation of its own, as in a data frame.
    Frame(Vec<Vec<T>>),
}

impl<T: Real> Rows<T> {
    /// `lines` is room for the columns of a frame.
    pub fn view<'a>(&'a self, lines: &'a mut Vec<&'a [T]>) -> Result<Batch<'a, T>> {
        Ok(match self {
            Self::Dense(dense) => Batch::Dense(dense.view()?),
            Self::Sparse(sparse) => Batch::Sparse(sparse.view()),
            Self::Halves(halves) => Batch::Halves(halves.view()?),
            Self::Frame(columns) => {
                lines.extend(columns.iter().map(Vec::as_slice));
                Batch::Dense(Matrix::from_columns(lines)?)
            }
        })
    }
}

/// Once the bytes run out, every choice is the plainest one.
pub struct Draw<'a> {
    bytes: std::slice::Iter<'a, u8>,
    pub rng: Rng,
}

impl<'a> Draw<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let mut draw = Self { bytes: bytes.iter(), rng: Rng::with_seed(0) };
        draw.rng = Rng::with_seed(draw.byte().into());
        draw
    }

    pub fn byte(&mut self) -> u8 {
        self.bytes.next().copied().unwrap_or(0)
    }

    pub fn below(&mut self, count: usize) -> usize {
        usize::from(self.byte()) % count
    }

    pub fn flag(&mut self) -> bool {
        self.below(2) == 1
    }

    /// True seldom, for faults that end a call early.
    pub fn rare(&mut self) -> bool {
        self.byte() == 0xa5
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// The right size, and seldom a wrong one.
    pub fn about(&mut self, size: usize) -> usize {
        if self.rare() { self.below(size + 3) } else { size }
    }

    /// Mostly a few tiles, often a few strips, and sometimes enough for runs of buckets and threads.
    pub fn rows(&mut self) -> usize {
        match self.below(16) {
            0..11 => self.below(40),
            11..14 => 120 + self.below(256) * self.pick(&[1, 3]),
            14 => 2040 + self.below(256),
            _ => 2048 + 80 * self.below(256),
        }
    }

    pub fn compute(&mut self) -> Compute {
        let best = Level::new();
        #[cfg(target_arch = "x86_64")]
        let lower = self.pick(&[
            None,
            best.as_sse2().map(Level::Sse2),
            best.as_sse4_2().map(Level::Sse4_2),
            best.as_avx2().map(Level::Avx2),
        ]);
        #[cfg(not(target_arch = "x86_64"))]
        let lower = None;
        let compute = Compute::new(Some(1 + self.below(3))).with_level(lower.unwrap_or(best));
        if self.rare() { compute.with_interrupt(|| true) } else { compute }
    }

    pub fn float(&mut self) -> f64 {
        match self.below(4) {
            0 | 1 => 1.0 + f64::from(self.byte() as i8) / 16.0,
            2 => self.pick(&EXTREMES) * self.pick(&[1.0, -1.0]),
            _ => f64::from_le_bytes(std::array::from_fn(|_| self.byte())),
        }
    }

    /// Smooth, tied or nearly tied values, with some share of the fuzzer's own among them.
    pub fn floats(&mut self, count: usize) -> Vec<f64> {
        let kind = self.below(4);
        let share = self.pick(&[0.0, 0.0, 0.001, 0.3, 1.0]);
        let scale = if kind >= 2 { self.float() } else { 1.0 };
        let own: Vec<f64> = (0..=self.below(3)).map(|_| self.float()).collect();
        let rng = &mut self.rng;
        let value = |_| match kind {
            _ if rng.f64() < share => own[rng.usize(..own.len())],
            1 => f64::from(rng.i8(-2..=2)),
            3 => f64::from_bits(scale.to_bits() ^ rng.u64(..64)),
            _ => (2.0 * rng.f64() - 1.0) * scale,
        };
        (0..count).map(value).collect()
    }

    pub fn reals<T: Real>(&mut self, count: usize) -> Vec<T> {
        self.floats(count).into_iter().map(T::of).collect()
    }

    /// Half-precision floats, mostly finite so that the call gets past its checks.
    pub fn halves(&mut self, count: usize) -> Vec<u16> {
        let mask = self.pick(&[0xbfff, 0xfbff, 0x83ff, 0x3c00, 0xffff]);
        let mut halves: Vec<u16> = (0..count).map(|_| self.rng.u16(..) & mask).collect();
        self.spoil(&mut halves, &[0x7bff, 0x7c00, 0xfc00, 0x7e00]);
        halves
    }

    /// Values that are seldom negative, as weights and costs must be.
    pub fn magnitudes(&mut self, count: usize) -> Vec<f64> {
        let values = self.floats(count);
        if self.rare() { values } else { values.into_iter().map(f64::abs).collect() }
    }

    /// Fitted values, which the loader has checked to be finite before the core sees them.
    pub fn fitted(&mut self, count: usize) -> Vec<f64> {
        self.floats(count).into_iter().map(|x| if x.is_finite() { x } else { 0.0 }).collect()
    }

    pub fn fitted_one(&mut self) -> f64 {
        Some(self.float()).filter(|value| value.is_finite()).unwrap_or(1.0)
    }

    pub fn sample_weights(&mut self, rows: usize) -> Option<Vec<f64>> {
        let rows = self.about(rows);
        trace("sample_weight", self.flag().then(|| self.magnitudes(rows)))
    }

    pub fn bands(&mut self, count: usize) -> Vec<[f64; 2]> {
        let count = self.about(count);
        trace("bands", self.floats(2 * count).as_chunks().0.to_vec())
    }

    pub fn labels(&mut self, rows: usize, classes: usize) -> Vec<i64> {
        let rows = self.about(rows);
        let present = classes - self.below(classes);
        let mut labels: Vec<i64> = (0..rows).map(|_| self.rng.i64(0..present as i64)).collect();
        self.spoil(&mut labels, &[-1, classes as i64, i64::MIN, i64::MAX]);
        trace("labels", labels)
    }

    /// Seldom puts one of `faults` among the values.
    pub fn spoil<T: Copy>(&mut self, values: &mut [T], faults: &[T]) {
        if self.rare() && !values.is_empty() {
            values[self.below(values.len())] = self.pick(faults);
        }
    }

    /// Any layout, with gaps between the lines or with lines that overlap.
    pub fn dense<T: Copy + Debug>(
        &mut self,
        name: &str,
        shape: [usize; 2],
        fill: impl FnOnce(&mut Self, usize) -> Vec<T>,
    ) -> Dense<T> {
        let shape = shape.map(|size| self.about(size));
        let (order, line) =
            self.pick(&[(Order::RowMajor, shape[1]), (Order::ColumnMajor, shape[0])]);
        let stride = self.pick(&[line, line, line + 1, line + 13, line / 2]);
        let span = self.about(Matrix::<T>::span(shape, order, stride));
        let dense = Dense { data: fill(self, span), shape, order, stride };
        trace(name, &dense);
        dense
    }

    /// Rows with repeated and unsorted columns, and sometimes indices that point nowhere.
    pub fn sparse<T: Debug>(
        &mut self,
        name: &str,
        [rows, columns]: [usize; 2],
        fill: impl FnOnce(&mut Self, usize) -> Vec<T>,
    ) -> Sparse<T> {
        let mut indices = Vec::new();
        let mut offsets = vec![0];
        for _ in 0..rows {
            let stored = self.rng.usize(..=columns);
            indices.extend((0..stored).map(|_| self.rng.usize(..columns) as i32));
            offsets.push(indices.len() as i32);
        }
        let stored = self.about(indices.len());
        self.spoil(&mut indices, &[-1, columns as i32, i32::MIN, i32::MAX]);
        self.spoil(&mut offsets, &[-1, 0, stored as i32 + 1, i32::MIN, i32::MAX]);
        offsets.truncate(self.about(rows + 1));
        let columns = self.about(columns);
        trace(name, Sparse { values: fill(self, stored), indices, offsets, columns })
    }

    /// Rows in any form that a model reads.
    pub fn batch<T: Real + Debug>(
        &mut self,
        name: &str,
        shape @ [rows, columns]: [usize; 2],
        fill: impl FnOnce(&mut Self, usize) -> Vec<T>,
    ) -> Rows<T> {
        match self.below(6) {
            0..3 => Rows::Dense(self.dense(name, shape, fill)),
            3 => Rows::Sparse(self.sparse(name, shape, fill)),
            4 => Rows::Halves(self.dense(name, shape, Self::halves)),
            _ => {
                let values = fill(self, rows * columns);
                let column = |first| values.iter().skip(first).step_by(columns).copied().collect();
                let mut frame: Vec<Vec<T>> =
                    (0..self.about(columns).min(columns)).map(column).collect();
                if let Some(last) = frame.last_mut() {
                    last.truncate(self.about(rows));
                }
                Rows::Frame(trace(name, frame))
            }
        }
    }

    /// One-vs-one, one-vs-rest, or a random code with zeros, equal rows and one-sided columns.
    pub fn code(&mut self) -> Result<Code> {
        let [most_classes, most_columns] = self.pick(&[[4, 4], [4, 4], [8, 12], [40, 40]]);
        let classes = 1 + self.below(most_classes);
        let kind = self.below(5);
        if kind == 4 {
            return trace("code", one_vs_one(2 + classes % 12));
        }
        let one_vs_rest = kind == 3;
        let columns = if one_vs_rest { classes } else { 1 + self.below(most_columns) };
        let zeros = self.pick(&[0.0, 0.3, 0.9]);
        let entry = |place: usize| match place % columns == place / columns % columns {
            diagonal if one_vs_rest => 2 * i8::from(diagonal) - 1,
            false if self.rng.f64() < zeros => 0,
            _ => 2 * i8::from(self.rng.bool()) - 1,
        };
        let mut entries: Vec<i8> = (0..classes * columns).map(entry).collect();
        self.spoil(&mut entries, &[0, 2, i8::MIN, i8::MAX]);
        trace("code", Code::new(Matrix::row_major(&entries, columns)?))
    }
}

/// The pairs come in the order in which a coupling lists them.
fn one_vs_one(classes: usize) -> Result<Code> {
    let pairs = || (0..classes).flat_map(|later| (0..later).map(move |earlier| (later, earlier)));
    let row = |class| pairs().map(move |(a, b)| i8::from(class == a) - i8::from(class == b));
    let entries: Vec<i8> = (0..classes).flat_map(row).collect();
    Code::new(Matrix::row_major(&entries, pairs().count())?)
}
