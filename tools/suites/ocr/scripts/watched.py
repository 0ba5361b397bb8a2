"""Runs one of PaddleOCR's scripts with seeded augmentation: `watched.py SCRIPT ARGUMENT...`.

If that evaluates a model, RESULTS gets the model's outputs and then the metrics, main one last.
"""

import runpy
import sys
from collections.abc import Iterator
from functools import partialmethod
from typing import Any

import albumentations

import paddle
from tools import program

RESULTS: list[Any] = []


def arrays(tree: Any) -> Iterator[Any]:
    if isinstance(tree, paddle.Tensor):
        yield tree.numpy()
    elif isinstance(tree, dict | list | tuple):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from arrays(branch)


def evaluate(model: Any, data: Any, decode: Any, metric: Any, *args: Any) -> dict[str, float]:
    model.register_forward_post_hook(lambda _, inputs, outputs: RESULTS.extend(arrays(outputs)))
    paddle.multinomial = lambda x, count: x.topk(count)[1]  # A decoder takes the likeliest token.
    found = unwatched(model, data, decode, metric, *args)
    RESULTS.extend(found[name] for name in [*sorted(found.keys() - {"fps"}), metric.main_indicator])
    return found


albumentations.Compose.__init__ = partialmethod(albumentations.Compose.__init__, seed=0)
# The frameworks draw different numbers for this transform.
paddle.vision.transforms.ColorJitter.__call__ = lambda self, image: image
unwatched, program.eval = program.eval, evaluate
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
