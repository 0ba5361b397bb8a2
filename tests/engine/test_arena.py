import itertools
import random

from paddle.engine.compiler.arena import Arena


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
