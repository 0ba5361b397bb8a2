"""The settings of a Fleet job."""

from typing import Any

from paddle.devices import ranks
from paddle.devices.errors import invalid_argument

#: Switches of Paddle's for what is not here. They may be False, with any `_configs`.
_ABSENT = (
    *("a_sync", "amp", "asp", "auto", "dgc", "fp16_allreduce", "gradient_merge", "lamb", "lars"),
    *("localsgd", "pipeline", "qat", "recompute", "semi_auto", "sharding", "tensor_parallel"),
)
#: Tuning hints, which change no result.
_HINTS = (
    *("build_strategy", "cudnn_batchnorm_spatial_persistent", "cudnn_exhaustive_search"),
    *("conv_workspace_size_limit", "fuse_all_reduce_ops", "fuse_grad_size_in_num", "nccl_comm_num"),
    *("sync_nccl_allreduce", "use_hierarchical_allreduce", "without_graph_optimization"),
)
_OTHER_DEGREES = ("mp_degree", "pp_degree", "sharding_degree", "sep_degree", "ep_degree")


class DistributedStrategy:
    """Settings for data parallelism. Asking for any other kind is an error."""

    find_unused_parameters = sync_batch_norm = False
    fuse_grad_size_in_MB, last_comm_group_size_MB = 32, 1.0

    hybrid_configs: dict[str, Any]

    def __init__(self) -> None:
        vars(self).update(dict.fromkeys((*_ABSENT, *_HINTS), False))
        vars(self).update({f"{name}_configs": {} for name in _ABSENT})
        vars(self)["hybrid_configs"] = {"dp_degree": -1} | dict.fromkeys(_OTHER_DEGREES, 1)

    def __setattr__(self, name: str, value: Any) -> None:
        if not hasattr(self, name) or (name in _ABSENT and value):
            raise NotImplementedError(f"DistributedStrategy: {name} is not implemented")
        vars(self)[name] = {**vars(self)[name], **value} if name.endswith("_configs") else value

    def check(self) -> None:
        for name, degree in self.hybrid_configs.items():
            expected = ranks.size() if name == "dp_degree" else 1
            if name.endswith("_degree") and degree not in (-1, 1, expected):
                raise invalid_argument(
                    f"fleet: got {name} {degree}, expected {expected}; only data parallelism over "
                    "all ranks is implemented"
                )


class PaddleCloudRoleMaker:
    """Says whether a job is collective. The launcher gives the ranks."""

    def __init__(self, is_collective: bool = False) -> None:
        self._is_collective = is_collective
