//! Models of every kind of columns, decoder and rejector, on rows in every form.

use std::fmt::Debug;

use demur_core::{
    Batch, ClassColumns, ClassLosses, Code, Columns, Confidence, Coupling, Decoder, ExpectedCosts,
    Hinge, Input, Kernel, LearnedDecoder, LogProbability, Loss, LossDecoder, MarginLink, Model,
    Neighbourhood, Offsets, Outputs, Prototypes, Real, Rejector, Reranking, Result, SignedSum,
    Table, Term, Weights, band_sides, normalized_scores, widen_halves,
};

use crate::draw::{Draw, assert_below, assert_no_nan, trace};
use crate::familiarity::familiarity;

pub fn class_losses<T: Real>(draw: &mut Draw<'_>, code: Code) -> Result<ClassLosses<T>> {
    use Loss::*;
    let loss = draw.pick(&[Hinge, Hamming, Linear, Quadratic, Exponential, Logistic, Deviance]);
    let given;
    let weights = match draw.below(3) {
        0 => Weights::Nonzero,
        1 => Weights::Uniform,
        _ => {
            given = draw.dense("weights", [code.classes(), code.columns()], Draw::magnitudes);
            Weights::Given(given.view()?)
        }
    };
    let normalize = draw.flag();
    trace("losses", (loss, weights, normalize));
    ClassLosses::new(code, loss, weights, normalize)
}

fn loss_decoder<T: Real>(draw: &mut Draw<'_>, code: Code) -> Result<LossDecoder<T>> {
    let columns = draw.about(code.columns());
    let mut decoder = LossDecoder::new(class_losses(draw, code)?);
    if draw.flag() {
        decoder = decoder.with_bands(&draw.bands(columns))?;
    }
    match trace("reading", draw.pick(&["raw", "scaled", "sides", "erasure", "fill_twice"])) {
        "raw" => Ok(decoder),
        "scaled" => decoder.scaled(&trace("scales", draw.magnitudes(columns))),
        "sides" => Ok(decoder.hardened()),
        answers => Ok(decoder.of_answers(answers == "fill_twice")),
    }
}

fn coupling<T: Real>(draw: &mut Draw<'_>, code: &Code) -> Result<Coupling<T>> {
    let count = draw.about(code.classes() * (code.classes() - 1) / 2);
    let mut pairs: Vec<i32> = (0..count).map(|pair| (pair % code.columns()) as i32).collect();
    draw.spoil(&mut pairs, &[-1, code.columns() as i32, i32::MAX]);
    Coupling::new(code, trace("pairs", &pairs), trace("slope", draw.fitted_one()))
}

fn signed_sum<T: Real>(draw: &mut Draw<'_>, code: &Code) -> Result<SignedSum<T>> {
    let mut columns: Vec<i32> = (0..code.columns() as i32).filter(|_| draw.rng.bool()).collect();
    draw.spoil(&mut columns, &[-1, 0, code.columns() as i32, i32::MAX]);
    SignedSum::new(code, trace("summed", &columns), draw.flag().then(|| draw.fitted_one()))
}

fn prototypes<T: Real>(draw: &mut Draw<'_>, code: &Code) -> Result<Prototypes<T>> {
    let axes = 1 + draw.below(5);
    let classes = draw.about(code.classes());
    let mut counts: Vec<i32> = (0..classes).map(|_| draw.rng.i32(0..4)).collect();
    let points = counts.iter().sum::<i32>() as usize;
    draw.spoil(&mut counts, &[-1, i32::MIN, i32::MAX]);
    let projection = draw.dense("projection", [axes, code.columns()], Draw::fitted);
    let prototypes = draw.dense("prototypes", [points, axes], Draw::fitted);
    let offsets = trace("offsets", draw.fitted(axes));
    Prototypes::new(
        code,
        projection.view()?,
        &offsets,
        prototypes.view()?,
        trace("counts", &counts),
    )
}

