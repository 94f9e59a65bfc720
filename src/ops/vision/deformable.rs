//! A convolution whose taps each move by an offset of their own, and may be weighed by a mask.

use crate::ops::matmul::contract;
use crate::ops::prelude::*;
use crate::ops::resample::Taps;

const PARAMETERS: &str = "Tensor input, Tensor weight, Tensor offset, Tensor mask, Tensor bias, SymInt stride_h, \
    SymInt stride_w, SymInt pad_h, SymInt pad_w, SymInt dilation_h, SymInt dilation_w, SymInt groups, \
    SymInt offset_groups, bool use_mask";

pub fn register(t: &mut Table) {
    t.own_op(
        format!("_vision_deform_conv2d({PARAMETERS}) -> Tensor"),
        |x, weight, offset, mask, bias, sh, sw, ph, pw, dh, dw, groups, offset_groups, use_mask: bool| {
            let (mask, sides) = (use_mask.then_some(mask), [[sh, ph, dh], [sw, pw, dw]]);
            Deformed::new(x, weight, offset, mask, bias, sides, [groups, offset_groups]).convolve(bias)
        },
    );
    t.own_op(
        format!(
            "_vision_deform_conv2d_backward(Tensor grad, {PARAMETERS}) -> (Tensor, Tensor, Tensor, Tensor, Tensor)"
        ),
        |grad, x, weight, offset, mask: Value, bias, sh, sw, ph, pw, dh, dw, groups, offset_groups, use_mask: bool| {
            let sides = [[sh, ph, dh], [sw, pw, dw]];
            let deformed =
                Deformed::new(x, weight, offset, use_mask.then_some(mask), bias, sides, [groups, offset_groups]);
            let [of_input, of_weight, of_offset, of_mask] = deformed.backward(grad);
            let like = |grad: Value, x: Value| grad.reshape(&x.shape()).to(x.dtype());
            let of_mask = if use_mask { like(of_mask, mask) } else { mask.full_like(0) };
            let of_bias = like(grad.widen().sum(&[0, 2, 3]), bias);
            (like(of_input, x), like(of_weight, weight), like(of_offset, offset), of_mask, of_bias)
        },
    );
}

/// Each offset group of each image is sampled as an image of its own, at a point for each tap and output pixel.
struct Deformed {
    images: Value,
    taps: Taps,
    /// (image, point, 1)
    mask: Option<Value>,
    /// (group, output channel, input channel and tap)
    weight: Value,
    /// The batch, offset groups, taps, output pixels, and channels of an offset group.
    sizes: [i64; 5],
    output: [i64; 4],
}

