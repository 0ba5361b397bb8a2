import itertools

from paddle import ops
from paddle.engine.eager import eviction


def held_while(sizes):
    """How many calls are held after each, and whether it had to be prepared."""
    policy = eviction.Eviction(held := {})
    for size in sizes:
        if is_new := (key := (ops.tanh, ops.Spec([size], "float32"))) not in held:
            policy.add(key, None)
        yield len(held), is_new


def test_shapes_that_never_return_take_the_least_room():
    assert {count for count, _ in list(held_while(range(5000)))[2000:]} == {eviction.LEAST}


def test_a_few_that_return_among_them_take_little_more():
    sizes = (x for n in range(50, 30000) for x in (n, n % 50))
    assert max(count for count, _ in held_while(sizes)) < 1.5 * eviction.LEAST


def test_shapes_that_return_are_all_kept():
    steps = list(held_while(itertools.chain(*[range(3000)] * 3)))
    assert not any(is_new for _, is_new in steps[6000:])
