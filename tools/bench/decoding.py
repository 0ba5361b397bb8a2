"""The part of the benchmark in which a language model reads a prompt and decodes, beside llama.cpp.

All sides get the same tokens, whatever their logits say, and no length of the cache repeats.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Callable

import numpy as np
from decoding_models import DECODED, multiplied_weights
from engines import PRECISIONS, Side, chosen, contest, speedups
from harness import Columns, Worker, print_table
from limits import bandwidth
from worker import CHECKED_STEPS
from workloads import Draws, Model

SIDES = [
    Side(*side, precision)
    for precision in PRECISIONS
    for side in (
        ("Twinblade eager", "decoding_paddle", "eager"),
        ("Twinblade to_static", "decoding_paddle", "to_static"),
        ("llama.cpp", "decoding_peers", "llama_cpp"),
    )
]
REFERENCE = Side("PyTorch", "decoding_peers", "pytorch")
#: The largest `error` that each precision may have. llama.cpp keeps its cache in float16.
BOUNDS = {"float32": 5e-3, "bfloat16": 0.1, "int8": 0.15, "int4": 0.7}
PROMPT, TOKENS = 128, 32  # the length of the first timed prompt, and the tokens of one turn
#: The prompts that are not timed. Each is followed by a few tokens.
WARM_UP = 70, 100, 90


def texts(model: Model, rounds: int) -> list[list[np.ndarray]]:
    """Gives the tokens and positions of each call: the warm-up, the timed prompts, and decoding."""
    lengths = [n for prompt in WARM_UP for n in (prompt, *[1] * (CHECKED_STEPS - 1))]
    lengths += [*range(PROMPT, PROMPT + rounds), *[1] * (rounds * TOKENS)]
    draws, batches, end = Draws(model), [], 0
    for length in lengths:
        end = length if length > 1 else end + 1
        batches.append([draws.integers(model.sizes[0], 1, length), np.arange(end - length, end)])
    return batches


def compare(
    options: argparse.Namespace, new_worker: Callable[..., Worker], faults: list[str]
) -> dict[str, Columns]:
    """Prints and gives the tables. A side that stops or disagrees is added to `faults`."""
    sides, rounds = chosen(SIDES, options), options.rounds
    tables = defaultdict[str, Columns](lambda: defaultdict(dict))
    for title in (x for x in DECODED if sides and x in (options.only or DECODED)):
        print(title, file=sys.stderr)
        model = DECODED[title]
        with contest(model, texts(model, rounds), REFERENCE, sides, BOUNDS, new_worker) as started:
            started.time_next(1, (len(WARM_UP) - 1) * CHECKED_STEPS)
            prompt, token = started.time_next(rounds, 1), started.time_next(rounds, TOKENS)
        faults += [f"{title}: {fault}" for fault in started.faults]
        length, weights = PROMPT + (rounds - 1) / 2, multiplied_weights(model)
        figures = {
            "tokens a second, decoding": {side: 1 / t for side, t in token.items()},
            "times as fast as llama.cpp, decoding": speedups(token),
            "share of the memory's bandwidth, decoding": {
                side: weights * PRECISIONS[side.precision] / bandwidth() / t
                for side, t in token.items()
            },
            "tokens a second, prompt": {side: length / t for side, t in prompt.items()},
            "times as fast as llama.cpp, prompt": speedups(prompt),
            "error against PyTorch": started.errors,
        }
        for name, values in figures.items():
            for side, x in values.items():
                tables[f"{title}: {name}"][side.precision][side.name] = x
    for name, table in tables.items():
        print_table(name, table)
    return tables
