import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddle
import paddle.nn.functional as F
from paddle import nn, static
from paddle.nn.functional.flash_attention import flash_attention, flash_attn_unpadded

attend = F.scaled_dot_product_attention


def assert_close(got, expected):
    assert_allclose(got, expected, rtol=1e-4, atol=1e-4)


def randn(*shape, count=3):
    return [paddle.randn(shape, requires_grad=True) for _ in range(count)]


def int32(values):
    return paddle.to_tensor(values, "int32")


def test_a_query_that_sees_nothing_gives_zeros():
    q, k, v = randn(1, 2, 1, 3)
    out = attend(q, k, v, paddle.to_tensor([[-np.inf, -np.inf], [0, -np.inf]]))
    assert_close(out[0, :, 0], [[0] * 3, v[0, 0, 0].tolist()])
    assert all(grad.isfinite().all() for grad in paddle.grad(out.sum(), [q, k, v]))


def test_half_precision_scores_do_not_overflow():
    x = paddle.full([1, 2, 1, 4], 300, "float16")
    assert_array_equal(attend(x, x, x), x)


def test_bands_of_queries_give_the_whole():
    (q,), (k, v) = randn(1, 150, 2, 2, count=1), randn(1, 70, 1, 2, count=2)
    banded, whole = (flash_attention(q, k, v, 0, True, flag)[0] for flag in (False, True))
    assert_close(banded, whole)
    for pair in zip(
        *(paddle.grad(y.square().sum(), [q, k, v]) for y in (banded, whole)), strict=True
    ):
        assert_close(*pair)
    mask = paddle.arange(70) % 3 > 0
    assert_close(
        attend(q, k, v, mask, is_causal=True),
        attend(q, k, v, mask & paddle.ones([150, 70], "bool").tril()),
    )


def test_backward_drops_what_forward_dropped():
    q, k, v = randn(1, 70, 1, 2)
    out = attend(q, k, v, dropout_p=0.5, is_causal=True)
    assert not out.allclose(attend(q, k, v, is_causal=True))
    assert_close((paddle.grad(out.sum(), v)[0] * v).sum(), out.sum())  # it is linear in v
    seed = paddle.to_tensor([1, 2])
    assert_array_equal(*(flash_attention(q, k, v, 0.5, fixed_seed_offset=seed)[0] for _ in "ab"))


def test_a_program_cloned_for_testing_drops_nothing():
    with static.program_guard(program := static.Program()):
        x = paddle.ones([1, 8, 1, 2])
        out = attend(x, x, x, dropout_p=0.5)
    assert_close(static.Executor().run(program.clone(for_test=True), fetch_list=[out])[0], 1)


@pytest.mark.parametrize("before", [False, True])
def test_cached_decoding_matches_a_causal_pass(before):
    model = nn.Transformer(4, 2, 1, 2, 6, 0.0, normalize_before=before)
    source, target = randn(2, 3, 4, count=2)
    expected = model(source, target, tgt_mask=model.generate_square_subsequent_mask(3))
    memory = model.encoder(source)
    cache = model.decoder.gen_cache(memory)
    for n in range(3):
        out, cache = model.decoder(target[:, n : n + 1], memory, cache=cache)
        assert_close(out[:, 0], expected[:, n])
    assert cache[0][0].k.shape == [2, 2, 3, 2]


def test_stacked_layers_start_differently():
    layer = nn.TransformerEncoderLayer(4, 2, 6, bias_attr=[False, None])
    first, second = nn.TransformerEncoder(layer, 2).layers
    assert not first.linear1.weight.allclose(second.linear1.weight)
    assert second.self_attn.q_proj.bias is None
    assert second.linear1.bias.shape == [6]


