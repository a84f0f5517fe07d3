//! Bounds the depth of the tree that tokens could parse to, without parsing them.
//!
//! syn, the later stages and rustc all recurse once per level. Brackets make levels, and so do
//! chains with no brackets, such as `a + b + ..`, `- - ..` and `a.b().c()..`. The bound counts
//! every token that might make one, from the start of its statement, arm or list element.

use proc_macro2::{Spacing, TokenStream, TokenTree};

use crate::diagnostics::Mistake;

/// The most levels allowed. Unoptimized, as macros usually are, this takes under half of rustc's stack.
const LIMIT: usize = 600;

/// Keywords that take an operand, and so can be chained.
const OPERATORS: [&str; 12] = [
    "as", "become", "box", "break", "for", "if", "impl", "let", "match", "return", "while", "yield",
];

pub(super) fn check(tokens: &TokenStream) -> syn::Result<()> {
    let mut pending = vec![(tokens.clone(), 0)];
    while let Some((tokens, outer)) = pending.pop() {
        let mut chain = Chain::default();
        for token in tokens {
            chain.advance(&token);
            let depth = outer + chain.length;
            if depth > LIMIT {
                return Err(Mistake::TooIntricate.at(syn::Ident::new("_", token.span())));
            }
            if let TokenTree::Group(group) = token {
                pending.push((group.stream(), depth));
            }
        }
    }
    Ok(())
}

/// The levels that the tokens of one bracket may have opened so far.
#[derive(Default)]
struct Chain {
    length: usize,
    /// The length at the last `<` or `|`. A comma may be inside such a pair, and then closes nothing.
    floor: usize,
    previous: Previous,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Previous {
    Block,
    Equals,
    #[default]
    Other,
}

impl Chain {
    fn advance(&mut self, token: &TokenTree) {
        let previous = std::mem::take(&mut self.previous);
        if previous == Previous::Block && starts_statement(token) {
            *self = Self::default();
        }
        match token {
            TokenTree::Group(group) => {
                self.length += 1;
                if group.delimiter() == proc_macro2::Delimiter::Brace {
                    self.previous = Previous::Block;
                }
            }
            TokenTree::Ident(word) => {
                self.length += usize::from(OPERATORS.iter().any(|operator| word == operator));
            }
            TokenTree::Punct(punct) => match punct.as_char() {
                ';' => *self = Self::default(),
                '>' if previous == Previous::Equals => *self = Self::default(),
                ',' => self.length = self.floor,
                '=' if punct.spacing() == Spacing::Joint => self.previous = Previous::Equals,
                ':' | '\'' | '#' => {}
                '<' | '|' => {
                    self.length += 1;
                    self.floor = self.length;
                }
                _ => self.length += 1,
            },
            TokenTree::Literal(_) => {}
        }
    }
}

/// Whether `token`, just after a `{ .. }`, cannot continue the expression that the block is part of.
fn starts_statement(token: &TokenTree) -> bool {
    match token {
        TokenTree::Ident(word) => !["as", "else", "in"].iter().any(|infix| word == infix),
        TokenTree::Punct(punct) => matches!(punct.as_char(), '#' | '\''),
        TokenTree::Literal(_) => true,
        TokenTree::Group(_) => false,
    }
}
