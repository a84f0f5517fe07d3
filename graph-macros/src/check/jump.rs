//! `break`, `continue` and `return`, and the loops, blocks and bodies that they leave.

use proc_macro2::Span;
use quote::ToTokens;
use syn::{Ident, Lifetime};

use super::Checker;
use super::flow::Paths;
use super::scope::LocalId;
use crate::diagnostics::Mistake;
use crate::tree::{Destination, Expr, Kind, Label};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Construct {
    Body,
    Block,
    Loop,
    /// `while` or `for`, which have no value.
    ConditionalLoop,
    /// `#[build] for`: a jump leaves a block around all its trips, or around one.
    BuildLoop,
}

/// Something that encloses the code being checked, and the jumps to it so far.
pub(super) struct Target {
    pub(super) label: Label,
    /// The block around one trip of a [`Construct::BuildLoop`].
    pub(super) trip: Label,
    name: Option<Lifetime>,
    construct: Construct,
    /// The paths that jump to its end, if any jump does.
    pub(super) exits: Option<Paths>,
    /// The same for its next trip.
    pub(super) repeats: Option<Paths>,
    /// Whether any jump leaves it, to its own end or further.
    pub(super) is_left: bool,
    /// Where variables with no `mut` get their value inside it.
    pub(super) first_assignments: Vec<(LocalId, Ident)>,
}

#[derive(Default)]
pub(super) struct Targets {
    open: Vec<Target>,
    labels: usize,
}

impl Targets {
    pub(super) fn note_first_assignment(&mut self, local: LocalId, at: &Ident) {
        for target in &mut self.open {
            target.first_assignments.push((local, at.clone()));
        }
    }

    /// Keeps the loops further out from reporting `local` again.
    pub(super) fn forget_first_assignment(&mut self, local: LocalId) {
        for target in &mut self.open {
            target.first_assignments.retain(|&(assigned, _)| assigned != local);
        }
    }

    /// The position of the target that a `break` or a `continue` means.
    fn find(&self, word: &'static str, name: Option<&Lifetime>) -> Result<usize, Mistake> {
        let reachable = self.open.iter().enumerate().rev();
        let mut reachable = reachable.take_while(|(_, target)| target.construct != Construct::Body);
        let found = match name {
            Some(name) => reachable
                .find(|(_, target)| target.name.as_ref() == Some(name))
                .ok_or_else(|| Mistake::UnknownLabel(name.to_string())),
            None => reachable
                .next()
                .filter(|(_, target)| target.construct != Construct::Block)
                .ok_or(Mistake::JumpOutsideLoop(word)),
        };
        found.map(|(position, _)| position)
    }
}

impl Checker<'_> {
    /// Checks `inner` as the inside of a `construct`, and gives what jumped to that.
    pub(super) fn enclosed<T>(
        &mut self,
        construct: Construct,
        name: Option<&syn::Label>,
        inner: impl FnOnce(&mut Self) -> T,
    ) -> (T, Target) {
        let first = self.targets.labels;
        self.targets.labels += if construct == Construct::BuildLoop { 2 } else { 1 };
        let position = self.targets.open.len();
        self.targets.open.push(Target {
            label: Label(first),
            trip: Label(first + 1),
            name: name.map(|label| label.name.clone()),
            construct,
            exits: None,
            repeats: None,
            is_left: false,
            first_assignments: Vec::new(),
        });
        let checked = self.scoped(inner);
        (checked, self.targets.open.remove(position))
    }

    pub(super) fn break_(&mut self, jump: &syn::ExprBreak) -> Expr {
        let span = jump.break_token.span;
        let value = self.value_or_unit(jump.expr.as_deref(), span);
        let found =
            self.targets.find("break", jump.label.as_ref()).and_then(|position| {
                match self.targets.open[position].construct {
                    Construct::ConditionalLoop | Construct::BuildLoop if jump.expr.is_some() => {
                        Err(Mistake::BreakWithValue)
                    }
                    _ => Ok(position),
                }
            });
        match found {
            Ok(position) => self.exit(position, value, span),
            Err(mistake) => self.reject_jump(jump, mistake, span),
        }
    }

    pub(super) fn return_(&mut self, jump: &syn::ExprReturn) -> Expr {
        let span = jump.return_token.span;
        let value = self.value_or_unit(jump.expr.as_deref(), span);
        let body = self.targets.open.iter().rposition(|target| target.construct == Construct::Body);
        self.exit(body.unwrap_or_default(), value, span)
    }

    pub(super) fn continue_(&mut self, jump: &syn::ExprContinue) -> Expr {
        let span = jump.continue_token.span;
        let position = match self.targets.find("continue", jump.label.as_ref()) {
            Ok(position) => position,
            Err(mistake) => return self.reject_jump(jump, mistake, span),
        };
        let target = &mut self.targets.open[position];
        let to = match target.construct {
            Construct::Loop | Construct::ConditionalLoop => Destination::NextTrip(target.label),
            Construct::BuildLoop => Destination::EndOfBlock(target.trip),
            Construct::Block | Construct::Body => {
                return self.reject_jump(jump, Mistake::ContinueBlock, span);
            }
        };
        target.repeats.get_or_insert(Paths::NONE).join(self.flow.divert());
        self.jump(position + 1, to, Expr::unit(span), span)
    }

    fn exit(&mut self, position: usize, value: Expr, span: Span) -> Expr {
        let target = &mut self.targets.open[position];
        let to = match target.construct {
            Construct::Loop | Construct::ConditionalLoop => Destination::EndOfLoop(target.label),
            Construct::Body | Construct::Block | Construct::BuildLoop => {
                Destination::EndOfBlock(target.label)
            }
        };
        target.exits.get_or_insert(Paths::NONE).join(self.flow.divert());
        self.jump(position, to, value, span)
    }

    /// A jump that leaves every target from `outermost` inwards.
    fn jump(&mut self, outermost: usize, to: Destination, value: Expr, span: Span) -> Expr {
        for target in &mut self.targets.open[outermost..] {
            target.is_left = true;
        }
        Expr::new(span, Kind::Jump { to, value: Box::new(value) }).diverging(true)
    }

    fn value_or_unit(&mut self, value: Option<&syn::Expr>, span: Span) -> Expr {
        value.map_or_else(|| Expr::unit(span), |value| self.expr(value))
    }

    fn reject_jump(&mut self, jump: impl ToTokens, mistake: Mistake, span: Span) -> Expr {
        self.report(jump, mistake);
        self.flow.lose_track();
        self.flow.divert();
        Expr::new(span, Kind::Invalid(Vec::new())).diverging(true)
    }
}
