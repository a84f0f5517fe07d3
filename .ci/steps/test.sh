# The README's test command. With ptxas at hand, the tests also assemble the PTX that they make.
source .ci/tools.sh

GRAPH_TEST_PTXAS=$(cuda_toolkit)/bin/ptxas
export GRAPH_TEST_PTXAS
cargo test --workspace
