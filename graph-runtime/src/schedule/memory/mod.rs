//! Finds the scratch buffers, and the library workspaces, that can share storage.
//!
//! Two share only if the edges already order each lifetime of one against each of the other, so
//! whatever could run side by side still can. An edge that later becomes programmatic counts too,
//! since such a kernel waits for its predecessors before it touches memory.
//!
//! A fill is the exception. It has no inputs, so the lifetime that it begins would start with the
//! run. The fill of a large buffer may therefore be delayed until the previous tenant is dead, if
//! all that waits for the fill waits for that anyway.

mod delays;
mod flow;
mod lifetime;
mod packing;
mod uses;

use self::flow::Flow;
use self::packing::{Packing, Tenant};
use self::uses::{Uses, is_large};
use super::context::Context;
use super::graph::{Schedule, Storage};
use crate::ir::{BufferId, Origin};
use crate::opt::Pass;
use crate::opt::fills::FirstWrites;

pub(super) fn share(cx: &mut Context<'_>, schedule: &mut Schedule, first: &FirstWrites) {
    let (plan, shares_scratch) = (&*cx.plan, cx.passes.contains(Pass::Memory));
    let mut uses = Uses::new(plan, schedule, first);
    let flow = Flow::of(schedule, |vertex, node| {
        if shares_scratch {
            uses.add_scratch(vertex, node);
        }
        uses.add_workspace(vertex, node);
    });
    let (scratch_uses, workspace_uses) = uses.finish();

    // Apart, so that no fill is delayed to save a few bytes.
    let mut scratch = Packing::default();
    for large in [false, true] {
        let buffers = plan.buffers.iter().filter(|(_, buffer)| buffer.origin == Origin::Scratch);
        let tenants = buffers
            .filter(|(_, buffer)| is_large(buffer) == large)
            .map(|(id, buffer)| Tenant { id, bytes: buffer.max_bytes(), uses: &scratch_uses[id] });
        scratch.add(&flow, tenants.collect());
    }
    let mut workspaces = Packing::default();
    let calls = plan.recordings.iter();
    let calls =
        calls.map(|(id, call)| Tenant { id, bytes: call.workspace, uses: &workspace_uses[id] });
    workspaces.add(&flow, calls.collect());

    scratch.delays.apply(&flow, &mut schedule.root);
    scratch.groups.iter().filter(|group| group.len() > 1).for_each(|group| remark(cx, group));
    let is_sized = |&id: &BufferId| cx.plan.buffers[id].len.constant().is_some();
    let fixed = scratch.groups.iter().filter(|group| group.iter().all(is_sized));
    let fixed = fixed.flatten().copied().collect();
    schedule.storage = Storage { scratch: scratch.groups, workspaces: workspaces.groups, fixed };
}

fn remark(cx: &mut Context<'_>, group: &[BufferId]) {
    for buffer in group.iter().map(|&id| &cx.plan.buffers[id]) {
        let (name, count) = (&buffer.name, group.len());
        let remark = format!("scratch `{name}`: one of {count} buffers that share storage");
        cx.remarks.add(buffer.site, remark);
    }
}
