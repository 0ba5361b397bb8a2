"""Runs the jobs of Paddle's model suites, unmodified, and compares them with PaddlePaddle's.

    python tools/check_suites.py --peer PYTHON ocr=PaddleOCR detection=PaddleDetection nlp

Each suite is named with its source folder, or alone if it is installed. Both interpreters need the
suite's own requirements. Without a peer, the jobs check only what needs no second opinion.
"""

import argparse
import importlib
import re
import sys
import tempfile
import time
from pathlib import Path

from suites.jobs import Context, Failed, Job, interpreters

SUITES = ("ocr", "detection", "nlp", "science", "gan", "rec", "ts")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suites", nargs="+", metavar="SUITE[=FOLDER]", help=", ".join(SUITES))
    parser.add_argument("--peer", help="a Python that has PaddlePaddle")
    parser.add_argument("--only", default="", help="a pattern for the names of jobs")
    parser.add_argument("--quick", action="store_true", help="run the few jobs that CI runs")
    parser.add_argument("--keep", type=Path, help="a folder in which the files and logs stay")
    args = parser.parse_args()
    failures = 0
    for suite, _, folder in (x.partition("=") for x in args.suites):
        if suite not in SUITES:
            parser.error(f"got the suite {suite!r}, expected one of {', '.join(SUITES)}")
        module = importlib.import_module(f"suites.{suite}")
        for name in getattr(module, "QUICK", ()) if args.quick else module.JOBS:
            if re.search(args.only, name):
                failures += not run_job(suite, name, folder, module.JOBS[name], args)
    return int(failures > 0)


def run_job(suite: str, name: str, folder: str, job: Job, args: argparse.Namespace) -> bool:
    start, source = time.monotonic(), Path(folder).resolve() if folder else None
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        if args.keep:
            args.keep.mkdir(parents=True, exist_ok=True)
            work = Path(tempfile.mkdtemp(prefix=f"{suite}-{name}-", dir=args.keep)).resolve()
        try:
            passed, found = True, job(Context(source, work, interpreters(args.peer)))
        except Failed as error:
            passed, found = False, str(error)
    took = time.monotonic() - start
    print(f"{'ok' if passed else 'FAILED':6} {suite} {name} ({took:.0f} s): {found}", flush=True)
    return passed


if __name__ == "__main__":
    sys.exit(main())
