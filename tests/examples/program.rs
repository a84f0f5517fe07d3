//! Runs an example through Cargo, and reads what it prints.

use std::io::Write;
use std::process::{Child, Command, Output, Stdio};

use tempfile::NamedTempFile;

#[must_use]
pub(crate) struct Example {
    command: Command,
    file: Option<NamedTempFile>,
}

impl Example {
    pub(crate) fn new(name: &str) -> Self {
        Self::on("host", name)
    }

    pub(crate) fn on(device: &str, name: &str) -> Self {
        let mut command = Command::new(env!("CARGO"));
        command.current_dir(env!("CARGO_MANIFEST_DIR"));
        command.args(["run", "--quiet", "--example", name, "--", "--device", device]);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { command, file: None }
    }

    pub(crate) fn args<const N: usize>(mut self, args: [&str; N]) -> Self {
        self.command.args(args);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    /// Gives it a file with `text` after `%%MatrixMarket matrix`.
    pub(crate) fn matrix(mut self, text: &str) -> Self {
        let mut file = NamedTempFile::new().unwrap();
        writeln!(file, "%%MatrixMarket matrix {text}").unwrap();
        self.command.arg(file.path());
        Self { file: Some(file), ..self }
    }

    /// Runs it to its end, and calls `meanwhile` once it has started.
    pub(crate) fn run(mut self, meanwhile: impl FnOnce(&mut Child)) -> Output {
        let mut child = self.command.spawn().unwrap();
        meanwhile(&mut child);
        child.wait_with_output().unwrap()
    }

    pub(crate) fn succeeds(self) -> Report {
        let output = self.run(|_| ());
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let report = Report(String::from_utf8(output.stdout).unwrap());
        assert!(report.text("time").ends_with(" us"));
        report
    }

    /// The message that it fails with, with `FILE` for the path of the matrix.
    pub(crate) fn fails(self) -> String {
        let path = self.file.as_ref().map(|file| file.path().display().to_string());
        let output = self.run(|_| ());
        let text = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{text}");
        // The compiler's warnings, if there are any, come first.
        let message = text.rsplit_once("error: ").unwrap().1.trim_end();
        path.map_or_else(|| message.to_owned(), |path| message.replace(&path, "FILE"))
    }
}

/// Lines of the form `label: value`.
pub(crate) struct Report(String);

impl Report {
    pub(crate) fn text(&self, label: &str) -> &str {
        let value = self.0.lines().find_map(|line| line.strip_prefix(label)?.strip_prefix(": "));
        value.unwrap_or_else(|| panic!("no line `{label}:` in\n{}", self.0))
    }

    pub(crate) fn number(&self, label: &str) -> f64 {
        self.text(label).parse().unwrap()
    }

    /// The lines that say neither where it ran nor for how long.
    pub(crate) fn findings(&self) -> Vec<&str> {
        let is_finding = |line: &&str| !line.starts_with("device:") && !line.starts_with("time:");
        self.0.lines().filter(is_finding).collect()
    }
}
