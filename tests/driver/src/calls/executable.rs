//! Instantiated graphs.

use std::collections::{BTreeMap, BTreeSet};

use cudarc::driver::sys::CUDA_KERNEL_NODE_PARAMS;

use super::graph::{ALLOCATION, CHILD, KERNEL};
use super::temporaries::is_temporary;
use super::{Detail, Node, Out};
use crate::ledger::{Handle, Uses};
use crate::{Driver, Outcome};

pub(crate) struct Executable {
    graph: Handle,
    nodes: BTreeMap<Handle, Node>,
    disabled: BTreeSet<Handle>,
    has_run: bool,
}

impl Executable {
    /// A graph that is dropped as soon as it is instantiated has no part in the order of teardown.
    pub(super) fn has_run_from(&self, graph: Handle) -> bool {
        self.has_run && self.graph == graph
    }
}

impl Driver {
    pub(super) fn uses_of_executables(&self) -> impl Iterator<Item = &Uses> {
        self.executables
            .values()
            .flat_map(|executable| executable.nodes.values())
            .map(|node| &node.uses)
    }

    fn executable(&mut self, handle: Handle) -> Outcome<&mut Executable> {
        self.ledger.check("executable", handle)?;
        Ok(self.executables.get_mut(&handle).expect("each that is alive is listed"))
    }

    fn update(
        &mut self,
        executable: Handle,
        node: Handle,
        kind: u32,
        new: (Uses, Detail),
    ) -> Outcome {
        self.ledger.check("node", node)?;
        if self.nodes[&node].kind != kind {
            return Err(self.ledger.violation("is given a node of another kind"));
        }
        let known = self.executable(executable)?.nodes.get_mut(&node);
        known
            .map(|node| (node.uses, node.detail) = new)
            .ok_or_else(|| self.ledger.violation("is given a node of another graph"))
    }
}

export! {
    fn cuGraphInstantiateWithFlags(driver, executable: Out<Handle>, graph: Handle, _flags: u64) {
        let nodes = driver.contents(graph)?;
        let handle = *executable.write(driver.ledger.create("executable", None));
        let disabled = BTreeSet::new();
        driver.executables.insert(handle, Executable { graph, nodes, disabled, has_run: false });
    }

    fn cuGraphExecDestroy(driver, executable: Handle) {
        driver.ledger.destroy("executable", executable)?;
        driver.executables.remove(&executable);
    }

    fn cuGraphUpload(driver, executable: Handle, stream: Handle) {
        driver.ledger.check("executable", executable)?;
        driver.ledger.check("stream", stream)?;
    }

    fn cuGraphLaunch(driver, handle: Handle, stream: Handle) {
        let stream = driver.stream(stream)?;
        let Executable { graph, nodes, disabled, has_run } = driver.executable(handle)?;
        *has_run = true;
        let enabled = nodes.iter().filter(|(node, _)| !disabled.contains(node));
        let (graph, nodes): (_, Vec<_>) = (*graph, enabled.map(|(&at, node)| (at, node.clone())).collect());
        let uses = nodes.iter().flat_map(|(_, node)| &node.uses).copied().chain([handle]).collect();
        driver.ledger.enqueue(stream, uses)?;
        if nodes.iter().any(|(_, node)| node.kind == ALLOCATION) {
            driver.mapped_temporaries.extend(driver.unfreed(graph).into_keys());
        } else if nodes.iter().flat_map(|(_, node)| node.detail.words()).any(is_temporary) {
            return Err(driver.ledger.violation("uses a temporary that has no memory"));
        }
        // No kernel runs to set a condition, so no body does.
        for (_, node) in nodes.iter().filter(|&&(node, _)| driver.ledger.owner(node) == Some(graph)) {
            if !node.detail.words().into_iter().any(is_temporary) {
                // SAFETY: all that it uses is alive.
                unsafe { node.detail.apply() };
            }
        }
    }

    fn cuGraphNodeSetEnabled(driver, executable: Handle, node: Handle, enabled: u32) {
        driver.ledger.check("node", node)?;
        let disabled = &mut driver.executable(executable)?.disabled;
        _ = if enabled == 0 { disabled.insert(node) } else { disabled.remove(&node) };
    }

    fn cuGraphExecKernelNodeSetParams_v2(
        driver, executable: Handle, node: Handle, params: &CUDA_KERNEL_NODE_PARAMS
    ) {
        // SAFETY: the caller gives each argument.
        let launch = unsafe { driver.launch_of_node(params) }?;
        driver.update(executable, node, KERNEL, launch)?;
    }

    fn cuGraphExecChildGraphNodeSetParams(driver, executable: Handle, node: Handle, child: Handle) {
        let child = driver.child(driver.ledger.owner(node).unwrap_or_default(), child)?;
        driver.update(executable, node, CHILD, child)?;
    }
}
