"""A device may choose other signs for singular vectors and eigenvectors than LAPACK does."""

import subprocess
import sys

SCRIPT = """
import numpy as np, pytest, paddle
from paddle import ops
from paddle.testing import check_op

def svd(xp, x, *, full, signs=(-1, -1)):
    u, values, vh = np.linalg.svd(x, full)
    return u * signs[0], values, vh * signs[1]

def eigh(xp, x, *, upper):
    values, vectors = ops.eigh.kernel(xp, x, upper=upper)
    return values, -vectors

class Mirror(paddle.devices.Device):
    overrides = {"svd": svd, "eigh": eigh}

class Broken(paddle.devices.Device):
    overrides = {"svd": lambda xp, x, *, full: svd(xp, x, full=full, signs=(-1, 1))}

paddle.device.register_device("mirror", Mirror)
paddle.device.register_device("broken", Broken)
for op in ops.svd, ops.eigh, ops.svd_lowrank:
    check_op(op, dtypes=["float32"], place="mirror:0")
with pytest.raises(AssertionError, match="svd: the result"):
    check_op(ops.svd, dtypes=["float32"], place="broken:0")
"""


def test_other_signs_pass_unless_the_product_changes():
    run = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
