"""What MPI's launcher starts for each rank: it runs the command, and reports how that ends.

This runs as a file, without the framework, so it starts at once.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os.killpg(0, signal.SIGKILL)


def main() -> None:
    settings = json.loads(os.environ.pop("TWINBLADE_LAUNCH"))
    rank, gpus = int(os.environ["PMI_RANK"]), settings["gpus"]
    local = rank % len(gpus)
    own = {"PADDLE_TRAINER_ID": rank, "PADDLE_TRAINERS_NUM": os.environ["PMI_SIZE"]}
    own |= {
        "PADDLE_LOCAL_RANK": local,
        "PADDLE_RANK_IN_NODE": local,
        "PADDLE_LOCAL_SIZE": len(gpus),
    }
    if gpus[local]:
        own[settings["selection"]] = gpus[local]
    os.environ.update({name: str(value) for name, value in own.items()})
    outputs = settings["outputs"]  # the launcher's own, so MPI's need not pass anything on
    if settings["log_dir"]:
        path = os.path.join(settings["log_dir"], f"workerlog.{rank}")
        outputs = [os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)] * 2
    for number, output in enumerate(outputs, 1):
        os.dup2(output, number)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # how MPI's launcher ends the other ranks
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    status = subprocess.call(settings["command"], close_fds=False)
    if status < 0:
        print(f"Rank {rank} was killed: {signal.strsignal(-status)}", file=sys.stderr, flush=True)
        status = 128 - status
    with open(settings["endings"], "a") as endings:
        endings.write(f"{rank} {status}\n")
    sys.exit(status)


if __name__ == "__main__":
    main()
