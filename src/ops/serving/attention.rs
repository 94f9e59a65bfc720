//! Causal attention for sequences of any lengths, whose keys and values lie in pages.
//!
//! Queries are cut into *tiles* and keys into *blocks*. A tile with one block that it can see is a *job*, and a loop does
//! a few jobs at each turn. The number of turns is data, so the work follows the lengths, and the temporaries are those
//! of one turn. A tile's jobs are joined by the running softmax of `attention/tiles.rs`.

use super::cache::Pages;
use super::require_ints;
use crate::ops::attention::finite;
use crate::ops::matmul::contract;
use crate::ops::prelude::*;
use crate::ops::table::replacement;

/// For the sequences that have one query, and for the others.
const DECODE: Cut = Cut { queries: 1, keys: 64, jobs: 8 };
const PREFILL: Cut = Cut { queries: 64, keys: 128, jobs: 4 };
/// So few queries for each key head are not worth a matrix product, for which the keys would be transposed.
const FEW_QUERIES: i64 = 8;

pub fn register(t: &mut Table) {
    t.own_op(
        "paged_attention(Tensor query, Tensor key_cache, Tensor value_cache, Tensor page_table, Tensor rows, \
         Tensor query_bounds, Tensor key_lengths, float? scale=None, int? window=None, float? soft_cap=None) -> Tensor",
        paged_attention,
    );
}

#[expect(clippy::too_many_arguments, reason = "the schema")]
fn paged_attention(
    query: Value,
    keys: Value,
    values: Value,
    table: Value,
    rows: Value,
    bounds: Value,
    key_lengths: Value,
    scale: Option<f64>,
    window: Option<i64>,
    soft_cap: Option<f64>,
) -> Value {
    let pages = Pages::of(keys, values, query);
    require!(
        query.rank() == 3 && query.size(1) % keys.size(2) == 0 && query.size(2) == keys.size(3),
        "the query must be (tokens, heads, features), with the keys' features and a multiple of their heads, \
         got {} for keys of {}",
        query.show(),
        keys.show()
    );
    require!(
        table.dtype() == I32 && table.rank() == 2 && table.size(1) < (1 << 30) / pages.size,
        "page_table must be an int32 matrix whose rows hold under 2^30 tokens, got {}",
        table.ty()
    );
    let sequences = rows.numel();
    require_ints("rows", rows, sequences);
    require_ints("query_bounds", bounds, sequences + 1);
    require_ints("key_lengths", key_lengths, sequences);
    require!(window.is_none_or(|window| window > 0), "window must be positive");
    require!(soft_cap.is_none_or(|cap| cap > 0.0 && cap.is_finite()), "soft_cap must be positive and finite");
    let scale = scale.unwrap_or((query.size(2) as f64).powf(-0.5));
    let window = window.filter(|&window| window < table.size(1) * pages.size);

    let output = full(query.dtype(), &query.shape_with(2, values.size(3)), 0);
    let options = [constant(F32, scale), constant(I32, window.unwrap_or(0)), constant(F32, soft_cap.unwrap_or(0.0))];
    let operands = [&[query, keys, values, table, rows, bounds, key_lengths], &options[..]].concat();
    if let Some(replaced) = replacement("paged_attention", &operands, output.ty()) {
        return replaced;
    }
    if output.numel() == 0 || sequences == 0 {
        return output;
    }
    let sequences = Sequences::checked(rows, bounds, key_lengths, query.size(0), table, pages);
    let attention = Attention { query, keys, values, table, pages, scale, window, soft_cap };
    let is_decoding = sequences.queries.eq(1);
    let output = attention.attend(DECODE, &sequences, is_decoding, output);
    match query.size(0) {
        1 => output,
        tokens => {
            attention.attend(Cut { queries: PREFILL.queries.min(tokens), ..PREFILL }, &sequences, !is_decoding, output)
        }
    }
}

/// Vectors with an element for each sequence.
struct Sequences {
    row: Value,
    first_token: Value,
    queries: Value,
    keys: Value,
}

impl Sequences {
    /// One that fails a check has no queries, so that bad numbers cannot make a long loop.
    fn checked(row: Value, bounds: Value, keys: Value, tokens: i64, table: Value, pages: Pages) -> Self {
        let [first_token, end] = [0, 1].map(|start| bounds.narrow(0, start, row.numel()));
        let (queries, rows, longest) = (end - first_token, table.size(0), table.size(1) * pages.size);
        let faults = [
            (
                first_token.lt(0) | end.lt(first_token) | end.gt(tokens),
                end,
                format!("query bound {{}} is below the one before it, or outside the {tokens} tokens"),
            ),
            (queries.gt(0) & (row.lt(0) | row.ge(rows)), row, format!("row {{}} is outside a page table of {rows}")),
            (
                queries.gt(0) & (keys.lt(queries) | keys.gt(longest)),
                keys,
                format!("key length {{}} is below its number of queries, or beyond the page table's {longest} tokens"),
            ),
        ];
        let queries = faults.into_iter().fold(queries, |queries, (is_bad, culprits, message)| {
            check(is_bad, culprits, ErrorKind::OutOfRange, message);
            queries.replace(is_bad, 0)
        });
        Self { row, first_token, queries, keys }
    }
}