fn learned_decoder<T: Real>(
    draw: &mut Draw<'_>,
    code: &Code,
    features: usize,
) -> Result<LearnedDecoder<T>> {
    let mut terms = Vec::new();
    for _ in 0..draw.below(5) {
        terms.push(match trace("term", draw.below(6)) {
            0 => Term::Hinge(Hinge::new(code)?),
            1 => Term::Coupling(coupling(draw, code)?),
            2 => Term::SignedSum(signed_sum(draw, code)?),
            3 => Term::Offsets(Offsets::new(code, &draw.fitted(code.classes()))?),
            4 => {
                let mut columns: Vec<i32> =
                    (0..code.classes()).map(|_| draw.below(code.columns()) as i32).collect();
                draw.spoil(&mut columns, &[-1, i32::MAX]);
                Term::LogProbability(LogProbability::new(code, &columns, draw.fitted_one())?)
            }
            _ => Term::Prototypes(prototypes(draw, code)?),
        });
    }
    let mix: Vec<f64> = (0..draw.about(terms.len())).map(|_| draw.fitted_one()).collect();
    let decoder =
        LearnedDecoder::new(code, trace("scale", draw.fitted_one()), terms, trace("mix", &mix))?;
    if !draw.flag() {
        return Ok(decoder);
    }
    let spaces = (0..draw.below(3))
        .map(|_| neighbourhood(draw, code, features))
        .collect::<Result<Vec<_>>>()?;
    let mix = trace("reranking", draw.fitted(spaces.len() + 1));
    let (size, depth) =
        trace("shortlist", (draw.pick(&[2, 3, 5, 8, 0, 1, usize::MAX]), draw.fitted_one()));
    decoder.with_reranking(Reranking::new(size, depth, spaces, &mix)?)
}

fn neighbourhood<T: Real>(
    draw: &mut Draw<'_>,
    code: &Code,
    features: usize,
) -> Result<Neighbourhood<T>> {
    let axes = 1 + draw.below(20);
    let of_features = draw.flag();
    let width = if of_features { features } else { code.columns() };
    let mut counts: Vec<i32> =
        (0..draw.about(code.classes())).map(|_| draw.rng.i32(0..20)).collect();
    let points = counts.iter().sum::<i32>() as usize;
    draw.spoil(&mut counts, &[-1, i32::MIN, i32::MAX]);
    let projection = draw.dense("projection", [axes, width], Draw::fitted);
    let prototypes = draw.dense("prototypes", [points, axes], Draw::reals::<f32>);
    let offsets = trace("offsets", draw.fitted(axes));
    let space = Neighbourhood::new(projection.view()?, &offsets, prototypes.view()?, &counts)?;
    if !of_features {
        return Ok(space);
    }
    let ordered = |draw: &mut Draw<'_>, count| {
        let mut values = draw.fitted(count);
        if !draw.rare() {
            for fences in values.as_chunks_mut::<3>().0 {
                fences.sort_by(f64::total_cmp);
                fences.swap(1, 2);
            }
        }
        values
    };
    space.of_features(draw.dense("fences", [width, 3], ordered).view()?)
}

/// Scores as the decoders read them.
pub fn readings<T: Real + Debug>(draw: &mut Draw<'_>) -> Result<()> {
    let shape = [draw.rows().min(2300), draw.below(20)];
    let scores = draw.dense("scores", shape, Draw::reals::<T>);
    let compute = draw.compute();
    if draw.flag() {
        let sides = band_sides(scores.view()?, &draw.bands(shape[1]), compute)?;
        assert!(sides.iter().all(|side| (-1..=1).contains(side)), "a side is not -1, 0 or 1");
    } else {
        let scale = trace("scale", draw.float());
        assert_no_nan("normalized", &normalized_scores(scores.view()?, scale, compute)?);
    }
    Ok(())
}

/// Vector instructions must widen as the bits say, whatever is left over at the end.
pub fn halves(draw: &mut Draw<'_>) -> Result<()> {
    let count = draw.rows() * draw.pick(&[1, 1, 1, 5]);
    let halves = trace("halves", draw.halves(count));
    let mut singles = vec![0.0; draw.about(count)];
    widen_halves(&halves, &mut singles, draw.compute())?;
    for (half, single) in halves.into_iter().zip(singles) {
        let fraction = f32::from(half & 0x3ff) / 1024.0;
        let magnitude = match half >> 10 & 31 {
            0 => fraction / 16384.0,
            31 if fraction == 0.0 => f32::INFINITY,
            31 => f32::NAN,
            exponent => (1.0 + fraction) * (1u32 << exponent) as f32 / 32768.0,
        };
        let expected = if half >> 15 == 1 { -magnitude } else { magnitude };
        assert!(
            single == expected || single.is_nan() && expected.is_nan(),
            "{half:#x} is {single}"
        );
    }
    Ok(())
}

