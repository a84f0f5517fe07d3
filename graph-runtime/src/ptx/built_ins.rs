//! The kernels behind `fill`, `copy` and `swap`. As kernels, they can be guarded like the user's.

use super::{Text, put};

/// Each takes the destination, then the source or the value, then a count, and strides over it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum BuiltIn {
    /// Counts elements of `size` bytes, which are moved `unit` bytes at a time.
    Fill { size: usize, unit: usize, by_value: bool },
    /// Counts bytes.
    Copy,
    /// Counts bytes.
    Exchange,
}

impl BuiltIn {
    pub(crate) fn entry(self) -> &'static str {
        match self {
            Self::Fill { .. } => "fill",
            Self::Copy => "copy",
            Self::Exchange => "swap",
        }
    }

    pub(crate) fn ptx(self) -> String {
        let mut text = Text::default();
        for line in [
            ".reg .b64 %to, %from, %count, %first, %stride, %i, %here, %there, %done, %end, %v<4>;",
            ".reg .b32 %block, %blocks, %thread, %threads;",
            ".reg .pred %p;",
            "ld.param.u64 %to, [to];",
            "ld.param.u64 %count, [count];",
            "mov.u32 %block, %ctaid.x;",
            "mov.u32 %blocks, %nctaid.x;",
            "mov.u32 %thread, %tid.x;",
            "mov.u32 %threads, %ntid.x;",
            "cvt.u64.u32 %first, %thread;",
            "mad.wide.u32 %first, %block, %threads, %first;",
            "mul.wide.u32 %stride, %blocks, %threads;",
        ] {
            text.line(line);
        }
        let from = if let Self::Fill { size, unit, by_value: true } = self {
            format!(".align {unit} .b8 from[{size}]")
        } else {
            put!(text, "ld.param.u64 %from, [from];");
            ".u64 from".to_owned()
        };
        match self {
            Self::Fill { size, unit, by_value } => text.fill(size, unit, by_value),
            Self::Copy | Self::Exchange => text.transfer(self == Self::Exchange),
        }
        format!(
            ".version 7.0\n.target sm_70\n.address_size 64\n\n\
             .visible .entry {}(.param .u64 to, .param {from}, .param .u64 count)\n{{\n{}    ret;\n}}\n",
            self.entry(),
            text.0,
        )
    }
}

impl Text {
    fn fill(&mut self, size: usize, unit: usize, by_value: bool) {
        let (bits, source) =
            (unit * 8, if by_value { ("param", "from") } else { ("global", "%from") });
        put!(self, "mov.u64 %end, %count;");
        put!(self, "mov.u64 %i, %first;");
        self.stride("fill", |text| {
            put!(text, "mad.lo.u64 %here, %i, {size}, %to;");
            for offset in (0..size).step_by(unit) {
                put!(text, "ld.{}.u{bits} %v0, [{}+{offset}];", source.0, source.1);
                put!(text, "st.global.u{bits} [%here+{offset}], %v0;");
            }
        });
    }

    /// Moves as much as it can in the widest unit that both addresses are aligned to.
    fn transfer(&mut self, both_ways: bool) {
        put!(self, "mov.u64 %done, 0;");
        let units = [
            (16, "v2.u64", "{%v0, %v1}", "{%v2, %v3}"),
            (8, "u64", "%v0", "%v2"),
            (4, "u32", "%v0", "%v2"),
            (1, "u8", "%v0", "%v2"),
        ];
        for (unit, ty, theirs, ours) in units {
            put!(self, "or.b64 %i, %to, %from;");
            put!(self, "and.b64 %i, %i, {};", unit - 1);
            put!(self, "setp.ne.u64 %p, %i, 0;");
            put!(self, "@%p bra after{unit};");
            put!(self, "div.u64 %end, %count, {unit};");
            put!(self, "div.u64 %i, %done, {unit};");
            put!(self, "add.u64 %i, %i, %first;");
            put!(self, "mul.lo.u64 %done, %end, {unit};");
            self.stride(&format!("by{unit}"), |text| {
                put!(text, "mad.lo.u64 %here, %i, {unit}, %to;");
                put!(text, "mad.lo.u64 %there, %i, {unit}, %from;");
                put!(text, "ld.global.{ty} {theirs}, [%there];");
                if both_ways {
                    put!(text, "ld.global.{ty} {ours}, [%here];");
                    put!(text, "st.global.{ty} [%there], {ours};");
                }
                put!(text, "st.global.{ty} [%here], {theirs};");
            });
            put!(self, "after{unit}:");
        }
    }

    /// Repeats `body` for this thread's share of `%i..%end`.
    fn stride(&mut self, name: &str, body: impl FnOnce(&mut Self)) {
        put!(self, "{name}_next:");
        put!(self, "setp.ge.u64 %p, %i, %end;");
        put!(self, "@%p bra {name}_done;");
        body(self);
        put!(self, "add.u64 %i, %i, %stride;");
        put!(self, "bra {name}_next;");
        put!(self, "{name}_done:");
    }
}
