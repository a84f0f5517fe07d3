# Makes a user's crate outside the checkout, from .ci/app and the two packages.
root=$PWD
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
export CARGO_TARGET_DIR=$root/target/outside

fail() {
    echo "error: $*" >&2
    exit 1
}

# shows TEXT COMMAND..: the command succeeds, and prints TEXT.
shows() {
    local log
    log=$("${@:2}" 2>&1) || fail "\`${*:2}\` failed:"$'\n'"$log"
    [[ $log == *"$1"* ]] || fail "\`${*:2}\` did not print \`$1\`:"$'\n'"$log"
}

# refuses TEXT COMMAND..: the command fails, and prints TEXT.
refuses() {
    local log
    ! log=$("${@:2}" 2>&1) || fail "\`${*:2}\` succeeded"
    [[ $log == *"$1"* ]] || fail "\`${*:2}\` failed without \`$1\`:"$'\n'"$log"
}

# Packages both crates, and unpacks them into $outside. Building the user's crate verifies them.
unpack() {
    local crate
    rm -rf "$CARGO_TARGET_DIR/package"
    cargo package --quiet --locked --allow-dirty --no-verify -p graph-macros -p graph-runtime
    for crate in graph-macros graph-runtime; do
        mkdir "$outside/$crate"
        tar -x --touch --strip-components=1 -C "$outside/$crate" \
            -f "$CARGO_TARGET_DIR/package/$crate"-*.crate
    done
}

# enter_app DEPENDENCY: makes the crate afresh, with that as its `graph-runtime`, and goes into it.
enter_app() {
    cd "$outside"
    rm -rf app
    mkdir app
    cp -r "$root/.ci/app" app/src
    cp "$root"/{Cargo.lock,rustfmt.toml} app
    cd app
    cat >Cargo.toml <<TOML
[package]
name = "app"
edition = "2024"

[dependencies]
cudarc = { version = "0.19", optional = true, default-features = false, features = ["driver"] }
graph-runtime = $1

[patch.crates-io]
graph-macros.path = "../graph-macros"
TOML
}
