//! A model whose weights are set by hand, so that what it will say is known.
//!
//! The tokens' embeddings are the rows of a Hadamard matrix, which are orthogonal. A token's output
//! weights add up the embeddings of those that it follows, so only a successor scores above zero.

/// The number of tokens, and also the length of an embedding. It must be a power of two.
pub(crate) const VOCABULARY: u32 = 128;

/// The token that ends a row, and that follows itself.
pub(crate) const END: u32 = 0;

fn successor(token: u32) -> u32 {
    token * 15 / 16
}

/// What the model says after `prompt`, up to the end.
pub(crate) fn continuation(prompt: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(prompt), |&token| (token != END).then(|| successor(token))).skip(1)
}

fn embedding(token: u32) -> impl Iterator<Item = f32> {
    (0..VOCABULARY)
        .map(move |i| if (token & i).count_ones().is_multiple_of(2) { 1.0 } else { -1.0 })
}

/// A row for each token.
pub(crate) fn embeddings() -> Vec<f32> {
    (0..VOCABULARY).flat_map(embedding).collect()
}

/// A row for each token.
pub(crate) fn output_weights() -> Vec<f32> {
    let mut rows = vec![[0.0; VOCABULARY as usize]; VOCABULARY as usize];
    for token in 0..VOCABULARY {
        for (weight, part) in rows[successor(token) as usize].iter_mut().zip(embedding(token)) {
            *weight += part;
        }
    }
    rows.into_flattened()
}
