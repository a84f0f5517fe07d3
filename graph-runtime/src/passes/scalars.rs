//! Scalars: folds constants and drops values that nothing reads.

use std::collections::BTreeSet;

use super::{Context, Pass};
use crate::ids::Table;
use crate::plan::{Access, BranchId, BranchKind, Expr, Instr, Operand, Plan, SlotId, Step};
use crate::scalar::Const;

pub(super) fn simplify(cx: &mut Context<'_>, steps: Vec<Step>) -> Vec<Step> {
    if !cx.passes.contains(Pass::Scalars) {
        return steps;
    }
    let mut folded = Vec::new();
    let known = cx.plan.slots.map(|_| None);
    Folder { cx, known }.fold(steps, &mut folded);
    let live = live_slots(cx.plan, &folded);
    drop_dead(&mut folded, &live);
    folded
}

struct Folder<'f, 'c> {
    cx: &'f mut Context<'c>,
    /// What each slot is sure to hold at the step being folded.
    known: Table<SlotId, Option<Const>>,
}

impl Folder<'_, '_> {
    fn fold(&mut self, steps: Vec<Step>, out: &mut Vec<Step>) {
        for mut step in steps {
            match &mut step {
                Step::Scalar(instr, _) => self.instruction(instr),
                Step::Work(_) => self.forget(&written(self.cx.plan, &step)),
                Step::Branch { id, on, arms } => {
                    if let Some(value) = self.resolve(*on).constant() {
                        self.remark_if_settled(*id, arms);
                        let taken = arms.get_mut(value.get::<usize>()).map(std::mem::take);
                        self.fold(taken.unwrap_or_default(), out);
                        continue;
                    }
                    self.branch(&mut step);
                }
                Step::While { flag, .. } if self.known[*flag] == Some(Const::of(false)) => continue,
                Step::While { flag, .. } => {
                    let (flag, written) = (*flag, written(self.cx.plan, &step));
                    self.forget(&written);
                    self.known[flag] = Some(Const::of(true));
                    step.bodies_mut().iter_mut().for_each(|body| self.in_place(body));
                    self.forget(&written);
                    self.known[flag] = None;
                }
            }
            out.push(step);
        }
    }

    fn in_place(&mut self, body: &mut Vec<Step>) {
        self.fold(std::mem::take(body), body);
    }

    fn instruction(&mut self, instr: &mut Instr) {
        instr.operands_mut().for_each(|operand| *operand = self.resolve(*operand));
        let mut result = None;
        if let Instr::Assign(_, expr) = instr {
            result = expr.constant();
            *expr = result.map_or(*expr, |value| Expr::Copy(value.into()));
        }
        if let Some(target) = instr.target() {
            self.known[target] = result;
        }
    }

    fn branch(&mut self, branch: &mut Step) {
        let (tested, all_written) = (branch.tests(), written(self.cx.plan, branch));
        for (index, arm) in branch.bodies_mut().iter_mut().enumerate() {
            let changed = arm.iter().flat_map(|step| written(self.cx.plan, step)).chain(tested);
            let before: Vec<_> = changed.map(|slot| (slot, self.known[slot])).collect();
            if let Some(slot) = tested {
                self.known[slot] = Some(Const::new(self.cx.plan.slots[slot].ty, index as u64));
            }
            self.in_place(arm);
            for (slot, value) in before {
                self.known[slot] = value;
            }
        }
        self.forget(&all_written);
    }

    fn remark_if_settled(&mut self, id: BranchId, arms: &[Vec<Step>]) {
        let branch = &self.cx.plan.branches[id];
        let has_work = arms.iter().flatten().any(|step| !self.cx.is_scalar(step));
        if has_work && branch.kind == BranchKind::Written {
            self.cx
                .remarks
                .add(branch.site, "branch: decided at build where its condition is a constant");
        }
    }

    fn resolve(&self, operand: Operand) -> Operand {
        operand.slot().and_then(|slot| self.known[slot]).map_or(operand, Operand::from)
    }

    fn forget(&mut self, slots: &BTreeSet<SlotId>) {
        for &slot in slots {
            self.known[slot] = None;
        }
    }
}

fn written(plan: &Plan, step: &Step) -> BTreeSet<SlotId> {
    let mut slots = BTreeSet::new();
    Step::each(std::slice::from_ref(step), &mut |step| match step {
        Step::Scalar(instr, _) => slots.extend(instr.target()),
        Step::Work(id) => plan.works[*id].each_slot(plan, |slot, access| {
            slots.extend((access == Access::Write).then_some(slot));
        }),
        Step::Branch { .. } | Step::While { .. } => {}
    });
    slots
}

/// The slots whose values can reach work, a buffer, the host, or the end of a loop.
fn live_slots(plan: &Plan, steps: &[Step]) -> Table<SlotId, bool> {
    let mut needs = Needs { plan, by_slot: plan.slots.map(|_| Vec::new()), roots: Vec::new() };
    needs.collect(steps, &mut Vec::new());
    let mut live = plan.slots.map(|_| false);
    while let Some(slot) = needs.roots.pop() {
        if !std::mem::replace(&mut live[slot], true) {
            needs.roots.append(&mut needs.by_slot[slot]);
        }
    }
    live
}

struct Needs<'p> {
    plan: &'p Plan,
    /// The slots that setting each slot reads, or is decided by.
    by_slot: Table<SlotId, Vec<SlotId>>,
    roots: Vec<SlotId>,
}

impl Needs<'_> {
    /// `deciding` holds the slots tested by the branches around `steps`.
    fn collect(&mut self, steps: &[Step], deciding: &mut Vec<SlotId>) {
        for step in steps {
            let needed_by = match step {
                Step::Scalar(instr, _) => instr.target().map(|target| &mut self.by_slot[target]),
                _ => None,
            };
            let needs = needed_by.unwrap_or(&mut self.roots);
            match step {
                Step::Scalar(instr, _) => {
                    needs.extend(instr.reads(self.plan).chain(deciding.iter().copied()));
                }
                Step::Work(id) => {
                    needs.extend(&*deciding);
                    self.plan.works[*id].each_slot(self.plan, |slot, _| needs.push(slot));
                }
                Step::While { flag, body, .. } => {
                    needs.extend(deciding.iter().chain([flag]));
                    self.collect(body, &mut Vec::new());
                }
                Step::Branch { on, arms, .. } => {
                    let outer = deciding.len();
                    deciding.extend(on.slot());
                    for arm in arms {
                        self.collect(arm, deciding);
                    }
                    deciding.truncate(outer);
                }
            }
        }
    }
}

fn drop_dead(steps: &mut Vec<Step>, live: &Table<SlotId, bool>) {
    steps.retain_mut(|step| {
        step.bodies_mut().iter_mut().for_each(|body| drop_dead(body, live));
        match step {
            Step::Scalar(instr, _) => instr.target().is_none_or(|target| live[target]),
            Step::Branch { arms, .. } => arms.iter().any(|arm| !arm.is_empty()),
            Step::Work(_) | Step::While { .. } => true,
        }
    });
}
