"""PaddleScience's jobs. `plate` runs on the package from PyPI, and the rest need its examples."""

from functools import partial

from .jobs import HERE, Context, Failed, Job
from .lockstep import PREDICT, Case, Lockstep, source_of

#: Examples that make their own data, and little of it.
EXAMPLES = """
    laplace/laplace2d heat_pinn/heat_pinn pipe/poiseuille_flow heat_exchanger/heat_exchanger
    ldc/ldc2d_steady_Re10 nsfnet/VP_NSFNet1 darcy/darcy2d ide/volterra_ide gpinn/poisson_1d
    NLS-MB/NLS-MB_optical_soliton
"""
BEAM = "TRAIN.epochs=3 TRAIN.save_freq=1"
HELMHOLTZ = "TRAIN.epochs=1 TRAIN.iters_per_epoch=3 TRAIN.nc=8 EVAL.nc=8 MODEL.num_layers=2"


def example(context: Context, script: str, options: str, inputs: int) -> str:
    """Train and evaluate an example, export it, and run its own inference."""
    argv = [source_of(context) / "examples" / script, "hydra.run.dir=out", *options.split()]
    # By default the weights to export are downloaded.
    argv += ["INFER.pretrained_model_path=out/checkpoints/latest", "INFER.device=cpu"]
    argv += ["INFER.export_path=model"]
    cases = {mode: Case([*argv, f"mode={mode}"]) for mode in ("train", "export")}
    cases["predict"] = Case([PREDICT, "model", *["float32:5,1"] * inputs])
    lockstep = Lockstep(context, ["ppsci"])
    found = lockstep.check(cases, deployed="predict")
    # This mode fails on Paddle 3.3, in `enable_memory_optim`.
    if error := lockstep.run("twinblade", {"infer": Case([*argv, "mode=infer"])})["infer"].error:
        raise Failed(f"infer: {error}")
    return found


def plate(context: Context) -> str:
    cases = {
        "train": Case([HERE / "drivers/plate.py"]),
        "predict": Case([PREDICT, "plate", "float32:5,1", "float32:5,1"]),
    }
    return Lockstep(context).check(cases, deployed="predict")


def examples(context: Context) -> str:
    scripts = [source_of(context) / "examples" / f"{x}.py" for x in EXAMPLES.split()]
    return Lockstep(context, ["ppsci"]).survey({x.stem: Case([x], steps=2) for x in scripts})


JOBS: dict[str, Job] = {
    "plate": plate,
    "beam": partial(example, script="euler_beam/euler_beam.py", options=BEAM, inputs=1),
    "helmholtz": partial(example, script="spinn/helmholtz3d.py", options=HELMHOLTZ, inputs=3),
    "examples": examples,
}
QUICK = ("plate",)
