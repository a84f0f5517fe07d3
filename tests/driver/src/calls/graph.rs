//! Graphs and their nodes.

use std::collections::BTreeMap;

use cudarc::driver::sys::{CUDA_KERNEL_NODE_PARAMS, CUgraphEdgeData, CUgraphNodeParams, CUresult};

use super::{Detail, Out};
use crate::ledger::{Handle, Uses};
use crate::{Driver, Outcome};

pub(super) const KERNEL: u32 = 0;
pub(super) const MEMCPY: u32 = 1;
pub(super) const MEMSET: u32 = 2;
pub(super) const HOST: u32 = 3;
pub(super) const CHILD: u32 = 4;
pub(super) const EVENT_RECORD: u32 = 7;
pub(super) const ALLOCATION: u32 = 10;
pub(super) const FREE: u32 = 11;
const CONDITIONAL: u32 = 13;

pub(super) const PLAIN: CUgraphEdgeData =
    CUgraphEdgeData { from_port: 0, to_port: 0, type_: 0, reserved: [0; 5] };

#[derive(Clone)]
pub(crate) struct Node {
    /// Any number is taken, as a later driver has more kinds than the bindings.
    pub(super) kind: u32,
    pub(super) uses: Uses,
    pub(super) after: Vec<(Handle, CUgraphEdgeData)>,
    pub(super) detail: Detail,
}

impl Driver {
    pub(super) fn add_node(&mut self, graph: Handle, node: Node) -> Outcome<Handle> {
        self.ledger.check("graph", graph)?;
        if node.after.iter().any(|&(other, _)| self.ledger.owner(other) != Some(graph)) {
            return Err(self.ledger.violation("is given a dependency of another graph"));
        }
        let handle = self.ledger.create("node", Some(graph));
        self.nodes.insert(handle, node);
        Ok(handle)
    }

    /// Each node of `graph` and of the bodies within it, by its handle.
    pub(super) fn contents(&mut self, graph: Handle) -> Outcome<BTreeMap<Handle, Node>> {
        self.ledger.check("graph", graph)?;
        let nodes = self.nodes.iter().filter(|&(&node, _)| self.ledger.root(node) == graph);
        Ok(nodes.map(|(&handle, node)| (handle, node.clone())).collect())
    }

    /// What a node uses and does that has `child`. `parent` is the graph or the body that it is in.
    pub(super) fn child(&mut self, parent: Handle, child: Handle) -> Outcome<(Uses, Detail)> {
        let nodes = self.contents(child)?;
        let has = |kinds: [u32; 2]| nodes.values().any(|node| kinds.contains(&node.kind));
        if has([ALLOCATION, FREE])
            || has([HOST, EVENT_RECORD]) && self.ledger.owner(parent).is_some()
        {
            return Err(self.ledger.violation("is given a child that cannot stand there"));
        }
        let uses = nodes.values().flat_map(|node| &node.uses).copied().collect();
        Ok((uses, Detail::Child(nodes.into_values().map(|node| node.detail).collect())))
    }

    fn own_nodes(&mut self, graph: Handle) -> Outcome<Vec<Handle>> {
        self.ledger.check("graph", graph)?;
        Ok(self
            .nodes
            .keys()
            .copied()
            .filter(|&node| self.ledger.owner(node) == Some(graph))
            .collect())
    }
}

/// Fills `array`, if there is one, with `count` of `values`.
///
/// # Safety
///
/// It must be null, or have room for `count`.
unsafe fn fill<T>(array: *mut T, count: usize, values: impl IntoIterator<Item = T>) {
    for (index, value) in values.into_iter().take(count).enumerate().filter(|_| !array.is_null()) {
        // SAFETY: the caller vouches for the room.
        unsafe { array.add(index).write(value) };
    }
}

