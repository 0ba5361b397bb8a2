"""Calls at the sizes, dtypes and options that OCR, detection and language models give them."""

from typing import Any

from compare.calls import Call, definite, regular

from paddle.ops import Input, Sample

MAPS, IMAGES, TOKENS = (4, 64, 80, 80), (2, 3, 640, 640), (8, 128, 768)
LOGITS, SCORES, CHARACTERS = (128, 32000), (4, 12, 128, 128), (16, 40, 6625)
ANCHORS, BOXES = (4, 8400, 80), (4, 8400, 4)


def index(shape: tuple[int, ...], size: int) -> Input:
    return Input(shape, 0, size - 1, "int64")


def mask(*shape: int) -> Input:
    return Input(shape, 0, 1, "bool")


def doubles(shape: tuple[int, ...], low: float = -2, high: float = 2) -> Input:
    return Input(shape, low, high, "float64")


def complexes(*shape: int) -> Input:
    return Input(shape, dtype="complex64")


def timed(name: str, source: str, *operands: Any, torch: str = "", **options: Any) -> Call:
    """The operands are called x, y, z and w. PyTorch's call is by default the same."""
    sample = Sample(*operands)
    torch = torch or source.replace("axis=", "dim=")
    return Call(name, source, torch, None, on=[sample], large=sample, **options)


def _indexing() -> list[Call]:
    rows, chosen = index((2000,), 4), index((2000,), 8400)
    return [
        timed("embedding", "F.embedding(y, x)", (8000, 576), index((8, 128), 8000)),
        timed(
            "index_sample",
            "index_sample(x, y)",
            (512, 4096),
            index((512, 512), 4096),
            torch="gather(x, 1, y)",
        ),
        timed(
            "take_along_axis/queries",
            "take_along_axis(x, y.expand([4, 300, 80]), 1)",
            ANCHORS,
            index((4, 300, 1), 8400),
            torch="gather(x, 1, y.expand([4, 300, 80]))",
        ),
        timed(
            "index_select/columns",
            "index_select(x, y, 1)",
            (1024, 1024),
            index((512,), 1024),
            torch="index_select(x, 1, y)",
        ),
        timed(
            "gather_nd",
            "gather_nd(x, stack([y, z], 1))",
            ANCHORS,
            rows,
            chosen,
            torch="x[y, z]",
        ),
        timed("index/pairs", "x[y, z]", ANCHORS, rows, chosen),
        timed("index/middle", "x[:, y]", ANCHORS, chosen),
        timed("index/last", "x[..., y]", ANCHORS, index((20,), 80)),
        timed("index/mixed", "x[y, :, z, w]", MAPS, rows, index((2000,), 80), index((2000,), 80)),
        timed("index/rows_by_mask", "x[y]", ANCHORS, mask(4, 8400)),
        timed("index/mask", "x[y]", (4, 640, 640), mask(4, 640, 640)),
        timed("assign/pairs", "assigned(x, (y, z), w)", ANCHORS, rows, chosen, (2000, 80)),
        timed("assign/mask", "assigned(x, y, 0.0)", ANCHORS, mask(4, 8400)),
        timed("masked_select", "masked_select(x, y)", BOXES, mask(4, 8400, 1)),
        timed("masked_fill", "masked_fill(x, y, -1e4)", SCORES, mask(4, 1, 128, 128)),
        timed("nonzero", "nonzero(x > 1.9)", ANCHORS),
        timed("one_hot", "one_hot(x, 81)", index((4, 8400), 81), torch="one_hot(x, 81).float()"),
        timed(
            "put_along_axis",
            "put_along_axis(x, y, z, 1)",
            (64, 8400),
            index((64, 13), 8400),
            (64, 13),
            torch="scatter(x, 1, y, z)",
        ),
        timed(
            "index_add",
            "index_add(x, y, 0, z)",
            (1024, 768),
            index((2048,), 1024),
            (2048, 768),
            torch="index_add(x, 0, y, z)",
        ),
    ]


