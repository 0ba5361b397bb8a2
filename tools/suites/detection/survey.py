"""Takes a step with a config for each architecture and each family, and then evaluates it."""

import pickle
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..jobs import Context, Failed, error_of
from ..lockstep import Case, Lockstep, Outcome
from . import configs, data
from .matching import share_alike

STEP = Path(__file__).with_name("step.py")
PRELOAD = "ppdet", "ppdet.engine", "ppdet.slim", "pycocotools.cocoeval"

ARCHITECTURES = [
    "face_detection/blazeface_fpn_ssh_1000e",
    "mot/bytetrack/bytetrack_ppyoloe",
    "cascade_rcnn/cascade_mask_rcnn_r50_fpn_1x_coco",
    "centernet/centernet_dla34_140e_coco",
    "mot/centertrack/centertrack_dla34_70e_mot17half",
    "clrnet/clrnet_resnet18_culane",
    "mot/deepsort/deepsort_ppyoloe_pplcnet",
    "detr/detr_r50_1x_coco",
    "semi_det/rtdetr_ssod/rt_detr_ssod005_coco_no_warmup",
    "mot/fairmot/fairmot_dla34_30e_576x320",
    "faster_rcnn/faster_rcnn_r50_fpn_1x_coco",
    "fcos/fcos_r50_fpn_1x_coco",
    "semi_det/arsl/arsl_fcos_r50_fpn_coco_semi005",
    "gfl/gfl_r18vd_1x_coco",
    "mot/jde/jde_darknet53_30e_576x320",
    "keypoint/higherhrnet/higherhrnet_hrnet_w32_512",
    "keypoint/tiny_pose/tinypose_128x96",
    "pose3d/tinypose3d_human36M",
    "keypoint/petr/petr_resnet50_16x2_coco",
    "keypoint/vit_pose/vitpose_base_simple_coco_256x192",
    "mask_rcnn/mask_rcnn_r50_fpn_1x_coco",
    "picodet/picodet_s_320_coco_lcnet",
    "pose3d/metro3d_24kpts",
    "ppyoloe_seg/ppyoloe_seg_s_80e_coco",
    "ppyoloe/ppyoloe_plus_crn_t_auxhead_320_300e_coco",
    "queryinst/queryinst_r50_fpn_1x_pro100_coco",
    "retinanet/retinanet_r50_fpn_1x_coco",
    "rotate/s2anet/s2anet_1x_spine",
    "solov2/solov2_r50_fpn_1x_coco",
    "sparse_rcnn/sparse_rcnn_r50_fpn_3x_pro100_coco",
    "ssd/ssd_mobilenet_v1_300_120e_voc",
    "tood/tood_r50_fpn_1x_coco",
    "ttfnet/pafnet_lite_mobilenet_v3_20x_coco",
    "yolov3/yolov3_mobilenet_v3_large_270e_coco",
    "yolof/yolof_r50_c5_1x_coco",
    "yolox/yolox_nano_300e_coco",
]

#: A config of each folder that those leave out, and some with other backbones or heads.
FAMILIES = [
    "convnext/ppyoloe_convnext_tiny_36e_coco",
    "dcn/faster_rcnn_dcn_r50_fpn_1x_coco",
    "deformable_detr/deformable_detr_r50_1x_coco",
    "dino/dino_r50_4scale_1x_coco",
    "few-shot/ppyoloe_plus_crn_s_80e_contrast_pcb",
    "focalnet/ppyoloe_plus_focalnet_tiny_36e_coco",
    "gn/mask_rcnn_r50_fpn_gn_2x_coco",
    "group_detr/group_dino_r50_4scale_1x_coco",
    "hrnet/faster_rcnn_hrnetv2p_w18_1x_coco",
    "mask_rtdetr/mask_rtdetr_hgnetv2_s_6x_coco",
    "pphuman/ppyoloe_crn_s_36e_pphuman",
    "ppvehicle/mot_ppyoloe_s_36e_ppvehicle",
    "ppyolo/ppyolov2_r50vd_dcn_365e_coco",
    "ppyolo/ppyolo_tiny_650e_coco",
    "rcnn_enhance/faster_rcnn_enhance_3x_coco",
    "res2net/faster_rcnn_res2net50_vb_26w_4s_fpn_1x_coco",
    "rotate/ppyoloe_r/ppyoloe_r_crn_s_3x_dota",
    "rotate/fcosr/fcosr_x50_3x_dota",
    "rtdetr/rtdetr_r18vd_6x_coco",
    "rtdetrv2/rtdetrv2_r18vd_dsp_3x_coco",
    "smalldet/ppyoloe_plus_sod_crn_l_80e_coco",
    "smrt/picodet/picodet_l_640_coco_lcnet_renche",
    "sniper/faster_rcnn_r50_fpn_1x_visdrone",
    "sqr/deformable_detr_sqr_r50_12e_coco",
    "swin/ppyoloe_plus_swin_tiny_36e_coco",
    "vitdet/ppyoloe_vit_base_csppan_cae_36e_coco",
    "semi_det/denseteacher/denseteacher_fcos_r50_fpn_coco_semi005",
    "keypoint/lite_hrnet/lite_hrnet_18_256x192_coco",
    "picodet/legacy_model/picodet_s_320_coco",
    "ssd/ssdlite_ghostnet_320_coco",
    "centernet/centernet_shufflenetv2_140e_coco",
    "faster_rcnn/faster_rcnn_r50_1x_coco",
]

