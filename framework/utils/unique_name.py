"""The names that variables and layers get when they are given none."""

from collections.abc import Iterator
from contextlib import contextmanager

from paddle.devices.errors import invalid_type
from paddle.engine import NAME_GENERATOR, NameGenerator, setting, unique_name

UniqueNameGenerator = NameGenerator


def generate(key: str) -> str:
    """`key_0`, then `key_1`, and so on for each key."""
    return unique_name(key)


def switch(
    new_generator: NameGenerator | None = None, new_para_name_checker: None = None
) -> tuple[NameGenerator, None]:
    """Count from zero in this thread or task. Pass what this gives to go back."""
    if not isinstance(new_generator, NameGenerator | None):
        raise invalid_type(f"unique_name.switch: got {new_generator!r}, expected a generator")
    old = NAME_GENERATOR.get()
    NAME_GENERATOR.set(new_generator or NameGenerator())
    return old, None


@contextmanager
def guard(new_generator: NameGenerator | str | bytes | None = None) -> Iterator[None]:
    """Count from zero in this thread or task until the block ends. Text becomes a prefix."""
    generator = new_generator.decode() if isinstance(new_generator, bytes) else new_generator
    if generator is None or isinstance(generator, str):
        generator = NameGenerator(generator or "")
    if not isinstance(generator, NameGenerator):
        raise invalid_type(
            f"unique_name.guard: got {generator!r}, expected a prefix or a generator"
        )
    with setting(NAME_GENERATOR, generator):
        yield


@contextmanager
def name_scope(prefix: str | None = None) -> Iterator[None]:
    """Label a block of code for its readers. As in Paddle, no variable's name changes."""
    yield
