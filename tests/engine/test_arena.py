import itertools
import random

from paddle.engine.compiler.arena import Arena, Lifetime, pack
from paddle.engine.compiler.families import Plans


def test_live_buffers_never_overlap_and_all_room_comes_back():
    draw, arena, live = random.Random(0), Arena(), []
    for _ in range(2000):
        if live and draw.random() < 0.5:
            arena.release(*live.pop(draw.randrange(len(live))))
        else:
            size = draw.randint(1, 40)
            live.append((arena.take(size), size))
        spans = itertools.pairwise([*sorted(live), (arena.size, 0)])
        assert all(start + size <= following for (start, size), (following, _) in spans)
    for span in live:
        arena.release(*span)
    size = arena.size
    assert (arena.take(size + 1), arena.size) == (0, size + 1)


def test_buffers_that_live_together_never_overlap_at_any_size_of_one_plan():
    draw = random.Random(0)
    spans = [(n // 2, n // 2 + draw.randrange(9), draw.choices(range(50), k=4)) for n in range(80)]

    def lifetimes(m, n):
        return [Lifetime(*span, 1 + a + b * m + c * n + d * m * n) for *span, (a, b, c, d) in spans]

    plans = Plans(lambda *sizes: pack(lifetimes(*sizes)), is_exact=False, varies=True)
    for sizes in (8, 8), (2, 900), (700, 3), (50, 50):
        offsets, size = plans(*sizes)
        placed = list(zip(offsets, lifetimes(*sizes), strict=True))
        assert all(offset % 64 == 0 and offset + x.nbytes <= size for offset, x in placed)
        for (a, x), (b, y) in itertools.combinations(placed, 2):
            assert x.last < y.first or a + x.nbytes <= b or b + y.nbytes <= a
    assert plans.count == 1
