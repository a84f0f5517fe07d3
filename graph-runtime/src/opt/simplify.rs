//! Constant folding and dead code elimination.

use std::collections::BTreeMap;

use super::Remarks;
use crate::ir::{Access, BranchId, BranchKind, Expr, Instr, Operand, Plan, SlotId, Stmt};
use crate::support::ids::Table;
use crate::types::Const;

pub(crate) fn simplify(plan: &Plan, body: &mut Vec<Stmt>, remarks: &mut Remarks) {
    Folder { plan, remarks, known: plan.slots.map(|_| None), undo: Vec::new() }.fold(body);
    let live = live_slots(plan, body);
    drop_dead(body, &live);
}

struct Folder<'f> {
    plan: &'f Plan,
    remarks: &'f mut Remarks,
    /// What each slot is sure to hold at the statement being folded.
    known: Table<SlotId, Option<Const>>,
    /// Each change to `known`, with the value from before it.
    undo: Vec<(SlotId, Option<Const>)>,
}

impl Folder<'_> {
    fn fold(&mut self, stmts: &mut Vec<Stmt>) {
        let folded = stmts.iter_mut().enumerate();
        let mut replaced: BTreeMap<_, _> =
            folded.filter_map(|(position, stmt)| Some((position, self.statement(stmt)?))).collect();
        if replaced.is_empty() {
            return;
        }
        for (position, stmt) in std::mem::take(stmts).into_iter().enumerate() {
            match replaced.remove(&position) {
                Some(replacement) => stmts.extend(replacement),
                None => stmts.push(stmt),
            }
        }
    }

    /// Folds `stmt`, and gives the statements to put in its place if its condition is a constant.
    fn statement(&mut self, stmt: &mut Stmt) -> Option<Vec<Stmt>> {
        match stmt {
            Stmt::Scalar(instr, _) => self.instruction(instr),
            Stmt::Work(_) | Stmt::Jump(_) => self.forget_writes(stmt),
            Stmt::Branch { id, on, arms } => {
                // A poll's branch is always taken, but the unroller finds the poll by it.
                if let Some(value) = self.resolve(*on).constant()
                    && self.plan.branches[*id].kind != BranchKind::Poll
                {
                    self.remark_on_constant(*id, arms);
                    let taken = arms.get_mut(value.get::<usize>()).map(std::mem::take);
                    let mut taken = taken.unwrap_or_default();
                    self.fold(&mut taken);
                    return Some(taken);
                }
                self.alternatives(on.slot(), arms);
            }
            Stmt::Parallel(parallel) => {
                parallel.count = self.resolve(parallel.count);
                self.forget_writes(stmt);
                stmt.bodies_mut().iter_mut().for_each(|body| _ = self.assuming(None, body));
            }
            // A jump may skip any part of it, so afterwards it is like an arm that may not have run.
            Stmt::Block(_, body) => self.alternatives(None, std::slice::from_mut(body)),
            Stmt::Loop { flag: Some(flag), .. } if self.known[*flag] == Some(Const::of(false)) => {
                return Some(Vec::new());
            }
            &mut Stmt::Loop { flag, .. } => {
                self.forget_writes(stmt);
                if let Some(flag) = flag {
                    self.learn(flag, None);
                }
                for body in stmt.bodies_mut() {
                    self.assuming(flag.map(|flag| (flag, 1)), body);
                }
            }
        }
        None
    }

    /// Folds `body`, which runs only if a slot has a given value, and then undoes all that it has
    /// learnt. Gives the slots that were known before it and that it may change.
    fn assuming(&mut self, fact: Option<(SlotId, u64)>, body: &mut Vec<Stmt>) -> Vec<SlotId> {
        let mark = self.undo.len();
        if let Some((slot, word)) = fact {
            self.learn(slot, Some(Const::new(self.plan.slots[slot].ty, word)));
        }
        self.fold(body);
        let changes = self.undo.split_off(mark);
        for &(slot, before) in changes.iter().rev() {
            self.known[slot] = before;
        }
        let slots = changes.into_iter().map(|(slot, _)| slot);
        slots.filter(|&slot| self.known[slot].is_some()).collect()
    }

    fn instruction(&mut self, instr: &mut Instr) {
        instr.operands_mut().for_each(|operand| *operand = self.resolve(*operand));
        let mut constant = None;
        if let Instr::Assign(_, expr) = instr {
            constant = expr.constant(Operand::constant);
            *expr = constant.map_or(*expr, |value| Expr::Copy(value.into()));
        }
        if let Some(result) = instr.result() {
            self.learn(result, constant);
        }
    }

    /// Folds `arms`, of which the one that `tested` indexes runs.
    fn alternatives(&mut self, tested: Option<SlotId>, arms: &mut [Vec<Stmt>]) {
        let mut changed = Vec::new();
        for (index, arm) in (0..).zip(arms) {
            changed.extend(self.assuming(tested.map(|slot| (slot, index)), arm));
        }
        for slot in changed {
            self.learn(slot, None);
        }
    }

    fn remark_on_constant(&mut self, id: BranchId, arms: &[Vec<Stmt>]) {
        let branch = &self.plan.branches[id];
        let has_work = |stmt: &Stmt| stmt.any(&Stmt::is_bulk);
        if branch.kind == BranchKind::Written && arms.iter().flatten().any(has_work) {
            let remark = "branch: decided at build where its condition is a constant";
            self.remarks.add(branch.site, remark);
        }
    }

    fn resolve(&self, operand: Operand) -> Operand {
        operand.slot().and_then(|slot| self.known[slot]).map_or(operand, Operand::from)
    }

    fn learn(&mut self, slot: SlotId, value: Option<Const>) {
        let before = std::mem::replace(&mut self.known[slot], value);
        if before != value {
            self.undo.push((slot, before));
        }
    }

    fn forget_writes(&mut self, stmt: &Stmt) {
        stmt.each_written_slot(self.plan, |slot| self.learn(slot, None));
    }
}