impl Deformed {
    /// `sides` has the stride, the padding and the dilation, down and then across.
    fn new(
        x: Value,
        weight: Value,
        offset: Value,
        mask: Option<Value>,
        bias: Value,
        sides: [[i64; 3]; 2],
        [groups, offset_groups]: [i64; 2],
    ) -> Self {
        require_float(x);
        require_same_dtype(&[x, weight, offset, mask.unwrap_or(x), bias]);
        let shapes = format!("input of shape {} and weight of shape {}", x.show(), weight.show());
        require!(x.rank() == 4 && weight.rank() == 4 && weight.numel() > 0, "expected 4D tensors, got {shapes}");
        let (batch, channels, outputs) = (x.size(0), x.size(1), weight.size(0));
        require!(
            groups > 0 && weight.size(1).saturating_mul(groups) == channels && outputs % groups == 0,
            "{shapes} do not make {groups} groups"
        );
        require!(
            offset_groups > 0 && channels % offset_groups == 0,
            "{channels} channels do not make {offset_groups} offset groups"
        );
        require!(bias.shape()[..] == [outputs], "expected a bias for {outputs} channels, got {}", bias.show());
        let [rows, columns] = [0, 1].map(|at| {
            let [stride, padding, dilation] = sides[at];
            require!(
                stride > 0 && dilation > 0 && padding >= 0,
                "bad stride {stride}, padding {padding} or dilation {dilation}"
            );
            require!(
                weight.size(at + 2).saturating_mul(dilation).max(stride).max(padding) < 1 << 30,
                "stride {stride}, padding {padding} or dilation {dilation} must span under 2^30 pixels"
            );
            let room = x.size(at + 2) + 2 * padding - dilation * (weight.size(at + 2) - 1) - 1;
            require!(room >= 0, "the output would be empty for {shapes}");
            room / stride + 1
        });
        let (images, taps) = (batch * offset_groups, weight.size(2) * weight.size(3));
        for (name, tensor, each) in [("offset", Some(offset), 2), ("mask", mask, 1)] {
            let shape = [batch, offset_groups * taps * each, rows, columns];
            if let Some(tensor) = tensor {
                require!(
                    tensor.shape()[..] == shape,
                    "expected {name} of shape {}, got {}",
                    Tuple(&shape),
                    tensor.show()
                );
            }
        }

        let offset = offset.widen().reshape(&[images, weight.size(2), weight.size(3), 2, rows, columns]);
        let points = [0, 1].map(|at| {
            let ([stride, padding, dilation], moves) = (sides[at], offset.at(3, at as i64));
            let index = |dim| iota(I32, &moves.shape(), dim);
            let rest = index(3 + at) * stride - padding + index(1 + at) * dilation;
            (rest.to(moves.dtype()) + moves).reshape(&[images, taps * rows * columns, 1])
        });
        let planes = x.reshape(&[images, channels / offset_groups, x.size(2), x.size(3)]);
        Self {
            images: planes,
            taps: Taps::linear(planes, &points),
            mask: mask.map(|mask| mask.widen().reshape(&points[0].shape())),
            weight: weight.reshape(&[groups, outputs / groups, weight.size(1) * taps]),
            sizes: [batch, offset_groups, taps, rows * columns, channels / offset_groups],
            output: [batch, outputs, rows, columns],
        }
    }

    fn masked(&self, samples: Value) -> Value {
        self.mask.map_or(samples, |mask| samples * mask)
    }

    /// The masked samples, as (batch, group, input channel and tap, output pixel).
    fn columns(&self, samples: Value) -> Value {
        let shape = [self.sizes[0], self.weight.size(0), self.weight.size(2), self.sizes[3]];
        self.masked(samples).to(self.weight.dtype()).reshape(&self.sizes).move_dim(4, 2).reshape(&shape)
    }

    fn convolve(&self, bias: Value) -> Value {
        let sums = contract(self.weight, self.columns(self.taps.sample(self.images)), &[(0, 1)], &[(2, 2)]);
        (sums.move_dim(2, 0).reshape(&self.output) + bias.widen().keep(&[1, 2])).to(bias.dtype())
    }

    /// The gradients of the input, the weight, the offsets and the mask, with their elements in order.
    fn backward(&self, grad: Value) -> [Value; 4] {
        require_same_dtype(&[grad, self.weight]);
        require!(
            grad.shape()[..] == self.output,
            "expected a gradient of shape {}, got {}",
            Tuple(&self.output),
            grad.show()
        );
        let [batch, offset_groups, taps, pixels, channels] = self.sizes;
        let grad = grad.reshape(&[batch, self.weight.size(0), self.weight.size(1), pixels]);
        let samples = self.taps.sample(self.images);
        let of_weight = contract(grad, self.columns(samples), &[(1, 1)], &[(0, 0), (3, 3)]);
        let of_columns = contract(self.weight, grad, &[(0, 1)], &[(1, 2)]).move_dim(2, 0);
        let pulls = of_columns
            .reshape(&[batch, offset_groups, channels, taps, pixels])
            .move_dim(2, 4)
            .reshape(&samples.shape());
        let (of_input, of_points) = self.taps.backward(self.images, self.masked(pulls));
        let of_points: Vec<Value> =
            of_points.iter().map(|it| it.reshape(&[batch * offset_groups, taps, pixels])).collect();
        [of_input, of_weight, stack(&of_points, 2), (pulls * samples).sum(&[2])]
    }
}
