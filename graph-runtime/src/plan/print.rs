//! The plan as text, for snapshots and diagrams.

use std::fmt::{self, Display, Formatter};

use super::{
    Access, Arg, Block, Expr, Instr, Known, NodeKind, Operand, Plan, Schedule, Step, Storage,
    Value, WorkId,
};
use crate::scalar::UnaryOp;

impl Display for Known {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Const(value) => value.fmt(f),
            Self::Uniform(id) => id.fmt(f),
        }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(known) => known.fmt(f),
            Self::Slot(id) => id.fmt(f),
        }
    }
}

impl<O: Display> Display for Expr<O> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Copy(a) => a.fmt(f),
            Self::Unary(UnaryOp::Cast(to), a) => write!(f, "{a} as {to}"),
            Self::Unary(op, a) => write!(f, "{op:?}({a})"),
            Self::Binary(op, a, b) => write!(f, "{op:?}({a}, {b})"),
        }
    }
}

impl Display for Instr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Assign(to, expr) => write!(f, "{to} = {expr}"),
            Self::Load { to, buffer, index } => write!(f, "{to} = {buffer}[{index}]"),
            Self::Store { buffer, index, value } => write!(f, "{buffer}[{index}] = {value}"),
            Self::Address(to, buffer) => write!(f, "{to} = address of {buffer}"),
            Self::Clock(to) => write!(f, "{to} = clock"),
            Self::Peek(to, word) => write!(f, "{to} = peek {word:?}"),
            Self::Post(word, value) => write!(f, "post {word:?} = {value}"),
            Self::Steer(condition, value) => write!(f, "steer {condition} = {value}"),
        }
    }
}

/// A work as the call that the user wrote: `relax(8u32, &b, &mut x)`.
pub(crate) fn call(plan: &Plan, id: WorkId) -> String {
    let work = &plan.works[id];
    let args: Vec<_> = work.args.iter().map(|arg| argument(plan, arg)).collect();
    format!("{}({})", plan.name_of(work.op), args.join(", "))
}

fn argument(plan: &Plan, arg: &Arg) -> String {
    let borrow = |access: &Access| if *access == Access::Write { "&mut " } else { "&" };
    match arg {
        Arg::Value(Value::Scalar(known), _) => known.to_string(),
        Arg::Value(..) => "{..}".to_owned(),
        Arg::Slot(slot, access) => format!("{}{slot}", borrow(access)),
        Arg::Place(place, access) => {
            let buffer = &plan.buffers[place.buffer];
            let range = match place.span(plan) {
                _ if arg.varies() => format!("[{}..][..{}]", place.start, place.len),
                span if span.len() == buffer.len => String::new(),
                span => format!("[{span:?}]"),
            };
            let storage = match place.storage {
                Storage::Current => String::new(),
                Storage::Saved(copy) => format!(" at {copy}"),
                Storage::Pinned(id) => format!(" in {}", plan.buffers[id].name),
            };
            format!("{}{}{range}{storage}", borrow(access), buffer.name)
        }
    }
}

/// A schedule, a node to a line, with what each waits for. `~` marks an early edge.
pub(crate) struct Listing<'p>(pub(crate) &'p Plan, pub(crate) &'p Schedule);

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (id, uniform) in self.0.uniforms.iter() {
            match &uniform.formula {
                Some(formula) => writeln!(f, "{id} = {formula}")?,
                None => writeln!(f, "{id}: {}", uniform.ty)?,
            }
        }
        self.block(f, &self.1.root, 0)
    }
}

impl Listing<'_> {
    fn block(&self, f: &mut Formatter<'_>, block: &Block, indent: usize) -> fmt::Result {
        for node in &block.nodes {
            write!(f, "{:indent$}{}", "", node.id)?;
            for (position, edge) in node.after.iter().enumerate() {
                let (lead, mark) =
                    (if position == 0 { " after" } else { "," }, if edge.early { "~" } else { "" });
                write!(f, "{lead} {mark}{}", block.nodes[edge.from].id)?;
            }
            match &node.kind {
                NodeKind::Scalars(id) => {
                    writeln!(f, ": scalars")?;
                    self.steps(f, &self.1.scalar_kernels[*id].code, indent + 4)?;
                }
                NodeKind::Work { id, guard: None } => writeln!(f, ": {}", call(self.0, *id))?,
                NodeKind::Work { id, guard: Some(guard) } => {
                    writeln!(f, ": {} if {guard}", call(self.0, *id))?;
                }
                NodeKind::Conditional(conditional) => {
                    writeln!(f, ": {:?} {}", conditional.kind, conditional.condition)?;
                    for (index, body) in conditional.bodies.iter().enumerate() {
                        writeln!(f, "{:indent$}  body {index}", "")?;
                        self.block(f, body, indent + 4)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn steps(&self, f: &mut Formatter<'_>, steps: &[Step], indent: usize) -> fmt::Result {
        for step in steps {
            match step {
                Step::Scalar(instr, _) => writeln!(f, "{:indent$}{instr}", "")?,
                Step::Work(id) => writeln!(f, "{:indent$}{}", "", call(self.0, *id))?,
                Step::Branch { on, arms, .. } => {
                    for (index, arm) in arms.iter().enumerate().filter(|(_, arm)| !arm.is_empty()) {
                        writeln!(f, "{:indent$}if {on} is {index}", "")?;
                        self.steps(f, arm, indent + 4)?;
                    }
                }
                Step::While { flag, body, .. } => {
                    writeln!(f, "{:indent$}while {flag}", "")?;
                    self.steps(f, body, indent + 4)?;
                }
            }
        }
        Ok(())
    }
}
