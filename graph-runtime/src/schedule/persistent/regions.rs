//! Finds the statements that are to be one persistent kernel.

use std::collections::BTreeMap;

use super::teams::{Demand, Size};
use super::{Region, Team, has_parallel, is_long_loop, loops_of, may_run_long, polls};
use crate::error::Site;
use crate::ir::{BranchKind, Expr, Instr, Label, LabelId, Operand, Parallel, Plan, Stmt};
use crate::opt::{Pass, TeamKind, elementwise};
use crate::schedule::context::Context;
use crate::types::{BinaryOp, TernaryOp, Type};

/// The driver's compiler takes more than linear time in the length of a kernel.
const MOST_STATEMENTS: usize = 4_000;
/// Each takes shared memory.
const MOST_REDUCTIONS: usize = 15;
/// Where each run decides the lengths, there is a kernel for lengths up to each of these.
const TIERS: [u64; 2] = [1 << 14, 1 << 18];

pub(in crate::schedule) fn choose_regions(cx: &mut Context<'_>, body: &mut Vec<Stmt>) {
    if cx.passes.contains(Pass::Persistent) {
        sequence(cx, body);
    }
}

fn sequence(cx: &mut Context<'_>, stmts: &mut Vec<Stmt>) {
    if !stmts.iter().any(has_parallel) {
        return;
    }
    let mut run = Vec::new();
    for mut stmt in std::mem::take(stmts) {
        // A grid's barriers cost about as much as the launches of a run that does not repeat.
        let largest = if stmt.any(&is_long_loop) { TeamKind::Grid } else { TeamKind::Cluster };
        match admit(cx, &stmt, largest) {
            Ok(()) => run.push(stmt),
            Err(why) => {
                finish_run(cx, std::mem::take(&mut run), stmts);
                if let Stmt::Loop { label, .. } = stmt
                    && has_parallel(&stmt)
                {
                    cx.remarks.add(
                        cx.plan.labels[label].site,
                        format!("loop: not a persistent kernel, as {why}"),
                    );
                }
                descend(cx, &mut stmt);
                stmts.push(stmt);
            }
        }
    }
    finish_run(cx, run, stmts);
}

fn descend(cx: &mut Context<'_>, stmt: &mut Stmt) {
    if !stmt.is_bulk() {
        stmt.bodies_mut().iter_mut().for_each(|body| sequence(cx, body));
    }
}

/// Fails with the reason if `stmt` cannot be in a team of a kind up to `largest`.
fn admit(cx: &mut Context<'_>, stmt: &Stmt, largest: TeamKind) -> Result<(), String> {
    if !stmt.any(&Stmt::is_bulk) {
        return Ok(());
    }
    let code = as_generated(cx.plan, std::slice::from_ref(stmt))?;
    sizes(cx, &code, largest).map(drop)
}

/// Appends `run`, as a region if that saves a launch. Built-ins at its ends stay nodes.
fn finish_run(cx: &mut Context<'_>, mut run: Vec<Stmt>, out: &mut Vec<Stmt>) {
    out.extend(run.drain(..run.iter().position(has_parallel).unwrap_or(run.len())));
    let after = run.split_off(run.iter().rposition(has_parallel).map_or(0, |last| last + 1));
    let repeats = run.iter().any(|stmt| stmt.any(&is_long_loop));
    let largest = if repeats { TeamKind::Grid } else { TeamKind::Cluster };
    let code = as_generated(cx.plan, &run).ok().filter(|code| repeats || loops_of(code).len() > 1);
    match code.map(|code| (sizes(cx, &code, largest), code)) {
        Some((Ok(sizes), code)) => versions(cx, &sizes, &code, run, out),
        // Each of its statements was admitted, so only together are they too long.
        Some((Err(_), _)) if run.len() > 1 => {
            let rest = run.split_off(run.len() / 2);
            finish_run(cx, run, out);
            finish_run(cx, rest, out);
        }
        _ => out.extend(run),
    }
    out.extend(after);
}

/// `stmts` with a parallel loop for each built-in, or the reason that there can be none.
fn as_generated(plan: &mut Plan, stmts: &[Stmt]) -> Result<Vec<Stmt>, String> {
    let (mut code, mut outcome) = (stmts.to_vec(), Ok(()));
    Stmt::each_mut(&mut code, &mut |stmt| {
        let (Stmt::Work(id), Ok(())) = (&*stmt, &outcome) else { return };
        let work = plan.works[*id].clone();
        match elementwise::as_loop(plan, &work) {
            Some(parallel) => *stmt = Stmt::Parallel(Box::new(parallel)),
            None => outcome = Err(format!("it calls `{}`", plan.name_of(work.op))),
        }
    });
    outcome.map(|()| code)
}

