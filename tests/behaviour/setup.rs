//! Runs one test under every executor, with the passes on and off.

use graph_runtime::{Definition, Device, Executor, Graph, Passes, Result};

/// One way to run a graph.
pub(crate) struct Setup {
    pub(crate) device: Device,
    pub(crate) executor: Executor,
    pub(crate) passes: Passes,
}

impl Setup {
    pub(crate) fn build<'a, P, O>(
        &self,
        definition: Definition<'a, P, O>,
    ) -> Result<Graph<'a, P, O>> {
        definition.executor(self.executor).passes(self.passes).shuffled(1).build(&self.device)
    }

    pub(crate) fn with_passes(&self, passes: Passes) -> Self {
        Self { device: self.device.clone(), passes, ..*self }
    }

    pub(crate) fn each(device: &Device, test: fn(&Self) -> Result<()>) -> Result<()> {
        let executors = if device.stream().is_some() {
            &[Executor::Graph, Executor::Stepwise][..]
        } else {
            &[Executor::Graph]
        };
        for &executor in executors {
            for passes in [Passes::ALL, Passes::NONE] {
                println!("on {device}, {executor:?}, passes on: {}", passes == Passes::ALL);
                test(&Self { device: device.clone(), executor, passes })?;
            }
        }
        Ok(())
    }
}

/// Makes two tests of each function: `name::host`, and `name::gpu`, which fails with no GPU.
///
/// After `alone;`, each `gpu` runs in a child. An open capture would make others' synchronizes fail.
macro_rules! everywhere {
    (alone; $($tests:tt)*) => {
        everywhere!(@|test: fn() -> _| { graph_workspace::child::in_child(test); Ok(()) }; $($tests)*);
    };
    (@$run:expr; $($(#[$meta:meta])* fn $name:ident($setup:ident) $body:block)*) => {$(
        $(#[$meta])*
        fn $name($setup: &$crate::setup::Setup) -> graph_runtime::Result<()> {
            $body;
            Ok(())
        }

        mod $name {
            use graph_runtime::{Device, Result};

            use $crate::setup::Setup;

            #[test]
            fn host() -> Result<()> {
                Setup::each(&Device::host(), super::$name)
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu() -> Result<()> {
                $run(|| Setup::each(&Device::first_gpu()?, super::$name))
            }
        }
    )*};
    ($($tests:tt)*) => {
        everywhere!(@|test: fn() -> _| test(); $($tests)*);
    };
}

/// Asserts that a result is an error of a kind that matches the pattern, and gives the error.
macro_rules! assert_fails {
    ($result:expr, $kind:pat $(if $guard:expr)?) => {
        match $result {
            Ok(_) => panic!("expected an error that matches `{}`", stringify!($kind)),
            Err(error) => {
                assert!(matches!(error.kind(), $kind $(if $guard)?), "another error: {error}");
                error
            }
        }
    };
}

/// As `everywhere!`, for what only a GPU can do.
macro_rules! on_a_gpu {
    ($($(#[$meta:meta])* fn $name:ident($setup:ident) $body:block)*) => {$(
        $(#[$meta])*
        #[test]
        #[ignore = "needs a GPU"]
        fn $name() -> graph_runtime::Result<()> {
            $crate::setup::Setup::each(&graph_runtime::Device::first_gpu()?, |$setup| {
                $body;
                Ok(())
            })
        }
    )*};
}

/// Asserts that an error points at a line of this file, `$file`, that has `$text` in it.
macro_rules! assert_points_at {
    ($error:expr, $file:literal, $text:expr) => {{
        let (error, text) = (&$error, $text);
        assert_eq!(error.location().file(), file!(), "{error}");
        let line = include_str!($file).lines().nth(error.location().line() as usize - 1);
        assert!(line.is_some_and(|line| line.contains(text)), "{error}: {line:?} lacks `{text}`");
    }};
}
