"""PaddleGAN's jobs. They need its source folder."""

import json
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from .jobs import HERE, Context, Job
from .lockstep import PREDICT, Case, Lockstep, source_of


def write_images(folder: Path, height: int, width: int) -> str:
    folder.mkdir()
    for index in range(3):
        coarse = np.random.default_rng(index).integers(0, 256, (8, 8, 3), "uint8")
        Image.fromarray(coarse).resize((width, height)).save(folder / f"{index}.png")
    return str(folder)


def train_and_export(context: Context, config: dict, size: int) -> str:
    """Train for three steps, and export the first framework's checkpoint with both."""
    tools, path = source_of(context) / "tools", context.work / "config.yaml"
    for part in config["dataset"].values():
        # Paddle's loader runs ahead in a thread, so random steps would take other numbers.
        transforms = part["preprocess"][-1]
        transforms["pipeline"] = transforms["pipeline"][-2:]
        part.update(num_workers=0, batch_size=1)
    config["snapshot_config"]["interval"] = 1
    path.write_text(yaml.safe_dump(config))
    lockstep = Lockstep(context, ["ppgan.engine.trainer"])
    trained = lockstep.check({"train": Case([tools / "main.py", "-c", path], tolerance=1e-2)})
    checkpoint = max(lockstep.first.rglob("*_checkpoint.pdparams"))
    shape = f"3,{size},{size}"
    export = ["--load", checkpoint, f"--inputs_size=-1,{shape}", "--model_name", "model"]
    cases = {
        "export": Case([tools / "export_model.py", "-c", path, *export]),
        "predict": Case([PREDICT, "inference_model/model", f"float32:2,{shape}"], tolerance=1e-4),
    }
    return f"{trained}, {lockstep.check(cases, deployed='predict')}"


def config_of(context: Context, name: str) -> dict:
    return yaml.safe_load((source_of(context) / "configs" / f"{name}.yaml").read_text())


def pix2pix(context: Context) -> str:
    config = config_of(context, "pix2pix_facades") | {"epochs": 1}
    # Its one metric needs a pretrained network.
    del config["validate"], config["dataset"]["test"]
    config["model"]["generator"].update(num_downs=5, ngf=8)
    config["model"]["discriminator"].update(ndf=8)
    config["dataset"]["train"]["dataroot"] = write_images(context.work / "pairs", 64, 128)
    return train_and_export(context, config, 64)


def esrgan(context: Context) -> str:
    config = config_of(context, "esrgan_psnr_x4_div2k") | {"total_iters": 3}
    config["model"]["generator"].update(nb=1, nf=16)
    config["validate"]["interval"] = 3
    large, small = (write_images(context.work / str(x), x, x) for x in (64, 16))
    for part in config["dataset"].values():
        part.update(gt_folder=large, lq_folder=small)
    return train_and_export(context, config, 16)


def image(size: int, channels: int = 3, batch: int = 1) -> list[int]:
    return [batch, channels, size, size]


def enlarged(size: int, *frames: int) -> dict[str, list[int]]:
    return {"lq": [1, *frames, 3, size, size], "gt": [1, *frames, 3, 4 * size, 4 * size]}


PAIRED = {"A": image(64), "B": image(64)}
#: For each config, the shapes of a batch and options that make the model small.
MODELS: dict[str, tuple] = {
    "basicvsr_reds": (enlarged(64, 2), "generator.num_blocks=1"),
    "cyclegan_horse2zebra": (PAIRED, "generator.n_blocks=2"),
    "dcgan_mnist": ({"img": image(64, 1, 2)},),
    "drn_psnr_x4_div2k": (enlarged(16) | {"lqx2": image(32)}, "generator.n_blocks=2"),
    "edvr_m_w_tsa": (enlarged(16, 5), "generator.back_RBs=1", "generator.front_RBs=1"),
    "invdn_denoising": ([image(32), image(32), image(8)],),
    "lesrcnn_psnr_x4_div2k": (enlarged(16),),
    "mprnet_denoising": ([image(32)] * 2,),
    "nafnet_denoising": ([image(32)] * 2, "generator.width=8"),
    "pan_psnr_x4_div2k": (enlarged(16), "generator.nb=2"),
    "prenet": ({"lq": image(32), "gt": image(32)},),
    "rcan_rssr_x4": (enlarged(16), "generator.n_resgroups=1", "generator.n_resblocks=2"),
    "stylegan_v2_256_ffhq": ({"A": image(16, 3, 4)}, "generator.size=16", "discriminator.size=16"),
    "swinir_denoising": ([image(16)] * 2,),
    "ugatit_selfie2anime_light": (
        {"A": image(128), "B": image(128)},
        *("generator.ngf=8", "discriminator_g.ndf=8", "discriminator_l.ndf=8"),
        "discriminator_g.n_layers=5",
    ),
    "wgan_mnist": ({"img": image(28, 1, 4)},),
}


def models(context: Context) -> str:
    cases = {}
    for name, (batch, *options) in MODELS.items():
        config = source_of(context) / "configs" / f"{name}.yaml"
        argv = [HERE / "drivers/gan_model.py", config, json.dumps(batch)]
        cases[name] = Case([*argv, *(f"model.{x}" for x in options)], tolerance=1e-2)
    return Lockstep(context, ["ppgan.models"]).survey(cases)


JOBS: dict[str, Job] = {"pix2pix": pix2pix, "esrgan": esrgan, "models": models}