/// The team for `code`, or one for each of the [`TIERS`] that has one.
fn sizes(cx: &Context<'_>, code: &[Stmt], largest: TeamKind) -> Result<Vec<Size>, String> {
    let (loops, mut statements) = (loops_of(code), 0);
    Stmt::each(code, &mut |_| statements += 1);
    if statements > MOST_STATEMENTS
        || loops.iter().any(|parallel| parallel.reductions.len() > MOST_REDUCTIONS)
    {
        return Err("it is too long".to_owned());
    }
    if loops.iter().any(|parallel| parallel.count.slot().is_some()) {
        return Err("the device decides the length of a parallel loop in it".to_owned());
    }
    let team = |most_count| {
        let size = Demand::of(cx.plan, &loops, most_count).team(cx.capabilities, largest);
        size.map(|size| Size { most_count, ..size })
    };
    if late_counts(&loops).is_empty() {
        return Ok(vec![team(0)?]);
    }
    if largest < TeamKind::Grid {
        return Err("each run decides its lengths, and it does not repeat".to_owned());
    }
    Ok([team(TIERS[0])?]
        .into_iter()
        .chain(TIERS[1..].iter().map_while(|&most| team(most).ok()))
        .collect())
}

fn late_counts(loops: &[&Parallel]) -> Vec<Operand> {
    loops.iter().map(|parallel| parallel.count).filter(|count| count.constant().is_none()).collect()
}

/// Appends a region for each of `sizes`, under a branch that takes `original` if none is large enough.
fn versions(
    cx: &mut Context<'_>,
    sizes: &[Size],
    code: &[Stmt],
    original: Vec<Stmt>,
    out: &mut Vec<Stmt>,
) {
    let mut site = None;
    Stmt::each(code, &mut |stmt| match stmt {
        Stmt::Loop { label, .. } if is_long_loop(stmt) => {
            _ = site.get_or_insert(cx.plan.labels[*label].site);
        }
        _ => {}
    });
    let (repeats, loops) = (site.is_some(), loops_of(code));
    let site = site.unwrap_or(cx.plan.labels[loops[0].label].site);
    let mut arms: Vec<_> =
        sizes.iter().map(|&size| vec![region(cx, size, code.to_vec(), repeats, site)]).collect();
    let counts = late_counts(&loops);
    if counts.is_empty() {
        return out.extend(arms.into_iter().flatten());
    }

    let [longest, exceeds, choice] = [Type::U64, Type::Bool, Type::U32].map(|ty| cx.plan.slot(ty));
    let mut code =
        vec![Instr::copy(longest, Operand::count(0)), Instr::copy(choice, Operand::of(0_u32))];
    code.extend(
        counts.into_iter().map(|count| {
            Instr::Assign(longest, Expr::Binary(BinaryOp::Max, longest.into(), count))
        }),
    );
    for (next, size) in (1_u32..).zip(sizes) {
        code.extend([
            Instr::Assign(
                exceeds,
                Expr::Binary(BinaryOp::Lt, Operand::of(size.most_count), longest.into()),
            ),
            Instr::Assign(
                choice,
                Expr::Ternary(
                    TernaryOp::Select,
                    [exceeds.into(), Operand::of(next), choice.into()],
                ),
            ),
        ]);
    }
    out.extend(code.into_iter().map(|instr| Stmt::Scalar(instr, site)));
    arms.push(original);
    out.push(Stmt::Branch {
        id: cx.plan.branch(BranchKind::Implied, site),
        on: choice.into(),
        arms,
    });
}

fn region(
    cx: &mut Context<'_>,
    chosen: Size,
    mut code: Vec<Stmt>,
    repeats: bool,
    site: Site,
) -> Stmt {
    let label = relabel(cx.plan, &mut code, site);
    polls::thin_out(cx.plan, &mut code, site);
    let team = Team::new(cx.plan, chosen, label, &code);
    let Size { kind, blocks, threads, most_count } = chosen;
    let shape = match kind {
        TeamKind::Block => "one block".to_owned(),
        TeamKind::Cluster => format!("a cluster of {blocks} blocks"),
        TeamKind::Grid => format!("a cooperative grid of {blocks} blocks"),
    };
    let why = match most_count {
        0 => ", the least that suits its parallel loops".to_owned(),
        most => format!(", in a run whose parallel loops have at most {most} iterations"),
    };
    cx.remarks.add(site, format!("persistent kernel: {shape} of {threads} threads{why}"));
    let resume = code.iter().any(|stmt| stmt.any(&may_run_long)).then(|| cx.plan.slot(Type::U32));
    cx.regions.insert(label, Region { team, repeats, resume });
    Stmt::Block(label, code)
}

/// Gives a label for a block around `code`, and renews those in it so that they are greater.
fn relabel(plan: &mut Plan, code: &mut [Stmt], site: Site) -> LabelId {
    let outer = plan.labels.push(Label { site, unroll: None });
    let mut renewed = BTreeMap::new();
    Stmt::each_mut(code, &mut |stmt| {
        let label = match stmt {
            Stmt::Loop { label, .. } | Stmt::Block(label, _) => label,
            Stmt::Parallel(parallel) => &mut parallel.label,
            Stmt::Jump(label) => return *label = renewed.get(label).copied().unwrap_or(*label),
            Stmt::Scalar(..) | Stmt::Work(_) | Stmt::Branch { .. } => return,
        };
        let new = plan.labels.push(Label { site: plan.labels[*label].site, unroll: None });
        renewed.insert(std::mem::replace(label, new), new);
    });
    outer
}
