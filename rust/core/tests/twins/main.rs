//! Every kernel against a naive twin, at every vector level that this CPU has.

mod codes;
mod columns;
mod decoding;
mod inputs;
mod learned;
mod ranking;
mod svm;
