//! Greedy decoding of a batch. The device itself finds out when every row has ended.

mod kernels;
mod model;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use graph_runtime::blas::{self, Layout};
use graph_runtime::graph;
use graph_workspace::cli::{self, Options, report};

use crate::kernels::{choose, embed};
use crate::model::{END, VOCABULARY};

/// The most tokens that a row can have.
const ROOM: u32 = 64;
/// What a row holds after its end.
const PADDING: u32 = u32::MAX;

/// Continues a batch of prompts token by token, until every row has ended.
#[derive(Parser)]
#[command(name = "decode")]
struct Arguments {
    #[command(flatten)]
    options: Options,
    /// How many rows there are
    #[arg(long, default_value_t = 32, value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    batch: u32,
}

fn main() -> ExitCode {
    cli::exit(run(&Arguments::parse()))
}

fn run(&Arguments { ref options, batch }: &Arguments) -> Result<()> {
    let device = options.device()?;
    let embeddings = device.upload(&model::embeddings())?;
    let weights = device.upload(&model::output_weights())?;
    let per_row = Layout::new(batch as usize, VOCABULARY as usize);
    let per_token = Layout::new(VOCABULARY as usize, VOCABULARY as usize);

    let mut decode = graph!(|prompts: &[u32; batch], text: &mut [u32; batch * ROOM]| {
        let mut tokens = [END; batch];
        let mut hidden = [0.0; batch * VOCABULARY];
        let mut scores = [0.0; batch * VOCABULARY];
        copy(&mut tokens, &prompts);
        fill(&mut text, PADDING);

        let (mut steps, mut open_rows) = (0u32, batch);
        while open_rows > 0 && steps < ROOM {
            open_rows = 0;
            embed(batch, VOCABULARY, &embeddings, &tokens, &mut hidden);
            blas::gemm(1.0, &hidden, per_row, &weights, per_token.transposed(), 0.0, &mut scores);
            choose(
                batch,
                VOCABULARY,
                ROOM,
                END,
                &steps,
                &scores,
                &mut tokens,
                &mut text,
                &mut open_rows,
            );
            steps += 1;
        }
        steps
    })
    .build(&device)?;

    let starts: Vec<_> = (1..VOCABULARY).rev().cycle().step_by(5).take(batch as usize).collect();
    let prompts = device.upload(&starts)?;
    let mut text = device.zeros::<u32>(starts.len() * ROOM as usize)?;
    // The first run is not timed, as it also sets the graph up for these buffers.
    decode.run(&prompts, &mut text)?;
    let (steps, time) = options.time(|| decode.run(&prompts, &mut text))?;

    let (mut tokens, mut longest) = (0, 0);
    for (&prompt, row) in starts.iter().zip(text.to_vec()?.chunks(ROOM as usize)) {
        let said: Vec<_> = row.iter().copied().filter(|&token| token != PADDING).collect();
        let expected: Vec<_> = model::continuation(prompt).collect();
        ensure!(said == expected, "{prompt} is followed by {said:?}, and not by {expected:?}");
        (tokens, longest) = (tokens + said.len(), longest.max(said.len()));
    }
    ensure!(
        steps as usize == longest,
        "it took {steps} steps, but no row has over {longest} tokens"
    );

    report("steps", steps)?;
    report("tokens", tokens)?;
    Ok(report("time", time)?)
}
