"""Starts this host's ranks with the launchers of the `mpich` wheel, and ends them together."""

import json
import os
import subprocess
import sys
import tempfile
import time
from importlib import metadata
from ipaddress import IPv4Address
from pathlib import Path
from typing import NamedTuple

from paddle.devices.cpu.threads import VARIABLES, thread_count
from paddle.devices.errors import precondition_not_met
from paddle.devices.registry import device_count, preferred_kind, selection_variable

_TAIL = 1 << 13  # bytes shown of a failed rank's log
_GRACE = 0.3  # seconds for other ranks' last words, after a failure
# A proxy gives up at once if the first host is not there yet. This tries for ten minutes.
_PATIENTLY = """
tries=0
until "$@" 2>"$0"; do
  grep -q "unable to connect" "$0" && [ $((tries += 1)) -lt 600 ] || { cat "$0" >&2; exit 1; }
  sleep 1
done
"""


class Hosts(NamedTuple):
    total: int = 1
    number: int = 0
    master: str = ""
    port: int = 0


def _accelerator() -> str:
    return "gpu" if preferred_kind() == "cpu" else preferred_kind()


def _among_visible(gpus: list[str]) -> list[str]:
    """Users number GPUs as the machine does, but CUDA numbers those that it is told to see."""
    visible = [name.strip() for name in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")]
    # Where only UUIDs name the visible GPUs, a number can mean nothing but a position among them.
    if not any(map(str.isdecimal, visible)) and all(map(str.isdecimal, gpus)):
        return gpus
    if not set(gpus) <= set(visible):
        raise ValueError(
            f"got the GPUs {','.join(gpus)}, expected some of CUDA_VISIBLE_DEVICES, "
            f"which is {','.join(visible)!r}"
        )
    return [str(visible.index(gpu)) for gpu in gpus]


def gpu_ids(devices: str | None, count: int | None) -> list[str]:
    """A device's number for each rank of this host, or "" for each if none was chosen."""
    chosen = [name.strip() for name in devices.split(",")] if devices else []
    if chosen and _accelerator() == "gpu":
        chosen = _among_visible(chosen)
    chosen = [str(int(n)) for n in chosen]
    if count is not None and (count < 1 or count > len(chosen) > 0):
        raise ValueError(f"got {count} processes, expected at least 1 and at most one a device")
    return chosen[:count] or [""] * (count or device_count("gpu") or 1)


def _mpich(pattern: str) -> str:
    try:
        files = metadata.files("mpich") or []
    except metadata.PackageNotFoundError:
        raise precondition_not_met(
            "several processes need MPI: install Twinblade with its extra 'distributed'"
        ) from None
    return next(str(Path(str(x.locate())).resolve()) for x in files if x.match(pattern))


class Job:
    """Runs `python *arguments` once for each of `gpus`."""

    def __init__(
        self, arguments: list[str], gpus: list[str], hosts: Hosts, log_dir: str | None = None
    ) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="twinblade-")
        self._endings = Path(self._folder.name, "endings")
        self._endings.touch()
        self._first, self._count, self._hosts = hosts.number * len(gpus), len(gpus), hosts
        #: Logs are added to. These are their lengths before this job.
        self._log_dir, self._log_starts = log_dir, {}
        if log_dir:
            os.makedirs(log_dir, exist_ok=True)
            for rank in range(self._first, self._first + len(gpus)):
                with self._log(rank).open("ab") as log:
                    self._log_starts[rank] = log.tell()
        self._outputs = os.dup(1), os.dup(2)
        settings = {
            "command": [sys.executable, "-u", *arguments],
            "gpus": gpus,
            "selection": any(gpus) and selection_variable(_accelerator()),
            "log_dir": log_dir,
            "outputs": self._outputs,
            "endings": str(self._endings),
        }
        self._environment = os.environ | {"TWINBLADE_LAUNCH": json.dumps(settings)}
        self._environment.pop(selection_variable("gpu"), None)  # or all ranks would share that GPU
        if os.environ.keys().isdisjoint(VARIABLES):
            self._environment["OMP_NUM_THREADS"] = str(max(thread_count() // len(gpus), 1))
        commands = self._commands(len(gpus), hosts)
        # Every process joins this one's group, which it kills when its input closes. That happens
        # however the launcher ends.
        self._guard = subprocess.Popen(
            ["sh", "-c", "read _; kill -KILL 0"], stdin=subprocess.PIPE, process_group=0
        )
        self._processes = list(map(self._start, commands))

    def _commands(self, count: int, hosts: Hosts) -> list[list[str]]:
        """The first ends when the job does."""
        rank = [sys.executable, "-I", "-S", str(Path(__file__).with_name("rank.py"))]
        if count * hosts.total == 1:
            self._environment |= {"PMI_RANK": "0", "PMI_SIZE": "1"}
            return [rank]
        self._environment["MPI4PY_LIBMPI"] = _mpich("libmpi.*12*")
        if hosts.total == 1:  # this launcher opens no port, and these transports use shared memory
            self._environment |= {"UCX_TLS": "sm,self", "FI_PROVIDER": "shm"}
            return [[_mpich("mpiexec.gforker"), "-n", str(count), *rank]]
        # The first host waits for a proxy from each host, itself included.
        proxy = [_mpich("hydra_pmi_proxy"), "--control-port", f"{hosts.master}:{hosts.port}"]
        proxy += ["--rmk", "user", "--launcher", "manual", "--demux", "poll", "--pgid", "0"]
        proxy += ["--retries", "0", "--usize", "-1", "--pmi-port", "0", "--gpus-per-proc", "-2"]
        proxy += ["--gpu-subdevs-per-proc", "-2", "--proxy-id", str(hosts.number)]
        proxy = ["sh", "-c", _PATIENTLY, str(self._endings.with_name("proxy")), *proxy]
        # Each host says where its own Python is.
        self._environment |= {"TWINBLADE_PYTHON": sys.executable, "TWINBLADE_RANK": rank[-1]}
        if hosts.number:
            return [proxy]
        self._environment["MPIEXEC_PORTRANGE"] = f"{hosts.port}:{hosts.port}"
        # Nothing connects to these. They tell the hosts apart, and need no name server.
        names = ",".join(f"{IPv4Address('127.0.0.2') + n}:{count}" for n in range(hosts.total))
        server = [_mpich("mpiexec.hydra"), "-launcher", "manual", "-rmk", "user", "-genvnone"]
        server += ["-hosts", names, "-localhost", hosts.master, "-disable-hostname-propagation"]
        server += ["-n", str(count * hosts.total), "sh", "-c"]
        server += ['exec "$TWINBLADE_PYTHON" -I -S "$TWINBLADE_RANK"']
        return [server, proxy]

    def _start(self, command: list[str]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=self._outputs,
            process_group=self._guard.pid,
        )

    def _log(self, rank: int) -> Path:
        return Path(self._log_dir or "", f"workerlog.{rank}")

    def _show_first_log(self) -> None:
        if self._log_dir:
            with self._log(self._first).open("rb") as log:
                log.seek(self._log_starts[self._first])
                self._log_starts[self._first] += sys.stdout.buffer.write(log.read())
            sys.stdout.flush()

    def _statuses(self) -> dict[int, int]:
        """Those of this host's ranks that have ended, in the order that they did."""
        numbers = list(map(int, self._endings.read_text().split()))
        return dict(zip(numbers[::2], numbers[1::2], strict=False))

    def _has_ended(self) -> bool:
        statuses = self._statuses().values()
        is_complete = len(statuses) == self._count and self._hosts.total == 1
        return any(statuses) or is_complete or self._processes[0].poll() is not None

    def wait(self, timeout: float | None = None) -> int | None:
        """The exit status, or None if the job is still running after `timeout` seconds."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while not self._has_ended():
            self._show_first_log()
            if time.monotonic() > deadline:
                return None
            time.sleep(0.05)
        statuses = self._statuses().values()
        is_cut_short = len(statuses) < self._count or self._processes[0].poll()
        if status := next(filter(None, statuses), 1 if is_cut_short else 0):
            time.sleep(_GRACE)
        self._show_first_log()
        if status:
            self._show_other_logs()
        return status

    def _show_other_logs(self) -> None:
        """The ends of those that tell of a failure."""
        for rank, start in list(self._log_starts.items())[1:]:
            with self._log(rank).open("rb") as log:
                log.seek(max(start, log.seek(0, os.SEEK_END) - _TAIL))
                text = log.read().decode(errors="replace")
            if "Traceback" in text or self._statuses().get(rank):
                print(f"--- {self._log(rank)}\n{text}", file=sys.stderr)

    def close(self) -> None:
        """Kill whatever is still running."""
        self._guard.communicate()
        for process in self._processes:
            process.wait()
        for output in self._outputs:
            os.close(output)
        self._folder.cleanup()
