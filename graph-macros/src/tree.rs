//! A checked body: its names are resolved, and each part is assigned to the host or the device.

use std::collections::BTreeMap;

use proc_macro2::Span;
use syn::{Ident, Member, ReturnType, Token, Type};

pub(crate) use crate::parse::attributes::Hint;
pub(crate) use crate::parse::parameter::Access;

/// A graph or a `#[fragment]`, with all that it uses from outside.
pub(crate) struct Program {
    pub(crate) function: Function,
    pub(crate) outside: BTreeMap<Region, Vec<Outside>>,
}

/// Where a host place can first be named, and so where the graph borrows it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Region {
    Graph,
    /// After the `#[build]` binding, or the parameters, with this number.
    Binding(usize),
}

/// A host place, such as `x` or `self.x`, that is borrowed once for all its uses.
pub(crate) struct Outside {
    pub(crate) name: String,
    pub(crate) handle: Ident,
    /// What `len()` is called on instead of the place, if it is called.
    pub(crate) extent: Option<Ident>,
    pub(crate) place: syn::Expr,
    /// `None` when only its length is asked for, in which case it need not be a buffer.
    pub(crate) access: Option<Access>,
}

/// The parameters and body of a graph, a fragment or a closure.
pub(crate) struct Function {
    pub(crate) inputs: Vec<Input>,
    pub(crate) region: Region,
    pub(crate) output: ReturnType,
    /// What `return` jumps to, if anything does.
    pub(crate) exit: Option<Label>,
    pub(crate) body: Expr,
}

pub(crate) struct Input {
    pub(crate) name: Ident,
    pub(crate) ty: InputType,
    /// Whether it is a scalar declared `mut`, which needs a variable of its own.
    pub(crate) copied: bool,
    pub(crate) length: Option<syn::Expr>,
}

pub(crate) enum InputType {
    /// A scalar that is known only when the graph runs.
    Value(Type),
    /// The caller's scalar variable.
    Variable(Type),
    Buffer(Access, Type),
    /// A value that is known while building.
    Host(Type),
    Fragment(Vec<InputType>, ReturnType),
}

/// A loop, a labelled block or a function's body, as the target of jumps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Label(pub(crate) usize);

pub(crate) struct Expr {
    pub(crate) kind: Kind,
    /// The user's token that errors about this expression point at.
    pub(crate) span: Span,
    /// Whether control never gets to its end, so that it has no type of its own.
    pub(crate) diverges: bool,
}