/// The slots whose values can reach work, a buffer, the host, a jump or the end of a loop.
fn live_slots(plan: &Plan, body: &[Stmt]) -> Table<SlotId, bool> {
    let latest = plan.slots.map(|_| None);
    let mut uses = Uses { plan, links: Vec::new(), latest, roots: Vec::new() };
    uses.collect(body, &mut Vec::new());
    let Uses { links, latest, mut roots, .. } = uses;

    let mut live = plan.slots.map(|_| false);
    while let Some(slot) = roots.pop() {
        if !std::mem::replace(&mut live[slot], true) {
            let link = |position: Option<usize>| position.map(|position| &links[position]);
            let own = std::iter::successors(link(latest[slot]), |used| link(used.earlier));
            roots.extend(own.map(|used| used.slot));
        }
    }
    live
}

/// For each slot, a linked list of the slots that its value depends on, by data or by control.
struct Uses<'p> {
    plan: &'p Plan,
    /// The lists of all slots, in one allocation.
    links: Vec<Link>,
    /// Where in `links` each slot's list begins.
    latest: Table<SlotId, Option<usize>>,
    /// The slots that statements with side effects depend on.
    roots: Vec<SlotId>,
}

struct Link {
    slot: SlotId,
    earlier: Option<usize>,
}

impl Uses<'_> {
    /// `used` begins with the slots that the branches around `stmts` test.
    fn collect(&mut self, stmts: &[Stmt], used: &mut Vec<SlotId>) {
        let outer = used.len();
        for stmt in stmts {
            let result = if let Stmt::Scalar(instr, _) = stmt { instr.result() } else { None };
            stmt.effects(self.plan, |effect| {
                let is_result = result.is_some() && effect.access == Access::Write;
                used.extend(effect.resource.slot().filter(|_| !is_result));
            });
            match (stmt, result) {
                (_, Some(result)) => {
                    for &slot in &*used {
                        let earlier = self.latest[result].replace(self.links.len());
                        self.links.push(Link { slot, earlier });
                    }
                }
                (Stmt::Branch { .. } | Stmt::Block(..), _) => {
                    stmt.bodies().iter().for_each(|body| self.collect(body, used));
                }
                (
                    Stmt::Scalar(..)
                    | Stmt::Work(_)
                    | Stmt::Loop { .. }
                    | Stmt::Parallel(_)
                    | Stmt::Jump(_),
                    _,
                ) => {
                    self.roots.extend(&*used);
                    stmt.bodies().iter().for_each(|body| self.collect(body, &mut Vec::new()));
                }
            }
            used.truncate(outer);
        }
    }
}

fn drop_dead(stmts: &mut Vec<Stmt>, live: &Table<SlotId, bool>) {
    Stmt::retain(stmts, &mut |stmt| match stmt {
        Stmt::Scalar(instr, _) => instr.result().is_none_or(|result| live[result]),
        Stmt::Branch { .. } | Stmt::Block(..) => stmt.bodies().iter().any(|arm| !arm.is_empty()),
        Stmt::Parallel(parallel) => !parallel.body.is_empty() || parallel.has_results(),
        Stmt::Work(_) | Stmt::Loop { .. } | Stmt::Jump(_) => true,
    });
}
