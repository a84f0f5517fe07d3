//! How long rustc takes over a long `graph!`: to expand it, and to check the whole crate.
//!
//! `cargo bench --bench expansion` checks a scratch crate as a user would, so the macros are
//! unoptimized. It reads the expansion's time from rustc's own report.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

/// Five statements, one of them nested in another.
const STATEMENTS: &str = "
    let scaled = total * 0.5 + x[1];
    if scaled > limit { x[0] = scaled.sqrt(); }
    step(8, &mut x, &mut total);
    total += scaled;
";

fn main() -> Result<(), Box<dyn Error>> {
    // `cargo test --all-targets` runs this too, but does not pass the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let package = Path::new(env!("CARGO_TARGET_TMPDIR")).join("expansion");
    create(&package)?;
    check(&package, 0)?;

    println!("statements  expansion  whole check");
    for statements in [100, 1_000, 10_000] {
        let start = Instant::now();
        let expansion = check(&package, statements)?;
        println!("{statements:>10}  {expansion:>7.3} s  {:>9.3} s", start.elapsed().as_secs_f64());
    }
    Ok(())
}

fn create(package: &Path) -> std::io::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let runtime = root.join("graph-runtime");
    let manifest = format!(
        "[package]\nname = 'long'\nedition = '2024'\n[workspace]\n\
         [dependencies]\ngraph-runtime.path = '{}'\n",
        runtime.display()
    );
    fs::create_dir_all(package.join("src"))?;
    fs::copy(root.join("Cargo.lock"), package.join("Cargo.lock"))?;
    fs::write(package.join("Cargo.toml"), manifest)
}

/// Checks a graph of this many statements, and gives the seconds spent on expanding macros.
fn check(package: &Path, statements: usize) -> Result<f64, Box<dyn Error>> {
    let body = STATEMENTS.repeat(statements / 5);
    let source = format!(
        r#"#[graph_runtime::kernels]
        unsafe extern "cuda" {{
            #[threads(n)]
            pub safe fn step(n: u32, x: &mut [f32; n], total: &mut f32);
        }}

        pub fn long(module: &graph_runtime::Module) {{
            let step = unsafe {{ module.bind(step) }};
            let _ = graph_runtime::graph!(|x: &mut [f32; 8], limit: f32| {{
                let mut total = limit;
                {body}
                total
            }});
        }}"#
    );
    fs::write(package.join("src/lib.rs"), source)?;

    let output = Command::new(env!("CARGO"))
        .args(["rustc", "--quiet", "--profile=check", "--", "-Ztime-passes"])
        .envs([("RUSTC_BOOTSTRAP", "long"), ("CARGO_INCREMENTAL", "0")])
        .current_dir(package)
        .output()?;
    let report = String::from_utf8_lossy(&output.stderr);
    let line = report.lines().find(|line| line.ends_with("\tmacro_expand_crate"));
    let seconds = line.and_then(|line| line.strip_prefix("time:")?.split(';').next());
    match seconds {
        Some(seconds) if output.status.success() => Ok(seconds.trim().parse()?),
        _ => Err(report.into()),
    }
}
