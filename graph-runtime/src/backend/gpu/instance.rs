//! The instantiated CUDA graphs of a schedule, one for each stretch.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::assembly::{Assembly, Placed, Presence};
use super::launches::Launches;
use super::recorded::Recordings;
use super::stretches::{Cuts, Decisions, StretchId};
use crate::backend::walk::{Machine, walk};
use crate::backend::{Instantiated, Program};
use crate::cuda::{self, Executable, KernelLaunch, Stream};
use crate::error::{At, ErrorKind, Result};
use crate::ir::{ConditionId, Word};
use crate::opt::Remarks;
use crate::schedule::{Block, Node, NodeId, NodeOp};
use crate::support::ids::Table;

/// Torn down in the order of its fields.
pub(super) struct Instance {
    executables: Table<StretchId, Executable>,
    recordings: Recordings,
    graphs: Table<StretchId, cuda::Graph>,
    cuts: Cuts,
    nodes: Table<NodeId, Option<Placed>>,
    /// The first node of each stretch.
    starts: BTreeMap<NodeId, StretchId>,
    /// Whether the device has the executables as they now are.
    is_uploaded: bool,
}

pub(super) enum Fit {
    InPlace,
    /// The driver cannot make the change without a new instantiation.
    Refused(cuda::Failure),
    /// Work is to replace an empty node or the reverse, or a recording needs another place.
    OtherNode,
}

impl Instance {
    pub(super) fn new(
        stream: &Stream,
        program: &Program,
        launches: &mut Launches,
        recordings: Recordings,
        cuts: Cuts,
    ) -> Result<Self> {
        let (context, root, site) = (&*stream.context, &program.schedule.root, program.site);
        let (stretches, nodes) = (cuts.stretches(root), program.schedule.nodes.map(|()| None));
        let (executables, graphs, starts) = Default::default();
        let mut instance =
            Self { executables, recordings, graphs, cuts, nodes, starts, is_uploaded: false };
        for stretch in stretches {
            let Self { executables, recordings, graphs, nodes, starts, .. } = &mut instance;
            let id = graphs.push(cuda::Graph::new(stream).at(site)?);
            Assembly { context, program, launches, recordings, nodes, stretch: id }
                .add(graphs[id].body(), stretch)?;
            executables.push(graphs[id].instantiate().at(site)?);
            starts.extend(stretch.nodes.first().map(|node| (node.id, id)));
        }
        for &id in &instance.cuts.alone {
            instance.recordings.instantiate(id).at(program.plan.works[id].site)?;
        }
        let placed = instance.nodes.values().flatten();
        for placed in placed.filter(|placed| placed.presence == Presence::Disabled) {
            // SAFETY: the node is of that executable's graph.
            unsafe { instance.executables[placed.stretch].set_enabled(placed.handle, false) }
                .at(site)?;
        }
        // A scalar kernel is added before the nodes that it updates, and so without their handles.
        for node in root.all_nodes() {
            if matches!(node.kind, NodeOp::Scalars(id) if program.schedule.scalar_kernels[id].updates_nodes())
            {
                let launch = launches.of(context, program, node).at(node.site)?;
                instance.update(node, launch).at(node.site)?;
            }
        }
        Ok(instance)
    }

    /// Whether one launch runs all of the schedule.
    pub(super) fn is_whole(&self) -> bool {
        self.cuts.is_empty()
    }

    /// Begins an update, by recording the work whose arguments have changed.
    pub(super) fn record_again(
        &mut self,
        stream: &Arc<Stream>,
        program: &mut Program,
        decisions: Decisions,
    ) -> Result<Fit> {
        self.is_uploaded = false;
        let fresh = self.recordings.record(stream, program, |changed| changed)?;
        if !fresh.is_empty() && Cuts::of(program, &self.recordings, decisions) != self.cuts {
            return Ok(Fit::OtherNode);
        }
        for &id in fresh.intersection(&self.cuts.alone) {
            self.recordings.instantiate(id).at(program.plan.works[id].site)?;
        }
        Ok(Fit::InPlace)
    }