#[derive(Clone, Copy)]
struct Cut {
    queries: i64,
    keys: i64,
    jobs: i64,
}

/// Vectors with an element for each tile, or for each job of a turn.
#[derive(Clone, Copy)]
struct Tiles {
    row: Value,
    first_token: Value,
    /// Its first query's position in the sequence.
    position: Value,
    queries: Value,
    /// The first key that any of its queries sees.
    first_key: Value,
    /// What is added to a job's number to give its block's.
    block_shift: Value,
}

impl Tiles {
    fn at(self, index: Value) -> Self {
        let fields = [self.row, self.first_token, self.position, self.queries, self.first_key, self.block_shift];
        let chosen = stack(&fields, 1).gather(&[0], &[index]);
        let [row, first_token, position, queries, first_key, block_shift] =
            [0, 1, 2, 3, 4, 5].map(|at| chosen.at(1, at));
        Self { row, first_token, position, queries, first_key, block_shift }
    }
}

/// A softmax over some of the keys, of shape (jobs, key heads, queries, group, ...).
#[derive(Clone, Copy)]
struct Partial {
    peak: Value,
    total: Value,
    sum: Value,
}

impl Partial {
    fn map(self, f: impl Fn(Value) -> Value) -> Self {
        Self { peak: f(self.peak), total: f(self.total), sum: f(self.sum) }
    }

    /// For each row of `is_joined`, the softmax over the jobs that it marks. A NaN in one job reaches no other row.
    fn joined(self, is_joined: Value) -> Self {
        let is_joined = is_joined.reshape(&[&is_joined.shape()[..], &[1; 4]].concat());
        let Self { peak, total, sum } = self.map(|x| x.unsqueeze(0));
        let highest = is_joined.select(peak, f64::NEG_INFINITY).max(&[1]);
        let share = peak.below(finite(highest).unsqueeze(1)).exp();
        let [total, sum] = [total, sum].map(|x| is_joined.select(x * share, 0).sum(&[1]));
        Self { peak: highest, total, sum }
    }
}

struct Attention {
    query: Value,
    keys: Value,
    values: Value,
    table: Value,
    pages: Pages,
    scale: f64,
    window: Option<i64>,
    soft_cap: Option<f64>,
}

impl Attention {
    /// Writes the rows of `output` that belong to the chosen sequences.
    fn attend(&self, cut: Cut, sequences: &Sequences, is_chosen: Value, output: Value) -> Value {
        let cut = Cut { keys: (cut.keys / self.pages.size).max(1) * self.pages.size, ..cut };
        let (tiles, job_ends) = self.tiles(cut, sequences, is_chosen);
        let (tokens, tile_count, heads) = (output.size(0), job_ends.numel(), self.keys.size(2));
        let turns = parts(job_ends.at(0, tile_count - 1), cut.jobs);
        let shape = |features| [1, heads, cut.queries, output.size(1) / heads, features];
        let [nothing, no_sum] = [1, output.size(2)].map(|features| full(output.dtype().widened(), &shape(features), 0));
        let start = [output, constant(I32, 0), full(I32, &[1], -1), nothing, nothing, no_sum];
        // For the estimate of its cost, every row of the table is half full.
        let blocks = (self.table.size(1) * self.pages.size) as f64 / (2 * cut.keys) as f64;
        let mean = (tokens as f64 / cut.queries as f64).ceil() * blocks / cut.jobs as f64;
        let end = hlo::repeat_until((turns, mean), &start, |turn, state| {
            let &[output, bad_page, last_tile, peak, total, sum] = state else { unreachable!("as in `start`") };
            let job = turn * cut.jobs + iota(I32, &[cut.jobs], 0);
            let tile = count_reached(job_ends, job);
            let mut jobs = tiles.at(tile.minimum(tile_count - 1));
            jobs.queries = jobs.queries.replace(tile.eq(tile_count), 0);
            let (new, pages) = self.partial(cut, jobs, job + jobs.block_shift);

            // Jobs are in the order of their tiles, so only the last tile of a turn can go on in the next.
            let after = |old: Value, new: Value| concat(&[old, new], 0);
            let all = Partial { peak: after(peak, new.peak), total: after(total, new.total), sum: after(sum, new.sum) };
            let joined = all.joined(tile.unsqueeze(1).eq(after(last_tile, tile).unsqueeze(0)));
            let results = (joined.sum / joined.total).to(output.dtype()).permute(&[0, 2, 1, 3, 4]);
            let results = results.reshape(&[cut.jobs, cut.queries, output.size(1), output.size(2)]);
            let offset = iota(I32, &[1, cut.queries], 1);
            let places = (jobs.first_token.unsqueeze(1) + offset).replace(offset.ge(jobs.queries.unsqueeze(1)), tokens);

            let last = |x: Value| x.narrow(0, cut.jobs - 1, 1);
            let Partial { peak, total, sum } = joined.map(last);
            let bad_page = bad_page.bitcast(U32).maximum(pages.bitcast(U32).max(&[0, 1])).bitcast(I32);
            vec![output.scatter(&[0], &[places], results, |_, new| new), bad_page, last(tile), peak, total, sum]
        });
        let message = format!("page {{}} is outside a cache of {}", self.pages.count);
        check(end[1].lt(0) | end[1].ge(self.pages.count), end[1], ErrorKind::OutOfRange, message);
        end[0]
    }

