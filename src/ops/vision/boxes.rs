//! Overlaps between boxes.

use super::columns;
use crate::ops::prelude::*;
use crate::ops::sorting::sorted;

pub fn register(t: &mut Table) {
    // The caller cuts the indices short. `read_size` would run the search twice, and compile it for each count.
    t.own_op("_vision_nms(Tensor dets, Tensor scores, float iou_threshold) -> (Tensor, int)", suppress);
    t.own_op("_vision_box_iou_rotated(Tensor boxes1, Tensor boxes2) -> Tensor", rotated_iou);
}

/// An index for each box, and how many of those are of the boxes that are kept, best first.
fn suppress(boxes: Value, scores: Value, threshold: Number) -> (Value, Value) {
    let corners: [Value; 4] = columns(boxes, "boxes");
    let size = boxes.size(0);
    require!(scores.shape()[..] == [size], "expected a score for each of {size} boxes, got {}", scores.show());
    if size == 0 {
        return (full(I64, &[0], 0), constant(I64, 0));
    }
    let threshold = if corners[0].dtype() == F64 { threshold } else { threshold.map(float32_at_most) };
    let (order, position) = (sorted(scores, 0, true).1, iota(index_dtype(size), &[size], 0));
    let [left, top, right, bottom] = corners.map(|corner| corner.gather(&[0], &[order]));
    let area = ((right - left) * (bottom - top)).rounded();

    let step = |state: &[Value]| {
        let [is_open, kept, count] = [state[0], state[1], state[2]];
        let best = is_open.select(position, position.highest()).min(&[0]);
        let of_best = |x: Value| x.gather(&[0], &[best]);
        let shared = |low: Value, high: Value| (high.minimum(of_best(high)) - low.maximum(of_best(low))).maximum(0);
        let common = shared(left, right) * shared(top, bottom);
        let is_covered = (common / (of_best(area) + area - common)).gt(threshold);
        vec![is_open & position.ne(best) & !is_covered, kept.replace(position.eq(count), of_best(order)), count + 1]
    };
    let start = [full(Bool, &[size], true), order, constant(order.dtype(), 0)];
    let end = hlo::while_loop(&start, |state| state[0].any(&[0]), step);
    hlo::cost::note_turns(end[0], size as f64 / 2.0);
    (end[1].to(I64), end[2].to(I64))
}

/// The same float32 numbers exceed this as exceed `limit`.
fn float32_at_most(limit: f64) -> f64 {
    let near = limit as f32;
    (if f64::from(near) > limit { near.next_down() } else { near }).into()
}

/// A box is its centre, its size and a counter-clockwise angle in degrees.
///
/// Each edge of a first box is moved into the frame of a second, and clamped to that box. The clamped outline encloses
/// just what the two share, so no crossing of edges has to be found, and edges that coincide are no special case.
fn rotated_iou(first: Value, second: Value) -> Value {
    require_same_dtype(&[first, second]);
    let [x, y, width, height, angle] = columns(first, "boxes1").map(|it| it.reshape(&[first.size(0), 1, 1]));
    let [x0, y0, width0, height0, angle0] = columns(second, "boxes2").map(|it| it.reshape(&[1, second.size(0), 1]));
    let turned = |x: Value, y: Value, degrees: Value| {
        let radians = degrees * 1f64.to_radians();
        (x * radians.cos() + y * radians.sin(), y * radians.cos() - x * radians.sin())
    };
    let centre = turned(x - x0, y - y0, -angle0);
    let corners = |across: [f64; 4], down: [f64; 4]| {
        let [across, down] = [across, down].map(|it| hlo::constants(x.dtype(), it));
        let (x, y) = turned(width * across, height * down, angle - angle0);
        (centre.0 + x, centre.1 + y)
    };
    let from = corners([-0.5, 0.5, 0.5, -0.5], [-0.5, -0.5, 0.5, 0.5]);
    let to = corners([0.5, 0.5, -0.5, -0.5], [-0.5, 0.5, 0.5, -0.5]);

    let (reach, rise) = (width0.abs() * 0.5, height0.abs() * 0.5);
    let clamped = |x: Value, limit: Value| x.minimum(limit).maximum(-limit);
    let ends = [from.1, to.1].map(|y| clamped(y, rise));
    let [a, b] = ends.map(|y| from.0 + (to.0 - from.0) * ((y - from.1) / (to.1 - from.1)));
    let (low, high) = (a.minimum(b), a.maximum(b));
    let (before, beyond) = ((high.minimum(-reach) - low).maximum(0), (high - low.maximum(reach)).maximum(0));
    let (low, high) = (clamped(low, reach), clamped(high, reach));
    let length = before + (high - low) + beyond;
    let mean = length.gt(0).select((reach * (beyond - before) + (high - low) * (high + low) * 0.5) / length, low);
    let is_apart = from.0.min(&[2]).ge(reach.squeeze(2)) | from.0.max(&[2]).le(-reach.squeeze(2));
    let common = (mean * (ends[1] - ends[0])).replace(ends[0].eq(ends[1]), 0).sum(&[2]).abs();
    let common = (common.gt(0) & !is_apart).select(common, 0);

    let [area, area0] = [width * height, width0 * height0].map(|it| it.squeeze(2));
    (common / (area + area0 - common)).replace(area.lt(1e-14) | area0.lt(1e-14), 0).to(F32)
}