    /// Gives `node` this launch or, if it has none, its latest recording.
    pub(super) fn update(
        &mut self,
        node: &Node,
        launch: Option<KernelLaunch<'_>>,
    ) -> cuda::Outcome<Fit> {
        let Some(placed) = &mut self.nodes[node.id] else { return Ok(Fit::InPlace) };
        let executable = &self.executables[placed.stretch];
        if let Some(launch) = launch {
            let presence = Presence::of(&launch);
            if (presence == Presence::LeftOut) != (placed.presence == Presence::LeftOut) {
                return Ok(Fit::OtherNode);
            }
            let enabled = presence == Presence::Enabled;
            // SAFETY: the node is of the executable's graph, and `launch` was laid out for its kernel.
            unsafe {
                if enabled {
                    executable.set_kernel(placed.handle, launch)?;
                }
                if presence != placed.presence {
                    executable.set_enabled(placed.handle, enabled)?;
                }
            }
            placed.presence = presence;
        } else if let NodeOp::Work { id, .. } = node.kind
            && let Some(child) = self.recordings.graph(id)
        {
            if placed.presence == Presence::LeftOut {
                return Ok(Fit::OtherNode);
            }
            // SAFETY: the node is of the executable's graph.
            if let Err(failure) = unsafe { executable.set_child(placed.handle, child) } {
                return Ok(Fit::Refused(failure));
            }
        }
        Ok(Fit::InPlace)
    }

    /// Enqueues the run. If the host has to decide, it returns only once the last piece is enqueued.
    ///
    /// # Safety
    ///
    /// As for [`Backend::start`](crate::backend::Backend::start).
    pub(super) unsafe fn launch(&mut self, stream: &Stream, program: &Program) -> Result<()> {
        if program.schedule.updates.len() > 0 && !self.is_uploaded {
            self.executables.values().try_for_each(|each| each.upload(stream)).at(program.site)?;
            self.is_uploaded = true;
        }
        if self.is_whole() {
            // SAFETY: the caller vouches for the bindings, which the nodes hold.
            return self
                .executables
                .values()
                .try_for_each(|whole| unsafe { whole.launch(stream) })
                .at(program.site);
        }
        let interrupt = &program.interrupt();
        walk(&mut Run { instance: self, program, stream, interrupt }, &program.schedule.root)
    }

    pub(super) fn remarks(&self, program: &Program) -> Remarks {
        let mut remarks = self.cuts.remarks(program, &self.recordings);
        remarks.append(self.recordings.remarks(&program.plan));
        remarks
    }

    pub(super) fn instantiated(&self, program: &Program) -> Option<Instantiated<'_>> {
        let mut pairs = self.executables.values().zip(self.graphs.values());
        let (executable, graph) = pairs.next().filter(|_| self.is_whole())?;
        let bodies = program.schedule.root.nodes.iter().flat_map(Node::bodies);
        let nested = bodies.flat_map(Block::all_nodes).filter_map(|node| self.nodes[node.id]);
        Some(Instantiated { executable, graph, nested: nested.map(|node| node.handle).collect() })
    }
}

/// A run that the host drives. Only [`Instance::launch`] makes one, so every bound address is valid.
struct Run<'r> {
    instance: &'r Instance,
    program: &'r Program,
    stream: &'r Stream,
    interrupt: &'r dyn Fn() -> Result<(), ErrorKind>,
}

impl Machine for Run<'_> {
    /// The first node of a stretch stands for all of it.
    fn run(&mut self, node: &Node) -> Result<(), ErrorKind> {
        let Instance { executables, recordings, cuts, starts, .. } = self.instance;
        // SAFETY: the nodes and the recordings hold the bindings, which outlast the run.
        unsafe {
            match (starts.get(&node.id), &node.kind) {
                (Some(&stretch), _) => Ok(executables[stretch].launch(self.stream)?),
                (None, NodeOp::Work { id, .. }) if cuts.alone.contains(id) => {
                    recordings.run(*id, self.stream, self.interrupt)
                }
                (None, _) => Ok(()),
            }
        }
    }

    fn decides(&self, condition: ConditionId) -> bool {
        self.instance.cuts.decides(condition)
    }

    /// No other decision comes between the kernel that sets a condition and its node, so one word
    /// serves all conditions.
    fn condition(&mut self, _: ConditionId) -> Result<u64, ErrorKind> {
        self.stream.synchronize()?;
        Ok(self.program.mailbox.get(Word::Condition))
    }
}
