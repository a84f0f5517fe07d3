//! The operands of instructions: typed virtual registers, and constants.

use std::fmt;

use crate::types::{Const, Scalar, Type};

/// A kind of register.
///
/// A `bool` is a predicate. An integer of 8 or 16 bits is kept sign- or zero-extended to 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Class {
    Pred,
    B32,
    B64,
    F32,
    F64,
}

impl Class {
    pub(super) fn of(ty: Type) -> Self {
        match ty {
            Type::Bool => Self::Pred,
            Type::Signed(_) | Type::Unsigned(_) if ty.bits() == 64 => Self::B64,
            Type::Signed(_) | Type::Unsigned(_) => Self::B32,
            Type::F32 => Self::F32,
            Type::F64 => Self::F64,
        }
    }

    /// The type in a register's declaration, and the suffix of moves and bitwise instructions.
    pub(super) fn suffix(self) -> &'static str {
        match self {
            Self::Pred => "pred",
            Self::B32 => "b32",
            Self::B64 => "b64",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }

    /// How the names of its registers begin, as in the output of NVIDIA's compiler.
    pub(super) fn prefix(self) -> &'static str {
        match self {
            Self::Pred => "%p",
            Self::B32 => "%r",
            Self::B64 => "%rd",
            Self::F32 => "%f",
            Self::F64 => "%fd",
        }
    }
}

/// The suffix that names exactly the bits of a `ty`, for loads, stores and conversions.
pub(super) fn exact_suffix(ty: Type) -> String {
    suffix(ty, ty.bits())
}

/// The suffix that computes on a number of type `ty` in its register.
pub(super) fn arithmetic_suffix(ty: Type) -> String {
    suffix(ty, ty.bits().max(32))
}

fn suffix(ty: Type, bits: u32) -> String {
    let kind = match ty {
        Type::Bool | Type::Unsigned(_) => 'u',
        Type::Signed(_) => 's',
        Type::F32 | Type::F64 => 'f',
    };
    format!("{kind}{bits}")
}

/// A virtual register. It can be assigned any number of times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Register {
    pub(super) ty: Type,
    /// Counts within its class.
    pub(super) number: usize,
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", Class::of(self.ty).prefix(), self.number)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Value {
    Register(Register),
    Const(Const),
}

impl Value {
    pub(super) fn register(self) -> Option<Register> {
        if let Self::Register(register) = self { Some(register) } else { None }
    }

    pub(super) fn ty(self) -> Type {
        match self {
            Self::Register(register) => register.ty,
            Self::Const(constant) => constant.ty(),
        }
    }
}

impl From<Register> for Value {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<Const> for Value {
    fn from(constant: Const) -> Self {
        Self::Const(constant)
    }
}

impl<T: Scalar> From<T> for Value {
    fn from(scalar: T) -> Self {
        Self::Const(Const::of(scalar))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Register(register) => register.fmt(f),
            Self::Const(constant) => match constant.ty() {
                Type::F32 => write!(f, "0f{:08X}", constant.word()),
                Type::F64 => write!(f, "0d{:016X}", constant.word()),
                Type::Bool | Type::Signed(_) | Type::Unsigned(_) => constant.integer().fmt(f),
            },
        }
    }
}
