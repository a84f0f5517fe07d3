//! Loop unrolling: several guarded copies of the body in each iteration of a WHILE node.
//!
//! A copy that runs after the loop has ended still costs its skipped kernels. So that short loops
//! do not pay for long ones, the unroll factor ramps up: a few peeled iterations with no node, then
//! a node with a small factor, and a large factor only once the iterations so far have saved as
//! much time as that could waste.

use std::fmt;

use super::context::Context;
use super::{costs, lookahead, predicate};
use crate::error::{At, Result, Site};
use crate::ir::{BranchId, BranchKind, Expr, Instr, LabelId, Operand, SlotId, Stmt, limits};
use crate::opt::Pass;
use crate::types::{BinaryOp, Type};

/// Time budget for speculative iterations, in nanoseconds.
const SPECULATION_BUDGET: u64 = 5_000;
/// A body that costs more than this to skip is too long to gain much.
const MOST_TO_SKIP: u64 = 12_000;
/// The most time that the copies of the large factor may waste.
const LARGE_FACTOR_BUDGET: u64 = 64_000;
/// The unroll factor of a predicted loop. The remaining iterations run one by one.
const PREDICTED_FACTOR: u64 = 8;

#[derive(Clone, Copy)]
struct Ramp {
    /// Iterations before any node.
    peeled: u64,
    /// The unroll factor of the first node, and how many times at most that node iterates.
    small: Option<(u64, u64)>,
    /// The unroll factor from then on.
    large: u64,
}

impl Ramp {
    fn for_skip_cost(skip: u64) -> Self {
        let affordable =
            |done: u64| 1 + (SPECULATION_BUDGET + done * costs::SAVED_PER_ITERATION) / skip;
        let peeled = affordable(0).min(4);
        let large = (LARGE_FACTOR_BUDGET / skip).min(32);
        let small = affordable(peeled).clamp(2, 4);
        let times =
            (0..large * skip).find(|times| affordable(peeled + times * (small - 1)) >= large);
        Self { peeled, small: times.filter(|&times| times > 0).map(|times| (small, times)), large }
    }
}

#[derive(Clone, Copy)]
enum Strategy {
    Guarded(Ramp),
    /// For work that takes no guard, in a loop whose condition does not depend on that work.
    Predicted,
}

impl Strategy {
    fn copies(self) -> u64 {
        match self {
            Self::Guarded(Ramp { peeled, small, large }) => {
                peeled + small.map_or(0, |(factor, _)| factor) + large
            }
            // Each prediction copies the scalar statements again.
            Self::Predicted => 3 * PREDICTED_FACTOR,
        }
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Guarded(Ramp { peeled, small, large }) = *self else {
            return write!(
                f,
                "unrolled by {PREDICTED_FACTOR} with no guards, as its work does not decide its end"
            );
        };
        if peeled > 0 {
            write!(f, "peeled by {peeled}, then ")?;
        }
        match small {
            Some((factor, times)) => write!(
                f,
                "unrolled by {factor} for {} iterations, then by {large}, with guards",
                factor * times
            ),
            None => write!(f, "unrolled by {large}, with guards"),
        }
    }
}

pub(super) fn unroll(cx: &mut Context<'_>, body: &mut Vec<Stmt>) -> Result<()> {
    Unroller { cx, added: 0 }.sequence(body)
}

struct Unroller<'u, 'c> {
    cx: &'u mut Context<'c>,
    /// Statements that unrolling has added so far.
    added: usize,
}

/// One iteration of a loop, to be copied.
struct Iteration {
    label: LabelId,
    site: Site,
    flag: SlotId,
    branch: BranchId,
    body: Vec<Stmt>,
    /// `body` for all copies but one. Where their scalar code can share a kernel, it lacks the cancel
    /// and timeout polls, which would all come at the same moment.
    further: Vec<Stmt>,
}

impl Unroller<'_, '_> {
    fn sequence(&mut self, stmts: &mut Vec<Stmt>) -> Result<()> {
        if !Stmt::contain_loop(stmts) {
            return Ok(());
        }
        for mut stmt in std::mem::take(stmts) {
            if stmt.is_bulk() || self.cx.is_scalar(&stmt) {
                stmts.push(stmt);
                continue;
            }
            stmt.bodies_mut().iter_mut().try_for_each(|body| self.sequence(body))?;
            match stmt {
                Stmt::Loop { label, flag: Some(flag), body } => {
                    self.replace_loop(label, flag, body, stmts)?;
                }
                _ => stmts.push(stmt),
            }
        }
        Ok(())
    }

