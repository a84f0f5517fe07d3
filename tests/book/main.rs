//! The book and the README: their code runs, their output is real, and their links lead somewhere.
//!
//! `UPDATE_EXPECT=1 cargo test --test book` writes the files in `book/output` afresh.

mod mistakes;
mod pages;
mod snippets;
mod tutorial;

use std::fs;
use std::path::{Path, PathBuf};

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A file of the repository, with Unix line ends whatever the checkout has.
fn read(path: impl AsRef<Path>) -> String {
    let path = repository().join(path);
    let text = fs::read_to_string(&path);
    text.unwrap_or_else(|error| panic!("{}: {error}", path.display())).replace("\r\n", "\n")
}

/// Holds a file that the book includes to what the code gives.
fn assert_output(name: &str, text: &str) {
    let path: PathBuf = repository().join("book/output").join(name);
    expect_test::expect_file![path]
        .assert_eq(&text.replace(r"tests\book\snippets\", "tests/book/snippets/"));
}
