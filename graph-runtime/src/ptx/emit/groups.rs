//! Runs the iterations of a short inner loop, such as that over a sparse row, eight at a time.
//!
//! A group runs each statement for all its iterations, so their loads are in flight together. It
//! changes nothing until its end. If one of its iterations would jump, the plain loop takes over.

use super::kernel::Label;
use super::translator::{Registers, Translator};
use super::value::Register;
use crate::ir::{Expr, Instr, LabelId, Operand, Plan, SlotId, Stmt};
use crate::types::{BinaryOp, Const, UnaryOp};

const GROUP: u64 = 8;
const MOST_STATEMENTS: usize = 32;

/// `for counter in next..end { body }`, where `body` loads, computes, and may jump.
struct Counted<'s> {
    counter: SlotId,
    next: SlotId,
    end: Operand,
    body: &'s [Stmt],
}

impl<'s> Counted<'s> {
    /// Recognizes the statements of the loop `label`, as the builder writes them for a range.
    fn of(plan: &Plan, label: LabelId, stmts: &'s [Stmt]) -> Option<Self> {
        let ([test, _, leave, take, _], body) = stmts.split_first_chunk()?;
        let (
            &Stmt::Scalar(Instr::Assign(_, Expr::Binary(BinaryOp::Lt, next, end)), _),
            &Stmt::Scalar(take, _),
        ) = (test, take)
        else {
            return None;
        };
        let counter = take.result().filter(|&counter| {
            plan.counters.contains_key(&counter) && take == Instr::copy(counter, next)
        })?;
        let is_load = |stmt: &Stmt| matches!(stmt, Stmt::Scalar(Instr::Load(..), _));
        let is_plain = |stmt: &Stmt| {
            is_load(stmt)
                || matches!(stmt, Stmt::Scalar(Instr::Assign(..), _))
                || exit_of(stmt).is_some()
        };
        let fits =
            body.len() <= MOST_STATEMENTS && body.iter().all(is_plain) && body.iter().any(is_load);
        (fits && exit_of(leave)?.1 == label).then_some(Self {
            counter,
            next: next.slot()?,
            end,
            body,
        })
    }

    /// How many statements at the start of the body need nothing of an earlier iteration.
    fn independent(&self) -> usize {
        let result =
            |stmt: &Stmt| if let Stmt::Scalar(instr, _) = stmt { instr.result() } else { None };
        let is_carried = |position: usize, operand: Operand| {
            let is_set_by = |stmts: &[Stmt]| {
                stmts.iter().any(|stmt| result(stmt).is_some_and(|to| operand == to.into()))
            };
            is_set_by(&self.body[position..]) && !is_set_by(&self.body[..position])
        };
        let depends = |(position, stmt): (usize, &Stmt)| match *stmt {
            Stmt::Scalar(instr, _) => {
                instr.operands().into_iter().any(|operand| is_carried(position, operand))
            }
            _ => exit_of(stmt).is_some_and(|(jumps, _)| is_carried(position, jumps)),
        };
        self.body.iter().enumerate().position(depends).unwrap_or(self.body.len())
    }
}

/// One iteration of a group.
struct Iteration {
    /// Whether it is before the end of the loop. If not, it idles with the index of the last one.
    exists: Register,
    /// The slots that it has set.
    own: Registers,
}

/// What an idle iteration does with loads and jumps.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Idling {
    Skips,
    /// It does just what the last one does, which must not depend on earlier ones.
    Repeats,
}

/// For a branch that does nothing unless it ends in a jump, its condition and that label.
fn exit_of(stmt: &Stmt) -> Option<(Operand, LabelId)> {
    let Stmt::Branch { on, arms, .. } = stmt else { return None };
    match (&arms[..], arms.last()?.last()?) {
        ([otherwise, _], &Stmt::Jump(label)) if otherwise.is_empty() => Some((*on, label)),
        _ => None,
    }
}