#: What else is changed in the configs whose names start with each of these.
CHANGES: dict[str, dict[str, Any]] = {
    "": {"LearningRate": {"base_lr": 1e-7}},
    "tood/": {"TOODHead": {"static_assigner": {"topk": 4}}},
    "sparse_rcnn/": {"SparseRCNNHead": {"head_num_heads": 2}},  # each magnifies rounding tenfold
    # The last map is one pixel, and a batch norm of just two values magnifies rounding.
    "ssd/ssdlite_ghostnet": {"TrainReader": {"batch_size": 4}},
    "detr/": {"DETRPostProcess": {"num_top_queries": 30}},
    "semi_det/rtdetr_ssod/": {"RTDETRTransformer": {"num_queries": 300}},
}


def cases_of(context: Context, name: str) -> dict[str, Case]:
    """Write a small config, and return the runs that train and evaluate it."""
    assert context.folder, "PaddleDetection runs from its source folder"
    changes: dict[str, Any] = {}
    for start in filter(name.startswith, CHANGES):
        changes = configs.merged(changes, CHANGES[start])
    source, short = context.folder / f"configs/{name}.yml", Path(name).name
    config = configs.small(source, context.work / "data", 1, changes)
    path = configs.write(config, context.work / f"configs/{short}.yml")
    scripts: dict[str, list[str]] = {"train": ["--eval"]}
    if config["metric"] == "MOT":
        is_trained = config["architecture"] not in ("ByteTrack", "DeepSORT")
        scripts = ({"train": []} if is_trained else {}) | {"eval_mot": []}
    tools = context.folder / "tools"
    return {
        f"{short}.{x}": Case([STEP, f"{short}.{x}", tools / f"{x}.py", "-c", path, *flags])
        for x, flags in scripts.items()
    }


def _notes(context: Context, side: str, case: str) -> dict[str, dict[str, np.ndarray]]:
    return pickle.loads((context.work / side / case).read_bytes())


def compare(context: Context, case: str, outcome: Outcome) -> None:
    """Require a run to end well, and to agree with Paddle's if there is one."""
    if outcome.error:
        raise Failed(outcome.error)
    ours, theirs = (_notes(context, x, case) for x in ("twinblade", next(iter(context.pythons))))
    for kind in ("loss", "output"):
        if ours[kind].keys() != theirs[kind].keys():
            raise Failed(f"got {list(ours[kind])} as the {kind}, expected {list(theirs[kind])}")
    # JDE ignores the label -1, which Paddle's mean counts all the same.
    tolerance = 2e-2 if case.startswith("jde") else 2e-3
    for name, x in theirs["loss"].items():
        error_of(f"the loss {name}", ours["loss"][name], x, tolerance)
    names = sorted({*ours["gradient"], *theirs["gradient"]})
    norms = ([side["gradient"].get(name, 0) for name in names] for side in (ours, theirs))
    error_of("the norms of the gradients", *norms, 2e-2)
    for name, x in theirs["output"].items():
        share_alike(f"the output {name}", ours["output"][name], x, 5e-3, 0.9)


def survey(context: Context, names: Sequence[str]) -> str:
    """Require every config that works on Paddle to agree with it."""
    data.generate(context.work / "data")
    lockstep, failures, broken = Lockstep(context, PRELOAD), {}, []
    for start in range(0, len(names), 8):  # so that few models' weights are on disk at once
        groups = {name: cases_of(context, name) for name in names[start : start + 8]}
        cases = {key: case for group in groups.values() for key, case in group.items()}
        found = {side: lockstep.run(side, cases) for side in context.pythons}
        for name, group in groups.items():
            if "paddle" in found and any(found["paddle"][case].error for case in group):
                broken.append(name)
                continue
            try:
                for case in group:
                    compare(context, case, found["twinblade"][case])
            except Failed as error:
                failures[name] = error
        shutil.rmtree(context.work / "draws")
    count = len(names) - len(broken)
    verdict = f"{count - len(failures)} of {count} {'agree' if 'paddle' in found else 'run'}"
    verdict += f"; {', '.join(broken)} fail on Paddle" if broken else ""
    if failures:
        raise Failed("\n       ".join([verdict, *(f"{k}: {x}" for k, x in failures.items())]))
    return verdict
