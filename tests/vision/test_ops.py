"""The public detection ops, in both modes. The op table's own checks cover the gradients."""

import numpy as np
import pytest
from PIL import Image

import paddle
from paddle.testing.running import run_eagerly, run_recorded
from paddle.vision import ops

BOXES = np.float32([[0, 0, 4, 4], [0, 0, 4, 3], [6, 6, 8, 8], [0, 1, 4, 4]])
SCORES = np.float32([0.5, 0.9, 0.7, 0.1])
RAMP = np.arange(72, dtype=np.float32).reshape(2, 1, 6, 6)


def check(function, arrays, *expected):
    for results in (
        run_eagerly(function, arrays, paddle.CPUPlace()),
        run_recorded(function, arrays, paddle.CPUPlace(), unknown_rows=True),
    ):
        for result, want in zip(results, expected, strict=True):
            assert result.shape == np.shape(want)
            np.testing.assert_allclose(result, want, 1e-5, 1e-6)


def test_nms():
    def kept(boxes, scores, kinds):
        return (
            ops.nms(boxes),
            ops.nms(boxes, 0.6, scores),
            ops.nms(boxes, 0.6, scores, top_k=1),
            ops.nms(boxes, 0.6, scores, kinds, [-1, 5]),
        )

    check(kept, [BOXES, SCORES, np.array([-1, 5, 3, 5])], [0, 2], [1, 2, 3], [1], [1, 0, 3])
    check(kept, [BOXES[:0], SCORES[:0], np.zeros(0, int)], [], [], [], [])


def test_matrix_nms():
    def kept(boxes, scores):
        return ops.matrix_nms(boxes, scores, 0.2, 0.1, -1, 3, return_index=True)

    scores = np.float32([[SCORES + 1, SCORES * 0], [SCORES + 1, SCORES]])
    rows = [[1, 0.9, *BOXES[1]], [1, 0.7, *BOXES[2]], [1, 0.5 * 0.25, *BOXES[0]]]
    check(kept, [np.stack([BOXES] * 2), scores], rows, [0, 3], [[5], [6], [4]])


def test_generate_proposals():
    def proposed(scores, deltas, sizes):
        anchors = scores._tensor(BOXES.reshape(1, 4, 1, 4))
        return ops.generate_proposals(
            scores, deltas, sizes, anchors, anchors * 0 + 1, nms_thresh=0.4, return_rois_num=True
        )

    arrays = [
        np.tile(SCORES, (2, 1, 1, 1)),
        np.zeros((2, 4, 1, 4), "f"),
        np.float32([[7, 9], [0, 0]]),
    ]
    check(proposed, arrays, [BOXES[1], [6, 6, 8, 7], [0] * 4], [[0.9], [0.7], [0]], [2, 1])


def test_distribute_fpn_proposals():
    def distributed(boxes, counts):
        levels, restore, counts = ops.distribute_fpn_proposals(boxes, 2, 3, 3, 4, rois_num=counts)
        return *levels, restore, *counts

    expected = BOXES[1:], BOXES[:1], [[3], [0], [1], [2]], [1, 2], [1, 0]
    check(distributed, [BOXES, np.int32([2, 2])], *expected)


def test_region_pools():
    def pooled(x, boxes, counts):
        return [kind(1)(x, boxes, counts) for kind in (ops.RoIAlign, ops.RoIPool, ops.PSRoIPool)]

    expected = np.reshape([46.5, 64, 50], (3, 1, 1, 1, 1))
    check(pooled, [RAMP, BOXES[:1], np.int32([0, 1])], *expected)
    x, counts = paddle.to_tensor(RAMP), paddle.to_tensor([0, 1])
    with pytest.raises(ValueError, match="add up to 1"):
        ops.roi_align(x, paddle.to_tensor(BOXES), counts, 1)
    assert ops.roi_align(x, paddle.to_tensor([[-1e9, -1e9, 1e9, 1e9]]), counts, 1).abs() < 1e-9
    assert ops.roi_align(x, paddle.full([1, 4], np.nan), counts, 1).isnan()


def test_box_coder_round_trips():
    def restored(priors, boxes):
        codes = ops.box_coder(priors, [0.1, 0.1, 0.2, 0.2], boxes).transpose([1, 0, 2])
        return ops.box_coder(priors, [0.1, 0.1, 0.2, 0.2], codes, "decode_center_size", axis=1)

    check(restored, [BOXES, BOXES[:3] + 1], np.tile(BOXES[:3] + 1, (4, 1, 1)))


def test_prior_box():
    def priors(x):
        return ops.prior_box(x[:, :, :1, :1], x, 2, 4.5, 4, variance=[1, 2, 3, 4], clip=True)

    boxes = np.array([[[[2, 2, 4, 4], [1, 2.5, 5, 3.5], [1.5, 1.5, 4.5, 4.5]]]]) / 6
    check(priors, [RAMP], boxes, np.tile([1, 2, 3, 4], (1, 1, 3, 1)))


def test_deformable_convolution_without_offsets_is_a_convolution():
    layer, x = ops.DeformConv2D(4, 6, 3, 2, 1, groups=2), paddle.rand([2, 4, 5, 7])
    layer.bias.set_value(paddle.rand([6]))
    expected = paddle.nn.functional.conv2d(x, layer.weight, layer.bias, 2, 1, groups=2)
    np.testing.assert_allclose(layer(x, paddle.zeros([2, 18, 3, 4])), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("point", "slope"),
    [((0, 0), (3, 1)), ((1, 1), (-8, -8)), ((-1, 0.5), (0, 0)), ((0.5, -1), (0, 0))],
)
def test_deformable_convolution_has_paddles_slope_at_whole_numbers(point, slope):
    x = paddle.to_tensor([[[[1.0, 2], [4, 8]]]])
    offset = paddle.to_tensor(np.float32(point).reshape(1, 2, 1, 1), stop_gradient=False)
    ops.deform_conv2d(x, offset, paddle.ones([1, 1, 1, 1]), stride=2).backward()
    np.testing.assert_array_equal(offset.grad.flatten(), slope)


def test_yolo_loss_counts_each_box_of_a_shared_cell():
    def gradient(count):
        (x := paddle.ones([1, 6, 1, 1])).stop_gradient = False
        boxes, labels = paddle.full([1, count, 4], 0.5), paddle.zeros([1, count], "int32")
        ops.yolo_loss(x, boxes, labels, [4, 4], [0], 1, 0.7, 8).backward()
        return x.grad.flatten()

    np.testing.assert_allclose(gradient(2) / gradient(1), [2, 2, 2, 2, 1, 2], 1e-6)


def test_a_program_reads_its_file_on_each_run(tmp_path):
    with paddle.static.program_guard(program := paddle.static.Program()):
        planes = ops.decode_jpeg(ops.read_file(path := tmp_path / "é.jpg"))
    for mode, shape in ("L", (1, 2, 3)), ("CMYK", (3, 2, 3)):
        Image.new(mode, (3, 2)).save(path)
        assert paddle.static.Executor().run(program, {}, [planes])[0].shape == shape
    assert ops.decode_jpeg(ops.read_file(path), "gray").tolist() == [[[255] * 3] * 2]
    with pytest.raises(OSError, match="damaged"):
        ops.decode_jpeg(ops.read_file(path)[:30])