def _order() -> list[Call]:
    return [
        timed("topk/vocabulary", "topk(x, 50)", (8, 50000)),
        timed("topk/anchors", "topk(x, 13)", (4, 32, 8400)),
        timed("topk/detections", "topk(x, 300)", (4, 672000)),
        timed("topk/experts", "topk(x, 2)", (4096, 64)),
        timed("sort", "sort(x, axis=-1, descending=True)", (8, 50000)),
        timed("argsort", "argsort(x, axis=-1)", (400000,)),
        timed("argmax/characters", "argmax(x, axis=-1)", CHARACTERS),
        timed("argmax/classes", "argmax(x, axis=-1)", ANCHORS),
        timed("argmax/channels", "argmax(x, axis=1)", (2, 19, 256, 256)),
        timed("max/classes", "x.max(-1)", ANCHORS, torch="x.amax(-1)"),
        timed("cumsum/vocabulary", "cumsum(x, axis=-1)", (8, 50000)),
        timed("unique", "unique(x)", index((200000,), 5000)),
        timed("multinomial", "multinomial(x, 1)", Input((8, 50000), 0, 1)),
    ]


def _layout() -> list[Call]:
    return [
        timed("concat/channels", "concat([x, y], 1)", MAPS, MAPS),
        timed("concat/corners", "concat([x, y], -1)", (4, 8400, 2), (4, 8400, 2)),
        timed("stack/points", "stack([x, y], -1)", (640, 640), (640, 640)),
        timed("heads", "x.reshape([8, 128, 12, 64]).permute([0, 2, 1, 3]).contiguous()", TOKENS),
        timed("channels_last", "x.permute([0, 2, 3, 1]).contiguous()", MAPS),
        timed("rotate_half", "concat([-x[..., 32:], x[..., :32]], -1)", (8, 128, 12, 64)),
        timed("focus", "concat([x[:, :, ::2, ::2], x[:, :, 1::2, 1::2]], 1)", IMAGES),
        timed("repeat_interleave", "repeat_interleave(x, 3, 2)", (4, 512, 3, 64)),
        timed("tile", "tile(x, [1, 1, 80])", (4, 8400, 1)),
        timed("roll", "roll(x, [-3, -3], [1, 2])", (4, 56, 56, 96)),
        timed("flip", "flip(x, [3])", IMAGES),
        timed("pad", "F.pad(x, [1, 1, 1, 1])", MAPS),
        timed("pad/reflect", "F.pad(x, [3, 3, 3, 3], mode='reflect')", MAPS),
        timed("pixel_shuffle", "pixel_shuffle(x, 2)", MAPS),
        timed("channel_shuffle", "channel_shuffle(x, 2)", MAPS),
        timed(
            "unfold", "F.unfold(x, 3, paddings=1)", (2, 32, 80, 80), torch="F.unfold(x, 3, 1, 1)"
        ),
        timed("triu", "triu(x, 1)", (1024, 1024)),
    ]


def _images() -> list[Call]:
    points = Input((16, 300, 4, 2), -1.1, 1.1)
    return [
        timed(
            "grid_sample/deformable",
            "grid_sample(x, y, align_corners=False)",
            (16, 32, 80, 80),
            points,
        ),
        timed(
            "grid_sample/rectify",
            "grid_sample(x, y, align_corners=True)",
            (32, 3, 64, 256),
            Input((32, 32, 100, 2), -1, 1),
        ),
        timed("resize/nearest", "interpolate(x, scale_factor=2.0)", (4, 64, 40, 40)),
        timed("resize/bilinear", "interpolate(x, [160, 160], mode='bilinear')", (2, 64, 40, 40)),
        timed("resize/image", "interpolate(x, [416, 416], mode='bilinear')", IMAGES),
        timed("max_pool/stem", "max_pool2d(x, 3, 2, 1)", (4, 64, 112, 112)),
        timed("max_pool/pyramid", "max_pool2d(x, 13, 1, 6)", (2, 256, 20, 20)),
        timed("avg_pool", "avg_pool2d(x, 2, 2)", MAPS),
        timed("adaptive_avg_pool/global", "adaptive_avg_pool2d(x, 1)", (16, 2048, 7, 7)),
        timed("adaptive_avg_pool/line", "adaptive_avg_pool2d(x, [1, 40])", (16, 480, 3, 80)),
        timed("adaptive_max_pool/global", "adaptive_max_pool2d(x, 1)", MAPS),
        timed("group_norm", "F.group_norm(x, 32, weight=y, bias=z)", MAPS, (64,), (64,)),
        timed("softmax/channels", "F.softmax(x, 1)", (2, 19, 256, 256)),
        timed("softmax/bins", "F.softmax(x, -1)", (4, 8400, 4, 17)),
        timed("iou", "minimum(x[:, None, 2:], y[None, :, 2:]).prod(-1)", (100, 4), (8400, 4)),
    ]