fn columns<T: Real>(draw: &mut Draw<'_>, count: usize, features: usize) -> Result<Columns<T>> {
    let count = draw.about(count);
    let intercepts = trace("intercepts", draw.fitted(count));
    let kind = draw.pick(&["linear", "kernel", "few"]);
    if kind == "linear" {
        let coefficients = draw.dense("coefficients", [count, features], Draw::fitted);
        return Columns::linear(coefficients.view()?, &intercepts);
    }
    if kind == "few" {
        let mut used: Vec<i32> = (0..features as i32).filter(|_| draw.rng.bool()).collect();
        draw.spoil(&mut used, &[-1, 0, features as i32, i32::MAX]);
        let coefficients = draw.dense("coefficients", [count, used.len()], Draw::fitted);
        let features = draw.about(features);
        return Columns::linear_on_few(
            coefficients.view()?,
            &intercepts,
            trace("used", &used),
            features,
        );
    }
    let support = 1 + draw.below(12) * draw.pick(&[1, 1, 1, 25]);
    let radial = draw.flag();
    let distinct: [Kernel; 2] = std::array::from_fn(|_| {
        let gamma = draw.fitted_one();
        if radial != draw.rare() {
            Kernel::Rbf { gamma }
        } else {
            let degree = draw.pick(&[3, 0, 1, 2, 64, u32::MAX]);
            Kernel::Polynomial { gamma, coef0: draw.fitted_one(), degree }
        }
    });
    let kernels: Vec<_> = (0..draw.about(count)).map(|column| distinct[column % 2]).collect();
    let vectors = draw.dense("vectors", [support, features], Draw::fitted);
    let duals = draw.sparse("duals", [count, support], Draw::fitted);
    Columns::kernel_machines(vectors.view()?, duals.view(), trace("kernels", &kernels), &intercepts)
}

fn rejector<T: Real>(draw: &mut Draw<'_>, classes: usize) -> Result<Rejector<T>> {
    let kinds = [Confidence::Loss, Confidence::Margin, Confidence::Probability, Confidence::Odds];
    let (kind, temperature) = trace("rejector", (draw.pick(&kinds), draw.float().abs()));
    let answers = if draw.flag() { 1 } else { draw.about(classes) };
    let thresholds: Vec<f64> = (0..answers).map(|_| draw.float()).collect();
    let rejector = Rejector::new(kind, temperature, trace("thresholds", &thresholds))?;
    if draw.below(4) < 3 {
        return Ok(rejector);
    }
    let mut costs =
        ExpectedCosts::new(draw.dense("costs", [classes + 1, classes], Draw::fitted).view()?)?;
    if draw.flag() {
        let (depth, slope) = trace("recalibration", (draw.float().abs(), draw.fitted_one()));
        costs = costs.recalibrated(depth, slope, &trace("offsets", draw.fitted(classes)))?;
    }
    Ok(rejector.with_costs(costs))
}

fn class_columns(draw: &mut Draw<'_>, classes: usize) -> Result<ClassColumns> {
    let reversed: Vec<i32> = (0..draw.about(classes) as i32).rev().collect();
    ClassColumns::new(draw.about(classes), draw.flag().then_some(&reversed[..]))
}

fn assert_shortlists(shortlists: &[i64], length: usize, labels: &[i64]) {
    for (row, shortlist) in shortlists.chunks(length).enumerate() {
        let repeats = (1..length).any(|place| shortlist[..place].contains(&shortlist[place]));
        assert!(!repeats, "the shortlist {shortlist:?} of row {row} repeats a class");
        assert!(
            labels.get(row).is_none_or(|&label| label == shortlist[0]),
            "row {row} lists another label"
        );
    }
}

