//! Calls one entry point of the core for each input. It may refuse, but it must not panic, and
//! what it returns must hold no NaN and no label out of range.
//!
//! Set `DEMUR_FUZZ_TRACE` when replaying an input to print the arguments that it stands for.
#![no_main]

mod decoding;
mod draw;
mod familiarity;
mod ranking;
mod training;

use draw::Draw;

const TARGETS: [fn(&mut Draw<'_>) -> demur_core::Result<()>; 26] = [
    decoding::model::<f32>,
    decoding::model::<f64>,
    decoding::model::<f32>,
    decoding::model::<f64>,
    ranking::roc::<f32>,
    ranking::roc::<f64>,
    ranking::bands::<f32>,
    ranking::bands::<f64>,
    ranking::curves::<f32>,
    ranking::curves::<f64>,
    ranking::trimmed::<f32>,
    ranking::trimmed::<f64>,
    training::code,
    training::machines,
    training::linear,
    training::prototypes,
    decoding::readings::<f32>,
    decoding::readings::<f64>,
    decoding::halves,
    familiarity::distances::<f32>,
    familiarity::distances::<f64>,
    ranking::tangents,
    training::searches::<f32>,
    training::searches::<f64>,
    training::hashes::<f32>,
    training::hashes::<f64>,
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut draw = Draw::new(bytes);
    let _refused = draw.pick(&TARGETS)(&mut draw);
});
