//! Scalar expressions: literals, names, operators, casts, methods and elements.

use syn::spanned::Spanned;
use syn::{BinOp, Lit, UnOp};

use super::names::is_length;
use super::staging::{FLOATS, INTEGERS};
use super::{Checker, host};
use crate::diagnostics::{HostPosition, Mistake};
use crate::glue;
use crate::parse::{attributes, peel, type_name_of};
use crate::tree::{Access, Expr, Kind};

/// The methods of device scalars, and how many arguments each takes.
const METHODS: [(&str, usize); 5] =
    [("abs", 0), ("is_nan", 0), ("max", 1), ("min", 1), ("sqrt", 0)];

/// What a binary operator does, by the builder's name for it.
enum Operator {
    Value(&'static str),
    Assign(&'static str),
    And,
    Or,
}

impl Checker<'_> {
    pub(super) fn expr(&mut self, expr: &syn::Expr) -> Expr {
        use syn::Expr as E;

        let expr = peel(expr);
        attributes::validate(expr, self.diagnostics);
        if let Some((local, name)) = self.local(expr) {
            return self.read(local, name);
        }
        match expr {
            E::Paren(syn::ExprParen { expr, .. }) | E::Group(syn::ExprGroup { expr, .. }) => {
                self.expr(expr)
            }
            E::Lit(_) | E::Path(_) | E::Field(_) | E::Const(_) => self.host_scalar(expr),
            E::Unary(unary) => self.unary(expr, unary),
            E::Binary(binary) => self.binary(expr, binary),
            E::Cast(cast) => self.cast(cast),
            E::MethodCall(call) => self.method(expr, call),
            E::Index(element) => self.load(expr, element),
            E::Tuple(tuple) => self.tuple(tuple),
            E::Assign(assign) => self.assignment(expr, assign),
            E::Call(call) => self.call(expr, call),
            E::Block(block) => self.labelled_block(block),
            E::Unsafe(block) => self.unsafe_block(block),
            E::If(branch) => self.branch(branch),
            E::Match(selection) => self.selection(selection),
            E::Loop(looped) => self.endless_loop(looped),
            E::While(looped) => self.while_loop(looped),
            E::ForLoop(looped) => self.for_loop(expr, looped),
            E::Break(jump) => self.break_(jump),
            E::Continue(jump) => self.continue_(jump),
            E::Return(jump) => self.return_(jump),
            _ => self.unsupported(expr),
        }
    }

    fn unsupported(&mut self, expr: &syn::Expr) -> Expr {
        use syn::Expr as E;

        // In `stream.synchronize()?` the call is the mistake, and the `?` goes with it.
        if !host::reject_host_calls(expr, self.diagnostics) {
            return self.placeholder(expr);
        }
        let mistake = match expr {
            E::Macro(invocation) => {
                return self.reject(
                    expr,
                    &invocation.mac.path,
                    host::macro_mistake(&invocation.mac),
                );
            }
            E::Try(attempt) if self.reject_host_method(&attempt.expr) => {
                return self.placeholder(expr);
            }
            E::Reference(_) | E::RawAddr(_) => Mistake::StrayBorrow,
            E::Try(_) => Mistake::Unsupported("`?`"),
            E::Array(_) => Mistake::Unsupported("an array literal"),
            E::Repeat(_) => Mistake::Unsupported("scratch with no `let`"),
            E::Async(_) | E::Await(_) => Mistake::Unsupported("async code"),
            E::Closure(_) => Mistake::Unsupported("a closure that is not a call's argument"),
            E::Struct(_) => Mistake::Unsupported("a struct that is not a call's argument"),
            E::Let(_) => Mistake::Unsupported("a `let` condition with no `#[build]`"),
            E::Range(_) => Mistake::Unsupported("a range outside `for` and `&x[a..b]`"),
            _ => Mistake::Unsupported("this kind of expression"),
        };
        self.reject(expr, expr, mistake)
    }

    fn host_scalar(&mut self, expr: &syn::Expr) -> Expr {
        if let syn::Expr::Lit(literal) = expr
            && !matches!(literal.lit, Lit::Bool(_) | Lit::Byte(_) | Lit::Int(_) | Lit::Float(_))
        {
            return self.reject(expr, expr, Mistake::Unsupported("text"));
        }
        Expr::host(expr.span(), self.host(expr, HostPosition::Expression))
    }

    fn unary(&mut self, expr: &syn::Expr, unary: &syn::ExprUnary) -> Expr {
        let operation = match unary.op {
            // `-128i8` is one constant: `128i8` alone is out of range.
            UnOp::Neg(_) if !matches!(peel(&unary.expr), syn::Expr::Lit(_)) => "neg",
            UnOp::Not(_) => "not",
            _ => return self.host_scalar(expr),
        };
        Expr::new(unary.op.span(), Kind::Operation(operation, vec![self.expr(&unary.expr)]))
    }

    fn binary(&mut self, expr: &syn::Expr, binary: &syn::ExprBinary) -> Expr {
        let span = binary.op.span();
        match Operator::of(binary.op) {
            Some(Operator::Value(operation)) => {
                let operands = vec![self.expr(&binary.left), self.expr(&binary.right)];
                Expr::new(span, Kind::Operation(operation, operands))
            }
            Some(Operator::Assign(operation)) => self.compound_assignment(expr, binary, operation),
            Some(Operator::And) => self.short_circuit(binary, false),
            Some(Operator::Or) => self.short_circuit(binary, true),
            None => self.unsupported(expr),
        }
    }

    fn cast(&mut self, cast: &syn::ExprCast) -> Expr {
        let (span, ty) = (cast.as_token.span, &cast.ty);
        let target = type_name_of(ty).map(ToString::to_string).unwrap_or_default();
        let takes_target_type = match bare_literal(&cast.expr) {
            Some(Lit::Int(int)) => int.suffix().is_empty() && INTEGERS.contains(&&*target),
            Some(Lit::Float(float)) => float.suffix().is_empty() && FLOATS.contains(&&*target),
            _ => false,
        };
        if takes_target_type {
            let (literal, site) = (peel(&cast.expr), glue::span(span));
            return Expr::host(
                span,
                syn::parse_quote_spanned!(site=> ::core::convert::identity::<#ty>(#literal)),
            );
        }
        Expr::new(span, Kind::Cast(Box::new(self.expr(&cast.expr)), ty.clone()))
    }

    fn method(&mut self, expr: &syn::Expr, call: &syn::ExprMethodCall) -> Expr {
        if is_length(call) {
            return self.host_scalar(expr);
        }
        let is_this =
            |&(name, arity): &(&str, usize)| call.method == name && call.args.len() == arity;
        if let Some((operation, _)) = METHODS.into_iter().find(is_this) {
            let operands = std::iter::once(&*call.receiver).chain(&call.args);
            let operands = operands.map(|operand| self.expr(operand)).collect();
            return Expr::new(call.method.span(), Kind::Operation(operation, operands));
        }
        if !self.reject_host_method(expr) {
            self.report(&call.method, Mistake::UnknownMethod(call.method.to_string()));
        }
        self.placeholder(expr)
    }

    /// Reports the cause in a chain like `stream.synchronize().unwrap()`, and says if there was one.
    fn reject_host_method(&mut self, expr: &syn::Expr) -> bool {
        let (name, kind) = match peel(expr) {
            syn::Expr::MethodCall(call) if self.reject_host_method(&call.receiver) => return true,
            syn::Expr::MethodCall(call) => (Some(&call.method), host::method_kind(&call.method)),
            syn::Expr::Call(call) => {
                (host::function_name(&call.func), host::function_kind(&call.func))
            }
            syn::Expr::Try(attempt) => return self.reject_host_method(&attempt.expr),
            _ => return false,
        };
        let Some((name, kind)) = name.zip(kind) else { return false };
        self.report(name, Mistake::HostCall { name: name.to_string(), kind });
        true
    }

    fn load(&mut self, expr: &syn::Expr, element: &syn::ExprIndex) -> Expr {
        if self.reject_host_method(&element.expr) {
            return self.placeholder(expr);
        }
        match self.element(element, Access::Read) {
            Some((buffer, index)) => {
                Expr::new(element.bracket_token.span.join(), Kind::Load(buffer, Box::new(index)))
            }
            None => self.placeholder(expr),
        }
    }

    /// The buffer and the index of `x[i]`.
    pub(super) fn element(
        &mut self,
        element: &syn::ExprIndex,
        access: Access,
    ) -> Option<(syn::Ident, Expr)> {
        if let syn::Expr::Range(_) = peel(&element.index) {
            self.report(element, Mistake::RangeOutsideBorrow);
            return None;
        }
        let buffer = self.buffer(&element.expr, access);
        let index = match host::as_usize(&element.index) {
            Some(literal) => Expr::host(literal.span(), literal),
            None => self.expr(&element.index),
        };
        let buffer =
            buffer.filter(|buffer| access == Access::Read || !self.is_read_only(buffer))?;
        Some((buffer.handle, index))
    }

    fn tuple(&mut self, tuple: &syn::ExprTuple) -> Expr {
        let parts = tuple.elems.iter().map(|part| self.expr(part)).collect();
        Expr::new(tuple.paren_token.span.join(), Kind::Tuple(parts))
    }
}

impl Operator {
    fn of(operator: BinOp) -> Option<Self> {
        Some(match operator {
            BinOp::Add(_) => Self::Value("add"),
            BinOp::Sub(_) => Self::Value("sub"),
            BinOp::Mul(_) => Self::Value("mul"),
            BinOp::Div(_) => Self::Value("div"),
            BinOp::Rem(_) => Self::Value("rem"),
            BinOp::BitAnd(_) => Self::Value("and"),
            BinOp::BitOr(_) => Self::Value("or"),
            BinOp::BitXor(_) => Self::Value("xor"),
            BinOp::Shl(_) => Self::Value("shl"),
            BinOp::Shr(_) => Self::Value("shr"),
            BinOp::Eq(_) => Self::Value("eq"),
            BinOp::Ne(_) => Self::Value("ne"),
            BinOp::Lt(_) => Self::Value("lt"),
            BinOp::Le(_) => Self::Value("le"),
            BinOp::Gt(_) => Self::Value("gt"),
            BinOp::Ge(_) => Self::Value("ge"),
            BinOp::AddAssign(_) => Self::Assign("add"),
            BinOp::SubAssign(_) => Self::Assign("sub"),
            BinOp::MulAssign(_) => Self::Assign("mul"),
            BinOp::DivAssign(_) => Self::Assign("div"),
            BinOp::RemAssign(_) => Self::Assign("rem"),
            BinOp::BitAndAssign(_) => Self::Assign("and"),
            BinOp::BitOrAssign(_) => Self::Assign("or"),
            BinOp::BitXorAssign(_) => Self::Assign("xor"),
            BinOp::ShlAssign(_) => Self::Assign("shl"),
            BinOp::ShrAssign(_) => Self::Assign("shr"),
            BinOp::And(_) => Self::And,
            BinOp::Or(_) => Self::Or,
            _ => return None,
        })
    }
}

/// The literal under any `-` and `!`, through which rustc carries a cast's type.
fn bare_literal(expr: &syn::Expr) -> Option<&Lit> {
    match peel(expr) {
        syn::Expr::Lit(literal) => Some(&literal.lit),
        syn::Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_) | UnOp::Not(_), expr, .. }) => {
            bare_literal(expr)
        }
        _ => None,
    }
}

pub(super) fn is_scalar_method(call: &syn::ExprMethodCall) -> bool {
    METHODS.iter().any(|(name, _)| call.method == name)
}
