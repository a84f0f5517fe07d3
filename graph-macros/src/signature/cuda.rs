//! Finds a kernel in CUDA C++, with no preprocessor and none of its headers.

use super::Lookup;
use super::cuda_param::Names;
use super::token::{Source, group, is_word};

const C_LINKAGE: &str = "\"C\"";

/// Headers of the language and of the toolkit, which define no kernel and change no linkage.
const SYSTEM_HEADERS: &str = "assert cassert cfloat climits cmath cooperative_groups cstddef \
    cstdint cstdio cstdlib cuda cuda_bf16 cuda_fp16 cuda_runtime float limits math mma stddef \
    stdint stdio stdlib";

/// What may stand around a kernel's `void`, followed by arguments.
const ATTRIBUTES: &[&str] = &["__launch_bounds__", "__maxnreg__", "__cluster_dims__"];

pub(super) fn read(source: &Source<'_>, entry: &str) -> Option<Lookup> {
    let code = source.code.as_slice();
    // A mangled name or a template's instance is not spelled in the source.
    let is_spelled = is_word(entry) && !entry.starts_with("_Z");
    if !is_spelled || source.directives.iter().any(|line| line.contains(&entry)) {
        return None;
    }
    let heads: Vec<_> =
        (0..code.len()).filter(|&at| code[at..].starts_with(&[entry, "("])).collect();
    match heads[..] {
        [] => missing(source, entry),
        [name] => definition(source, name),
        _ => None,
    }
}

/// Reads the kernel whose name is the token at index `name`.
fn definition(source: &Source<'_>, name: usize) -> Option<Lookup> {
    let code = source.code.as_slice();
    let start = code[..name].iter().rposition(ends_declaration).map_or(0, |end| end + 1);
    let specifiers = &code[start..name];
    let (list, after) = group(&code[name + 1..])?;
    let is_definition = specifiers.contains(&"__global__") && after.starts_with(&["{"]);
    let is_conditional = source.conditional[name..code.len() - after.len()].contains(&true);
    if !is_definition || is_conditional || specifiers.contains(&"template") {
        return None;
    }
    if specifiers.contains(&C_LINKAGE) || is_in_c_block(&code[..start]) {
        return Names::of(source).params(list).map(Lookup::Found);
    }
    let is_plain = matches!(skip_specifiers(specifiers), Some([]));
    (is_plain && !may_hide_linkage(source)).then_some(Lookup::Mangled)
}

/// Lists the kernels, provided that no macro or header could add `entry` to them.
fn missing(source: &Source<'_>, entry: &str) -> Option<Lookup> {
    let code = source.code.as_slice();
    let is_mention = |token: &&str| *token == entry || token.contains('"') && token.contains(entry);
    let makes_kernels =
        |line: &Vec<_>| line.contains(&"__global__") || line.windows(2).any(|two| two == ["#"; 2]);
    if code.iter().any(is_mention)
        || source.directives.iter().any(makes_kernels)
        || includes_user_header(source)
    {
        return None;
    }
    let mut kernels = Vec::new();
    for at in (0..code.len()).filter(|&at| code[at] == "__global__") {
        let [name, "(", ..] = skip_specifiers(&code[at..])? else { return None };
        // A name in capitals may be a macro that the compiler is given from outside.
        if !name.contains(char::is_lowercase) {
            return None;
        }
        kernels.push((*name).to_owned());
    }
    kernels.sort();
    kernels.dedup();
    Some(Lookup::Missing { kernels })
}

fn ends_declaration(token: &&str) -> bool {
    matches!(*token, ";" | "{" | "}")
}

/// Skips the words that say no more than that a function is a kernel.
fn skip_specifiers<'t, 'a>(mut tokens: &'t [&'a str]) -> Option<&'t [&'a str]> {
    loop {
        tokens = match tokens {
            ["__global__" | "void" | "static" | "inline", rest @ ..] => rest,
            [word, rest @ ..] if ATTRIBUTES.contains(word) => group(rest)?.1,
            _ => return Some(tokens),
        };
    }
}

/// Whether `code` leaves an `extern "C" {` open.
fn is_in_c_block(code: &[&str]) -> bool {
    let mut blocks = Vec::new();
    for (at, &token) in code.iter().enumerate() {
        match token {
            "{" => blocks.push(code[..at].ends_with(&[C_LINKAGE])),
            "}" => _ = blocks.pop(),
            _ => {}
        }
    }
    blocks.contains(&true)
}

/// Whether the preprocessor could give a kernel C linkage where the code shows none.
fn may_hide_linkage(source: &Source<'_>) -> bool {
    let conditional = source.code.iter().zip(&source.conditional).filter(|&(_, &under)| under);
    let mut unsettled =
        conditional.map(|(token, _)| token).chain(source.directives.iter().flatten());
    unsettled.any(|&token| matches!(token, C_LINKAGE | "{" | "}" | "__global__"))
        || includes_user_header(source)
}

fn includes_user_header(source: &Source<'_>) -> bool {
    source.directives.iter().any(|line| match line[..] {
        ["include", "<", "cuda", "/", ..] => false,
        ["include", "<", stem, ">"] | ["include", "<", stem, ".", "h", ">"] => {
            !SYSTEM_HEADERS.split(' ').any(|header| header == stem)
        }
        ["include" | "include_next" | "import", ..] => true,
        _ => false,
    })
}
