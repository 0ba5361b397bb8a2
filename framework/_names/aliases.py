"""The other modules in which Paddle keeps a name that has its source elsewhere.

Each module below `paddle` maps homes to the names that it takes from them. `new=old` renames one.
"""

_PLACEMENTS = "Partial Placement ReduceType Replicate Shard"
_RNG_TRACKER = {
    "distributed.fleet.layers.mpu.random": """
        MODEL_PARALLEL_RNG RNGStatesTracker get_rng_state_tracker"""
}

ALIASES: dict[str, dict[str, str]] = {
    "": {"device": "device_guard", "version": "__git_commit__=commit"},
    "amp.auto_cast": {"base.tracer": "amp_global_state amp_state"},
    "base.core": {
        "": "_has_grad=is_grad_enabled",
        "base.placements": _PLACEMENTS,
        "base.tracer": "AmpLevel _set_has_grad",
    },
    "base.core.eager": {"": "Tensor"},
    "base.framework": {"base.tracer": "_dygraph_tracer", "pir": "Block"},
    "base.layer_helper": {"common_ops_import": "LayerHelper"},
    "device": {"devices": "_convert_to_place=as_place"},
    "distributed": {"base.placements": _PLACEMENTS},
    "distributed.collective": {"distributed.collective": "_get_global_group=world"},
    "distributed.communication.group": {
        "distributed": """
            Group barrier destroy_process_group get_backend get_group is_initialized wait""",
        "distributed.collective": "_get_global_group=world",
    },
    "distributed.communication.reduce": {"distributed": "ReduceOp reduce"},
    "distributed.fleet.meta_parallel": _RNG_TRACKER,
    "distributed.fleet.meta_parallel.parallel_layers": _RNG_TRACKER,
    "distributed.fleet.meta_parallel.parallel_layers.random": _RNG_TRACKER,
    "distributed.fleet.base.role_maker": {"distributed.fleet": "PaddleCloudRoleMaker"},
    "framework": {
        "": "base",
        "base.framework": "_current_expected_place_=_current_expected_place",
        "base.tracer": "_dygraph_tracer",
        "common_ops_import": "LayerHelper",
    },
    "framework.io": {"base.framework": "EagerParamBase"},
    "framework.io_utils": {"static": "Variable"},
    "io.dataloader.dataloader_iter": {"io.dataloader.dataloader_iter": "_DataLoaderIterBase=Pass"},
    "nn.functional": {"": "diag_embed"},
}
