//! The executor that makes the whole schedule one CUDA graph.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::launches::Launches;
use crate::driver::{
    self, Body, Dependency, Executable, Launch, NodeHandle, NodeSpec, Stream, Version,
};
use crate::error::{At, ErrorKind, Result};
use crate::exec::{Executor, Instantiated, Program};
use crate::ids::Table;
use crate::kernel::{Datum, Shape};
use crate::plan::{
    Arg, Block, Conditional, Known, Node, NodeId, NodeKind, Op, Origin, Value, WorkId,
};
use crate::ptx::Steering;

pub(crate) struct CudaGraph {
    /// `None` after an update has failed halfway. The next one builds it anew.
    instance: Option<Instance>,
    launches: Launches,
    stream: Arc<Stream>,
    instantiations: usize,
}

struct Instance {
    executable: Executable,
    graph: driver::Graph,
    nodes: Table<NodeId, Option<Placed>>,
}

#[derive(Clone, Copy)]
struct Placed {
    handle: NodeHandle,
    /// A kernel whose grid is empty is switched off.
    enabled: bool,
}

/// The graphs of the recordings whose arguments are known.
pub(super) type Recorded = BTreeMap<WorkId, driver::Graph>;

/// Records the work in `program`'s schedule that is `wanted` and whose arguments are known.
pub(super) fn record(
    stream: &Arc<Stream>,
    program: &mut Program,
    wanted: impl Fn(bool) -> bool,
    recorded: &mut Recorded,
) -> Result<()> {
    if program.recordings.len() == 0 {
        return Ok(());
    }
    let Program { recordings, plan, schedule, bindings, .. } = program;
    let mut fresh = Recorded::new();
    for node in schedule.root.all_nodes() {
        if let NodeKind::Work { id, .. } = node.kind
            && let Op::Recorded(recording) = plan.works[id].op
            && let bound = &bindings.works[id]
            && bound.value.complete
            && wanted(bound.changed)
            && !fresh.contains_key(&id)
        {
            fresh
                .insert(id, recordings[recording].record(stream, &bound.value.args).at(node.site)?);
        }
    }
    recorded.append(&mut fresh);
    Ok(())
}

impl CudaGraph {
    pub(crate) fn new(stream: &Arc<Stream>, program: &mut Program) -> Result<Self> {
        let (oldest, purpose) = if program.schedule.conditions.len() > 0 {
            (Version::CONDITIONAL_NODES, "loops and branches on the device")
        } else {
            (Version::EDGE_DATA, "a CUDA graph")
        };
        let needs = format!("`GRAPH_EXECUTOR=stepwise` or, for {purpose}, a driver for CUDA");
        stream.context.driver.require(oldest, &needs).at(program.site)?;
        let launches = Launches::load(&stream.context, program, Steering::Driver)?;
        let mut executor =
            Self { instance: None, launches, stream: Arc::clone(stream), instantiations: 0 };
        executor.instantiate(program)?;
        Ok(executor)
    }

    fn instantiate(&mut self, program: &mut Program) -> Result<()> {
        let _span = tracing::debug_span!("instantiate").entered();
        self.instance = None;
        let mut recorded = Recorded::new();
        record(&self.stream, program, |_| true, &mut recorded)?;

        let graph = driver::Graph::new(&self.stream.context).at(program.site)?;
        let nodes = program.schedule.nodes.map(|()| None);
        let (stream, launches) = (&*self.stream, &mut self.launches);
        let mut assembly = Assembly { stream, program, launches, recorded: &recorded, nodes };
        assembly.block(graph.body(), &program.schedule.root)?;
        let nodes = assembly.nodes;

        let executable = graph.instantiate().at(program.site)?;
        for placed in nodes.values().flatten().filter(|placed| !placed.enabled) {
            // SAFETY: the node is of `graph`.
            unsafe { executable.set_enabled(placed.handle, false) }.at(program.site)?;
        }
        self.instance = Some(Instance { executable, graph, nodes });
        self.instantiations += 1;
        Ok(())
    }
}

impl Executor for CudaGraph {
    fn update(&mut self, program: &mut Program) -> Result<()> {
        let Some(instance) = &mut self.instance else { return self.instantiate(program) };
        let mut recorded = Recorded::new();
        record(&self.stream, program, |changed| changed, &mut recorded)?;

        let mut outcome = Ok(Fit::InPlace);
        program.schedule.root.each(&mut |node| {
            if matches!(outcome, Ok(Fit::InPlace)) && Launches::has_changed(program, &node.kind) {
                let launch = self.launches.of(&self.stream.context, program, node);
                outcome = launch
                    .and_then(|launch| instance.update(node, launch, &recorded))
                    .at(node.site);
            }
        });
        match outcome? {
            Fit::InPlace => Ok(()),
            Fit::Refused(failure) => {
                tracing::warn!(
                    ?failure,
                    "a recording has changed its shape, so the graph is instantiated again"
                );
                self.instantiate(program)
            }
        }
    }

    unsafe fn start(&mut self, program: &mut Program) -> Result<()> {
        let (Some(instance), Some(stream)) = (&self.instance, program.device.gpu()) else {
            unreachable!("an update has succeeded, and a graph stays on a GPU");
        };
        // SAFETY: the caller vouches for the bindings, which the nodes hold.
        unsafe { instance.executable.launch(stream) }.at(program.site)
    }

