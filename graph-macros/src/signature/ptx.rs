//! Finds an entry in PTX, which tells only how wide each parameter is.

use super::token::{Source, group, is_word};
use super::{Lookup, Param};

pub(super) fn read(source: &Source<'_>, entry: &str) -> Option<Lookup> {
    let code = source.code.as_slice();
    if !code.starts_with(&[".", "version"]) || !source.directives.is_empty() {
        return None;
    }
    let mut kernels = Vec::new();
    for start in 0..code.len() {
        match code[start..] {
            [".", "entry", name, ref rest @ ..] if name == entry => {
                return params(rest).map(Lookup::Found);
            }
            [".", "entry", name, ..] if is_word(name) => kernels.push(name.to_owned()),
            [".", "entry", ..] => return None,
            _ => {}
        }
    }
    let mangled = format!("_Z{}{entry}", entry.len());
    let is_mangled = kernels.iter().any(|name| name.starts_with(&mangled));
    Some(if is_mangled { Lookup::Mangled } else { Lookup::Missing { kernels } })
}

fn params(after_name: &[&str]) -> Option<Vec<Param>> {
    match group(after_name)? {
        ([], _) => Some(Vec::new()),
        (list, _) => list.split(|&token| token == ",").map(param).collect(),
    }
}

fn param(tokens: &[&str]) -> Option<Param> {
    let ([".", "param", ".", "align", _, ".", ty, rest @ ..] | [".", "param", ".", ty, rest @ ..]) =
        tokens
    else {
        return None;
    };
    let width: Option<usize> = match ty.strip_prefix(['b', 'f', 's', 'u']) {
        Some("8") => Some(1),
        Some("16") => Some(2),
        Some("32") => Some(4),
        Some("64") => Some(8),
        _ => None,
    };
    let count = match rest {
        // A leading zero makes a number octal.
        [_, "[", count, "]"] if !count.starts_with('0') => count.parse().ok(),
        [.., "]"] => None,
        _ => Some(1),
    };
    let bytes = width.zip(count).and_then(|(width, count)| width.checked_mul(count));
    Some(bytes.map_or(Param::Unknown, Param::Bytes))
}
