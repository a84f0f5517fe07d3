//! Adds a schedule's nodes to a CUDA graph.

use super::launches::Launches;
use super::padding::{Link, MIN_CHAIN, Padding};
use super::recorded::Recordings;
use super::stretches::{Stretch, StretchId};
use crate::backend::Program;
use crate::cuda::{
    Body, Context, Dependency, Failure, KernelLaunch, NodeHandle, NodeSpec, Outcome,
};
use crate::error::{At, ErrorKind, Result};
use crate::ir::{Arg, Fault, Op, Value};
use crate::schedule::{Block, Conditional, Node, NodeId, NodeOp};
use crate::support::ids::Table;
use crate::types::{ConditionalKind, Datum, Shape};

#[derive(Clone, Copy)]
pub(super) struct Placed {
    pub(super) stretch: StretchId,
    pub(super) handle: NodeHandle,
    pub(super) presence: Presence,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Presence {
    Enabled,
    /// A kernel whose grid is empty or not yet known.
    Disabled,
    /// An empty node stands for such a kernel that the driver would not disable, or for work that is yet
    /// to be recorded.
    LeftOut,
}

impl Presence {
    pub(super) fn of(launch: &KernelLaunch<'_>) -> Self {
        match (launch.shape.is_empty(), launch.function.is_portable()) {
            (false, _) => Self::Enabled,
            (true, true) => Self::Disabled,
            (true, false) => Self::LeftOut,
        }
    }
}

/// Converts a failure to add, update or launch `node`, so that a refused shape is a `Launch` error.
pub(super) fn launch_error(program: &Program, node: &Node) -> impl Fn(Failure) -> ErrorKind {
    move |failure| refusal(failure, program, node, None)
}

/// As [`launch_error`], for a node that may have been given a `placeholder` in place of its own shape.
fn refusal(
    failure: Failure,
    program: &Program,
    node: &Node,
    placeholder: Option<Shape>,
) -> ErrorKind {
    if let NodeOp::Work { id, .. } = node.kind
        && let op @ Op::Kernel(_) = program.plan.works[id].op
        && let Some(shape) = placeholder.or(program.bindings.works[id].value.shape)
    {
        return failure.of_launch(program.plan.name_of(op), shape);
    }
    failure.into()
}

/// Fills the graph of one stretch, and notes where each node is.
pub(super) struct Assembly<'a> {
    pub(super) context: &'a Context,
    pub(super) program: &'a Program,
    pub(super) launches: &'a mut Launches,
    pub(super) recordings: &'a Recordings,
    pub(super) nodes: &'a mut Table<NodeId, Option<Placed>>,
    pub(super) stretch: StretchId,
}

