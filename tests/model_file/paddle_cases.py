"""Small programs for PaddlePaddle 3.3.1 to export. With its Python, this writes paddle_cases.zip.

Each has its two files there, and an .npz file with an input and PaddlePaddle's results for it.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np

import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.vision import ops as V


def small(x):
    return (x.abs() * 10).astype("int64") % 3


def batch(x):
    return paddle.shape(x)[0]


def unary(x):
    names = """abs acos acosh asin asinh atan atanh ceil cos cosh erf exp expm1 floor log log2 log10
        log1p reciprocal round rsqrt sign sin sinh sqrt square tan tanh trunc isnan isinf isfinite
        lgamma digamma logit zeros_like shape numel stanh angle"""
    pairs = paddle.complex(x, x * 2).conj()
    return [
        *(getattr(paddle, name)(x) for name in names.split()),
        *(paddle.erfinv(x.tanh()), pairs.real(), pairs.imag(), pairs.as_real().as_complex()),
    ]


def activations(x):
    names = """relu relu6 sigmoid silu swish mish gelu elu celu selu leaky_relu hardsigmoid
        hardswish hardtanh hardshrink softshrink softplus softsign tanhshrink log_sigmoid
        thresholded_relu softmax log_softmax glu normalize"""
    return [
        *(getattr(F, name)(x * 3) for name in names.split()),
        *(F.gelu(x, True), F.prelu(x, x[0, :, 0, 0]), F.maxout(x, 2), F.hardsigmoid(x, 0.2, 0.4)),
        *(
            F.dropout(x, 0.3, training=False, mode=m)
            for m in ("upscale_in_train", "downscale_in_infer")
        ),
    ]


def binary(x):
    names = """add subtract multiply divide maximum minimum fmax fmin pow floor_divide remainder
        atan2 equal not_equal less_than less_equal greater_than greater_equal heaviside isclose
        allclose equal_all copysign"""
    logic = [f"{kind}_{name}" for kind in ("logical", "bitwise") for name in ("and", "or", "xor")]
    n = small(x)
    return [
        *(getattr(paddle, name)(x, x.flip([2])) for name in names.split()),
        *(getattr(paddle, name)(x > 0, x < 1) for name in logic),
        *(paddle.logical_not(x > 0), ~n, x**2, 2**x, 1 - x, paddle.scale(x, 2, 1, False)),
        *(n * 2 + 1, n / 2, n // 2, paddle.divide(n, n + 1), n.clip(min=1), x.clip(-0.5, 0.5)),
        *(paddle.add_n([x, x]), paddle.lerp(x, x * 2, 0.3), paddle.where(x > 0, x, x * 2)),
    ]


def reductions(x):
    names = "sum mean max min amax amin prod logsumexp var argmax argmin cumsum"
    norm = paddle.linalg.norm
    return [
        *(getattr(paddle, name)(x, *axis) for name in names.split() for axis in ((), (1,))),
        *(x.sum([1, 2], keepdim=True), x.argmax(1, True, "int32"), x.argmax(keepdim=True)),
        *((x > 0).sum(), (x > 0).all(1), (x > 0).any(), x.cumprod(1), x.argsort(1, True), x.sort()),
        *(norm(x, 1, 1), norm(x), norm(x, "fro", [1, 2]), *x.topk(2), *x.topk(2, 1, False)),
        *x.kthvalue(2),
        paddle._C_ops.cumsum(x, 1, False, True, True),
    ]


def shapes(x):
    return [
        *(x.reshape([0, -1]), x.reshape([batch(x), 2, -1]), x.reshape(paddle.shape(x))),
        *(x.flatten(1), x.transpose([0, 2, 1, 3]), x[:, :1].unsqueeze([0, 2]).squeeze([2, 3])),
        *(paddle.concat([x, x], 1), paddle.stack([x, x], -1), *x.split([1, -1], 2), *x.chunk(2, 3)),
        *(*x.unbind(1), *paddle.unstack(x, 1), x.tile([batch(x), 2, 1, 1]), x[:1].expand_as(x)),
        *(x[:, :1].expand([-1, 3, -1, -1]), x.roll(2, 1), x.roll(3), x.tril(), x.triu(1)),
        *(x.detach(), x.astype("float64"), x.repeat_interleave(2, 1), x.diagonal(0, 2, 3)),
        *(*paddle.meshgrid(x[0, 0, 0], x[0, :, 0, 0]), *paddle.broadcast_tensors([x, x[:, :1]])),
        *(paddle.diag(x[0, 0]), x[0, 0].trace(1), x[0, 0].repeat_interleave(small(x)[0, 0, 0], 0)),
    ]


def indexing(x):
    n = small(x)
    row, two = n[0, 0, 0], paddle.to_tensor([2, 0])
    return [
        *(x[:, 1], x[:, 1:-1, ::2], x[..., ::-1], x[-1, None], x[:, : batch(x)], x[x > 0]),
        *(x[:, row], x[:, row, row], x.gather(row, 1), x[0].gather_nd(n[0, 0, :, :2])),
        *(x.index_select(row, 2), x.take_along_axis(n, 2), x.put_along_axis(n[:, :1], x[:, :1], 1)),
        *(x[0, 0].index_sample(n[0, 0]), (x > 0).nonzero(), x.masked_select(x > 0)),
        *(x.masked_fill(x > 0, 2.0), x[0].scatter(two, x[0, :2]), x.index_add(two, 1, x[:, :2])),
        *(x[0].scatter_nd_add(n[0, 0, :, :1], x[0, :1].tile([4, 1, 1])), F.one_hot(n, 3)),
        *(F.embedding(n, x[0, 0], 1), *n.unique(True, True, True), F.sequence_mask(n, 4)),
        paddle.searchsorted(x[0, 0, 0].sort(), x),
        paddle.multiplex([x[0, 0], x[0, 1], x[0, 2]], row[:, None].astype("int32")),
    ]


def writes(x):
    y, z, w = x.clone(), x.clone(), x * 1
    before = y.transpose([0, 1, 3, 2])
    y[:, 1] = 2.0
    y[:, 2:, ::2] = x[:, :2, 1::2]
    y[:, 0, None, 1] = x[:, 1:2, 1]
    z[z > 0] = 0.0
    w[:, paddle.to_tensor([0, 2])] = x[:, :2]
    return before, y, z, w


def creation(x):
    full = paddle.full
    return [
        *(full([batch(x), 2], 3.0), full([2], 1, "int32"), full([2], -np.inf), full([2], x.sum())),
        *(paddle.ones([batch(x)], "bool"), paddle.full_like(x, 2, "int64"), paddle.eye(3)),
        *(paddle.arange(batch(x)), paddle.arange(0, 1, 0.25), paddle.linspace(0, 1, 5)),
        *map(paddle.to_tensor, ([[1, 2]], [True, False], 2.5)),
        *(paddle.rand([batch(x)]) * 0, paddle.randn([2]) * 0, paddle.randint(0, 1, [2])),
        *(paddle.empty([0]), paddle.empty_like(x[:, :0]), batch(x) * x),
    ]


def products(x):
    a, v = x[0, 0], x[0, 0, 0]
    return [
        *(x.matmul(x, True), x[0].bmm(x[0]), paddle.einsum("abij,abjk->aik", x, x), a.kron(a)),
        *(a.addmm(a, a, 0.5, 2.0), v.dot(v), a.mv(v), a.inverse(), F.linear(x, a, v)),
        F.scaled_dot_product_attention(x, x, x, is_causal=True, training=False),
    ]


def pools(x):
    return [
        *(
            F.max_pool2d(x, 3, 2, 1),
            F.max_pool2d(x, 3, 2, ceil_mode=True),
            F.avg_pool2d(x, 3, 2, 1),
        ),
        *(F.avg_pool2d(x, 3, 2, 1, exclusive=False), F.avg_pool2d(x, 3, 2, "SAME")),
        *(F.max_pool2d(x, 2, data_format="NHWC"), *F.max_pool2d(x, 2, return_mask=True)),
        *(F.adaptive_avg_pool2d(x, 3), F.adaptive_max_pool2d(x, 2), F.max_pool1d(x[:, 0], 2)),
        *(F.avg_pool3d(x[:, None], 2), F.adaptive_max_pool3d(x[:, None], 2)),
    ]


def resizing(x):
    resize, options = F.interpolate, ({"size": [8, 9]}, {"scale_factor": 2})
    return [
        *(resize(x, mode=m, **k) for m in ("nearest", "bilinear", "bicubic") for k in options),
        resize(x, paddle.shape(x)[2:] * 2, mode="bilinear", align_corners=True),
        resize(x, [batch(x) * 3, 7], mode="bilinear", align_mode=1),
        resize(x[:, 0], [9], mode="linear", data_format="NCW"),
        resize(x[:, None], [3, 4, 5], mode="trilinear", data_format="NCDHW"),
        *(F.pad(x, [1, 2, 0, 1], mode) for mode in ("constant", "reflect", "replicate")),
        *(F.pad(x, [0, 0, 1, 1, 2, 0, 0, 3], value=2.0), F.pixel_shuffle(x, 2)),
        *(F.pixel_unshuffle(x, 2), F.channel_shuffle(x, 2), F.grid_sample(x, x[..., :2])),
        F.affine_grid(x[:, 0, :2, :3], [batch(x), 1, 3, 3]),
        F.fold(F.unfold(x[0][None], 3), [4, 4], 3),
    ]


def detection(x):
    corner = x[0, :, :, :2].abs().reshape([16, 2])
    boxes = paddle.concat([corner, corner + x[0, :, :, 2:].abs().reshape([16, 2]) + 1], 1)
    count, image = paddle.to_tensor([16], "int32"), x[0][None]
    every, scores = paddle.stack([boxes, boxes * 2]), x[:2].flatten(2).abs()
    sizes = paddle.full([batch(x), 2], 32, "int32")
    levels, restore, _ = V.distribute_fpn_proposals(boxes, 1, 2, 2, 2, rois_num=count)
    anchors = boxes.reshape([4, 4, 1, 4])
    proposed = image[:, :1], image * 0.1, sizes[:1].astype("float32"), anchors, anchors * 0 + 1
    return [
        *(V.roi_align(image, boxes, count, 2), V.roi_pool(image, boxes, count, 2), V.nms(boxes)),
        *V.yolo_box(paddle.concat([x, x[:, :2]], 1), sizes, [2, 3], 1, 0.1, 8),
        *V.prior_box(x, x, [2.0], [3.0], [2.0], flip=True),
        V.box_coder(boxes, [0.1, 0.1, 0.2, 0.2], boxes),
        V.deform_conv2d(x, x[:, :2], x[0, :, :, :1, None]),
        *V.matrix_nms(every, scores, 0.1, 0.1, 5, 5, return_index=True),
        *paddle._C_ops.multiclass_nms3(every, scores, None, 0.3, 9, 8, 0.4, True, 1.0, 0),
        *(*levels, restore, *V.generate_proposals(*proposed, return_rois_num=True)),
    ]


def region_suppression(x):
    corner = x[:2, :, :, :2].abs().reshape([8, 4, 2])
    boxes = paddle.concat([corner, corner + x[:2, :, :, 2:].abs().reshape([8, 4, 2]) + 2], 2)
    given = boxes, x[1, :2].abs().reshape([8, 4]), paddle.to_tensor([5, 0, 3], "int32")
    return [
        *paddle._C_ops.multiclass_nms3(*given, 0.3, -1, 6, 0.5, True, 1.0, 3),
        *paddle._C_ops.multiclass_nms3(*given, 0.1, 2, -1, 0.7, False, 1.0, -1),
    ]


def control_flow(x):
    y = x + 1 if x.sum() > 0 else x * 2
    steps, grown = [], x
    for n in range(x.shape[0]):
        y = y + x[n]
        steps.append(y)
        grown = paddle.concat([grown, x])
    return y, paddle.stack(steps), paddle.concat(steps, 1), steps[0], grown


def bound_in_a_loop(x):
    state = x[:, 0]
    written = paddle.zeros([batch(x), 3, 4, 4])
    for n in range(paddle.to_tensor(3)):
        step = (state + 1).tanh()
        state, largest, is_large = step * 2, step.argmax(1), step > 0.5
        written[:, n] = step
        if step.sum() > 1e3:
            break
    return written, step, largest, is_large


def bound_in_inner_blocks(x):
    for n in range(x.shape[0]):
        rows = x[n]
        for k in range(batch(x) + n):
            total = rows.sum(0) + k
        if total.sum() > 0:
            flat = total.flatten()
            total = total + flat[0]
    return rows, total


def bound_before_a_list_grows(x):
    kept = []
    for n in range(x.shape[0]):
        rows = x[n].reshape([16, 4])
        rows = rows.gather((rows[:, 0] > 0).nonzero().flatten())
        halves, seen = rows.split(2, 1), {"so far": x[: n + 1]}
        kept.append(rows[:2])
    return paddle.concat(kept), rows, halves[1], seen["so far"]


def proposals_of_each_image(x):
    anchors, boxes = paddle.to_tensor([0.0, 0, 9, 9]).tile([4, 4, 1, 1]), []
    for n in range(x.shape[0]):
        image, size = x[n : n + 1], paddle.full([1, 2], 32.0)
        given = image[:, :1], image, size, anchors, anchors * 0 + 1
        rois, _, count = V.generate_proposals(*given, post_nms_top_n=3, return_rois_num=True)
        boxes.append(rois)
    return paddle.concat(boxes), count


def totals_from_zero(x):
    real, whole = 0.0, 0
    for n in range(x.shape[0]):
        real, whole = real + x * n, whole + small(x)[n]
    return real, whole


class Layers(nn.Layer):
    def __init__(self):
        super().__init__()
        self.images = nn.LayerList(
            [
                *(nn.Conv2D(4, 4, 3, 2, 1), nn.Conv2D(4, 4, 3, 2, "SAME"), nn.PReLU()),
                *(nn.Conv2D(4, 4, 3, groups=4), nn.Conv2D(4, 2, 3, padding=[1, 0, 2, 1])),
                *(nn.Conv2D(4, 2, 3, data_format="NHWC"), nn.Conv2DTranspose(4, 2, 3, 2, 1, 1)),
                *(nn.Conv2DTranspose(4, 4, 3, 2, groups=4), nn.BatchNorm2D(4), nn.GroupNorm(2, 4)),
                *(
                    nn.BatchNorm2D(4, data_format="NHWC"),
                    nn.InstanceNorm2D(4),
                    nn.LayerNorm([4, 4]),
                ),
            ]
        )
        self.volumes = nn.Sequential(nn.Conv3D(1, 2, 2), nn.Conv3DTranspose(2, 2, 2))
        self.sequences = nn.LayerList(
            [
                *(
                    nn.Conv1D(4, 2, 2),
                    nn.BatchNorm1D(4),
                    nn.LSTM(4, 3, 2, "bidirect"),
                    nn.GRU(4, 3),
                ),
                *(nn.SimpleRNN(4, 3, activation="relu"), nn.RNN(nn.GRUCell(4, 3))),
                nn.TransformerEncoderLayer(4, 2, 8),
            ]
        )
        self.padded = nn.LSTM(4, 3, direction="bidirect")

    def forward(self, x):
        return (
            [layer(x) for layer in self.images],
            self.volumes(x[:, None]),
            [layer(x[:, 0]) for layer in self.sequences],
            self.padded(x[:, 0], sequence_length=small(x)[:, 0, 0, 0] + 1),
        )


if __name__ == "__main__":
    paddle.seed(0)
    paddle.set_flags({"FLAGS_enable_cse_in_dy2st": False})  # that pass fails on the loops
    layers = Layers()
    for name, x in layers.state_dict().items():
        x.set_value(paddle.rand(x.shape) + 0.1 if "variance" in name else paddle.randn(x.shape) / 2)
    functions = [
        *(unary, activations, binary, reductions, shapes, indexing, writes, creation, products),
        *(pools, resizing, detection, region_suppression, control_flow),
        *(bound_in_a_loop, bound_in_inner_blocks, bound_before_a_list_grows, totals_from_zero),
        proposals_of_each_image,
    ]
    cases = {f.__name__: paddle.jit.to_static(f, full_graph=True) for f in functions}
    x = np.random.default_rng(0).standard_normal((2, 4, 4, 4), np.float32)
    with tempfile.TemporaryDirectory() as folder:
        for name, case in (cases | {"layers": layers}).items():
            paddle.jit.save(case, f"{folder}/{name}", [paddle.static.InputSpec([None, 4, 4, 4])])
            results = paddle.jit.load(f"{folder}/{name}")(paddle.to_tensor(x))
            np.savez(f"{folder}/{name}.npz", *(y.numpy() for y in results), x=x)
        shutil.make_archive(str(Path(__file__).with_suffix("")), "zip", folder)
