"""Small programs for PaddlePaddle 2.6.2 to export. With its Python, this writes pdmodel_cases.zip.

Each has its files there, and for each batch size an .npz file with an input and the results.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np

import paddle
import paddle.nn.functional as F
from paddle import nn, static
from paddle.vision import ops as V


def batch(x):
    return paddle.shape(x)[0]


def small(x):
    return (x.abs() * 10).astype("int64") % 3


def op(op_type, outputs="Out", *, out="float32", **given):
    """Append an op that has no function any more. Tensors are inputs, and the rest attributes."""
    block = static.default_main_program().current_block()
    inputs = {k: v for k, v in given.items() if isinstance(v, static.Variable) or k[0].isupper()}
    results = {name: block.create_var(dtype=out) for name in outputs.split()}
    attrs = {k: v for k, v in given.items() if k not in inputs}
    block.append_op(type=op_type, inputs=inputs, outputs=results, attrs=attrs)
    return next(iter(results.values()))


def arithmetic(x):
    n, halves = small(x) - 7, small(x).astype("float32") - 1.5
    return [
        *(n // 2, n % 3, paddle.divide(n, n + 9), halves.round(), x.clip(-0.5, x.mean()), x**2),
        *(x.sum(), x.mean([1, 2]), x.max(1, True), x.argmax(1), x.cumsum(1), *x.topk(2)),
        *(x.isclose(x.flip(2), 0.5), x.allclose(x + 1e-3, atol=1e-2), x.isnan(), x.tril(1)),
        *(F.hardswish(x), F.hardsigmoid(x), F.relu6(x * 9), F.swish(x), F.gelu(x), F.softmax(x, 1)),
        *(paddle.where(x > 0, x, -x), x.matmul(x, True), paddle.to_tensor([[1, 2**40]])),
    ]


def indexing(x):
    y, row = x.clone(), small(x)[0, 0, 0]
    y[:, 1] = 2.5
    y[:, 2:, ::2] = x[:, :2, 1::2]
    y[:, 0, 2::-1] = x[:, 1, :3]
    return [
        *(y, x[:, -1], x[:, 1:-1, ::2], x[..., ::-1], x[..., 2:0:-1], x[:, : batch(x)]),
        *(paddle.strided_slice(x, [3], [-1], [-9], [-1]), x.gather(row, 1), (x > 1).nonzero()),
        *(F.one_hot(row, 3), F.embedding(row, x[0, 0], 1), *x.split([1, -1], 2), *x.unbind(1)),
    ]


def sizes(x):
    shape = paddle.shape(x)
    n, height = shape[0], shape[2]
    return [
        *(x.reshape([n, -1, height // 2]), x.reshape(shape), x.tile([n, 1, 1, 1]), x.flatten(1)),
        *(paddle.full([n * 2 + 1, 2], 3.0), paddle.arange(n), x[:1].expand([n, -1, -1, -1])),
        *(paddle.arange(n, dtype="int32"), paddle.arange(0, 1, 0.25, "float64")),
        F.interpolate(x, shape[2:] * 2, mode="bilinear"),
        F.interpolate(x, [n * 3, height + 1]),
        F.interpolate(x, scale_factor=1.6, mode="bilinear"),
    ]


def old_ops(x):
    resized = [
        op(f"{mode}_interp", X=x, interp_method=mode, align_corners=corners, align_mode=0, **size)
        for mode in ("nearest", "bilinear")
        for corners in (False, True)
        for size in ({"scale": 1.6}, {"out_h": 5, "out_w": 7})
    ]
    ids = small(x)[:, 0, 0, :, None]
    return [
        *(*resized, op("matmul", X=x, Y=x, transpose_Y=True, alpha=0.5)),
        op("mul", X=x, Y=x[0].reshape([16, 4]), x_num_col_dims=2),
        op("lookup_table", Ids=ids, W=x[0, 0], padding_idx=1),
        op("elementwise_add", X=x, Y=x[0, :, 0, 0], axis=1),
        op("expand", X=x, expand_times=[1, 2, 1, 1]),
        op("flatten2", "Out XShape", X=x, axis=2),
        op("top_k", "Out Indices", X=x, k=2),
        op("fill_zeros_like", X=x),
        op("assign_value", shape=[2], dtype=5, fp32_values=[0.5, 2.0]),
        op("fill_constant_batch_size_like", Input=x, shape=[-1, 3], value=2.0, dtype=5),
    ]


def detection(x):
    corner = x[:, :, :, :2].abs().reshape([-1, 16, 2])
    boxes = paddle.concat([corner, corner + x[:, :, :, 2:].abs().reshape([-1, 16, 2]) + 1], 2)
    given = {"BBoxes": boxes, "Scores": x.flatten(2).abs(), "nms_top_k": 9, "keep_top_k": 8}
    images, count = paddle.full([batch(x), 2], 32, "int32"), paddle.to_tensor([16], "int32")
    return [
        *(op("multiclass_nms", **given, score_threshold=least) for least in (0.3, 99.0)),
        op("multiclass_nms3", "Out Index NmsRoisNum", **given, score_threshold=0.3),
        *V.matrix_nms(boxes, given["Scores"], 0.1, 0.1, 5, 5, return_index=True),
        *V.yolo_box(paddle.concat([x, x[:, :2]], 1), images, [2, 3], 1, 0.1, 8),
        V.roi_align(x[:1], boxes[0], count, 2),
    ]


def branches(x):
    y = x + 1 if batch(x) > 2 else x * 2
    if batch(x) > 1:
        z, done = y[:, :2], False
        if y.sum() > 0:
            z = z.tanh()
    else:
        z, done = y[:, 1:], True
    if done:
        z = z + 1
    return y, z


def loops(x):
    total, rows, written = 0.0, [], paddle.zeros([batch(x), 5, 4])
    for n in range(batch(x)):
        kept = x[n].reshape([16, 4])
        kept = kept.gather((kept[:, 0] > 0).nonzero().flatten())
        rows.append(kept)
        for k in range(n + 1):
            total = total + x[k]
        written[:, n] = x[:, 0, 0]
        if n > 1:
            break
    return total, paddle.concat(rows), rows[0], rows[batch(x) // 4], kept, written


def one_axis_scalars(x):
    """A loop and a branch as versions before 2.5 wrote them."""
    count = paddle.shape(x)[0:1].astype("int64")
    n, array = paddle.zeros([1], "int64"), paddle.tensor.create_array("float32")

    def body(n, array):
        paddle.tensor.array_write(x[n].reshape([4, 16]), n, array)
        return n + 1, array

    n, array = static.nn.while_loop(lambda n, _: n < count, body, [n, array])
    last = paddle.tensor.array_read(array, n - 1)
    chosen = static.nn.cond(count > 2, lambda: last, lambda: -last)
    return chosen, paddle.stack(array), paddle.tensor.array_length(array)


class Layers(nn.Layer):
    def __init__(self):
        super().__init__()
        self.images = nn.Sequential(
            *(
                nn.Conv2D(4, 4, 3, 1, 1),
                nn.BatchNorm2D(4),
                nn.PReLU(),
                nn.Conv2D(4, 4, 1, groups=4),
            ),
            *(nn.Conv2DTranspose(4, 4, 2, 2), nn.MaxPool2D(2), nn.GroupNorm(2, 4), nn.Dropout()),
        )
        self.rows = nn.LSTM(4, 2, direction="bidirect")
        self.attention = nn.TransformerEncoderLayer(4, 2, 8)
        self.register_buffer("offset", paddle.ones([4]))

    def forward(self, x):
        rows = self.images(x).mean(2).transpose([0, 2, 1])
        return self.attention(self.rows(rows)[0]) + self.offset


def export(name, case, folder, shape=(None, 4, 4, 4)):
    """Export with every attribute, as versions before 2.4 did."""
    specs = [static.InputSpec(list(shape), name="x")]
    paddle.jit.save(case, f"{folder}/{name}", specs, clip_extra=False)


def run(name, folder, shape):
    x = np.random.default_rng(shape).standard_normal(shape, np.float32)
    params = f"{folder}/{name}.pdiparams"
    config = paddle.inference.Config(f"{folder}/{name}.pdmodel", params)
    if not Path(params).exists():
        shutil.copy(f"{folder}/{name}.pdmodel", Path(alone := tempfile.mkdtemp(), "__model__"))
        config = paddle.inference.Config(alone)
    config.switch_ir_optim(False)
    predictor = paddle.inference.create_predictor(config)
    predictor.get_input_handle("x").copy_from_cpu(x)
    predictor.run()
    results = [predictor.get_output_handle(y).copy_to_cpu() for y in predictor.get_output_names()]
    np.savez(f"{folder}/{name}.{shape[0]}.npz", *results, x=x)


if __name__ == "__main__":
    paddle.seed(0)
    layers = Layers()
    for name, x in layers.state_dict().items():
        x.set_value(paddle.rand(x.shape) + 0.1 if "variance" in name else paddle.randn(x.shape) / 2)
    with tempfile.TemporaryDirectory() as folder:
        export("layers", layers, folder)
        run("layers", folder, (1, 4, 4, 4))
        run("layers", folder, (4, 4, 6, 5))
        for f in (
            arithmetic,
            indexing,
            sizes,
            old_ops,
            detection,
            branches,
            loops,
            one_axis_scalars,
        ):
            shape = (1 if f is arithmetic else None, 4, 4, 4)  # which the predictor ignores
            export(f.__name__, paddle.jit.to_static(f, full_graph=True), folder, shape)
            for count in (1, 4):
                run(f.__name__, folder, (count, 4, 4, 4))
        shutil.make_archive(str(Path(__file__).with_suffix("")), "zip", folder)