impl Translator<'_> {
    /// Runs what it can of the loop `label` in groups. The plain loop must follow.
    pub(super) fn in_groups(&mut self, label: LabelId, stmts: &[Stmt]) {
        let Some(counted) = Counted::of(self.plan, label, stmts) else { return };
        let (next, end, outer) =
            (self.slot(counted.next), self.operand(counted.end), self.slots.clone());
        let (start, plain, unsigned) =
            (self.kernel.label(), self.kernel.label(), next.ty.unsigned());
        self.kernel.place(start);
        let has_more = self.kernel.binary(BinaryOp::Lt, next, end);
        self.kernel.jump_unless(has_more, plain);
        let left = self.kernel.binary(BinaryOp::Sub, end, next);
        let left = self.kernel.cast(left, unsigned);

        self.group(&counted, next, left, plain);
        for (slot, value) in std::mem::replace(&mut self.slots, outer) {
            if let Some(&register) = self.slots.get(&slot).filter(|&&register| register != value) {
                self.kernel.assign(register, value);
            }
        }
        let made = self.kernel.binary(BinaryOp::Min, left, Const::new(unsigned, GROUP));
        let made = self.kernel.cast(made, next.ty);
        self.kernel.update(next, BinaryOp::Add, made);
        self.kernel.jump(start);
        self.kernel.place(plain);
    }

    /// Runs a group into new registers, of which `left` iterations exist. Goes to `plain` if one jumps.
    fn group(&mut self, counted: &Counted<'_>, first: Register, left: Register, plain: Label) {
        let last = self.kernel.binary(BinaryOp::Sub, left, Const::new(left.ty, 1));
        let begin = |offset| {
            let offset = Const::new(left.ty, offset);
            let exists = self.kernel.binary(BinaryOp::Lt, offset, left);
            let offset = self.kernel.binary(BinaryOp::Min, last, offset);
            let offset = self.kernel.cast(offset, first.ty);
            let index = self.kernel.binary(BinaryOp::Add, first, offset);
            Iteration { exists, own: Registers::from([(counted.counter, index)]) }
        };
        let mut iterations: Vec<_> = (0..GROUP).map(begin).collect();
        let (independent, rest) = counted.body.split_at(counted.independent());
        // To skip checks as well takes more predicates than a thread has, and the loads then wait for each other.
        let has_jumps = independent.iter().any(|stmt| exit_of(stmt).is_some());
        let idling = if has_jumps { Idling::Repeats } else { Idling::Skips };
        self.speculate(independent, &mut iterations, idling, plain);
        for mut iteration in iterations {
            self.speculate(rest, std::slice::from_mut(&mut iteration), Idling::Skips, plain);
            let is_idle = self.kernel.unary(UnaryOp::Not, iteration.exists);
            for (slot, new) in iteration.own {
                if let Some(old) = self.slots.get_mut(&slot) {
                    self.kernel.assign_if(is_idle, new, std::mem::replace(old, new));
                }
            }
        }
    }

    /// Runs each statement for all of `iterations`, which share one branch for each of its jumps.
    fn speculate(
        &mut self,
        stmts: &[Stmt],
        iterations: &mut [Iteration],
        idling: Idling,
        plain: Label,
    ) {
        for stmt in stmts {
            let jumps: Vec<_> = iterations
                .iter_mut()
                .filter_map(|iteration| self.step(stmt, iteration, idling))
                .collect();
            let either = |a, b| self.kernel.binary(BinaryOp::Or, a, b);
            if let Some(any_jumps) = jumps.into_iter().reduce(either) {
                let stays = self.kernel.unary(UnaryOp::Not, any_jumps);
                self.kernel.jump_unless(stays, plain);
            }
        }
    }

    /// For a statement that may jump, gives whether it does.
    fn step(&mut self, stmt: &Stmt, iteration: &mut Iteration, idling: Idling) -> Option<Register> {
        let guard = (idling == Idling::Skips).then_some(iteration.exists);
        let shared = self.slots.clone();
        self.slots.extend(&iteration.own);
        let result = match *stmt {
            Stmt::Scalar(Instr::Assign(to, expr), _) => Some((to, self.expression(expr))),
            Stmt::Scalar(Instr::Load(to, element), _) => {
                Some((to, self.load(self.plan.slots[to].ty, element, guard).into()))
            }
            _ => None,
        };
        iteration.own.extend(result.map(|(to, value)| (to, self.kernel.variable(value))));
        let jumps = exit_of(stmt).map(|(jumps, _)| self.operand(jumps));
        self.slots = shared;
        let jumps = self.kernel.in_register(jumps?);
        Some(guard.map_or(jumps, |guard| self.kernel.binary(BinaryOp::And, guard, jumps)))
    }
}
