/// Everything that a call into this crate can refuse.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("{name} has {found} {unit}, but {expected} are needed")]
    Shape { name: &'static str, unit: &'static str, found: usize, expected: usize },
    #[error("{name} has {found} {unit}, over the limit of {limit}")]
    TooLarge { name: &'static str, unit: &'static str, found: usize, limit: usize },
    #[error("{name} has {found} columns, but the {owner} has {expected}")]
    Width { name: &'static str, owner: &'static str, found: usize, expected: usize },
    #[error("{name} is empty; give at least one row and one column")]
    Empty { name: &'static str },
    #[error("{name} is NaN or infinite at row {row}, column {column}; drop or fill that value")]
    NotFinite { name: &'static str, row: usize, column: usize },
    #[error("{name} is NaN or infinite at row {row}; drop or fill that value")]
    NotFiniteRow { name: &'static str, row: usize },
    #[error("the scores of row {row} of X overflow; scale the features, or pass float64")]
    Overflow { row: usize },
    #[error(
        "row {row} of X does not hold probabilities (each in [0, 1], summing to 1); \
         for logits set scores=\"logits\", and for independent probabilities p, as from sigmoids, \
         pass 2p - 1 to ECOCClassifier(\"precomputed\", code=\"ovr\")"
    )]
    NotProbabilities { row: usize },
    #[error("X is not a valid CSR matrix: an index of row {row} is out of range")]
    SparseIndex { row: usize },
    #[error("code holds {value} at row {row}, column {column}; entries must be -1, 0 or 1")]
    CodeEntry { row: usize, column: usize, value: i8 },
    #[error("row {row} of code is all zero; give that class a sign in some column")]
    ZeroCodeRow { row: usize },
    #[error(
        "found no code that tells {classes} classes apart in {columns} columns; \
         raise n_columns or lower the share of zeros"
    )]
    CodeTooShort { classes: usize, columns: usize },
    #[error("y holds {value} at row {row}; it must be a row number of the code, 0 to {}", classes.saturating_sub(1))]
    UnknownLabel { row: usize, value: i64, classes: usize },
    #[error("y_true needs both a positive and a negative row with weight above 0")]
    OneSided,
    #[error(
        "sample_weight is {value} at row {row}; weights must be finite and not negative, \
         and 0 drops a row"
    )]
    SampleWeight { row: usize, value: f64 },
    #[error("sample_weight is zero for every row; give some row a weight above zero")]
    NoWeight,
    #[error("weights is {value} at row {row}, column {column}; it must be finite and not negative")]
    DecodingWeight { row: usize, column: usize, value: f64 },
    #[error(
        "the largest entry in row {row} of weights is {value}; it must be above 0, \
         and between 1e-12 and 1e12 unless normalized"
    )]
    DecodingWeightScale { row: usize, value: f64 },
    #[error("bands is NaN for column {column}; an open end is written as infinity")]
    Band { column: usize },
    #[error("{name} is {value}, but it must be {requirement}")]
    Parameter { name: &'static str, value: f64, requirement: &'static str },
    #[error("curve {curve} needs rates between 0 and 1, with its reject rates rising")]
    Curve { curve: usize },
    #[error("interrupted")]
    Interrupted,
    #[error("unknown {name} {value:?}; choose one of {choices}")]
    Choice { name: &'static str, value: String, choices: &'static str },
}

impl Error {
    /// The same error for input that is a block of a larger batch, starting at row `first`.
    pub fn in_block(mut self, first: usize) -> Self {
        if let Self::NotFinite { row, .. }
        | Self::Overflow { row }
        | Self::NotProbabilities { row }
        | Self::SparseIndex { row } = &mut self
        {
            *row += first;
        }
        self
    }
}

/// The result of a call into this crate.
pub type Result<T> = std::result::Result<T, Error>;

pub(crate) fn expect_size(
    name: &'static str,
    unit: &'static str,
    found: usize,
    expected: usize,
) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::Shape { name, unit, found, expected }) }
}

pub(crate) fn expect_at_most(
    name: &'static str,
    unit: &'static str,
    found: usize,
    limit: usize,
) -> Result<()> {
    if found <= limit { Ok(()) } else { Err(Error::TooLarge { name, unit, found, limit }) }
}

/// Checks that every value passes `test`; `requirement` completes "it must be ...".
pub(crate) fn expect_all(
    name: &'static str,
    values: &[f64],
    requirement: &'static str,
    test: impl Fn(f64) -> bool,
) -> Result<()> {
    match values.iter().find(|&&value| !test(value)) {
        Some(&value) => Err(Error::Parameter { name, value, requirement }),
        None => Ok(()),
    }
}
