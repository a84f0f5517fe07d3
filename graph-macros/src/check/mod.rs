//! Resolves a body's names, decides what the host evaluates, and rejects what syntax shows to be wrong.
//!
//! One walk, in the order of evaluation, builds the [tree](crate::tree). A mistake is reported and
//! replaced by a placeholder, so the walk always finishes. Types are left to rustc.

mod argument;
mod call;
mod capture;
mod control;
mod expr;
mod flow;
mod function;
mod host;
mod jump;
mod loops;
mod names;
mod outside;
mod pattern;
mod place;
mod scope;
mod staging;
mod statement;

use quote::ToTokens;
use syn::spanned::Spanned;

use self::flow::Flow;
use self::function::Owner;
use self::jump::Targets;
use self::outside::Outsides;
use self::scope::Scope;
use crate::diagnostics::{Diagnostics, Mistake};
use crate::parse::fragment::Fragment;
use crate::parse::graph::Graph;
use crate::tree::{Expr, Function, Kind, Program};

pub(crate) use self::names::Names;

pub(crate) fn graph(graph: &Graph, diagnostics: &mut Diagnostics) -> Program {
    let mut checker = Checker::new(diagnostics, Vec::new());
    let function = checker.function(Owner::Graph, &graph.parameters, &graph.output, &graph.body);
    checker.finish(function)
}

pub(crate) fn fragment(fragment: &Fragment, diagnostics: &mut Diagnostics) -> Program {
    let generics = fragment.generics.type_params().map(|param| param.ident.clone()).collect();
    let mut checker = Checker::new(diagnostics, generics);
    let Fragment { parameters, output, body, .. } = fragment;
    let function = checker.function(Owner::Fragment, parameters, output, body);
    checker.finish(function)
}

struct Checker<'a> {
    diagnostics: &'a mut Diagnostics,
    /// The type parameters in scope, which count as scalar types.
    generics: Vec<syn::Ident>,
    scope: Scope,
    outsides: Outsides,
    flow: Flow,
    targets: Targets,
    /// How many blocks enclose the code being checked.
    nesting: usize,
    /// Whether one of them is `unsafe`.
    vouched: bool,
}

impl<'a> Checker<'a> {
    fn new(diagnostics: &'a mut Diagnostics, generics: Vec<syn::Ident>) -> Self {
        Self {
            diagnostics,
            generics,
            scope: Scope::default(),
            outsides: Outsides::default(),
            flow: Flow::default(),
            targets: Targets::default(),
            nesting: 0,
            vouched: false,
        }
    }

    fn finish(self, function: Function) -> Program {
        Program { function, outside: self.outsides.finish(self.diagnostics) }
    }

    fn report(&mut self, at: impl ToTokens, mistake: Mistake) {
        self.diagnostics.report(at, mistake);
    }

    /// Reports `mistake` at `at`, and gives a placeholder for `expr`.
    fn reject(&mut self, expr: &syn::Expr, at: impl ToTokens, mistake: Mistake) -> Expr {
        self.report(at, mistake);
        self.placeholder(expr)
    }

    /// Stands in for `expr`, which could have done anything, so that no other error follows from it.
    fn placeholder(&mut self, expr: &syn::Expr) -> Expr {
        self.flow.lose_track();
        let mentions = Names::of(expr).free.into_iter().filter(names::Mention::is_certain);
        Expr::new(expr.span(), Kind::Invalid(mentions.map(|mention| mention.name).collect()))
    }

    /// Checks `inner` in a scope of its own.
    fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.scope.mark();
        let checked = inner(self);
        for local in self.scope.leave(mark) {
            self.flow.forget(local);
        }
        checked
    }
}
