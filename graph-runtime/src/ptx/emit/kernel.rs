//! The builder of one kernel: its parameters, registers, instructions and control flow.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use super::math::MathFunction;
use super::narrow::Widened;
use super::value::{Class, Register, Value, exact_suffix};
use crate::ptx::isa::{PARAMETER_BYTES, PDL_PROLOGUE, Requirement};
use crate::types::{BinaryOp, Type};

#[derive(Clone, Copy)]
pub(super) struct Label(usize);

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "L{}", self.0)
    }
}

/// A counting loop that has been begun.
#[derive(Clone, Copy)]
pub(super) struct Counting {
    pub(super) index: Register,
    start: Label,
    pub(super) exit: Label,
}

#[derive(Clone, Copy)]
pub(super) struct Parameter(usize);

impl Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "param{}", self.0)
    }
}

/// A read-only register that the hardware provides. Grids and blocks are one-dimensional.
#[derive(Clone, Copy)]
pub(super) enum Special {
    ThreadIndex,
    BlockIndex,
    BlockSize,
    GridSize,
    /// Nanoseconds since some fixed moment.
    GlobalTimer,
}

/// A kernel under construction. Registers and labels are numbered in the order of their creation,
/// so kernels that are built in the same way compare equal.
#[derive(Default, PartialEq, Eq, Hash)]
pub(super) struct Kernel {
    parameters: Vec<String>,
    parameter_bytes: usize,
    register_counts: BTreeMap<Class, usize>,
    label_count: usize,
    code: String,
    /// It holds only since the last label, which other code may jump to.
    pub(super) widened: Widened,
    uses_pdl: bool,
    /// The declarations of its arrays in shared and local memory.
    arrays: Vec<String>,
    /// The size of its blocks, if they have more than one thread.
    threads: Option<u32>,
    /// The blocks in its cluster.
    cluster: Option<u32>,
    imports: BTreeSet<String>,
    math_functions: BTreeSet<MathFunction>,
}

impl Kernel {
    pub(super) fn parameter(&mut self, ty: Type) -> Parameter {
        let suffix = exact_suffix(ty);
        self.declare_parameter(ty.size(), ty.size(), |name| format!(".{suffix} {name}"))
    }

    /// A parameter that is passed as plain bytes, such as a struct.
    pub(super) fn bytes_parameter(&mut self, size: usize, align: usize) -> Parameter {
        self.declare_parameter(size, align, |name| format!(".align {align} .b8 {name}[{size}]"))
    }

    fn declare_parameter(
        &mut self,
        size: usize,
        align: usize,
        declaration: impl FnOnce(Parameter) -> String,
    ) -> Parameter {
        let parameter = Parameter(self.parameters.len());
        self.parameters.push(format!(".param {}", declaration(parameter)));
        self.parameter_bytes = self.parameter_bytes.next_multiple_of(align) + size;
        parameter
    }

    /// Has the assembler use no more registers than a block of `threads` can have.
    pub(super) fn limit_block(&mut self, threads: u32) {
        self.threads = Some(threads);
    }

    pub(super) fn require_cluster(&mut self, blocks: u32) {
        self.cluster = Some(blocks);
    }

    /// Declares an array in the state space `space`, and gives its name.
    pub(super) fn array(&mut self, space: &str, bytes: usize) -> String {
        let name = format!("array{}", self.arrays.len());
        self.arrays.push(format!("    .{space} .align 8 .b8 {name}[{}];\n", bytes.max(1)));
        name
    }

    /// A new register, whose value is undefined until it is assigned.
    pub(super) fn register(&mut self, ty: Type) -> Register {
        let count = self.register_counts.entry(Class::of(ty)).or_default();
        *count += 1;
        Register { ty, number: *count - 1 }
    }

    /// A new register that starts as `value`.
    pub(super) fn variable(&mut self, value: impl Into<Value>) -> Register {
        let value = value.into();
        let register = self.register(value.ty());
        self.assign(register, value);
        register
    }

    /// The register that holds `value`, which is a new one only for a constant.
    pub(super) fn in_register(&mut self, value: impl Into<Value>) -> Register {
        match value.into() {
            Value::Register(register) => register,
            Value::Const(constant) => self.variable(constant),
        }
    }

    pub(super) fn assign(&mut self, to: Register, value: impl Into<Value>) {
        let value = value.into();
        debug_assert_eq!(to.ty, value.ty());
        self.widened.assign(to, value.register());
        self.instruction(format_args!("mov.{}", Class::of(to.ty).suffix()), &[&to, &value]);
    }

    pub(super) fn special(&mut self, special: Special) -> Register {
        let (ty, name) = match special {
            Special::ThreadIndex => (Type::U32, "%tid.x"),
            Special::BlockIndex => (Type::U32, "%ctaid.x"),
            Special::BlockSize => (Type::U32, "%ntid.x"),
            Special::GridSize => (Type::U32, "%nctaid.x"),
            Special::GlobalTimer => (Type::U64, "%globaltimer"),
        };
        self.compute(ty, format_args!("mov.{}", exact_suffix(ty)), &[&name])
    }

    /// Appends an instruction whose result, of type `ty`, goes to a new register.
    pub(super) fn compute(
        &mut self,
        ty: Type,
        opcode: impl Display,
        sources: &[&dyn Display],
    ) -> Register {
        let result = self.register(ty);
        self.instruction(opcode, &[&[&result as &dyn Display], sources].concat());
        result
    }

    pub(super) fn instruction(&mut self, opcode: impl Display, operands: &[&dyn Display]) {
        let operands: Vec<_> = operands.iter().map(|operand| format!(" {operand}")).collect();
        self.line(format_args!("    {opcode}{};", operands.join(",")));
    }

