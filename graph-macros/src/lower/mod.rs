//! Turns a checked body into calls of the runtime's builder.
//!
//! The builder appends as it is called, so nesting the calls keeps Rust's order of evaluation. An
//! expression becomes code that gives a `Val`, a tuple of them or `()`. One that diverges gives
//! `()`, and [`Lowering::value`] adapts it to wherever a value is needed.

mod argument;
mod control;
mod function;
mod statement;
mod types;

use std::collections::BTreeMap;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::glue::{self, Runtime, build};
use crate::tree::{Expr, Kind, Outside, Program, Region};

pub(crate) struct Lowering<'a> {
    runtime: &'a Runtime,
    outside: &'a BTreeMap<Region, Vec<Outside>>,
    captures: Captures,
}

/// How a graph holds the buffers that it names from outside.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Captures {
    Borrowed,
    Moved,
    /// A `#[fragment]` borrows statics, and can only copy from its own parameters.
    Fragment,
}

impl<'a> Lowering<'a> {
    pub(crate) fn new(runtime: &'a Runtime, program: &'a Program, captures: Captures) -> Self {
        Self { runtime, outside: &program.outside, captures }
    }

    /// `expr`, with whatever type its place needs if it has none of its own.
    fn value(&self, expr: &Expr) -> TokenStream {
        let code = self.expr(expr);
        if !expr.diverges {
            return code;
        }
        let never = build("unreachable", expr.span, quote!());
        quote_spanned!(glue::span(expr.span)=> { #code; #never })
    }

    fn expr(&self, expr: &Expr) -> TokenStream {
        let (at, site) = (expr.span, glue::span(expr.span));
        match &expr.kind {
            Kind::Host(value) => build("value", at, value),
            Kind::Read(name, _) => build("value", at, name),
            Kind::Load(buffer, index) => self.load(buffer, index, at),
            Kind::Operation(name, operands) => build(name, at, self.values(operands)),
            Kind::Cast(operand, ty) => self.cast(operand, ty, at),
            Kind::Condition(value) => build("condition", at, glue::blamed(self.value(value), at)),
            Kind::Tuple(parts) => {
                let parts = self.values(parts);
                quote_spanned!(site=> (#parts))
            }
            Kind::Assign(target, value) => self.assign(target, value, at),
            Kind::Update { name, index, operation, value } => {
                self.update(name, index.as_deref(), operation, value, at)
            }
            Kind::Block(block) => self.block(block, site),
            Kind::Unsafe(keyword, block) => {
                let block = self.block(block, at);
                quote!(#keyword #block)
            }
            Kind::Labelled(label, body) => self.labelled(*label, body, at),
            Kind::Branch { arms, otherwise } => self.branch(expr, arms, otherwise),
            Kind::Match { scrutinee, arms } => self.selection(expr, scrutinee, arms),
            Kind::Loop { label, hints, head, body } => self.looped(expr, *label, hints, head, body),
            Kind::BuildIf { condition, region, then, otherwise } => {
                self.build_branch(expr, condition, *region, then, otherwise)
            }
            Kind::BuildFor { pattern, items, region, body } => {
                self.build_loop(pattern, items, *region, body, at)
            }
            Kind::Jump { to, value } => self.jump(*to, value, at),
            Kind::Call { callee, arguments, unchecked } => {
                self.call(callee, arguments, *unchecked, at)
            }
            Kind::BuiltIn(name, operands) => self.built_in(name, operands, at),
            Kind::Capture { uses, recorder } => self.capture(uses, recorder, at),
            Kind::Invalid(names) => invalid(names, expr),
        }
    }

    /// A list of values, each with a comma after it.
    fn values(&self, exprs: &[Expr]) -> TokenStream {
        let values = exprs.iter().map(|expr| self.value(expr));
        quote!(#(#values,)*)
    }

    fn load(&self, buffer: &Ident, index: &Expr, at: Span) -> TokenStream {
        let index = self.value(index);
        build("load", at, quote!(#buffer, #index))
    }

    fn cast(&self, operand: &Expr, ty: &syn::Type, at: Span) -> TokenStream {
        let (builder, operand) = (glue::builder(at), self.value(operand));
        quote_spanned!(at=> #builder.cast::<#ty, _>(#operand))
    }
}

fn invalid(names: &[Ident], expr: &Expr) -> TokenStream {
    let anything = (!expr.diverges).then(|| build("unreachable", expr.span, quote!()));
    quote_spanned!(glue::span(expr.span)=> { #(let _ = &#names;)* #anything })
}
