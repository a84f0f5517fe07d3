//! Which passes run.

/// One of the optimisations. None changes what a graph computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pass {
    /// Rewrites kernels to leave at once on a flag. Unrolling and flattening are built on it.
    Guards,
    /// Makes several trips per round of a loop's node.
    Unroll,
    /// Turns a branch with short arms into guarded kernels, with no node of its own.
    Flatten,
    /// Lets a small kernel start while the one ahead of it still runs.
    EarlyLaunch,
    /// Folds constants, drops dead values, keeps loops over scalars inside one kernel, and merges
    /// scalar kernels across work that they do not depend on.
    Scalars,
    /// Has one node take in a parameter that many use, so that a new argument changes only that one.
    Arguments,
}

/// A set of [`Pass`]es.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Passes(u32);

impl Passes {
    /// Every pass, which is the default.
    pub const ALL: Self = Self(u32::MAX);
    /// No pass: the graph that one would write by hand.
    pub const NONE: Self = Self(0);

    /// These passes and `pass`.
    pub const fn with(self, pass: Pass) -> Self {
        Self(self.0 | 1 << pass as u32)
    }

    /// These passes but for `pass`.
    pub const fn without(self, pass: Pass) -> Self {
        Self(self.0 & !(1 << pass as u32))
    }

    /// Whether `pass` is one of them.
    #[must_use]
    pub const fn contains(self, pass: Pass) -> bool {
        self.0 & 1 << pass as u32 != 0
    }

    /// Reads `all`, `none`, or names such as `guards,unroll`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        text.split(',').try_fold(Self::NONE, |passes, name| {
            Some(match name.trim() {
                "all" => Self::ALL,
                "none" => passes,
                "guards" => passes.with(Pass::Guards),
                "unroll" => passes.with(Pass::Unroll),
                "flatten" => passes.with(Pass::Flatten),
                "early-launch" => passes.with(Pass::EarlyLaunch),
                "scalars" => passes.with(Pass::Scalars),
                "arguments" => passes.with(Pass::Arguments),
                _ => return None,
            })
        })
    }
}
