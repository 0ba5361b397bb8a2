"""The launcher's command line."""

import argparse
import signal
import socket
import sys
from contextlib import closing

from .job import Hosts, Job, gpu_ids

PORT = 6070


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m paddle.distributed.launch",
        description="Run a script as the ranks of a job. For several hosts, run this on each.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--nproc_per_node", "--nproc-per-node", type=int, help="by default, one for each GPU")
    add("--devices", "--gpus", "--selected_gpus", help="the machine's GPUs to use, such as 0,1")
    add("--log_dir", help="write each rank's output to workerlog.RANK here, and show the first's")
    add("--max_restart", type=int, default=0, help="start again so many times after a failure")
    add("--nnodes", type=int, help="the number of hosts")
    add("--master", help=f"ADDRESS[:PORT] of the first host; the port is {PORT} by default")
    add("--rank", "--node_rank", type=int, help="this host's number, from 0")
    add("--ips", help="all hosts' addresses, in place of --nnodes, --master and --rank")
    add("--run_mode", choices=["collective"])
    add("--job_id", help="a label, which has no effect")
    add("--log_level", help="has no effect: the launcher reports only failures")
    add("-m", "--module", action="store_true", help="the script is the name of a module")
    add("training_script")
    add("training_script_args", nargs=argparse.REMAINDER)
    return parser


def _is_own(address: str) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind((address, 0))
        except OSError:
            return False
    return True


def hosts_of(ips: str | None, count: int | None, master: str | None, number: int | None) -> Hosts:
    """Raises ValueError if the flags do not say which of how many hosts this is."""
    addresses = ips.split(",") if ips else []
    count = count or len(addresses) or 1
    if count == 1:
        return Hosts()
    if number is None:
        number = next((n for n, address in enumerate(addresses) if _is_own(address)), None)
    if not (master or addresses) or number is None or not 0 <= number < count:
        raise ValueError(
            f"{count} hosts need --master and a --rank below {count}, or --ips that name this host"
        )
    address, _, port = (master or addresses[0]).partition(":")
    return Hosts(count, number, address, int(port or PORT))


def launch() -> int:
    """Run the job that the command line describes, and give its exit status."""
    parser = _parser()
    options = parser.parse_args()
    command = [*["-m"] * options.module, options.training_script, *options.training_script_args]
    try:
        hosts = hosts_of(options.ips, options.nnodes, options.master, options.rank)
        gpus = gpu_ids(options.devices, options.nproc_per_node)
    except ValueError as error:
        parser.error(str(error))
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    for remaining in reversed(range(max(options.max_restart, 0) + 1)):
        with closing(Job(command, gpus, hosts, options.log_dir)) as job:
            if not (status := job.wait()):
                return 0
        print(f"The job has failed with status {status}", file=sys.stderr, end="")
        print(", and starts again." if remaining else ".", file=sys.stderr)
    return status or 0
