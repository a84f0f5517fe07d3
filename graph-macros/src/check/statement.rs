//! Blocks, `let` and assignment.

use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Pat, Stmt, Type};

use super::Checker;
use super::flow::Slot;
use super::names::{Names, field_path};
use super::scope::Role;
use crate::diagnostics::{HostPosition, Mistake};
use crate::parse::{attributes, peel, peel_type};
use crate::tree::{Access, Block, Expr, Kind, Region, Statement, Target};

/// How deep blocks may nest, not counting the body itself.
const NESTING_LIMIT: usize = 128;

impl Checker<'_> {
    pub(super) fn block(&mut self, block: &syn::Block) -> Expr {
        self.block_as(block, Kind::Block)
    }

    pub(super) fn unsafe_block(&mut self, block: &syn::ExprUnsafe) -> Expr {
        let outer = std::mem::replace(&mut self.vouched, true);
        let checked = self.block_as(&block.block, |inner| Kind::Unsafe(block.unsafe_token, inner));
        self.vouched = outer;
        checked
    }

    fn block_as(&mut self, block: &syn::Block, kind: impl FnOnce(Block) -> Kind) -> Expr {
        let span = block.brace_token.span.open();
        if self.nesting > NESTING_LIMIT {
            self.report(syn::Ident::new("_", span), Mistake::TooDeep { limit: NESTING_LIMIT });
            self.flow.lose_track();
            return Expr::new(span, Kind::Invalid(Vec::new()));
        }
        self.nesting += 1;
        let mut statements: Vec<_> = self.scoped(|this| {
            block.stmts.iter().filter_map(|statement| this.statement(statement)).collect()
        });
        self.nesting -= 1;

        let diverges = statements.iter().any(|statement| match statement {
            Statement::Expr(expr) | Statement::Let { value: Some(expr), .. } => expr.diverges,
            _ => false,
        });
        let has_tail = matches!(
            block.stmts.last(),
            Some(Stmt::Expr(_, None) | Stmt::Macro(syn::StmtMacro { semi_token: None, .. }))
        );
        let value = match statements.pop() {
            Some(Statement::Expr(tail)) if has_tail && !diverges => Some(Box::new(tail)),
            last => {
                statements.extend(last);
                None
            }
        };
        Expr::new(span, kind(Block { statements, value })).diverging(diverges)
    }

    fn statement(&mut self, statement: &Stmt) -> Option<Statement> {
        Some(match statement {
            Stmt::Expr(syn::Expr::Verbatim(nothing), _) if nothing.is_empty() => return None,
            Stmt::Expr(expr, _) => Statement::Expr(self.expr(expr)),
            Stmt::Local(local) => self.let_(local),
            Stmt::Macro(syn::StmtMacro { mac, .. }) => {
                let invocation = syn::ExprMacro { attrs: Vec::new(), mac: mac.clone() };
                Statement::Expr(self.expr(&syn::Expr::Macro(invocation)))
            }
            Stmt::Item(item) => {
                self.report(item, Mistake::Unsupported("an item"));
                return None;
            }
        })
    }

    fn let_(&mut self, local: &syn::Local) -> Statement {
        attributes::reject_others(&local.attrs, attributes::is_build, self.diagnostics);
        if let Some(syn::LocalInit { diverge: Some((keyword, _)), .. }) = &local.init {
            self.report(keyword, Mistake::Unsupported("`let` with `else`"));
        }
        if attributes::has_build(&local.attrs) {
            return self.build_let(local);
        }

        let (pattern, ty) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, Some(&typed.ty)),
            pattern => (pattern, None),
        };
        let value = local.init.as_ref().map(|init| &*init.expr);
        if let (Pat::Ident(name), Some(syn::Expr::Repeat(repeat))) = (pattern, value.map(peel)) {
            return self.scratch(name, ty.map(|ty| &**ty), repeat);
        }
        let value = value.map(|value| self.expr(value));
        let pattern = self.bind(pattern, value.is_some());
        Statement::Let { pattern, ty: ty.cloned(), value }
    }

    fn scratch(
        &mut self,
        name: &syn::PatIdent,
        ty: Option<&Type>,
        repeat: &syn::ExprRepeat,
    ) -> Statement {
        let element = ty.and_then(|ty| match peel_type(ty) {
            Type::Array(array) if states_length(&array.len, &repeat.len) => {
                Some(array.elem.clone())
            }
            _ => {
                self.report(ty, Mistake::ScratchType);
                None
            }
        });
        let value = Box::new(self.by_value(&repeat.expr));
        let length = Box::new(self.host_count(&repeat.len, HostPosition::Length));
        self.scope.declare(&name.ident, Role::Scratch { mutable: name.mutability.is_some() });
        Statement::Scratch { name: name.ident.clone(), element, value, length }
    }

    fn build_let(&mut self, local: &syn::Local) -> Statement {
        let mut local = Box::new(local.clone());
        local.attrs.clear();
        if let Some(init) = &mut local.init {
            *init.expr = self.host(&init.expr, HostPosition::BuildHead);
        }
        let region = self.bind_on_host(&Names::bound_by(&local.pat));
        Statement::BuildLet { local, region }
    }

    pub(super) fn bind_on_host(&mut self, names: &[syn::Ident]) -> Region {
        let region = self.scope.new_region();
        for name in names {
            self.scope.declare(name, Role::Host(region));
        }
        region
    }

    pub(super) fn assignment(&mut self, expr: &syn::Expr, assign: &syn::ExprAssign) -> Expr {
        let value = self.expr(&assign.right);
        match self.target(&assign.left) {
            Some(target) => Expr::new(assign.eq_token.span, Kind::Assign(target, Box::new(value))),
            None => self.placeholder(expr),
        }
    }

    /// As in Rust, the right side is evaluated before the left side is read.
    pub(super) fn compound_assignment(
        &mut self,
        expr: &syn::Expr,
        binary: &syn::ExprBinary,
        operation: &'static str,
    ) -> Expr {
        let value = Box::new(self.expr(&binary.right));
        if let Some((local, name)) = self.local(&binary.left) {
            self.require_set(local, name);
            self.flow.read(Slot::Local(local));
        }
        match self.target(&binary.left) {
            Some(Target::Variable(name)) => {
                Expr::new(binary.op.span(), Kind::Update { name, index: None, operation, value })
            }
            Some(Target::Element(name, index)) => Expr::new(
                binary.op.span(),
                Kind::Update { name, index: Some(index), operation, value },
            ),
            Some(Target::Ignore | Target::Tuple(_)) => {
                self.reject(expr, &binary.left, Mistake::NotAPlace)
            }
            None => self.placeholder(expr),
        }
    }

    fn target(&mut self, left: &syn::Expr) -> Option<Target> {
        let left = peel(left);
        attributes::validate(left, self.diagnostics);
        if let Some((local, name)) = self.local(left) {
            return self.assign(local, name).then(|| Target::Variable(name.clone()));
        }
        let mistake = match left {
            syn::Expr::Infer(_) => return Some(Target::Ignore),
            syn::Expr::Index(element) => {
                let (buffer, index) = self.element(element, Access::Write)?;
                return Some(Target::Element(buffer, Box::new(index)));
            }
            syn::Expr::Tuple(tuple) => {
                let parts: Vec<_> = tuple.elems.iter().map(|part| self.target(part)).collect();
                return parts.into_iter().collect::<Option<_>>().map(Target::Tuple);
            }
            _ => match field_path(left) {
                Some((root, path)) if self.region_of(root).is_some() => Mistake::AssignToHost(path),
                _ => Mistake::NotAPlace,
            },
        };
        self.report(left, mistake);
        None
    }
}

/// Whether the length in scratch's type is `_`, or repeats the one that it is given.
fn states_length(stated: &syn::Expr, given: &syn::Expr) -> bool {
    matches!(stated, syn::Expr::Infer(_))
        || stated.to_token_stream().to_string() == given.to_token_stream().to_string()
}
