//! The scalar operators in PTX. They must agree bit for bit with [`crate::types`], except in the
//! functions of the math library.
//!
//! No operator changes its operands. One that has nothing to do gives its operand's own register.

use super::kernel::Kernel;
use super::value::{Class, Register, Value, arithmetic_suffix, exact_suffix};
use crate::types::{BinaryOp, Const, Rounding, TernaryOp, Type, UnaryOp};

impl Kernel {
    pub(super) fn unary(&mut self, op: UnaryOp, a: impl Into<Value>) -> Register {
        let a = self.in_register(a);
        let (ty, bits) = (a.ty, a.ty.bits());
        let sign = 1_u64 << (bits - 1);
        match op {
            UnaryOp::Cast(to) => self.cast(a, to),
            UnaryOp::Bitcast(to) => self.compute(to, format_args!("mov.b{bits}"), &[&a]),
            UnaryOp::Round(rounding) => {
                let mode = match rounding {
                    Rounding::Down => "rmi",
                    Rounding::Up => "rpi",
                    Rounding::TowardZero => "rzi",
                    Rounding::TiesToEven => "rni",
                };
                self.compute(ty, format_args!("cvt.{mode}.f{bits}.f{bits}"), &[&a])
            }
            UnaryOp::CountOnes => self.compute(Type::U32, "popc.b64", &[&a]),
            UnaryOp::LeadingZeros => self.compute(Type::U32, "clz.b64", &[&a]),
            UnaryOp::ReverseBits => self.compute(ty, "brev.b64", &[&a]),
            UnaryOp::Math(function) => self.call_math(function.c_name(), &[a]),
            UnaryOp::Sqrt => self.compute(ty, format_args!("sqrt.rn.f{bits}"), &[&a]),
            // Only the sign bit changes, also in a NaN, which `neg` and `abs` do not promise.
            UnaryOp::Neg if ty.is_float() => {
                self.compute(ty, format_args!("xor.b{bits}"), &[&a, &format_args!("{sign:#x}")])
            }
            UnaryOp::Abs if ty.is_float() => {
                let magnitude = format!("{:#x}", sign - 1);
                self.compute(ty, format_args!("and.b{bits}"), &[&a, &magnitude])
            }
            UnaryOp::Neg => self.binary(BinaryOp::Sub, Const::new(ty, 0), a),
            UnaryOp::Abs => {
                // Not `abs`, whose result the assembler may take to be non-negative.
                let mask = self.binary(BinaryOp::Shr, a, bits - 1);
                let flipped = self.binary(BinaryOp::Xor, a, mask);
                self.binary(BinaryOp::Sub, flipped, mask)
            }
            UnaryOp::Not => {
                let result =
                    self.compute(ty, format_args!("not.{}", Class::of(ty).suffix()), &[&a]);
                self.wrap(result)
            }
        }
    }

