//! What a program declares.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use super::kernel::Signature;
use super::storage::{InitialFill, RecordingInfo};
use super::{
    Access, BranchId, BufferId, Check, CheckId, Counter, Expr, FaultId, GroupId, KernelId, Known,
    LabelId, Op, Operand, Place, RecordingId, RunValueId, SlotId, StructId, SwapSetId, Work,
    WorkId,
};
use crate::error::Site;
use crate::support::ids::{Id, Table};
use crate::types::{Const, ElementType, Type, UnaryOp};

/// Everything that statements refer to by id.
#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) inputs: Vec<Input>,
    pub(crate) groups: Table<GroupId, Vec<Part>>,
    pub(crate) slots: Table<SlotId, Slot>,
    pub(crate) run_values: Table<RunValueId, RunValue>,
    pub(crate) structs: Table<StructId, ElementType>,
    pub(crate) buffers: Table<BufferId, Buffer>,
    pub(crate) swap_sets: Table<SwapSetId, Vec<BufferId>>,
    /// The signature of each kernel. Its code is kept beside the plan.
    pub(crate) kernels: Table<KernelId, Signature>,
    /// The code of each is kept beside the plan.
    pub(crate) recordings: Table<RecordingId, RecordingInfo>,
    pub(crate) works: Table<WorkId, Work>,
    pub(crate) initial_fills: BTreeMap<WorkId, InitialFill>,
    /// What is known of the variables of `for` loops within parallel loops.
    pub(crate) counters: BTreeMap<SlotId, Counter>,
    pub(crate) labels: Table<LabelId, Label>,
    pub(crate) branches: Table<BranchId, BranchInfo>,
    /// Each with the slots that it leaves in the mailbox if it fails on the device.
    pub(crate) checks: Table<CheckId, (Check, Vec<SlotId>)>,
    pub(crate) faults: Table<FaultId, (Fault, Site)>,
    pub(crate) outputs: usize,
}

impl Plan {
    /// The label of the block around the whole body. Only a fault jumps to it.
    pub(crate) const EXIT: LabelId = LabelId(0);

    pub(crate) fn slot(&mut self, ty: Type) -> SlotId {
        self.slots.push(Slot { ty, constant: None })
    }

    pub(crate) fn branch(&mut self, kind: BranchKind, site: Site) -> BranchId {
        self.branches.push(BranchInfo { kind, site })
    }

    pub(crate) fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Known(Known::Const(value)) => value.ty(),
            Operand::Known(Known::PerRun(id)) => self.run_values[id].ty,
            Operand::Slot(id) => self.slots[id].ty,
        }
    }

    /// Whether the host computes `wide` as `narrow as u64`.
    pub(crate) fn is_widened(&self, narrow: Operand, wide: Operand) -> bool {
        let (Some(narrow), Some(Known::PerRun(wide))) = (narrow.known(), wide.known()) else {
            return false;
        };
        let cast = Expr::Unary(UnaryOp::Cast(Type::U64), narrow);
        matches!(self.run_values[wide].formula, Formula::Expr(expr) if expr == cast)
    }

    /// What users call the thing that `op` runs.
    pub(crate) fn name_of(&self, op: Op) -> &str {
        match op {
            Op::Kernel(id) => self.kernels[id].name(),
            Op::Recorded(id) => self.recordings[id].name,
            Op::Fill => "fill",
            Op::Copy => "copy",
            Op::Exchange => "swap",
        }
    }

    /// The elements that `place` may cover in any run.
    pub(crate) fn extent_of(&self, place: &Place) -> Range<usize> {
        place.constant_range().unwrap_or(0..self.buffers[place.buffer].max_len())
    }

    pub(crate) fn is_whole(&self, place: &Place) -> bool {
        (place.start, place.len) == (Operand::count(0), self.buffers[place.buffer].len.into())
    }
}

/// A parameter of the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Input {
    Buffer(BufferId, Access),
    Scalar(RunValueId),
    Struct(StructId),
    /// A struct or a list of buffers.
    Group(GroupId),
}