pub fn model<T: Real + Debug>(draw: &mut Draw<'_>) -> Result<()> {
    let code = draw.code()?;
    // Enough for more than one block of reranking and of familiarity.
    let rows = draw.rows().min(4500);
    let compute = draw.compute();
    let classes = code.classes();
    let width = code.columns();
    // With "both", the input is scores that were computed elsewhere from the features.
    let source = trace("source", draw.pick(&["scores", "features", "both"]));
    let own_features = 1 + draw.below(40);
    let kinds = ["loss", "loss", "loss", "learned", "learned", "logits", "probabilities", "none"];
    let kind = trace("decoder", draw.pick(&kinds));
    let width = if matches!(kind, "loss" | "learned") { width } else { classes };
    let features = if source == "scores" { width } else { own_features };
    let decoder = match kind {
        "loss" => Decoder::Loss(loss_decoder(draw, code)?),
        "learned" => Decoder::Learned(learned_decoder(draw, &code, features)?),
        "logits" => Decoder::Logits(class_columns(draw, classes)?),
        "probabilities" => Decoder::Probabilities(class_columns(draw, classes)?),
        _ => Decoder::Passthrough(draw.about(classes)),
    };
    let columns = (source == "features").then(|| columns(draw, width, features)).transpose()?;
    let mut model = Model::<T>::new(columns, decoder, rejector(draw, classes)?)?;
    // Only linear learners have a link, and their margins are finite.
    if source == "features" && draw.flag() {
        let link = MarginLink { log_sigmoid: draw.flag(), softmax: draw.flag() };
        model = model.with_link(trace("link", link));
    }
    if draw.below(3) == 2 {
        model = model.with_familiarity(familiarity(draw, [classes, features])?)?;
    }
    if draw.below(4) == 3 {
        let count = draw.about(model.inputs());
        let centers = if draw.flag() { draw.fitted(count) } else { vec![0.0; count] };
        model = model.scaled(trace("centers", &centers), &trace("factors", draw.fitted(count)))?;
    }

    let shape = [rows, model.inputs()];
    let classes = model.classes();
    let fill = |draw: &mut Draw<'_>, count| match kind {
        "probabilities" if draw.flag() => {
            let mut values = draw.magnitudes(count);
            for row in values.chunks_mut(classes) {
                let total: f64 = row.iter().sum();
                row.iter_mut().for_each(|value| *value /= total);
            }
            values.into_iter().map(T::of).collect()
        }
        _ => draw.reals(count),
    };
    let input = draw.batch("X", shape, fill);
    let features =
        (source == "both").then(|| draw.batch("features", [rows, features], Draw::reals));
    let [mut lines, mut feature_lines] = [Vec::new(), Vec::new()];
    let input = input.view(&mut lines)?;
    let features = features.as_ref().map(|rows| rows.view(&mut feature_lines)).transpose()?;

    let skipped = if draw.flag() { draw.byte() } else { 0 };
    let rows = draw.about(input.shape()[0]);
    let size = |output: u8| if skipped >> output & 1 == 1 { 0 } else { rows };
    let [mut label, mut runner_up] = [0, 1].map(|output| vec![0; size(output)]);
    let [mut loss, mut margin] = [2, 3].map(|output| vec![T::default(); size(output)]);
    let mut confidence = vec![0.0; size(4)];
    let mut rejected = vec![false; size(5)];
    let mut table = vec![T::default(); size(6) * classes];
    let mut unfamiliar = vec![false; size(7)];
    let shortlist_length = trace("top", draw.about(classes).min(draw.below(8)));
    let mut shortlists = vec![0; rows * shortlist_length];
    let outputs = Outputs {
        unfamiliar: &mut unfamiliar,
        shortlists: &mut shortlists,
        shortlist_length,
        rejects_invalid: trace("rejects_invalid", draw.flag()),
        label: &mut label,
        runner_up: &mut runner_up,
        loss: &mut loss,
        margin: &mut margin,
        confidence: &mut confidence,
        rejected: &mut rejected,
        table: &mut table,
        table_kind: trace(
            "table",
            draw.pick(&[Table::Losses, Table::Scores, Table::Probabilities]),
        ),
    };
    trace("float", std::any::type_name::<T>());
    match (input, features) {
        (Batch::Dense(matrix), None) => model.run(matrix.into(), outputs, compute),
        (Batch::Sparse(matrix), None) => model.run(Input::Sparse(matrix), outputs, compute),
        _ => model.run_with_features(input, features.unwrap_or(input), outputs, compute),
    }?;
    assert_below("a shortlist", &shortlists, classes);
    if kind != "none" && shortlist_length > 0 {
        assert_shortlists(&shortlists, shortlist_length, &label);
    }
    assert_below("label", &label, classes);
    assert_below("runner_up", &runner_up, classes);
    assert_no_nan("loss", &loss);
    assert_no_nan("margin", &margin);
    assert_no_nan("confidence", &confidence);
    assert_no_nan("table", &table);
    Ok(())
}
