//! Compares and scales in 32 bits a `u64` that was widened from 32, as most indices from memory are.
//!
//! ptxas does not find this by itself, and takes two to four instructions where one will do.

use std::collections::BTreeMap;

use super::kernel::Kernel;
use super::value::{Register, Value};
use crate::types::{BinaryOp, Type};

/// For each `u64` that is known to fit 32 bits, a `u32` of its value that nothing overwrites.
#[derive(Default, PartialEq, Eq, Hash)]
pub(super) struct Widened(BTreeMap<Register, Register>);

impl Widened {
    /// Is told of each write to a register that may have had a value. `None` stands for any value.
    pub(super) fn assign(&mut self, to: Register, from: Option<Register>) {
        match from.and_then(|from| self.0.get(&from)) {
            Some(&narrow) => self.0.insert(to, narrow),
            None => self.0.remove(&to),
        };
    }
}

impl Kernel {
    /// Zero-extends an unsigned integer of up to 32 bits.
    pub(super) fn widen(&mut self, a: Register, to: Type) -> Register {
        let wide = self.compute(to, "cvt.u64.u32", &[&a]);
        if to == Type::U64 {
            let narrow = self.compute(Type::U32, "mov.b32", &[&a]);
            self.widened.0.insert(wide, narrow);
        }
        wide
    }

    /// `a op b`, if both fit 32 bits and that makes it cheaper.
    pub(super) fn narrowly(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Register> {
        let narrow = |value| match value {
            Value::Register(wide) => self.widened.0.get(&wide).copied().map(Value::from),
            Value::Const(constant) => u32::try_from(constant.word()).ok().map(Value::from),
        };
        let (a, b) = (narrow(a).filter(|_| a.ty() == Type::U64)?, narrow(b)?);
        match op {
            BinaryOp::Lt | BinaryOp::Le => Some(self.binary(op, a, b)),
            BinaryOp::Mul => {
                let a = self.in_register(a);
                Some(self.compute(Type::U64, "mul.wide.u32", &[&a, &b]))
            }
            _ => None,
        }
    }
}