impl Assembly<'_> {
    /// Adds the nodes to `body`, and returns their handles.
    pub(super) fn add(&mut self, body: Body<'_>, stretch: Stretch<'_>) -> Result<Vec<NodeHandle>> {
        // The handles come first, since the kernel that sets a condition precedes its node.
        for node in stretch.nodes {
            if let NodeOp::Conditional(conditional) = &node.kind {
                self.launches.conditions[conditional.condition] = body.condition().at(node.site)?;
            }
        }
        let mut handles = Vec::with_capacity(stretch.nodes.len());
        for node in stretch.nodes {
            let after: Vec<_> = stretch
                .edges_to(node)
                .map(|edge| Dependency { on: handles[edge.from], programmatic: edge.pdl })
                .collect();
            let placed = match &node.kind {
                NodeOp::Conditional(conditional) => {
                    self.conditional(body, &after, node, conditional)?
                }
                _ => self.leaf(body, &after, node).at(node.site)?,
            };
            handles.push(placed.handle);
            self.nodes[node.id] = Some(placed);
        }
        Ok(handles)
    }

    fn conditional(
        &mut self,
        body: Body<'_>,
        after: &[Dependency],
        node: &Node,
        Conditional { kind, condition, bodies }: &Conditional,
    ) -> Result<Placed> {
        let count = u32::try_from(bodies.len()).unwrap_or(u32::MAX);
        // SAFETY: `after` are nodes of `body`.
        let added = unsafe {
            body.add_conditional(after, *kind, self.launches.conditions[*condition], count)
        };
        let (handle, inner) = added.at(node.site)?;
        for (body, block) in inner.into_iter().zip(bodies) {
            let handles = self.add(body, Stretch::whole(block))?;
            if *kind == ConditionalKind::While {
                self.pad(body, block, &handles).at(node.site)?;
            }
        }
        Ok(Placed { stretch: self.stretch, handle, presence: Presence::Enabled })
    }

    fn pad(&mut self, body: Body<'_>, block: &Block, handles: &[NodeHandle]) -> Outcome {
        let links = block.nodes.iter().map(|node| {
            self.kernels_in_a_row(node).map(|kernels| Link { after: &node.after, kernels })
        });
        let Padding { after, kernels } = Padding::of(&links.collect::<Outcome<Vec<_>>>()?);
        let after_end_of = |on| Dependency { on, programmatic: false };
        let mut after: Vec<_> = after.into_iter().map(|last| after_end_of(handles[last])).collect();
        for _ in 0..kernels {
            // SAFETY: `after` are nodes of `body`, and the launch is laid out for its kernel.
            let idle = unsafe { body.add(&after, NodeSpec::Kernel(self.launches.idle())) }?;
            after = vec![after_end_of(idle)];
        }
        Ok(())
    }

    /// How many kernels the node launches in every run. An update can empty a grid that depends on a
    /// parameter, but a recording's nodes change only with a new assembly.
    fn kernels_in_a_row(&self, node: &Node) -> Outcome<usize> {
        let id = match node.kind {
            NodeOp::Scalars(_) => return Ok(1),
            NodeOp::Conditional(_) | NodeOp::Join => return Ok(0),
            NodeOp::Work { id, .. } => id,
        };
        if let Some(child) = self.recordings.graph(id) {
            return child.kernels_in_a_row(MIN_CHAIN);
        }
        let work = &self.program.plan.works[id];
        // A node with PDL is never disabled.
        let has_threads =
            node.pdl || work.grid.is_none() && work.shape.is_some_and(|shape| !shape.is_empty());
        Ok((has_threads && as_memset(self.program, node).is_none()).into())
    }

    fn leaf(
        &mut self,
        body: Body<'_>,
        after: &[Dependency],
        node: &Node,
    ) -> Result<Placed, ErrorKind> {
        let (mut placeholder, mut presence) = (None, Presence::Enabled);
        let spec = if let Some(memset) = as_memset(self.program, node) {
            memset
        } else if let Some(mut launch) = self.launches.of(self.context, self.program, node)? {
            presence = Presence::of(&launch);
            if presence == Presence::Disabled {
                // The driver validates the shape of a node even if it is to be disabled.
                launch.shape = *placeholder.insert(launch.function.smallest_shape());
            }
            if presence == Presence::LeftOut { NodeSpec::Empty } else { NodeSpec::Kernel(launch) }
        } else if let NodeOp::Work { id, .. } = &node.kind
            && let Some(child) = self.recordings.graph(*id)
        {
            NodeSpec::Child(child)
        } else {
            // A join, or a recording that needs a parameter, for which the first run builds a new graph.
            presence = Presence::LeftOut;
            NodeSpec::Empty
        };
        // SAFETY: `after` are nodes of `body`, and a launch is laid out from the checked declaration.
        let handle = unsafe { body.add(after, spec) }
            .map_err(|failure| refusal(failure, self.program, node, placeholder))?;
        if let Some(update) = node.update.filter(|_| presence != Presence::LeftOut) {
            // SAFETY: only a kernel is updated, and its node has just been added to `body`.
            self.launches.updatable[update] = unsafe { body.make_updatable(handle) }?;
        }
        if matches!(node.kind, NodeOp::Scalars(id) if self.program.schedule.scalar_kernels[id].is_cooperative())
        {
            // SAFETY: the kernel node has just been added to `body`.
            unsafe { body.make_cooperative(handle) }?;
        }
        Ok(Placed { stretch: self.stretch, handle, presence })
    }
}

/// A memset node, which is cheaper than a kernel, for a fill that nothing will change or skip.
/// Work behind a check of the host's counts as changed whenever that check passes again.
fn as_memset(program: &Program, node: &Node) -> Option<NodeSpec<'static>> {
    let NodeOp::Work { id, guard: None } = node.kind else { return None };
    let (plan, work) = (&program.plan, &program.plan.works[id]);
    let [Arg::Place(place, _), Arg::Value(Value::Scalar(value), _)] = &work.args[..] else {
        return None;
    };
    let value = value.constant()?;
    let fixed = program.schedule.storage.fixed.contains(&place.storage()?)
        && work.fault == Fault::none()
        && !plan.varies(work)
        && !work.is_dynamic();
    let &Datum::Memory { address, len, .. } = program.bindings.works[id].value.args.first()? else {
        return None;
    };
    let (low, high) = (value.get::<u32>(), (value.word() >> 32) as u32);
    let bits = value.ty().bits();
    (work.op == Op::Fill && fixed && !node.pdl && (bits < 64 || low == high)).then(|| {
        NodeSpec::Memset {
            address,
            value: low & u32::MAX >> 32u32.saturating_sub(bits),
            width: bits.min(32) / 8,
            count: len * if bits == 64 { 2 } else { 1 },
        }
    })
}
