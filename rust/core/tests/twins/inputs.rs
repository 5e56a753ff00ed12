//! Seeded inputs full of ties.

use demur_core::{Code, Compute, Csr, Level, Matrix, Order, Real};
use fastrand::Rng;
use proptest::test_runner::{Config, RngSeed};

pub fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// One `Compute` for each vector level.
pub fn levels() -> Vec<Compute> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let lower = [
        best.as_sse2().map(Level::Sse2),
        best.as_sse4_2().map(Level::Sse4_2),
        best.as_avx512().and(best.as_avx2()).map(Level::Avx2),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let lower = [None];
    lower
        .into_iter()
        .flatten()
        .chain([best])
        .map(|level| Compute::new(Some(2)).with_level(level))
        .collect()
}

pub fn code(rng: &mut Rng, classes: usize, columns: usize) -> Code {
    let zeros = [0.0, 0.0, 0.3, 0.8][rng.usize(..4)];
    let mut entry = || if rng.f64() < zeros { 0 } else { [-1, 1][rng.usize(..2)] };
    let mut entries: Vec<i8> = (0..classes * columns).map(|_| entry()).collect();
    if classes == columns {
        let one_vs_rest =
            (0..classes * columns).map(|place| if place % (columns + 1) == 0 { 1 } else { -1 });
        return Code::new(Matrix::row_major(&one_vs_rest.collect::<Vec<i8>>(), columns).unwrap())
            .unwrap();
    }
    for word in entries.chunks_mut(columns) {
        word[rng.usize(..columns)] = [-1, 1][rng.usize(..2)];
    }
    Code::new(Matrix::row_major(&entries, columns).unwrap()).unwrap()
}

pub fn uniform(rng: &mut Rng, len: usize) -> Vec<f64> {
    (0..len).map(|_| 2.0 * rng.f64() - 1.0).collect()
}

/// Quarters from -3 to 3, so that sums are exact and often tied.
pub fn quarters(rng: &mut Rng, len: usize) -> Vec<f64> {
    (0..len)
        .map(|_| if rng.u8(..20) == 0 { -0.0 } else { f64::from(rng.i8(-12..=12)) / 4.0 })
        .collect()
}

pub fn narrowed<T: Real>(values: &[f64]) -> Vec<T> {
    values.iter().map(|&value| T::of(value)).collect()
}

pub fn transposed<T: Copy>(rows: &[T], columns: usize) -> Vec<T> {
    (0..columns).flat_map(|column| rows.iter().skip(column).step_by(columns).copied()).collect()
}

/// Dense rows as a CSR matrix.
pub struct Sparse<T> {
    values: Vec<T>,
    indices: Vec<i32>,
    offsets: Vec<i32>,
    columns: usize,
}

impl<T: Real> Sparse<T> {
    pub fn of(entries: &[T], columns: usize) -> Self {
        let stored: Vec<usize> =
            (0..entries.len()).filter(|&place| entries[place].wide() != 0.0).collect();
        let start = |row: usize| stored.partition_point(|&place| place < row * columns) as i32;
        Self {
            values: stored.iter().map(|&place| entries[place]).collect(),
            indices: stored.iter().map(|&place| (place % columns) as i32).collect(),
            offsets: (0..=entries.len() / columns).map(start).collect(),
            columns,
        }
    }

    pub fn view(&self) -> Csr<'_, T> {
        let Self { values, indices, offsets, columns } = self;
        Csr { values, indices, offsets, columns: *columns }
    }
}

/// The same rows in both orders, packed and with NaN in the gaps between the lines.
pub struct Layouts<T> {
    shape: [usize; 2],
    buffers: Vec<(Vec<T>, Order, usize)>,
}

impl<T: Real> Layouts<T> {
    pub fn new(entries: &[T], columns: usize) -> Self {
        let rows = entries.len() / columns;
        let orders = [
            (Order::RowMajor, entries.to_vec(), columns),
            (Order::ColumnMajor, transposed(entries, columns), rows),
        ];
        let mut buffers = Vec::new();
        for (order, packed, length) in orders {
            let lines: Vec<&[T]> = packed.chunks(length.max(1)).collect();
            buffers.push((lines.join(&[T::of(f64::NAN); 3][..]), order, length + 3));
            buffers.push((packed, order, length));
        }
        Self { shape: [rows, columns], buffers }
    }

    pub fn views(&self) -> impl Iterator<Item = Matrix<'_, T>> {
        self.buffers.iter().map(|&(ref data, order, stride)| {
            Matrix::strided(data, self.shape, order, stride).unwrap()
        })
    }
}

#[track_caller]
pub fn assert_close<T: Real>(found: &[T], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (place, (found, expected)) in found.iter().zip(expected).enumerate() {
        let error = (found.wide() - expected).abs();
        assert!(error <= tolerance * expected.abs().max(1.0), "at {place}: {found} for {expected}");
    }
}
