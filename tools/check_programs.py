"""Compares seeded Python programs under `to_static` with eager mode. Fails if any differs."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from trials.programs.reducer import reduced
from trials.programs.running import Tally, compare
from trials.programs.writer import script

from paddle.engine.capture import cache, deferring


def _defer_all() -> None:
    """Only the caches of segments go on tracing, and they take even a single op."""
    deferring.LEAST_STEPS, cache._Quiet._call_anew = 1, cache.Cache._call_anew
    cache.Cache._call_anew = lambda self, _key, arguments, _diverges: self._deferred(*arguments)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, help="how many programs to run")
    parser.add_argument("--seed", type=int, default=0, help="that of the first program")
    parser.add_argument("--reduce", action="store_true", help="print a short form of each failure")
    parser.add_argument("--show", action="store_true", help="print each program")
    parser.add_argument("--fallbacks", action="store_true", help="list why calls ran eagerly")
    parser.add_argument("--deferred", action="store_true", help="record none, and defer every op")
    options = parser.parse_args()
    if options.deferred:
        _defer_all()
    tally, failures, start = Tally(), 0, time.process_time()
    for seed in range(options.seed, options.seed + options.count):
        source = script(seed)
        if options.show:
            print(f"# Seed {seed}\n{source}", flush=True)
        with tempfile.TemporaryDirectory() as name:
            if not (difference := compare(source, Path(name), tally)):
                continue
            failures += 1
            print(f"Seed {seed}: {difference}", flush=True)
            if options.reduce:
                short = reduced(source, difference, Path(name))
                print(f"{short}# {compare(short, Path(name), Tally())}\n", flush=True)
    for reason, count in tally.fallbacks.most_common() if options.fallbacks else ():
        print(f"{count:6} {reason}")
    for departure, count in tally.departures.most_common():
        print(f"Allowed: {count} {departure}")
    print(
        f"{failures} of {options.count} programs differ. Of {tally.calls} calls, {tally.compiled} "
        f"({tally.share:.0%}) ran compiled and {tally.raised} raised. "
        f"It took {time.process_time() - start:.0f} s of processor time."
    )
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
