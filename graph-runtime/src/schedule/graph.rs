//! A program as nodes and edges.

use std::collections::BTreeSet;

use super::grids::Grid;
use super::meeting::Meeting;
use super::persistent::Team;
use crate::error::Site;
use crate::ir::{
    Access, BufferId, ConditionId, Effect, Known, Plan, RecordingId, Resource, RunValueId, SlotId,
    Stmt, UpdateId, WorkId,
};
use crate::opt::TeamKind;
use crate::support::ids::{Table, ids};
use crate::types::ConditionalKind;

ids! {
    NodeId = "n";
    ScalarKernelId = "scalars";
}

/// What every backend runs.
///
/// **Valid:** edges point backwards, and both ends of a PDL edge are marked for it. A scalar kernel
/// holds no work, and no jump leaves it. An earlier node of the same block sets each conditional
/// node's condition, with no capture block or collective between, and the body of a WHILE node sets
/// it again.
#[derive(Default)]
pub(crate) struct Schedule {
    /// The fault codes of the checks that every run reaches, which the host tests before a launch.
    pub(crate) preconditions: Vec<Known>,
    pub(crate) root: Block,
    pub(crate) scalar_kernels: Table<ScalarKernelId, ScalarKernel>,
    pub(crate) conditions: Table<ConditionId, ()>,
    pub(crate) updates: Table<UpdateId, ()>,
    /// A constant `false`, if a node needs one: see [`Node::pdl`].
    pub(crate) never: Option<SlotId>,
    pub(crate) nodes: Table<NodeId, ()>,
    pub(crate) storage: Storage,
}

/// Every scratch buffer and every recording, in groups whose members are never live together.
#[derive(Default)]
pub(crate) struct Storage {
    pub(crate) scratch: Vec<Vec<BufferId>>,
    pub(crate) workspaces: Vec<Vec<RecordingId>>,
    /// The scratch that keeps its address, as no run can make its storage grow.
    pub(crate) fixed: BTreeSet<BufferId>,
}

/// Nodes in program order, so that edges point backwards.
#[derive(Default)]
pub(crate) struct Block {
    pub(crate) nodes: Vec<Node>,
}

impl Block {
    /// Calls `visit` for each node, those in bodies too, in the order that they were added.
    pub(crate) fn each<'b>(&'b self, visit: &mut impl FnMut(&'b Node)) {
        for node in &self.nodes {
            node.bodies().iter().for_each(|body| body.each(visit));
            visit(node);
        }
    }

    pub(crate) fn all_nodes(&self) -> Vec<&Node> {
        let mut nodes = Vec::new();
        self.each(&mut |node| nodes.push(node));
        nodes
    }
}

pub(crate) struct Node {
    pub(crate) id: NodeId,
    pub(crate) kind: NodeOp,
    pub(crate) after: Vec<Edge>,
    /// Its kernel takes part in programmatic dependent launch: it lets its dependents start at once,
    /// and waits for its predecessors before it touches memory. A disabled node could not wait, so in
    /// a run that gives it no threads it is launched with the guard [`Schedule::never`].
    pub(crate) pdl: bool,
    /// Scalar code before it sets the arguments and the grid that the device decides. Otherwise its
    /// kernel is rewritten to load them.
    pub(crate) update: Option<UpdateId>,
    pub(crate) site: Site,
}

impl Node {
    /// A node with no edges yet.
    pub(crate) fn new(id: NodeId, kind: NodeOp, site: Site) -> Self {
        Self { id, kind, after: Vec::new(), pdl: false, update: None, site }
    }