    /// Both operands have one type, except that a shift's count and an exponent can be any integer.
    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        a: impl Into<Value>,
        b: impl Into<Value>,
    ) -> Register {
        let (a, b) = (a.into(), b.into());
        debug_assert!(a.ty() == b.ty() || op.takes_count(), "{op:?}");
        if let Some(result) = self.narrowly(op, a, b) {
            return result;
        }
        let a = self.in_register(a);
        match a.ty {
            Type::Bool => self.on_predicates(op, a, b),
            Type::Signed(_) | Type::Unsigned(_) => self.on_integers(op, a, b),
            Type::F32 | Type::F64 => self.on_floats(op, a, b),
        }
    }

    pub(super) fn ternary(&mut self, op: TernaryOp, [a, b, c]: [Value; 3]) -> Register {
        let a = self.in_register(a);
        match op {
            TernaryOp::Select => self.select(a, b, c),
            TernaryOp::MulAdd => {
                self.compute(a.ty, format_args!("fma.rn.{}", exact_suffix(a.ty)), &[&a, &b, &c])
            }
        }
    }

    /// `to = to op b`
    pub(super) fn update(&mut self, to: Register, op: BinaryOp, b: impl Into<Value>) {
        let result = self.binary(op, to, b);
        self.assign(to, result);
    }

    /// `if condition { a } else { b }`, for numbers.
    pub(super) fn select(
        &mut self,
        condition: Register,
        a: impl Into<Value>,
        b: impl Into<Value>,
    ) -> Register {
        let (a, b) = (a.into(), b.into());
        debug_assert_eq!((condition.ty, a.ty()), (Type::Bool, b.ty()));
        let suffix = Class::of(a.ty()).suffix();
        self.compute(a.ty(), format_args!("selp.{suffix}"), &[&a, &b, &condition])
    }

    fn compare(&mut self, relation: &str, a: Register, b: impl Into<Value>) -> Register {
        let suffix = arithmetic_suffix(a.ty);
        self.compute(Type::Bool, format_args!("setp.{relation}.{suffix}"), &[&a, &b.into()])
    }

    fn on_predicates(&mut self, op: BinaryOp, a: Register, b: Value) -> Register {
        let name = match (op, b) {
            (BinaryOp::Eq, Value::Const(b)) => {
                return if b.get() { a } else { self.unary(UnaryOp::Not, a) };
            }
            (BinaryOp::And, _) => "and",
            (BinaryOp::Or, _) => "or",
            (BinaryOp::Xor | BinaryOp::Ne, _) => "xor",
            _ => {
                let (a, b) = (self.cast(a, Type::U32), self.cast(b, Type::U32));
                let result = self.binary(op, a, b);
                return self.cast(result, Type::Bool);
            }
        };
        let b = self.in_register(b);
        self.compute(Type::Bool, format_args!("{name}.pred"), &[&a, &b])
    }

    fn on_integers(&mut self, op: BinaryOp, a: Register, b: Value) -> Register {
        if let (BinaryOp::Div | BinaryOp::Rem, Value::Const(divisor)) = (op, b)
            && divisor.integer() > 0
        {
            return self.divide_by_constant(op, a, divisor);
        }
        // ptxas 13.0 loses a carry in `c + ((0 - b) << k)` if it finds that `b` is zero.
        if let (BinaryOp::Shl, 64, Value::Const(count)) = (op, a.ty.bits(), b) {
            return self.binary(BinaryOp::Mul, a, Const::new(a.ty, 1 << (count.word() % 64)));
        }
        let (number, bits) = (&*arithmetic_suffix(a.ty), Class::of(a.ty).suffix());
        let (name, suffix, (a, b)) = match op {
            BinaryOp::Eq => return self.compare("eq", a, b),
            BinaryOp::Ne => return self.compare("ne", a, b),
            BinaryOp::Lt => return self.compare("lt", a, b),
            BinaryOp::Le => return self.compare("le", a, b),
            BinaryOp::Pow => return self.power(a, b),
            BinaryOp::Math(_) => unreachable!("the builder's bounds keep integers from {op:?}"),
            BinaryOp::Add => ("add", number, (a, b)),
            BinaryOp::Sub => ("sub", number, (a, b)),
            BinaryOp::Mul => ("mul.lo", number, (a, b)),
            BinaryOp::Div => ("div", number, self.division_operands(a, b)),
            BinaryOp::Rem => ("rem", number, self.division_operands(a, b)),
            BinaryOp::And => ("and", bits, (a, b)),
            BinaryOp::Or => ("or", bits, (a, b)),
            BinaryOp::Xor => ("xor", bits, (a, b)),
            BinaryOp::Shl => ("shl", bits, (a, self.shift_count(a.ty, b))),
            BinaryOp::Shr => ("shr", number, (a, self.shift_count(a.ty, b))),
            BinaryOp::Min => ("min", number, (a, b)),
            BinaryOp::Max => ("max", number, (a, b)),
        };
        let result = self.compute(a.ty, format_args!("{name}.{suffix}"), &[&a, &b]);
        self.wrap(result)
    }

    /// PTX leaves `MIN / -1` undefined, so `a / -1` is computed as `-a / 1`.
    fn division_operands(&mut self, a: Register, b: Value) -> (Register, Value) {
        let b = self.in_register(b);
        if !matches!(a.ty, Type::Signed(_)) {
            return (a, b.into());
        }
        let is_minus_one = self.binary(BinaryOp::Eq, b, Const::new(a.ty, u64::MAX));
        let negated = self.unary(UnaryOp::Neg, a);
        let dividend = self.select(is_minus_one, negated, a);
        (dividend, self.select(is_minus_one, Const::new(a.ty, 1), b).into())
    }

    /// PTX clamps the count to the register's width, where the host takes it modulo the type's.
    fn shift_count(&mut self, shifted: Type, count: Value) -> Value {
        let mask = shifted.bits() - 1;
        if let Value::Const(count) = count {
            return (count.get::<u32>() & mask).into();
        }
        let count = self.cast(count, Type::U32);
        self.binary(BinaryOp::And, count, mask).into()
    }

    /// Wraps a result that was computed in 32 bits round to its narrower type.
    fn wrap(&mut self, a: Register) -> Register {
        if Class::of(a.ty) == Class::B32 && a.ty.bits() < 32 { self.truncate(a, a.ty) } else { a }
    }

    /// The low bits of an integer, as a type whose register is no wider.
    fn truncate(&mut self, a: Register, to: Type) -> Register {
        self.compute(to, format_args!("cvt.{}.{}", arithmetic_suffix(to), exact_suffix(to)), &[&a])
    }

    fn on_floats(&mut self, op: BinaryOp, a: Register, b: Value) -> Register {
        let name = match op {
            BinaryOp::Eq => return self.compare("eq", a, b),
            BinaryOp::Ne => return self.compare("neu", a, b),
            BinaryOp::Lt => return self.compare("lt", a, b),
            BinaryOp::Le => return self.compare("le", a, b),
            BinaryOp::Min => return self.extremum("gt", a, b),
            BinaryOp::Max => return self.extremum("lt", a, b),
            BinaryOp::Rem => {
                // The remainder of two `f32` is an `f32`, so going through `f64` rounds nothing.
                let (dividend, divisor) = (self.cast(a, Type::F64), self.cast(b, Type::F64));
                let remainder = self.remainder(dividend, divisor);
                return self.cast(remainder, a.ty);
            }
            BinaryOp::Pow => return self.power(a, b),
            BinaryOp::Math(function) => {
                let b = self.in_register(b);
                return self.call_math(function.c_name(), &[a, b]);
            }
            BinaryOp::Add => "add",
            BinaryOp::Sub => "sub",
            BinaryOp::Mul => "mul",
            BinaryOp::Div => "div",
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor | BinaryOp::Shl | BinaryOp::Shr => {
                unreachable!("the builder's bounds keep floats from {op:?}")
            }
        };
        // An explicit rounding keeps the assembler from fusing a multiply with an add.
        self.compute(a.ty, format_args!("{name}.rn.{}", exact_suffix(a.ty)), &[&a, &b])
    }

    /// Exponentiation by squaring. The exponent is a `u32`, or for a float an `i32`.
    fn power(&mut self, base: Register, exponent: Value) -> Register {
        let one = self.cast(1, base.ty);
        let magnitude =
            if base.ty.is_float() { self.unary(UnaryOp::Abs, exponent).into() } else { exponent };
        let magnitude = self.cast(magnitude, Type::U32);
        let [power, square, rest] = [one, base, magnitude].map(|start| self.variable(start));
        self.repeat_until(|kernel| {
            let bit = kernel.binary(BinaryOp::And, rest, 1_u32);
            let is_even = kernel.binary(BinaryOp::Eq, bit, 0_u32);
            let product = kernel.binary(BinaryOp::Mul, power, square);
            let next = kernel.select(is_even, power, product);
            kernel.assign(power, next);
            kernel.update(square, BinaryOp::Mul, square);
            kernel.update(rest, BinaryOp::Shr, 1_u32);
            kernel.binary(BinaryOp::Eq, rest, 0_u32)
        });
        if base.ty.is_float() {
            let is_negative = self.binary(BinaryOp::Lt, exponent, 0_i32);
            self.when(is_negative, |kernel| {
                let reciprocal = kernel.binary(BinaryOp::Div, one, power);
                kernel.assign(power, reciprocal);
            });
        }
        power
    }

    /// Gives `b` if `a` is NaN or stands in the relation `loses` to it, and otherwise `a`.
    fn extremum(&mut self, loses: &str, a: Register, b: Value) -> Register {
        let (is_nan, is_worse) = (self.compare("nan", a, a), self.compare(loses, a, b));
        let takes_b = self.binary(BinaryOp::Or, is_nan, is_worse);
        self.select(takes_b, b, a)
    }

    /// `%` on `f64`, which PTX lacks. This is long division, in which each subtraction is exact.
    fn remainder(&mut self, dividend: Register, divisor: Register) -> Register {
        let result = self.variable(f64::NAN);
        let (rest, unit) = (self.unary(UnaryOp::Abs, dividend), self.unary(UnaryOp::Abs, divisor));
        let is_finite = self.binary(BinaryOp::Lt, rest, f64::INFINITY);
        let is_divisor = self.binary(BinaryOp::Lt, 0.0_f64, unit);
        let is_defined = self.binary(BinaryOp::And, is_finite, is_divisor);
        self.when(is_defined, |kernel| {
            let step = kernel.variable(unit);
            kernel.repeat_until(|kernel| {
                let twice = kernel.binary(BinaryOp::Add, step, step);
                let is_too_large = kernel.binary(BinaryOp::Lt, rest, twice);
                let next = kernel.select(is_too_large, step, twice);
                kernel.assign(step, next);
                is_too_large
            });
            kernel.repeat_until(|kernel| {
                let fits = kernel.binary(BinaryOp::Le, step, rest);
                let less = kernel.binary(BinaryOp::Sub, rest, step);
                let next = kernel.select(fits, less, rest);
                kernel.assign(rest, next);
                let is_last = kernel.binary(BinaryOp::Le, step, unit);
                kernel.update(step, BinaryOp::Mul, 0.5_f64);
                is_last
            });
            kernel.instruction("copysign.f64", &[&result, &dividend, &rest]);
        });
        result
    }

    /// Rust's `as`.
    pub(super) fn cast(&mut self, a: impl Into<Value>, to: Type) -> Register {
        let a = match a.into() {
            Value::Register(a) => a,
            Value::Const(a) => return self.variable(UnaryOp::Cast(to).apply(a)),
        };
        let (source, target) = (arithmetic_suffix(a.ty), arithmetic_suffix(to));
        match (a.ty, to) {
            (from, _) if from == to => a,
            (Type::Bool, _) => {
                let [one, zero] = [true, false].map(|bit| UnaryOp::Cast(to).apply(Const::of(bit)));
                self.select(a, one, zero)
            }
            (_, Type::Bool) => {
                let byte = self.cast(a, Type::of::<u8>());
                self.binary(BinaryOp::Ne, byte, 0_u8)
            }
            (Type::F32, Type::F64) => self.compute(to, "cvt.f64.f32", &[&a]),
            (_, Type::F32 | Type::F64) => {
                self.compute(to, format_args!("cvt.rn.{target}.{source}"), &[&a])
            }
            (Type::F32 | Type::F64, _) => self.float_to_integer(a, to),
            // The two suffixes agree in sign, as ptxas 13.0 sign-extends in a `cvt.s64.u32` that a
            // shift follows.
            (Type::Signed(_), _) if to.bits() > a.ty.bits().max(32) => {
                self.compute(to, "cvt.s64.s32", &[&a])
            }
            _ if to.bits() > a.ty.bits().max(32) => self.widen(a, to),
            _ => self.truncate(a, to),
        }
    }

    /// The bits of any scalar as a `u64`, as [`Const::word`] gives them.
    pub(super) fn word_of(&mut self, a: Value) -> Register {
        let bits = match a.ty() {
            Type::F32 => self.compute(Type::U32, "mov.b32", &[&a]).into(),
            Type::F64 => self.compute(Type::U64, "mov.b64", &[&a]).into(),
            Type::Bool | Type::Signed(_) | Type::Unsigned(_) => a,
        };
        self.cast(bits, Type::U64)
    }

    fn float_to_integer(&mut self, a: Register, to: Type) -> Register {
        let (source, target) = (arithmetic_suffix(a.ty), arithmetic_suffix(to));
        // `cvt` saturates at the width of the register, and does not always turn NaN into 0.
        let mut result = self.compute(to, format_args!("cvt.rzi.{target}.{source}"), &[&a]);
        if to.bits() < 32 {
            let (least, greatest) = to.bounds();
            result = self.compute(to, format_args!("max.{target}"), &[&result, &least]);
            result = self.compute(to, format_args!("min.{target}"), &[&result, &greatest]);
        }
        let is_nan = self.compare("nan", a, a);
        self.select(is_nan, Const::new(to, 0), result)
    }
}
