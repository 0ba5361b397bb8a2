"""Runs `check_op` on every built-in op on one place, in parallel, and goes on after a failure."""

import argparse
import multiprocessing
import os
import sys
import time
import traceback

from paddle import ops
from paddle.devices import dtypes
from paddle.testing import check_op


def check(name: str, place: str, wanted: list[str] | None) -> str | None:
    op = ops.TABLE[name]
    accepted = list(op.tested_dtypes or op.dtypes or dtypes.FLOAT)
    chosen = [dtype for dtype in accepted if not wanted or dtype.label in wanted]
    try:
        check_op(op, dtypes=chosen or accepted[:1], place=place)
    except Exception as error:
        return "".join(traceback.format_exception(error, limit=-4))[-1500:]
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    sampled = [name for name, op in ops.TABLE.items() if op.samples]
    parser.add_argument("place")
    parser.add_argument("--ops", nargs="+", default=sampled, metavar="OP")
    parser.add_argument("--dtypes", nargs="+", help="of those that each op accepts; by default all")
    parser.add_argument("--seconds", type=float, default=1e6, help="ops not done by then fail")
    options = parser.parse_args()
    deadline, failed = time.monotonic() + options.seconds, []
    with multiprocessing.get_context("spawn").Pool(min(os.cpu_count() or 1, 12)) as pool:
        jobs = {
            name: pool.apply_async(check, (name, options.place, options.dtypes))
            for name in options.ops
        }
        for name, job in jobs.items():
            job.wait(max(deadline - time.monotonic(), 0))
            if fault := job.get() if job.ready() else "not done in time":
                failed.append(name)
                print(f"--- {name}\n{fault}", flush=True)
    print(f"{len(jobs) - len(failed)} passed, {len(failed)} failed", *failed[:12])
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