def _sequences() -> list[Call]:
    labels, lengths = index((128,), 32000), "full([16], 40, 'int64'), full([16], 12, 'int64')"
    return [
        timed("layer_norm", "F.layer_norm(x, [768], y, z)", TOKENS, (768,), (768,)),
        timed("softmax/scores", "F.softmax(x, -1)", SCORES),
        timed("log_softmax", "F.log_softmax(x, -1)", LOGITS),
        timed("normalize", "F.normalize(x, axis=-1)", TOKENS),
        timed("dropout", "F.dropout(x, 0.1)", TOKENS),
        timed("cross_entropy/vocabulary", "cross_entropy(x, y)", LOGITS, labels),
        timed(
            "cross_entropy/pixels",
            "cross_entropy(x, y, axis=1)",
            (2, 19, 256, 256),
            index((2, 256, 256), 19),
            torch="cross_entropy(x, y)",
        ),
        timed("nll_loss/classes", "nll_loss(x, y)", (4096, 1000), index((4096,), 1000)),
        timed("nll_loss/pixels", "nll_loss(x, y)", (2, 19, 256, 256), index((2, 256, 256), 19)),
        timed(
            "binary_cross_entropy_with_logits",
            "binary_cross_entropy_with_logits(x, y.detach())",
            ANCHORS,
            Input(ANCHORS, 0, 1),
        ),
        timed(
            "ctc_loss",
            f"ctc_loss(x, y.int(), {lengths})",
            (40, 16, 6625),
            Input((16, 12), 1, 6624, "int64"),
            torch="ctc_loss(x.log_softmax(-1), y, [40] * 16, [12] * 16)",
        ),
    ]


def _other_dtypes() -> list[Call]:
    shape = 1024, 1024
    numbers = index(shape, 672000)
    return [
        timed("remainder/float64", "x % y", doubles(shape, -99, 99), doubles(shape, 1, 9)),
        timed("remainder/int64", "x % 80", numbers),
        timed("floor_divide/int64", "x // 80", numbers),
        timed("pow/float64", "x ** y", doubles(shape, 1, 9), doubles(shape)),
        timed("erf/float64", "erf(x)", doubles(shape)),
        timed("cumsum/int64", "cumsum(x, axis=1)", numbers),
        timed("sum/bool", "x.sum(-1)", mask(*ANCHORS)),
        timed("any", "x.any(-1)", mask(*ANCHORS)),
        timed("cast/uint8", "x.float()", Input(IMAGES, 0, 255, "uint8")),
        timed("cast/bfloat16", "x.bfloat16().float()", TOKENS),
        timed("multiply/complex64", "x * y", complexes(8, 128, 12, 32), complexes(128, 1, 32)),
    ]


def _linalg_and_fft() -> list[Call]:
    square, small = (512, 512), (2048, 3, 3)
    return [
        timed("inv", "linalg.inv(x)", square, first=regular),
        timed("inv/batched", "linalg.inv(x)", small, first=regular),
        timed("solve", "linalg.solve(x, y)", square, (512, 64), first=regular),
        timed("det/batched", "linalg.det(x)", small),
        timed("cholesky", "linalg.cholesky(x)", square, first=definite),
        timed("qr", "linalg.qr(x)", (1024, 256)),
        timed("svd", "linalg.svd(x, full_matrices=False)", (512, 256)),
        timed("eigh", "linalg.eigh(x)", (256, 256), first=definite),
        timed("matrix_rank", "linalg.matrix_rank(x)", (512, 256)),
        timed("cdist", "cdist(x, y)", (1000, 128), (1000, 128)),
        timed("cdist/boxes", "cdist(x, y, 1.0)", (1200, 4), (100, 4)),
        timed("fft", "lib.fft.fft(x)", complexes(256, 4096)),
        timed("rfft", "lib.fft.rfft(x)", (3000, 400)),
        timed("rfft2", "lib.fft.rfft2(x)", (4, 64, 64, 64)),
        timed("irfft2", "lib.fft.irfft2(x)", complexes(4, 64, 64, 33)),
        timed(
            "stft",
            "stft(x, 400, 160, window=y).abs()",
            (4, 160000),
            (400,),
            torch="stft(x, 400, 160, window=y, return_complex=True).abs()",
        ),
    ]


MODEL_CALLS = [
    call
    for family in (_indexing, _order, _layout, _images, _sequences, _other_dtypes, _linalg_and_fft)
    for call in family()
]