/// What a graph needs of the argument for an [`Input::Group`].
pub(crate) struct Part {
    /// The number of each field or element on the way to it.
    pub(crate) path: Vec<usize>,
    pub(crate) name: String,
    pub(crate) kind: PartKind,
}

#[derive(Clone, Copy)]
pub(crate) enum PartKind {
    Buffer(BufferId, Access),
    Scalar(RunValueId, Type),
    /// A list of exactly this length.
    List(usize),
    /// An `Option` that is `Some`.
    Present,
}

pub(crate) struct Slot {
    pub(crate) ty: Type,
    /// A value set at build and never again, for libraries that read constants by address.
    pub(crate) constant: Option<Const>,
}

/// A scalar that the host computes before each run, in the order of the ids.
pub(crate) struct RunValue {
    pub(crate) ty: Type,
    pub(crate) formula: Formula,
}

#[derive(Clone, Copy)]
pub(crate) enum Formula {
    /// It is given to `run`.
    Parameter,
    Expr(Expr<Known>),
    /// The [code](Fault::code) of the fault if the check fails, and otherwise [`Fault::NONE`].
    Verdict(CheckId, FaultId),
}

pub(crate) struct Buffer {
    pub(crate) name: String,
    pub(crate) element: ElementType,
    pub(crate) len: Known,
    /// As [`Work::fault`]. A run that cannot reach scratch allocates nothing for it.
    pub(crate) fault: Known,
    pub(crate) origin: Origin,
    pub(crate) site: Site,
}

impl Buffer {
    /// The most elements that it has in any run.
    pub(crate) fn max_len(&self) -> usize {
        self.len.constant().map_or(usize::MAX, Const::get)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Parameter,
    Captured,
    Scratch,
    /// An array of one iteration of a parallel loop. Its length is a constant, and it has no address.
    Local,
}

pub(crate) struct Label {
    pub(crate) site: Site,
    /// A loop's `#[unroll(n)]`.
    pub(crate) unroll: Option<usize>,
}

pub(crate) struct BranchInfo {
    pub(crate) kind: BranchKind,
    pub(crate) site: Site,
}

/// Where a branch comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BranchKind {
    /// An `if` or `match` of the user's.
    Written,
    /// A part of another statement: a loop's test, a pattern, a bounds check.
    Implied,
    /// Ends the run with this fault code, which is that of the first host-side check on the way
    /// here that fails, unless it is [`Fault::NONE`].
    Check(Known),
    /// Polls for a cancel or a timeout. Unrolling may leave it out of all copies but one.
    Poll,
    /// Lets a send see sooner that its receiver is gone. It reads the clock, and may be left out.
    Timed,
    /// Skips what follows a jump that was taken.
    AfterJump,
    /// Skips a copy of an unrolled loop's body once the loop has ended.
    Iteration,
}

/// Why a run can stop early.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    DivisionByZero,
    /// A method was given an operand on which Rust's panics. The text says what it needs.
    Domain(&'static str),
    /// Its details in the mailbox are the index and the length.
    Index {
        buffer: BufferId,
        index: Type,
    },
    Check(CheckId),
    TripLimit(u64),
    Timeout(Duration),
    Cancelled,
}

impl Fault {
    /// The code for no fault. It is the greatest, so the least of several codes is the first fault.
    pub(crate) const NONE: u64 = u64::MAX;

    /// [`NONE`](Self::NONE), as a value of the plan.
    pub(crate) fn none() -> Known {
        Known::Const(Const::of(Self::NONE))
    }

    /// How a fault is written in the mailbox and in a verdict.
    pub(crate) fn code(id: FaultId) -> u64 {
        id.index() as u64
    }

    pub(crate) fn decode(code: u64) -> Option<FaultId> {
        usize::try_from(code).ok().filter(|_| code != Self::NONE).map(FaultId::new)
    }
}
