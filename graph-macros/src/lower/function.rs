//! Whole bodies: their parameters, what they borrow from outside, and `return`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ReturnType;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::statement::variable;
use super::{Captures, Lowering};
use crate::glue::{self, build};
use crate::parse::{name_of, peel};
use crate::tree::{Access, Function, Input, InputType, Outside, Region};

impl Lowering<'_> {
    /// The statements of a graph's closure, which end in its inputs and its result.
    pub(crate) fn graph(&self, function: &Function) -> TokenStream {
        let borrows = self.borrows(Region::Graph);
        let inputs = function.inputs.iter().map(graph_input);
        let names = function.inputs.iter().map(|input| &input.name);
        let (copies, result) = (copies(&function.inputs), self.result(function));
        let output = match &function.output {
            ReturnType::Default => None,
            ReturnType::Type(_, ty) => Some(self.value_type(ty)),
        };
        let output = output.into_iter();
        quote_spanned! {Span::mixed_site()=>
            #borrows
            #(#inputs)*
            let inputs = (#(#names,)*);
            #copies
            let result #(: #output)* = #result;
            (inputs, result)
        }
    }

    /// The closure of a `#[fragment]`, which is given its builder.
    pub(crate) fn fragment(&self, function: &Function) -> TokenStream {
        let (builder, borrows) = (glue::builder(Span::call_site()), self.borrows(Region::Graph));
        let (names, body) = (names(function), self.inlined(function));
        quote_spanned!(Span::mixed_site()=> |#builder, #names| { #borrows #body })
    }

    /// A closure argument, which shares the builder around it.
    pub(super) fn closure(&self, function: &Function) -> TokenStream {
        let site = glue::span(function.body.span);
        let inputs = function.inputs.iter().map(|input| &input.ty);
        let inputs = self.input_types(inputs, &syn::Lifetime::new("'_", site));
        let output = match &function.output {
            ReturnType::Default => quote_spanned!(site=> _),
            ReturnType::Type(_, ty) => self.value_type(ty),
        };
        let (fragment, names, body) =
            (self.runtime.builder("Fragment", site), names(function), self.inlined(function));
        quote_spanned!(site=> #fragment::<#inputs, #output>::new(|_, #names| { #body }))
    }

    fn inlined(&self, function: &Function) -> TokenStream {
        let site = Span::mixed_site();
        let unwrapped =
            function.inputs.iter().filter(|input| matches!(input.ty, InputType::Host(_)));
        let unwrapped =
            unwrapped.map(|Input { name, .. }| quote_spanned!(site=> let #name = #name.0;));
        let lengths = function.inputs.iter().filter_map(|Input { name, length, .. }| {
            let (text, length) = (name.unraw().to_string(), length.as_ref()?);
            Some(build("require_len", name.span(), quote!(#text, #name, #length)))
        });
        let (borrows, copies, result) =
            (self.borrows(function.region), copies(&function.inputs), self.result(function));
        quote_spanned!(site=> #(#unwrapped)* #borrows #(#lengths;)* #copies #result)
    }

    fn result(&self, function: &Function) -> TokenStream {
        match (function.exit, &function.output) {
            (Some(exit), _) => self.labelled(exit, &function.body, function.body.span),
            (None, ReturnType::Default) => self.expr(&function.body),
            (None, ReturnType::Type(..)) => self.value(&function.body),
        }
    }

    /// Takes hold of the host places that come into scope with `region`.
    pub(super) fn borrows(&self, region: Region) -> TokenStream {
        self.outside
            .get(&region)
            .into_iter()
            .flatten()
            .map(|outside| self.borrow(outside, region))
            .collect()
    }

    fn borrow(&self, outside: &Outside, region: Region) -> TokenStream {
        let Outside { name, handle, extent, place, access } = outside;
        let (at, site) = (place.span(), glue::span(place.span()));
        let Some(access) = access else { return quote_spanned!(site=> let #extent = &#place;) };

        // A `#[build]` binding ends before the graph does. It is often itself a borrow, whose
        // fields live long enough.
        let is_moved = match region {
            Region::Graph => self.captures == Captures::Moved,
            Region::Binding(_) => self.captures == Captures::Fragment || name_of(place).is_some(),
        };
        let (method, buffer) = match (is_moved, access) {
            (true, Access::Read) => ("own", without_deref(place)),
            (true, Access::Write) => ("own_mut", without_deref(place)),
            (false, Access::Read) => ("borrow", reborrow(place, "__reborrow")),
            (false, Access::Write) => ("borrow_mut", reborrow(place, "__reborrow_mut")),
        };
        let held = build(method, at, quote!(#name, #buffer));
        let extent = extent.iter().map(|extent| {
            let measured = build("extent", at, handle);
            quote_spanned!(site=> let #extent = #measured;)
        });
        // A move asks for no `mut`, but a closure that wrote to the buffer would.
        let needs_mut = is_moved && *access == Access::Write && matches!(region, Region::Graph);
        let probe = needs_mut.then(|| reborrow(place, "__reborrow_mut")).into_iter();
        let import =
            (!is_moved || needs_mut).then(|| self.runtime.private("Reborrow", at)).into_iter();
        quote_spanned!(site=> let #handle = { #(use #import as _;)* #(#probe;)* #held }; #(#extent)*)
    }
}

/// A method call, unlike `&mut place`, also works where `place` is a reference with no `mut`.
fn reborrow(place: &syn::Expr, method: &str) -> TokenStream {
    let is_deref = matches!(peel(place), syn::Expr::Unary(_));
    let receiver = if is_deref { quote_spanned!(place.span()=> (#place)) } else { quote!(#place) };
    glue::method(receiver, method, place.span(), quote!())
}

fn graph_input(input: &Input) -> TokenStream {
    let Input { name, ty, length, .. } = input;
    let (at, builder, text) = (name.span(), glue::builder(name.span()), name.unraw().to_string());
    let length = length.as_ref().map_or_else(|| quote!(0usize), |length| quote!(#length));
    let handle = match ty {
        InputType::Buffer(Access::Read, ty) => {
            quote_spanned!(at=> #builder.input::<#ty>(#text, #length))
        }
        InputType::Buffer(Access::Write, ty) => {
            quote_spanned!(at=> #builder.input_mut::<#ty>(#text, #length))
        }
        InputType::Value(ty) | InputType::Variable(ty) | InputType::Host(ty) => {
            quote_spanned!(at=> #builder.input_value::<#ty>(#text))
        }
        InputType::Fragment(..) => quote!(::core::default::Default::default()),
    };
    quote_spanned!(glue::span(at)=> let #name = #handle;)
}

fn names(function: &Function) -> TokenStream {
    glue::list(function.inputs.iter().map(|input| &input.name))
}

fn copies(inputs: &[Input]) -> TokenStream {
    let copied = inputs.iter().filter(|input| input.copied);
    copied.map(|Input { name, .. }| variable(name, build("value", name.span(), name))).collect()
}

/// What is moved for `&*x` is the reference `x`.
fn without_deref(place: &syn::Expr) -> TokenStream {
    match peel(place) {
        syn::Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => {
            without_deref(expr)
        }
        place => quote!(#place),
    }
}