pub(crate) enum Kind {
    /// A scalar that the host computes while building.
    Host(Box<syn::Expr>),
    Read(Ident, Known),
    Load(Ident, Box<Expr>),
    /// An operator or a method, by the builder's name for it.
    Operation(&'static str, Vec<Expr>),
    Cast(Box<Expr>, Box<Type>),
    /// A scalar that has to be a `bool`, and is not plainly one.
    Condition(Box<Expr>),
    Tuple(Vec<Expr>),
    Assign(Target, Box<Expr>),
    /// A compound assignment, to a variable or to an element.
    Update {
        name: Ident,
        index: Option<Box<Expr>>,
        operation: &'static str,
        value: Box<Expr>,
    },
    Block(Block),
    Unsafe(Token![unsafe], Block),
    Labelled(Label, Box<Expr>),
    /// `if`, with each `else if`; also `&&` and `||`.
    Branch {
        arms: Vec<(Expr, Expr)>,
        otherwise: Box<Expr>,
    },
    Match {
        scrutinee: Box<Expr>,
        arms: Vec<Arm>,
    },
    Loop {
        label: Label,
        hints: Vec<Hint>,
        head: LoopHead,
        body: Box<Expr>,
    },
    BuildIf {
        condition: Box<syn::Expr>,
        region: Region,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    BuildFor {
        pattern: Box<syn::Pat>,
        items: Box<syn::Expr>,
        region: Region,
        body: Box<Expr>,
    },
    Jump {
        to: Destination,
        value: Box<Expr>,
    },
    Call {
        callee: Box<syn::Expr>,
        arguments: Vec<Argument>,
        unchecked: bool,
    },
    /// `fill`, `copy`, `swap` or `progress`, by the builder's name for it.
    BuiltIn(&'static str, Vec<Argument>),
    Capture {
        uses: Vec<Argument>,
        recorder: Box<syn::ExprClosure>,
    },
    /// Stands in for a mistake. The names in it are kept, so that they still count as used.
    Invalid(Vec<Ident>),
}

/// When a scalar's value is known, earliest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Known {
    /// It comes from host values and the graph's parameters.
    BeforeLaunch,
    /// It comes from a fragment's parameters, so each call decides.
    AsPassed,
    OnDevice,
}

pub(crate) struct Block {
    pub(crate) statements: Vec<Statement>,
    pub(crate) value: Option<Box<Expr>>,
}

pub(crate) enum Statement {
    Let {
        pattern: Pattern,
        ty: Option<Box<Type>>,
        value: Option<Expr>,
    },
    Scratch {
        name: Ident,
        element: Option<Box<Type>>,
        value: Box<Argument>,
        length: Box<syn::Expr>,
    },
    BuildLet {
        local: Box<syn::Local>,
        region: Region,
    },
    Expr(Expr),
}

/// What a `let`, a `for` or an arm binds.
pub(crate) enum Pattern {
    Ignore,
    Variable(Ident),
    Tuple(Vec<Pattern>),
    /// Stands in for a mistake, and still declares its names.
    Invalid(Vec<Ident>),
}

/// The left side of an assignment.
pub(crate) enum Target {
    Ignore,
    Variable(Ident),
    Element(Ident, Box<Expr>),
    Tuple(Vec<Target>),
}

pub(crate) enum LoopHead {
    Forever,
    While(Box<Expr>),
    For { counter: Pattern, start: Box<Expr>, end: Box<Expr>, inclusive: bool },
}

#[derive(Clone, Copy)]
pub(crate) enum Destination {
    EndOfBlock(Label),
    EndOfLoop(Label),
    NextTrip(Label),
}

pub(crate) struct Arm {
    /// The user's pattern without its bindings, for rustc to check that the arms cover every value.
    pub(crate) coverage: syn::Pat,
    /// `None` matches anything.
    pub(crate) test: Option<Test>,
    pub(crate) bindings: Vec<Ident>,
    pub(crate) guard: Option<Expr>,
    pub(crate) body: Expr,
    /// The body's last token, after which rustc suggests a missing arm.
    pub(crate) end: Span,
}

pub(crate) enum Test {
    /// The scrutinee against a constant, by the builder's name for the comparison.
    Compare(&'static str, Box<syn::Expr>),
    Both(Box<Test>, Box<Test>),
    Either(Box<Test>, Box<Test>),
}

pub(crate) enum Argument {
    Borrow(Borrow),
    /// A buffer, or a parameter, passed as it is.
    Handle(Ident),
    /// A fragment that is a parameter of this one.
    Fragment(Ident),
    Host(Box<syn::Expr>),
    Scalar(Expr, Known),
    Closure(Box<Function>),
    /// A struct literal, whose `fields` are blank in `template` and are set for each run.
    Packed {
        template: Box<syn::ExprStruct>,
        fields: Vec<(Vec<Member>, Argument)>,
    },
}

pub(crate) struct Borrow {
    pub(crate) access: Access,
    pub(crate) of: Borrowed,
    pub(crate) span: Span,
}

pub(crate) enum Borrowed {
    /// A whole buffer or a scalar variable.
    Whole(Ident),
    Range {
        buffer: Ident,
        start: Option<Box<Argument>>,
        end: Option<Box<Argument>>,
        inclusive: bool,
    },
    Element(Ident, Box<Argument>),
    /// A scalar with no variable of its own, which is given one for the call.
    Temporary(Box<Expr>),
}

impl Expr {
    pub(crate) fn new(span: Span, kind: Kind) -> Self {
        Self { kind, span, diverges: false }
    }

    pub(crate) fn unit(span: Span) -> Self {
        Self::new(span, Kind::Tuple(Vec::new()))
    }

    pub(crate) fn host(span: Span, expr: syn::Expr) -> Self {
        Self::new(span, Kind::Host(Box::new(expr)))
    }

    pub(crate) fn diverging(self, diverges: bool) -> Self {
        Self { diverges, ..self }
    }

    /// When the last of the values that this is computed from is known.
    pub(crate) fn known(&self) -> Known {
        match &self.kind {
            Kind::Host(_) | Kind::Invalid(_) => Known::BeforeLaunch,
            Kind::Read(_, known) => *known,
            Kind::Operation(_, operands) => {
                operands.iter().map(Self::known).fold(Known::BeforeLaunch, Known::max)
            }
            Kind::Cast(operand, _) => operand.known(),
            _ => Known::OnDevice,
        }
    }
}