    fn replace_loop(
        &mut self,
        label: LabelId,
        flag: SlotId,
        body: Vec<Stmt>,
        out: &mut Vec<Stmt>,
    ) -> Result<()> {
        let site = self.cx.plan.labels[label].site;
        let strategy = match self.choose(label, &body) {
            Ok(strategy) => strategy,
            Err(why) => {
                self.cx.remarks.add(site, format!("loop: not unrolled, as {why}"));
                out.push(Stmt::repeat_while(label, flag, body));
                return Ok(());
            }
        };
        self.cx.remarks.add(site, format!("loop: {strategy}"));
        let copies = usize::try_from(strategy.copies()).unwrap_or(usize::MAX);
        Stmt::each(&body, &mut |_| self.added += copies);
        limits::UNROLLED.check(self.added).at(site)?;

        let mut further = body.clone();
        if lookahead::is_predictable(self.cx.plan, &body) {
            self.drop_polls(&mut further);
        }
        let branch = self.cx.plan.branch(BranchKind::Iteration, site);
        let iteration = Iteration { label, site, flag, branch, body, further };
        match strategy {
            Strategy::Guarded(Ramp { peeled, small, large }) => {
                let peel = |_| Stmt::when(branch, flag, iteration.further.clone());
                out.extend((0..peeled).map(peel));
                if let Some((factor, times)) = small {
                    self.bounded_loop(&iteration, factor, times, out);
                }
                out.push(Stmt::repeat_while(label, flag, iteration.unrolled(large)));
            }
            Strategy::Predicted => {
                self.predicted_loop(&iteration, out);
                out.push(Stmt::repeat_while(label, flag, iteration.body));
            }
        }
        Ok(())
    }

    fn choose(&mut self, label: LabelId, body: &[Stmt]) -> Result<Strategy, String> {
        if !self.cx.passes.contains(Pass::Unroll) {
            return Err("the unroll pass is off".to_owned());
        }
        if let Some(factor) = self.cx.plan.labels[label].unroll {
            return Ok(Strategy::Guarded(Ramp { peeled: 0, small: None, large: factor as u64 }));
        }
        let is_node_loop = |stmt: &Stmt| {
            matches!(stmt, Stmt::Loop { flag: Some(_), .. }) && !self.cx.is_scalar(stmt)
                || self.cx.region(stmt).is_some_and(|region| region.repeats)
        };
        if body.iter().any(|stmt| stmt.any(&is_node_loop)) {
            return Err("its inner loop takes most of its time".to_owned());
        }
        match predicate::skip(self.cx, body) {
            // The test between two iterations is a kernel even where the body ends in none.
            Ok(skip @ ..=MOST_TO_SKIP) => {
                Ok(Strategy::Guarded(Ramp::for_skip_cost(skip.max(2 * costs::SKIPPED_KERNEL))))
            }
            _ if lookahead::is_predictable(self.cx.plan, body) => Ok(Strategy::Predicted),
            Ok(_) => Err("its body is too long to gain from it".to_owned()),
            Err(why) => Err(why),
        }
    }

    /// A loop of unguarded copies, which goes on while a prediction shows that all of them will run.
    fn predicted_loop(&mut self, iteration: &Iteration, out: &mut Vec<Stmt>) {
        let &Iteration { label, site, flag, branch, ref body, ref further } = iteration;
        let later = PREDICTED_FACTOR - 1;
        let (predict, all_run) =
            lookahead::predict(self.cx.plan, further, (flag, branch, site), later);
        let mut copies: Vec<_> = (0..later).flat_map(|_| further.clone()).collect();
        copies.extend(body.iter().chain(&predict).cloned());
        out.extend(predict);
        out.push(Stmt::repeat_while(label, all_run, copies));
    }

    /// `for _ in 0..times { if !flag { break } /* factor copies */ }`
    fn bounded_loop(
        &mut self,
        iteration: &Iteration,
        factor: u64,
        times: u64,
        out: &mut Vec<Stmt>,
    ) {
        let (left, more) = (self.cx.plan.slot(Type::U64), self.cx.plan.slot(Type::Bool));
        let assign = |to, expr| Stmt::Scalar(Instr::Assign(to, expr), iteration.site);
        let mut body = iteration.unrolled(factor);
        body.extend([
            assign(left, Expr::Binary(BinaryOp::Sub, left.into(), Operand::of(1u64))),
            assign(more, Expr::Binary(BinaryOp::Ne, left.into(), Operand::of(0u64))),
            assign(more, Expr::Binary(BinaryOp::And, more.into(), iteration.flag.into())),
        ]);
        out.extend([
            assign(left, Expr::Copy(Operand::of(times))),
            assign(more, Expr::Copy(iteration.flag.into())),
            Stmt::repeat_while(iteration.label, more, body),
        ]);
    }

    fn drop_polls(&self, stmts: &mut Vec<Stmt>) {
        stmts.retain_mut(|stmt| {
            let Stmt::Branch { id, arms, .. } = stmt else { return true };
            for arm in arms.iter_mut() {
                self.drop_polls(arm);
            }
            self.cx.plan.branches[*id].kind != BranchKind::Poll
        });
    }
}

impl Iteration {
    /// `factor` copies. The first needs no guard, as its node has just tested the flag.
    fn unrolled(&self, factor: u64) -> Vec<Stmt> {
        let mut copies = self.body.clone();
        copies
            .extend((1..factor).map(|_| Stmt::when(self.branch, self.flag, self.further.clone())));
        copies
    }
}
