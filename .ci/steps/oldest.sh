# The oldest Rust that the manifests promise, for Linux and for Windows.
source .ci/tools.sh
version=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
windows=x86_64-pc-windows-msvc
PATH=$(rust_toolchain "$version" $windows)/bin:$PATH
export CARGO_TARGET_DIR=target/oldest

rustc --version | grep "^rustc $version\."
cargo check --locked --workspace --all-targets --all-features
cargo check --locked --all-features -p graph-runtime --target $windows
cargo test --locked -p graph-runtime --doc
