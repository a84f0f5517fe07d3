//! What is set for a whole process: the environment's choices, and the subscriber to spans.

use std::sync::Mutex;

use graph_runtime::{Device, ErrorKind, Executor, Pass, Passes, Result};
use graph_workspace::child::{Child, in_child};
use tracing::span::{Attributes, Id};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::program::{counter, define};

/// Each span so far, as the names from the outermost to itself.
static SPANS: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Listener;

impl<S: tracing::Subscriber + for<'s> LookupSpan<'s>> Layer<S> for Listener {
    fn on_new_span(&self, _: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let scope = context.span_scope(id).unwrap().from_root();
        SPANS.lock().unwrap().push(scope.map(|span| span.name()).collect::<Vec<_>>().join("/"));
    }
}

on_each_device! {
    fn each_stage_has_a_span(open) {
        in_child(|| -> Result<()> {
            let subscriber = tracing_subscriber::registry().with(Listener);
            tracing::subscriber::set_global_default(subscriber).unwrap();
            let device = open()?;
            let mut graph = counter(&device)?;
            graph.run(3)?;
            graph.run(4)?;
            counter(&device)?;

            // The source is compiled once, and a run with the same arguments updates nothing.
            let mut expected = vec![
                "build", "build/compile", "build/instantiate", "run", "run/update", "run", "run",
                "run/update", "build", "build/instantiate", "run", "run/update",
            ];
            expected.retain(|span| device.stream().is_some() || !span.starts_with("build/"));
            assert_eq!(*SPANS.lock().unwrap(), expected);
            Ok(())
        });
    }
}

#[test]
fn the_environment_chooses_the_passes_unless_the_program_does() {
    let some = Passes::NONE.with(Pass::Guards).with(Pass::Unroll);
    for (text, meant, other) in [
        ("none", Passes::NONE, Passes::ALL),
        ("", Passes::ALL, Passes::NONE),
        ("guards, unroll", some, Passes::NONE),
    ] {
        Child::default().env("GRAPH_PASSES", text).run(|| -> Result<()> {
            let device = Device::host();
            let with = |passes| define(&device, 4)?.passes(passes).build(&device);
            let chosen = format!("{:?}", define(&device, 4)?.build(&device)?);
            assert_eq!(chosen, format!("{:?}", with(meant)?));
            assert_ne!(chosen, format!("{:?}", with(other)?));
            Ok(())
        });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_environment_chooses_the_executor_unless_the_program_does() {
    for (text, instantiations) in [("stepwise", 0), ("graph", 1)] {
        Child::default().env("GRAPH_EXECUTOR", text).run(|| -> Result<()> {
            let device = Device::first_gpu()?;
            assert_eq!(counter(&device)?.instantiations(), instantiations);
            let chosen = define(&device, 4)?.executor(Executor::Graph).build(&device)?;
            assert_eq!(chosen.instantiations(), 1);
            Ok(())
        });
    }
}

#[test]
fn a_choice_that_means_nothing_is_an_error() {
    for (variable, valid) in [("GRAPH_EXECUTOR", "`stepwise`"), ("GRAPH_PASSES", "unroll")] {
        Child::default().env(variable, "fastest").run(|| -> Result<()> {
            let error = counter(&Device::host()).unwrap_err();
            assert!(matches!(error.kind(), ErrorKind::Invalid { .. }), "{error}");
            for part in [variable, "`fastest`", valid] {
                assert!(error.to_string().contains(part), "{error}");
            }
            Ok(())
        });
    }
}
