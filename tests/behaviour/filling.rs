//! Graphs with a constant fill whose node a later run has to update, and so must be no memset.
//! `tests/failure` runs them too.

use graph_runtime::{Definition, Pass, Passes, graph};

/// The elements of a buffer that is large enough for its storage to be shared.
pub(crate) const LARGE: usize = 1 << 14;

/// Neither a guard nor PDL makes a kernel of the fill.
pub(crate) const PASSES: Passes = Passes::NONE.with(Pass::Memory);

/// Gives 7, or fails if its argument is over 4.
pub(crate) fn after_a_check() -> Definition<'static, (usize,), u32> {
    graph!(|end: usize| {
        let mut x = [0u32; 4];
        let mut found = 0;
        if x[0] == 0 {
            fill(&mut x[..end], 1);
            let sevens = [7u32; 4];
            copy(&mut x, &sevens);
            found = x[3];
        }
        found
    })
}

/// Gives 7. Its first buffer moves when its second, which has the same storage, grows.
pub(crate) fn before_a_longer_tenant() -> Definition<'static, (usize,), u32> {
    graph!(|len: usize| {
        let mut x = [0u32; 1];
        let sevens = [7u32; LARGE];
        copy(&mut x, &sevens[LARGE - 1..]);
        let later = [x[0]; len + 1];
        copy(&mut x, &later[len..]);
        x[0]
    })
}
