import itertools

from paddle import ops
from paddle.engine.eager import room


def held_while(sizes):
    """How many calls are held after each, and whether it had to be prepared."""
    policy, held = room.Room(), set()
    for size in sizes:
        if is_new := size not in held:
            if not policy.admits((ops.tanh, ops.Spec([size], "float32")), len(held)):
                held.clear()
            held.add(size)
        yield len(held), is_new


def test_shapes_that_never_return_take_the_least_room():
    assert max(count for count, _ in held_while(range(5000))) == room.LEAST


def test_shapes_that_return_are_all_kept():
    steps = list(held_while(itertools.chain(*[range(3000)] * 3)))
    assert not any(is_new for _, is_new in steps[6000:])
