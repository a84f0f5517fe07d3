//! Matrix products: their checks, and the choice between cuBLAS and a parallel loop.

use super::call::Operation;
use super::layout::Sides;
use super::{MatrixElement, Onto};
use crate::builder::{Builder, Coefficient, Slice, SliceMut, Val};
use crate::error::ErrorKind;
use crate::ir::{Arg, Check, Expr, Known, Operand, Place};
use crate::libraries::sum::SummedBy;
use crate::libraries::{read, rows, write};
use crate::types::{BinaryOp, Const, Type};

/// The largest matrix whose `gemv` is a parallel loop. Up to here a launch costs more than the work.
const MOST_ELEMENTS: usize = 1 << 17;
/// The most terms that one thread adds in turn.
const MOST_STEPS: usize = 16;
const MOST_STEPS_OF_WARP: usize = 32 * MOST_STEPS;

/// How many products there are, and the elements from one left or right matrix to the next.
#[derive(Clone, Copy)]
pub(super) struct Batch {
    pub(super) count: Val<usize>,
    pub(super) strides: [Val<usize>; 2],
}

impl Batch {
    /// The elements that the batch spans of each operand, from those of one matrix.
    fn extents(self, g: &Builder<'_>, sizes: [Known; 3]) -> Option<[Known; 3]> {
        let [a, b, c] = g.edit(|state| Ok(sizes.map(|size| Val::new(state, size.into()))))?;
        let ([of_a, of_b], zero) = (self.strides, g.value(0));
        // What saturates is longer than any buffer.
        let extents = [(a, of_a), (b, of_b), (c, c)].map(|(size, stride)| {
            let last = g.saturating_mul(g.sub(self.count, g.value(1)), stride);
            // A matrix that all products share is there even if there are none.
            let has_none = g.and(g.eq(self.count, zero), g.ne(stride, zero));
            g.select(g.or(has_none, g.eq(size, zero)), zero, g.saturating_add(last, size))
        });
        before_launch(g, extents)
    }
}

fn before_launch(g: &Builder<'_>, values: [Val<usize>; 3]) -> Option<[Known; 3]> {
    let late = || {
        ErrorKind::invalid(
            "the count and the strides of a batch must be known before the launch, but the device decides one",
        )
    };
    g.edit(|state| {
        let [a, b, c] = values.map(|value| value.get(state)?.known().ok_or_else(late));
        Ok([a?, b?, c?])
    })
}

#[expect(clippy::many_single_char_names, reason = "they are those of BLAS")]
pub(super) fn append<T: MatrixElement>(
    g: &Builder<'_>,
    operation: Operation,
    batch: Option<Batch>,
    alpha: Coefficient<T::Compute>,
    [(a, left), (b, right)]: [(Slice<T>, Sides<Known>); 2],
    (beta, (c, ())): Onto<T, T::Compute>,
) -> Option<()> {
    let mut lens = g.edit(|state| {
        let sides @ [[rows, _], [_, columns]] =
            [left, right].map(|matrix| [matrix.rows(), matrix.columns()]);
        state.require(Check::Product(sides))?;
        Ok([sides[0], sides[1], [rows, columns]].map(|[rows, columns]| {
            state.precompute(Type::U64, Expr::Binary(BinaryOp::Mul, rows, columns))
        }))
    })?;
    let batch = match batch {
        Some(batch @ Batch { count, strides: [of_a, of_b] }) => {
            lens = batch.extents(g, lens)?;
            Some(before_launch(g, [count, of_a, of_b])?)
        }
        None => None,
    };
    let (args, places) = g.edit(|state| {
        let (mut places, lens) =
            ([a.get(state)?, b.get(state)?, c.get(state)?], lens.map(Operand::from));
        for (place, len) in places.iter_mut().zip(lens) {
            *place = state.require_len(*place, len)?;
        }
        let [a, b, c] = places;
        let args = [read(a), read(b), write(c), alpha.arg(state)?, beta.arg(state)?];
        Ok((args, std::array::from_fn(|at| Place { len: lens[at], ..places[at] })))
    })?;
    let [a, b, c] = places;
    let sides @ [_, terms, _] = [left.rows(), left.columns(), right.columns()];

    // cuBLAS skips a product over no terms, which must still scale `c`.
    if terms.constant().is_none_or(|terms| terms.word() == 0) {
        let (terms, len) = g.edit(|state| {
            state.begin_loops(operation.name(), &args[2..])?;
            Ok((Val::<usize>::new(state, terms.into()), Val::<usize>::new(state, c.len)))
        })?;
        let len = g.select(g.eq(terms, g.value(0)), len, g.value(0));
        let scaled =
            g.edit(|state| Ok(SliceMut::<T>::new(state, Place { len: len.get(state)?, ..c })))?;
        rows::scale(g, beta, scaled);
    }
    if sides.contains(&Known::count(0)) {
        return Some(());
    }
    let Some((summed_by, terms)) = as_loop(operation, left) else {
        let numbers = sides.into_iter().chain(batch.into_iter().flatten());
        let args = numbers.map(Arg::scalar).chain(args).collect();
        return g.edit(|state| operation.append::<T>(state, args));
    };

    let (a, x, y) = g.edit(|state| {
        state.begin_loops(operation.name(), &args)?;
        Ok((Slice::<T>::new(state, a), Slice::<T>::new(state, b), SliceMut::<T>::new(state, c)))
    })?;
    let (rows, terms) = (g.len(y), g.value(terms));
    let product = |row| {
        summed_by.sum(g, [g.value(0), terms], |k| {
            let (major, width, minor) =
                if left.transposed { (k, rows, row) } else { (row, terms, k) };
            let factors = [g.load(a, g.add(g.mul(major, width), minor)), g.load(x, k)];
            let [a, x] = factors.map(|factor| g.widened::<T, T::Compute>(factor));
            g.mul(a, x)
        })
    };
    // SAFETY: `a` and `x` have been checked not to overlap `y`.
    unsafe { rows::update(g, [alpha, beta], y, product) };
    Some(())
}

/// For a `gemv` that is known at build to be small, what sums a row and how many terms that has.
fn as_loop(operation: Operation, matrix: Sides<Known>) -> Option<(SummedBy, usize)> {
    let [rows, terms] =
        [matrix.rows(), matrix.columns()].map(|side| side.constant().map(Const::get::<usize>));
    let (rows, terms) = (rows?, terms?);
    // A warp's loads from a transposed matrix are not coalesced, and each takes a cycle of its SM.
    let is_strided = matrix.transposed && terms > 2 * MOST_STEPS;
    let most = if is_strided { MOST_ELEMENTS / 64 } else { MOST_ELEMENTS };
    let is_small = rows.saturating_mul(terms) <= most && terms <= MOST_STEPS_OF_WARP;
    let summed_by = if terms <= MOST_STEPS { SummedBy::Thread } else { SummedBy::Warp };
    (matches!(operation, Operation::Gemv { .. }) && is_small).then_some((summed_by, terms))
}