    pub(super) fn line(&mut self, line: impl Display) {
        self.code += &line.to_string();
        self.code.push('\n');
    }

    /// A new label, which [`place`](Self::place) must be given once.
    pub(super) fn label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    pub(super) fn place(&mut self, label: Label) {
        self.widened = Widened::default();
        self.line(format_args!("{label}:"));
    }

    pub(super) fn jump(&mut self, to: Label) {
        self.instruction("bra", &[&to]);
    }

    pub(super) fn jump_unless(&mut self, condition: Register, to: Label) {
        debug_assert_eq!(condition.ty, Type::Bool);
        self.instruction(format_args!("@!{condition} bra"), &[&to]);
    }

    /// `if condition { body }`
    pub(super) fn when(&mut self, condition: Register, body: impl FnOnce(&mut Self)) {
        let end = self.label();
        self.jump_unless(condition, end);
        body(self);
        self.place(end);
    }

    /// `for index in (first..end).step_by(step) { body }`
    pub(super) fn count_up(
        &mut self,
        first: impl Into<Value>,
        end: impl Into<Value>,
        step: impl Into<Value>,
        body: impl FnOnce(&mut Self, Register),
    ) {
        let counting = self.begin_count(first, end);
        body(self, counting.index);
        self.end_count(counting, step);
    }

    /// Begins the loop of [`count_up`](Self::count_up), for a body that needs more than the kernel.
    pub(super) fn begin_count(
        &mut self,
        first: impl Into<Value>,
        end: impl Into<Value>,
    ) -> Counting {
        let (index, start, exit) = (self.variable(first), self.label(), self.label());
        self.place(start);
        let has_more = self.binary(BinaryOp::Lt, index, end);
        self.jump_unless(has_more, exit);
        Counting { index, start, exit }
    }

    pub(super) fn end_count(&mut self, counting: Counting, step: impl Into<Value>) {
        self.update(counting.index, BinaryOp::Add, step);
        self.jump(counting.start);
        self.place(counting.exit);
    }

    pub(super) fn assign_if(&mut self, condition: Register, to: Register, value: Register) {
        self.widened.assign(to, None);
        self.instruction(
            format_args!("@{condition} mov.{}", Class::of(to.ty).suffix()),
            &[&to, &value],
        );
    }

    /// Repeats `body` until it gives `true`.
    pub(super) fn repeat_until(&mut self, body: impl FnOnce(&mut Self) -> Register) {
        let start = self.label();
        self.place(start);
        let is_done = body(self);
        self.jump_unless(is_done, start);
    }

    /// Makes the kernel fit for programmatic dependent launch. No access to memory may come before.
    pub(super) fn pdl_prologue(&mut self) {
        self.uses_pdl = true;
        for opcode in PDL_PROLOGUE {
            self.instruction(opcode, &[]);
        }
    }

    /// Has the module declare a function of the driver's.
    pub(super) fn import(&mut self, declaration: String) {
        self.imports.insert(declaration);
    }

    pub(super) fn imports(&self) -> &BTreeSet<String> {
        &self.imports
    }

    /// Calls the math function whose `double` form is `name`, at the precision of `arguments`.
    pub(super) fn call_math(&mut self, name: &'static str, arguments: &[Register]) -> Register {
        let (result, bits) = (self.register(arguments[0].ty), arguments[0].ty.bits());
        let function = MathFunction { name, bits, arity: arguments.len() };
        self.math_functions.insert(function);
        let names: Vec<_> = (0..arguments.len()).map(|index| format!("argument{index}")).collect();
        self.line("    {");
        for (name, argument) in names.iter().zip(arguments) {
            self.line(format_args!("    .param .b{bits} {name};"));
            self.line(format_args!("    st.param.f{bits} [{name}], {argument};"));
        }
        self.line(format_args!("    .param .b{bits} result;"));
        self.line(format_args!(
            "    call (result), {}, ({});",
            function.symbol(),
            names.join(", ")
        ));
        self.line(format_args!("    ld.param.f{bits} {result}, [result];"));
        self.line("    }");
        result
    }

    pub(super) fn math_functions(&self) -> impl Iterator<Item = MathFunction> {
        self.math_functions.iter().copied()
    }

    pub(super) fn parameter_bytes(&self) -> usize {
        self.parameter_bytes
    }

    /// The version and target that its module needs.
    pub(super) fn requirement(&self) -> Requirement {
        let features = [
            self.uses_pdl.then_some(Requirement::PDL),
            self.cluster.map(|_| Requirement::CLUSTERS),
            (self.parameter_bytes > PARAMETER_BYTES).then_some(Requirement::LARGE_PARAMETERS),
        ];
        features.into_iter().flatten().fold(Requirement::BASELINE, Requirement::and)
    }

    /// The finished kernel, as the text of an entry.
    pub(super) fn entry(&self, name: &str) -> String {
        let registers = self.register_counts.iter().map(|(class, count)| {
            format!("    .reg .{} {}<{count}>;\n", class.suffix(), class.prefix())
        });
        format!(
            ".visible .entry {name}({})\n{}{}{{\n{}{}{}    ret;\n}}\n",
            self.parameters.join(", "),
            self.threads.map(|threads| format!(".maxntid {threads}\n")).unwrap_or_default(),
            self.cluster
                .map(|blocks| format!(".explicitcluster\n.reqnctapercluster {blocks}\n"))
                .unwrap_or_default(),
            registers.collect::<String>(),
            self.arrays.concat(),
            self.code,
        )
    }
}
