//! The `bfs` example.

use crate::program::Example;

fn assert_finds(example: Example, reached: u32, depth: u32, sum: u32) {
    let expected =
        [format!("reached: {reached}"), format!("depth: {depth}"), format!("level sum: {sum}")];
    assert_eq!(example.succeeds().findings(), expected);
}

#[test]
fn with_no_file_it_crosses_a_grid_from_a_corner() {
    assert_finds(Example::new("bfs"), 128 * 128, 2 * 127, 128 * 128 * 127);
}

#[test]
fn edges_lead_from_rows_to_columns_unless_the_file_is_symmetric() {
    let edges = "5 5 3\n2 1\n3 2\n4 2";
    let search = |kind| Example::new("bfs").matrix(&format!("coordinate pattern {kind}\n{edges}"));
    assert_finds(search("symmetric"), 4, 2, 5);
    assert_finds(search("general"), 1, 0, 0);
}

#[test]
fn there_need_be_no_edges() {
    assert_finds(Example::new("bfs").matrix("coordinate pattern general\n1 1 0"), 1, 0, 0);
}

#[test]
fn the_matrix_must_be_square() {
    let message = Example::new("bfs").matrix("coordinate pattern general\n2 3 1\n1 1").fails();
    assert_eq!(message, "FILE: line 2: the matrix is 2 by 3, but must be square");
}