export! {
    fn cuGraphCreate(driver, graph: Out<Handle>, _flags: u32) {
        graph.write(driver.ledger.create("graph", None));
    }

    fn cuGraphClone(driver, copy: Out<Handle>, graph: Handle) {
        driver.child(graph, graph)?;
        let copy = *copy.write(driver.ledger.create("graph", None));
        let mut copies = BTreeMap::new();
        for node in driver.own_nodes(graph)? {
            let original = driver.nodes[&node].clone();
            let after = original.after.iter().map(|&(other, data)| (copies[&other], data)).collect();
            copies.insert(node, driver.add_node(copy, Node { after, ..original })?);
        }
    }

    fn cuGraphDestroy(driver, graph: Handle) {
        if driver.executables.values().any(|executable| executable.has_run_from(graph)) {
            driver.ledger.violation("comes before the end of its executable");
        }
        driver.ledger.destroy("graph", graph)?;
    }

    #[since(12_030)]
    fn cuGraphConditionalHandleCreate(
        driver, condition: Out<Handle>, graph: Handle, _context: Handle, _default: u32, _flags: u32
    ) {
        driver.ledger.check("graph", graph)?;
        condition.write(driver.ledger.create("condition", Some(graph)));
    }

    #[since(12_030)]
    fn cuGraphAddNode_v2(
        driver, node: Out<Handle>, graph: Handle, after: *const Handle,
        edges: *const CUgraphEdgeData, count: usize, params: *mut CUgraphNodeParams
    ) {
        // SAFETY: both arrays have `count` entries, unless `edges` is null for plain ones. The
        // parameters begin with their kind, which says which field is set, and those of a kernel
        // are laid out as they are for an update.
        unsafe {
            let edge = |index| if edges.is_null() { std::mem::zeroed() } else { *edges.add(index) };
            let after = (0..count).map(|index| (*after.add(index), edge(index))).collect();
            let (kind, fields) = (*params.cast::<u32>(), &mut (*params).__bindgen_anon_1);
            let (uses, detail) = match kind {
                KERNEL => driver.launch_of_node(&*(&raw const fields.kernel).cast::<CUDA_KERNEL_NODE_PARAMS>())?,
                MEMSET => (driver.memory_of(&[handle(fields.memset.dst).0], 1)?, Detail::None),
                CHILD => driver.child(graph, Handle(fields.graph.graph.addr()))?,
                _ => (Uses::new(), Detail::None),
            };
            let node = *node.write(driver.add_node(graph, Node { kind, uses, after, detail })?);
            if kind == CONDITIONAL {
                let conditional = &mut fields.conditional;
                driver.ledger.check("condition", handle(conditional.handle))?;
                driver.conditionals.push((conditional.type_ as u32, conditional.size));
                let bodies = (0..conditional.size).map(|_| driver.ledger.create("graph", Some(node)));
                conditional.phGraph_out = bodies.collect::<Vec<_>>().leak().as_mut_ptr().cast();
            }
        }
    }

    fn cuGraphGetNodes(driver, graph: Handle, array: *mut Handle, count: &mut usize) {
        let nodes = driver.own_nodes(graph)?;
        // SAFETY: the caller has made room for `count`.
        unsafe { fill(array, std::mem::replace(count, nodes.len()), nodes) };
    }

    #[since(12_030)]
    fn cuGraphGetEdges_v2(
        driver, graph: Handle, from: *mut Handle, to: *mut Handle, data: *mut CUgraphEdgeData,
        count: &mut usize
    ) {
        let mut edges = Vec::new();
        for node in driver.own_nodes(graph)? {
            edges.extend(driver.nodes[&node].after.iter().map(|&(from, data)| (from, node, data)));
        }
        if !from.is_null() && data.is_null() && edges.iter().any(|edge| edge.2.type_ != 0) {
            return Err(CUresult::CUDA_ERROR_LOSSY_QUERY);
        }
        let room = std::mem::replace(count, edges.len());
        // SAFETY: the caller has made that much room.
        unsafe {
            fill(from, room, edges.iter().map(|edge| edge.0));
            fill(to, room, edges.iter().map(|edge| edge.1));
            fill(data, room, edges.iter().map(|edge| edge.2));
        }
    }

    fn cuGraphNodeGetType(driver, node: Handle, kind: Out<u32>) {
        driver.ledger.check("node", node)?;
        kind.write(driver.nodes[&node].kind);
    }
}

fn handle(word: u64) -> Handle {
    Handle(word.try_into().unwrap_or_default())
}