    /// As many tiles as there can be, and for each the number of jobs up to its last.
    fn tiles(&self, cut: Cut, sequences: &Sequences, is_chosen: Value) -> (Tiles, Value) {
        let count = is_chosen.numel();
        let (queries, most) = match cut.queries {
            1 => (is_chosen.to(I32), count),
            height => (is_chosen.select(sequences.queries, 0), count + self.query.size(0) / height),
        };
        let (tile, tiles_each) = (iota(I32, &[most], 0), parts(queries, cut.queries));
        let tile_ends = tiles_each.scan(0, 0, |a, b| a + b);
        let sequence = count_reached(tile_ends, tile).minimum(count - 1);
        let own = |x: Value| x.gather(&[0], &[sequence]);
        let offset = (tile - own(tile_ends - tiles_each)) * cut.queries;
        let position = own(sequences.keys - queries) + offset;
        let queries = (own(queries) - offset).maximum(0).minimum(cut.queries);

        let first_key = self.window.map_or(position.full_like(0), |window| (position - (window - 1)).maximum(0));
        let first_block = first_key / cut.keys;
        let jobs = queries.gt(0).select(parts(position + queries, cut.keys) - first_block, 0);
        let job_ends = jobs.scan(0, 0, |a, b| a + b);
        let (row, first_token) = (own(sequences.row), own(sequences.first_token) + offset);
        let block_shift = first_block - (job_ends - jobs);
        (Tiles { row, first_token, position, queries, first_key, block_shift }, job_ends)
    }

    /// Does a turn's jobs. Also gives the pages that they read.
    fn partial(&self, cut: Cut, jobs: Tiles, block: Value) -> (Partial, Value) {
        let column = |x: Value| x.unsqueeze(1);
        let along = |length: i64| iota(I32, &[1, length], 1);
        let (first_key, end) =
            (column(jobs.first_key), column(jobs.queries.gt(0).select(jobs.position + jobs.queries, 0)));

        let page = column(block) * (cut.keys / self.pages.size) + along(cut.keys / self.pages.size);
        let is_needed = ((page + 1) * self.pages.size).gt(first_key) & (page * self.pages.size).lt(end);
        let pages = self.table.gather(&[0, 1], &[column(jobs.row).broadcast(&page.shape()), page]);
        let pages = is_needed.select(pages, 0);
        let [keys, values] = [self.keys, self.values].map(|cache| {
            cache
                .gather(&[0], &[pages])
                .bitcast(self.query.dtype())
                .reshape(&[cut.jobs, cut.keys, cache.size(2), cache.size(3)])
                .move_dim(2, 1)
        });
        let key = column(block) * cut.keys + along(cut.keys);
        let is_key = (key.ge(first_key) & key.lt(end)).reshape(&[cut.jobs, 1, cut.keys, 1]);

        let (heads, features) = (self.keys.size(2), self.query.size(2));
        let query = self.query.gather(&[0], &[column(jobs.first_token) + along(cut.queries)]);
        let query = query.reshape(&[cut.jobs, cut.queries, heads, self.query.size(1) / heads, features]).move_dim(2, 1);
        let products = if query.size(2) * query.size(3) <= FEW_QUERIES {
            (query.widen().unsqueeze(4) * keys.widen().unsqueeze(2).unsqueeze(2)).sum(&[5])
        } else {
            contract(query, keys, &[(0, 0), (1, 1)], &[(4, 3)])
        };
        let scores = products * self.scale;
        let scores = self.soft_cap.map_or(scores, |cap| (scores / cap).tanh() * cap);
        let distance = (column(jobs.position) + along(cut.queries)).unsqueeze(2) - key.unsqueeze(1);
        let is_seen = self.window.map_or(distance.ge(0), |window| distance.ge(0) & distance.lt(window));
        let scores = is_seen.unsqueeze(1).unsqueeze(3).select(scores, f64::NEG_INFINITY);

        let peak = scores.max(&[4]).keep(&[4]);
        let powers = scores.below(finite(peak)).exp();
        // A page's other slots hold what another sequence left there, and a weight of zero does not hide a NaN.
        let sum = contract(powers.to(values.dtype()), is_key.select(values, 0), &[(0, 0), (1, 1)], &[(4, 2)]);
        (Partial { peak, total: powers.sum(&[4]).keep(&[4]), sum }, pages)
    }
}

/// How many of the ascending `ends` each of `places` has reached.
fn count_reached(ends: Value, places: Value) -> Value {
    places.unsqueeze(1).ge(ends.unsqueeze(0)).to(I32).sum(&[1])
}

fn parts(whole: Value, part: i64) -> Value {
    (whole + (part - 1)) / part
}