    fn is_asynchronous(&self) -> bool {
        true
    }

    fn instantiations(&self) -> usize {
        self.instantiations
    }

    fn instantiated(&mut self, program: &Program) -> Option<Instantiated<'_>> {
        let Instance { executable, graph, nodes } = self.instance.as_ref()?;
        let bodies = program.schedule.root.nodes.iter().flat_map(Node::bodies);
        let nested = bodies.flat_map(Block::all_nodes).filter_map(|node| nodes[node.id]);
        Some(Instantiated { executable, graph, nested: nested.map(|node| node.handle).collect() })
    }
}

enum Fit {
    InPlace,
    /// The driver cannot make the change without a new instantiation.
    Refused(driver::Failure),
}

impl Instance {
    fn update(
        &mut self,
        node: &Node,
        launch: Option<Launch<'_>>,
        recorded: &Recorded,
    ) -> Result<Fit, ErrorKind> {
        let Some(placed) = &mut self.nodes[node.id] else { return Ok(Fit::InPlace) };
        if let Some(launch) = launch {
            let enabled = !launch.shape.is_empty();
            // SAFETY: the node is of `self.graph`, and `launch` was laid out for its kernel.
            unsafe {
                if enabled {
                    self.executable.set_kernel(placed.handle, launch)?;
                }
                if enabled != placed.enabled {
                    self.executable.set_enabled(placed.handle, enabled)?;
                }
            }
            placed.enabled = enabled;
        } else if let NodeKind::Work { id, .. } = &node.kind
            && let Some(child) = recorded.get(id)
            // SAFETY: the node is of `self.graph`.
            && let Err(failure) = unsafe { self.executable.set_child(placed.handle, child) }
        {
            return Ok(Fit::Refused(failure));
        }
        Ok(Fit::InPlace)
    }
}

/// Adds a schedule's nodes to a graph.
struct Assembly<'a> {
    stream: &'a Stream,
    program: &'a Program,
    launches: &'a mut Launches,
    recorded: &'a Recorded,
    nodes: Table<NodeId, Option<Placed>>,
}

impl Assembly<'_> {
    fn block(&mut self, body: Body<'_>, block: &Block) -> Result<()> {
        // First, since the kernel that steers a node comes before it.
        for node in &block.nodes {
            if let NodeKind::Conditional(conditional) = &node.kind {
                self.launches.conditions[conditional.condition] = body.condition().at(node.site)?;
            }
        }
        let mut handles = Vec::with_capacity(block.nodes.len());
        for node in &block.nodes {
            let after: Vec<_> = node
                .after
                .iter()
                .map(|edge| Dependency { on: handles[edge.from], early: edge.early })
                .collect();
            let placed = match &node.kind {
                NodeKind::Conditional(conditional) => {
                    self.conditional(body, &after, node, conditional)?
                }
                _ => self.leaf(body, &after, node).at(node.site)?,
            };
            handles.push(placed.handle);
            self.nodes[node.id] = Some(placed);
        }
        Ok(())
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
        inner.into_iter().zip(bodies).try_for_each(|(body, block)| self.block(body, block))?;
        Ok(Placed { handle, enabled: true })
    }

    fn leaf(
        &mut self,
        body: Body<'_>,
        after: &[Dependency],
        node: &Node,
    ) -> Result<Placed, ErrorKind> {
        let mut enabled = true;
        let spec = if let Some(memset) = as_memset(self.program, node) {
            memset
        } else if let Some(mut launch) =
            self.launches.of(&self.stream.context, self.program, node)?
        {
            enabled = !launch.shape.is_empty();
            if !enabled {
                launch.shape = Shape::ONE_THREAD;
            }
            NodeSpec::Kernel(launch)
        } else if let NodeKind::Work { id, .. } = &node.kind
            && let Some(child) = self.recorded.get(id)
        {
            NodeSpec::Child(child)
        } else {
            // A recording that waits for a parameter. The first run replaces the whole graph.
            NodeSpec::Empty
        };
        // SAFETY: `after` are nodes of `body`, and a launch is laid out from the checked declaration.
        Ok(Placed { handle: unsafe { body.add(after, spec) }?, enabled })
    }
}

/// A memset node, which is cheaper than a kernel, for a fill that nothing will change or skip.
fn as_memset(program: &Program, node: &Node) -> Option<NodeSpec<'static>> {
    let NodeKind::Work { id, guard: None } = node.kind else { return None };
    let (plan, work) = (&program.plan, &program.plan.works[id]);
    let [place_arg @ Arg::Place(place, _), Arg::Value(Value::Scalar(Known::Const(value)), _)] =
        &work.args[..]
    else {
        return None;
    };
    let fixed = plan.buffers[place.direct(plan)?].origin == Origin::Scratch && !place_arg.varies();
    let &Datum::Memory { address, len, .. } = program.bindings.works[id].value.args.first()? else {
        return None;
    };
    let (low, high) = (value.get::<u32>(), (value.word() >> 32) as u32);
    let bits = value.ty().bits();
    (work.op == Op::Fill && fixed && !node.early && (bits < 64 || low == high)).then(|| {
        NodeSpec::Memset {
            address,
            value: low & u32::MAX >> 32u32.saturating_sub(bits),
            width: bits.min(32) / 8,
            count: len * if bits == 64 { 2 } else { 1 },
        }
    })
}