    /// Calls `visit` for each effect of the node on memory, without those in its bodies.
    pub(crate) fn effects(
        &self,
        plan: &Plan,
        kernels: &Table<ScalarKernelId, ScalarKernel>,
        mut visit: impl FnMut(Effect),
    ) {
        let on_slot = |access| move |&slot| Effect::on(Resource::Slot(slot), access);
        match &self.kind {
            NodeOp::Scalars(id) => {
                let ScalarKernel { code, loads, stores, threads, .. } = &kernels[*id];
                kernels[*id].meeting().into_iter().flat_map(Meeting::effects).for_each(&mut visit);
                if let Threads::Team(team) = threads {
                    team.effects(plan).for_each(&mut visit);
                }
                loads.iter().map(on_slot(Access::Read)).for_each(&mut visit);
                stores.iter().map(on_slot(Access::Write)).for_each(&mut visit);
                // In between, its slots are registers.
                Stmt::all_effects(code, plan, |effect| {
                    if effect.resource.slot().is_none() {
                        visit(effect);
                    }
                });
            }
            NodeOp::Work { id, guard } => {
                guard.iter().map(on_slot(Access::Read)).for_each(&mut visit);
                self.update
                    .into_iter()
                    .for_each(|id| visit(Effect::on(Resource::Update(id), Access::Read)));
                Stmt::Work(*id).effects(plan, visit);
            }
            NodeOp::Conditional(Conditional { condition, .. }) => {
                visit(Effect::on(Resource::Condition(*condition), Access::Read));
            }
            NodeOp::Join => {}
        }
    }

    pub(crate) fn bodies(&self) -> &[Block] {
        match &self.kind {
            NodeOp::Conditional(conditional) => &conditional.bodies,
            _ => &[],
        }
    }

    pub(crate) fn bodies_mut(&mut self) -> &mut [Block] {
        match &mut self.kind {
            NodeOp::Conditional(conditional) => &mut conditional.bodies,
            _ => &mut [],
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    /// A position in the same block.
    pub(crate) from: usize,
    /// A programmatic edge: the later kernel may start before the earlier has ended.
    pub(crate) pdl: bool,
}

pub(crate) enum NodeOp {
    Scalars(ScalarKernelId),
    /// Does nothing while its guard is false.
    Work {
        id: WorkId,
        guard: Option<SlotId>,
    },
    Conditional(Conditional),
    /// An empty node, through which many nodes can wait for many others with few edges.
    Join,
}

pub(crate) struct Conditional {
    pub(crate) kind: ConditionalKind,
    pub(crate) condition: ConditionId,
    pub(crate) bodies: Vec<Block>,
}

/// A generated kernel.
#[derive(Clone, Default)]
pub(crate) struct ScalarKernel {
    pub(crate) code: Vec<Stmt>,
    /// Every slot that it mentions. Each has a register, which starts as zero.
    pub(crate) registers: Vec<SlotId>,
    /// Read from memory before the code.
    pub(crate) loads: Vec<SlotId>,
    /// Written to memory after the code.
    pub(crate) stores: Vec<SlotId>,
    pub(crate) inputs: Vec<ScalarInput>,
    pub(crate) threads: Threads,
}

/// What runs a generated kernel.
#[derive(Clone, Default)]
pub(crate) enum Threads {
    /// It has only scalar code.
    #[default]
    One,
    /// It has one parallel loop, with scalar code before and after.
    Grid(Grid),
    /// It is a persistent kernel: one block of any code but work.
    Team(Team),
}

impl ScalarKernel {
    /// What listings and profiles call it.
    pub(crate) fn name(&self) -> &'static str {
        match self.threads {
            Threads::One => "scalars",
            Threads::Grid(_) => "parallel loop",
            Threads::Team(_) => "persistent kernel",
        }
    }

    pub(crate) fn is_bulk(&self) -> bool {
        !matches!(self.threads, Threads::One)
    }

    pub(crate) fn meeting(&self) -> Option<&Meeting> {
        match &self.threads {
            Threads::One => None,
            Threads::Grid(Grid { meeting, .. }) | Threads::Team(Team { meeting, .. }) => {
                Some(meeting)
            }
        }
    }

    /// Whether its blocks wait for one another, and only a cooperative launch starts them together.
    pub(crate) fn is_cooperative(&self) -> bool {
        matches!(self.threads, Threads::Team(Team { kind: TeamKind::Grid, .. }))
    }

    pub(crate) fn updates_nodes(&self) -> bool {
        self.inputs.iter().any(|input| matches!(input, ScalarInput::Node(_)))
    }
}

/// A launch argument of a scalar kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ScalarInput {
    RunValue(RunValueId),
    Address(BufferId),
    Condition(ConditionId),
    /// The handle of a device-updatable node.
    Node(UpdateId),
}
