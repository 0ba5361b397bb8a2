"""Run by three ranks, on an MPI that refuses counts over 50 as Open MPI does those over 2³¹."""

import numpy as np
from numpy.testing import assert_array_equal

from paddle.devices import ranks
from paddle.devices.cpu import communicator

MOST = communicator._LONGEST_MESSAGE = 50


class Short(communicator.MPI.Intracomm):
    def __getattribute__(self, name):
        method = super().__getattribute__(name)

        def checked(*arguments):
            assert arguments[0].size <= MOST, name
            return method(*arguments)

        return checked if name.startswith("I") else method


team = ranks.on_host((0, 1, 2))
team._mpi, team.job.world, rank = Short(team._mpi), Short(team.job.world), team.position
every = np.arange(3 * 7 * 11.0).reshape(3, 7, 11).mT  # strided, and cut in the middle of numbers
x = every[rank]

assert_array_equal(team.all_reduce(x, "sum"), every.sum(0))
assert_array_equal(team.broadcast(x, 1), every[1])
assert_array_equal(team.all_gather(x), every)
counts = np.array([[1, 0, 10], [4, 4, 3], [11, 0, 0]])
pieces = [np.split(y, row.cumsum())[rank] for y, row in zip(every, counts, strict=True)]
assert_array_equal(team.all_to_all(x, counts[rank], counts[:, rank]), np.concatenate(pieces))
assert team.exchange_bytes([b"%d" % rank * 99] * 3) == [b"%d" % n * 99 for n in range(3)]
for rows in 11, 0, 5:
    team.job.send(x[:rows], (rank + 1) % 3, waits=False)
for rows in 11, 0, 5:
    assert_array_equal(team.job.receive((rows, 7), x.dtype, (rank - 1) % 3), every[rank - 1, :rows])
print("the parts agree")
