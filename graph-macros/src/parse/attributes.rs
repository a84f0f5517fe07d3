//! The attributes inside a body: `#[build]`, `#[max_trips(n)]` and `#[unroll(n)]`.

use syn::{Attribute, Expr};

use crate::diagnostics::{Diagnostics, Mistake};

const EXPECTED: &str = "`#[build]` goes on `if`, `for` and `let`; \
                        `#[max_trips(n)]` and `#[unroll(n)]` go on a loop that the device runs";

/// The attributes that a loop may have, each named as the builder's method that takes it.
const HINTS: [&str; 2] = ["max_trips", "unroll"];

/// One of a loop's attributes.
pub(crate) struct Hint {
    pub(crate) name: syn::Ident,
    pub(crate) value: Expr,
}

pub(crate) fn is_build(attribute: &Attribute) -> bool {
    matches!(&attribute.meta, syn::Meta::Path(path) if path.is_ident("build"))
}

pub(crate) fn has_build(attributes: &[Attribute]) -> bool {
    attributes.iter().any(is_build)
}

pub(crate) fn is_hint(attribute: &Attribute) -> bool {
    HINTS.iter().any(|name| attribute.path().is_ident(name))
}

pub(crate) fn hints(attributes: &[Attribute], diagnostics: &mut Diagnostics) -> Vec<Hint> {
    let mut hints = Vec::<Hint>::new();
    for attribute in attributes.iter().filter(|attribute| is_hint(attribute)) {
        let Some(name) = attribute.path().get_ident().cloned() else { continue };
        if hints.iter().any(|hint| hint.name == name) {
            diagnostics.report(attribute, Mistake::Repeated(name.to_string()));
        } else if let Some(value) = diagnostics.recover(attribute.parse_args()) {
            hints.push(Hint { name, value });
        }
    }
    hints
}

/// Reports each attribute that is neither `understood` nor a comment. To ignore one, such as
/// `#[cfg]`, would change what the graph means.
pub(crate) fn reject_others(
    attributes: &[Attribute],
    understood: fn(&Attribute) -> bool,
    diagnostics: &mut Diagnostics,
) {
    for attribute in attributes {
        if !understood(attribute) && !attribute.path().is_ident("doc") {
            diagnostics.report(attribute, Mistake::UnknownAttribute { expected: EXPECTED });
        }
    }
}

/// Reports the attributes of `expr` that an expression of its kind cannot have.
pub(crate) fn validate(expr: &Expr, diagnostics: &mut Diagnostics) {
    let understood: fn(&Attribute) -> bool = match expr {
        Expr::If(_) => is_build,
        Expr::ForLoop(looped) if has_build(&looped.attrs) => is_build,
        Expr::ForLoop(_) | Expr::Loop(_) | Expr::While(_) => is_hint,
        _ => |_| false,
    };
    reject_others(of(expr), understood, diagnostics);
}

/// The attributes of any expression that a graph can hold.
fn of(expr: &Expr) -> &[Attribute] {
    macro_rules! attributes {
        ($($kind:ident)*) => {
            match expr {
                $(Expr::$kind(expr) => &expr.attrs,)*
                _ => &[],
            }
        };
    }
    attributes! {
        Assign Binary Block Break Call Cast Closure Const Continue Field ForLoop Group If Index Lit
        Loop Match MethodCall Paren Path Reference Repeat Return Struct Tuple Unary Unsafe While
    }
}