def test_packed_sequences_keep_to_themselves():
    (qkv,), edges = randn(7, 3, 2, 3, count=1), int32([0, 2, 2, 6])
    q, k, v = qkv.unbind(1)
    alone = [attend(q[a:b], k[a:b], v[a:b], None, 0, True, scale=0.5) for a, b in ((0, 2), (2, 6))]
    expected = paddle.concat([*alone, paddle.zeros([1, 2, 3])])
    sizes = edges, edges, 4, 4
    assert_close(flash_attn_unpadded(q, k, v, *sizes, 0.5, causal=True)[0], expected)
    out, totals = F.flash_attention_v3_varlen(q, k, v, *sizes, softmax_scale=0.5, causal=True)
    assert_close(out, expected)
    assert_close(totals[:, 0], (q[0] * k[0]).sum(-1) * 0.5)
    padded = qkv[paddle.to_tensor([0, 1, 6, 6, 6, 6, 6, 6, 2, 3, 4, 5])]
    out, _ = F.flash_attn_varlen_qkvpacked(padded, *sizes, 0.5, causal=True)
    assert_close(out, paddle.concat([alone[0], paddle.zeros([6, 2, 3]), alone[1]]))
    with pytest.raises(ValueError, match="length 4"):
        flash_attn_unpadded(q, k, v, edges, edges, 3, 3, 0.5)


@pytest.mark.parametrize(
    ("bounds", "options", "seen"),
    [
        ([[1], [3], [3]], {"causal": True}, [[1, 0, 0], [0, 1, 0], [0, 1, 1]]),
        ([[1, 2], [3, 3], [3, 3]], {"causal": True}, [[1, 0, 0], [0, 1, 0], [1, 1, 1]]),
        ([[2, 0], [2, 0], [3, 2]], {}, [[1, 1, 0], [1, 1, 0], [0, 0, 1]]),
        ([[1, 2, 0, 0], [3, 3, 0, 0], [3, 3, 1, 2]], {}, [[1, 1, 1], [0, 1, 0], [1, 1, 1]]),
        (None, {"window_size": (0, 1)}, [[1, 1, 0], [0, 1, 1], [0, 0, 1]]),
        (None, {"block_mask": paddle.zeros([1, 1, 1, 1], "int32")}, [[0] * 3] * 3),
    ],
)
def test_column_masks(bounds, options, seen):
    tensors = randn(1, 3, 2, 2)
    out = F.flashmask_attention(*tensors, bounds and int32([[bounds]]), **options)
    assert_close(out, attend(*tensors, int32(seen)))


def test_sparse_rows():
    tensors = randn(1, 1, 3, 2)
    out = F.sparse_attention(*tensors, int32([[[0, 2, 2, 3]]]), int32([[[0, 2, 1]]]))
    expected = attend(
        *(x[0, 0, :, None] for x in tensors), int32([[1, 0, 1], [0, 0, 0], [0, 1, 0]])
    )
    assert_close(out[0, 0], expected[:, 0])


def test_tokens_go_to_their_experts_and_back():
    tokens, experts = paddle.to_tensor([[1.0], [2.0], [3.0]]), int32([[1, 0], [-1, 1], [1, -1]])
    shares = paddle.to_tensor([[0.25, 0.75], [0, 1], [0.5, 0]])
    rows, rowmap, probabilities, _ = F.moe_permute(tokens, None, experts, shares, 2, [1, 3], 2)
    assert rows.flatten().tolist() == [1, 0, 1, 2, 3, 0]
    assert rowmap.tolist() == [[0, 2], [-1, 3], [-1, 4]]
    total, back = F.moe_unpermute(rows, rowmap, experts, probabilities, 3, 2, True, True)
    assert (total.tolist(), back.tolist()) == ([[1], [2], [1.5]], shares.tolist())
    with pytest.raises(ValueError, match="tokens_per_expert"):
        F.moe_permute(tokens, None, experts, shares, 2, [1, 2], 2)


def test_a_very_long_compiled_attention_keeps_no_weights(monkeypatch):
    from paddle.devices.cpu import memory

    tensors, mask = randn(1, 640, 2, 3), paddle.arange(640) % 3 > 0
    results, sizes = [], []
    for most in 1 << 30, 0:
        monkeypatch.setattr(sys.modules["paddle.ops.nn.attention"], "_MOST_KEPT", most)
        for clear in paddle.ops.core.table.CACHES:
            clear()

        @paddle.jit.to_static(full_graph=True)
        def step(q, k, v):
            out = attend(attend(q, k, v, mask, 0.25, True), k, v, is_causal=True)
            return paddle.grad(out.square().sum(), [q, k, v])

        paddle.seed(0)
        memory.empty_cache()
        results.append(step(*tensors))
        sizes.append(sum(map(len, memory._arenas)))
    for pair in zip(*results, strict=True):
        assert_close(*pair)
    assert not tensors[0].place.is_cpu_place() or sizes[1] < sizes[0] / 1.5
