//! The sum over all sets of disjoint pairs, each set weighing the product of its pairs.
//!
//! It is exact among the ten nodes that weigh most. The others act on those, and on each other,
//! through belief propagation, which is exact where the heavy pairs form no loop.

use crate::numeric::kernels::ranked;

const EXACT: usize = 10;
/// A lighter edge is taken to leave the others as they are.
const LIGHT: f64 = 2e-3;
const SWEEPS: usize = 40;
const TOLERANCE: f64 = 1e-4;

/// Two nodes, and their weight. No two edges join the same nodes.
pub type Edge = ([usize; 2], f64);

/// The logarithm of the sum, and each edge's probability.
pub fn sum(nodes: usize, edges: &[Edge]) -> (f64, Vec<f64>) {
    if nodes <= EXACT {
        let (log_sum, probabilities, _) = exact(&vec![1.0; nodes], edges);
        return (log_sum, probabilities);
    }
    let heavy = Vec::from_iter(edges.iter().copied().filter(|edge| edge.1 > LIGHT));
    let ((mut log_sum, paired), mut free) = (of_heavy(nodes, &heavy), vec![1.0f64; nodes]);
    for ((ends, _), probability) in heavy.iter().zip(&paired) {
        ends.iter()
            .for_each(|&node| free[node] = (free[node] - probability).max(0.0));
    }
    let mut paired = paired.into_iter();
    let probability = |&([a, b], weight): &Edge| {
        if weight > LIGHT {
            return paired.next().expect("one for each heavy edge");
        }
        log_sum += weight * free[a] * free[b];
        weight * free[a] * free[b]
    };
    let probabilities = edges.iter().map(probability).collect();
    (log_sum, probabilities)
}

fn of_heavy(nodes: usize, edges: &[Edge]) -> (f64, Vec<f64>) {
    let mut alone = vec![1.0; nodes];
    let (log_sum, messages) = propagate(&alone, edges);
    let odds = edges
        .iter()
        .zip(&messages)
        .map(|(edge, [a, b])| edge.1 * a * b);
    let mut probabilities = Vec::from_iter(odds.map(|odds| odds / (1.0 + odds)));
    let mut loads = vec![0.0; nodes];
    for (edge, probability) in edges.iter().zip(&probabilities) {
        edge.0.iter().for_each(|&node| loads[node] += probability);
    }
    let core = ranked(&loads, EXACT);
    // A loop that matters needs four busy nodes.
    if loads[core[3]] < 0.1 {
        return (log_sum, probabilities);
    }
    let place = |node: usize| core.iter().position(|&each| each == node);
    let (mut inner, mut inside, mut crossing) = (Vec::new(), Vec::new(), Vec::new());
    alone.truncate(EXACT);
    for (at, &(ends, weight)) in edges.iter().enumerate() {
        match ends.map(place) {
            [Some(a), Some(b)] => {
                inner.push(([a, b], weight));
                inside.push(at);
            }
            [Some(node), None] => crossing.push((at, node, weight * messages[at][1])),
            [None, Some(node)] => crossing.push((at, node, weight * messages[at][0])),
            [None, None] => {}
        }
    }
    crossing
        .iter()
        .for_each(|&(_, node, weight)| alone[node] += weight);
    let (exactly, within, unpaired) = exact(&alone, &inner);
    inside
        .into_iter()
        .zip(within)
        .for_each(|(at, each)| probabilities[at] = each);
    for (at, node, weight) in crossing {
        probabilities[at] = unpaired[node] * weight / alone[node];
    }
    (
        log_sum + exactly - propagate(&alone, &inner).0,
        probabilities,
    )
}

/// By recursion over subsets. Also gives each node's probability of being in no pair.
fn exact(alone: &[f64], edges: &[Edge]) -> (f64, Vec<f64>, Vec<f64>) {
    let all = (1usize << alone.len()) - 1;
    let mut from = vec![Vec::new(); alone.len()];
    for &([a, b], weight) in edges {
        from[a.min(b)].push((1 << a.max(b), weight / alone[a] / alone[b]));
    }
    let mut sums = vec![1.0; all + 1];
    for set in 1..=all {
        let (first, rest) = (set.trailing_zeros() as usize, set & (set - 1));
        let pairs = from[first].iter().filter(|(other, _)| rest & other != 0);
        sums[set] = sums[rest]
            + pairs
                .map(|(other, weight)| weight * sums[rest ^ other])
                .sum::<f64>();
    }
    let paired = |&([a, b], weight): &Edge| {
        weight / alone[a] / alone[b] * sums[all ^ (1 << a) ^ (1 << b)] / sums[all]
    };
    (
        sums[all].ln() + alone.iter().map(|each| each.ln()).sum::<f64>(),
        edges.iter().map(paired).collect(),
        (0..alone.len())
            .map(|node| sums[all ^ (1 << node)] / sums[all])
            .collect(),
    )
}

/// Bethe's approximation, and the message that each end of an edge sends along it.
fn propagate(alone: &[f64], edges: &[Edge]) -> (f64, Vec<[f64; 2]>) {
    let mut ends = Vec::from_iter((0..edges.len()).flat_map(|at| [(at, 0), (at, 1)]));
    let node = |&(edge, side): &(usize, usize)| edges[edge].0[side];
    ends.sort_by_key(node);
    let mut messages = Vec::from_iter(
        edges
            .iter()
            .map(|edge| edge.0.map(|node| alone[node].recip())),
    );
    let heard = |messages: &[[f64; 2]], &(edge, side): &(usize, usize)| {
        edges[edge].1 * messages[edge][1 - side]
    };
    for _ in 0..SWEEPS {
        let mut change = 0.0f64;
        for own in ends.chunk_by(|a, b| node(a) == node(b)) {
            // The largest term is kept apart, as subtracting it would leave only rounding.
            let (mut top, mut rest) = (0.0f64, alone[node(&own[0])]);
            for term in own.iter().map(|end| heard(&messages, end)) {
                (top, rest) = (top.max(term), rest + top.min(term));
            }
            for end in own {
                let message = (rest + (top - heard(&messages, end))).recip();
                change = change.max((message / messages[end.0][end.1] - 1.0).abs());
                messages[end.0][end.1] = message;
            }
        }
        if change < TOLERANCE {
            break;
        }
    }
    let mut totals = alone.to_vec();
    ends.iter()
        .for_each(|end| totals[node(end)] += heard(&messages, end));
    let twice = edges
        .iter()
        .zip(&messages)
        .map(|(edge, [a, b])| (edge.1 * a * b).ln_1p());
    (
        totals.iter().map(|each| each.ln()).sum::<f64>() - twice.sum::<f64>(),
        messages,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn beyond_ten_nodes_it_stays_near_the_exact_sum() {
        let mut random = fastrand::Rng::with_seed(0);
        let pairs = (0..14).flat_map(|b| (0..b).map(move |a| [a, b]));
        let weight = |[a, b]: [usize; 2], noise: f64| {
            noise
                * if a < 2 && (2..4).contains(&b) {
                    50.0
                } else {
                    0.02
                }
        };
        let edges = Vec::from_iter(pairs.map(|pair| (pair, weight(pair, random.f64()))));
        let ((log_sum, probabilities), expected) = (sum(14, &edges), exact(&[1.0; 14], &edges));
        assert!((log_sum - expected.0).abs() < 0.02);
        assert!(
            probabilities
                .iter()
                .zip(expected.1)
                .all(|(a, b)| (a - b).abs() < 0.005)
        );
    }
}
