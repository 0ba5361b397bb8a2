"""The other modules in which Paddle keeps a name that has its source elsewhere.

Each module below `paddle` maps homes to the names that it takes from them. `new=old` renames one.
A module that takes none is listed so that it is imported on first use.
"""

_PLACEMENTS = "Partial Placement ReduceType Replicate Shard"
_RNG_TRACKER = {
    "distributed.fleet.layers.mpu.random": """
        MODEL_PARALLEL_RNG RNGStatesTracker get_rng_state_tracker"""
}
_SEGMENTS = {"incubate": "segment_max segment_mean segment_min segment_sum"}
_DEFAULT_DEVICE = "get_default_device set_default_device"

ALIASES: dict[str, dict[str, str]] = {
    "": {
        "device": "Event Stream device_guard",
        "device.selection": _DEFAULT_DEVICE,
        "version": "__git_commit__=commit",
    },
    "amp.auto_cast": {"base.tracer": "amp_global_state amp_state"},
    "base": {"": "no_grad", "nn.initializer": "set_global_initializer"},
    "base.core": {
        "": "_has_grad=is_grad_enabled",
        "base.modes": """
            _set_prim_all_enabled=set_prim_enabled _set_prim_backward_enabled=set_prim_enabled
            _set_prim_forward_enabled=set_prim_enabled set_prim_eager_enabled=set_prim_enabled""",
        "base.placements": _PLACEMENTS,
        "base.tracer": "AmpLevel _set_has_grad",
        "inference": "AnalysisConfig=Config PaddlePredictor=Predictor",
    },
    "base.core.eager": {"": "Tensor"},
    "base.dygraph": {"": "no_grad_=no_grad", "base.tracer": "Tracer"},
    "base.dygraph.base": {
        "nn.layer.layers": "in_declarative_mode in_to_static_mode=in_declarative_mode",
    },
    "base.framework": {
        "base.modes": """
            _stride_in_no_check_dy2st_diff=_no_check_dy2st_diff dygraph_only
            non_static_only=dygraph_only""",
        "base.tracer": "_dygraph_tracer",
        "device": "device_guard",
        "pir": "Block",
        "static": "cuda_places",
    },
    "base.layer_helper": {"common_ops_import": "LayerHelper"},
    "cuda": {
        "device": """
            BFloat16Tensor BoolTensor ByteTensor CharTensor DoubleTensor Event FloatTensor
            HalfTensor IntTensor LongTensor ShortTensor Stream StreamContext current_stream device
            get_rng_state get_stream_from_external is_bf16_supported is_current_stream_capturing
            manual_seed manual_seed_all set_device set_rng_state set_stream stream=stream_guard
            synchronize""",
        "device.cuda": """
            device_count empty_cache get_device_capability get_device_name get_device_properties
            ipc_collect is_available is_initialized=is_available max_memory_allocated
            max_memory_reserved memory_allocated memory_reserved reset_peak_memory_stats""",
        "device.selection": "current_device",
    },
    "device": {
        "base": "framework",
        "device.selection": f"{_DEFAULT_DEVICE} current_device",
        "devices": "_convert_to_place=as_place",
    },
    "device.xpu": {"base.core": "device_count=get_xpu_device_count"},
    "distributed": {"base.placements": _PLACEMENTS},
    "distributed.collective": {"distributed.collective": "_get_global_group=world"},
    "distributed.communication.group": {
        "distributed": """
            Group barrier destroy_process_group get_backend get_group is_initialized wait""",
        "distributed.collective": "_get_global_group=world",
    },
    "distributed.communication.reduce": {"distributed": "ReduceOp reduce"},
    "distributed.fleet.base.role_maker": {"distributed.fleet": "PaddleCloudRoleMaker"},
    "distributed.fleet.meta_parallel": _RNG_TRACKER,
    "distributed.fleet.meta_parallel.parallel_layers": _RNG_TRACKER,
    "distributed.fleet.meta_parallel.parallel_layers.random": _RNG_TRACKER,
    "distributed.fleet.utils.timer_helper": {
        "distributed.fleet.utils.timer_helper": "_GPUEventTimer=_Timer",
    },
    "framework": {
        "": "IPUPlace base",
        "base.framework": "Block _current_expected_place_=_current_expected_place",
        "base.modes": "_no_check_dy2st_diff dygraph_only",
        "base.tracer": "_dygraph_tracer",
        "common_ops_import": "LayerHelper",
    },
    "framework.io": {"base.framework": "EagerParamBase"},
    "framework.io_utils": {"static": "Variable"},
    "framework.recall_error": {},
    "geometric": _SEGMENTS,
    "hapi": {"": "hub"},
    "incubate.autograd": {
        "autograd.functional": "Hessian Jacobian jvp vjp",
        "base.modes": "disable_prim=set_prim_enabled enable_prim=set_prim_enabled",
    },
    "incubate.multiprocessing": {},
    "incubate.tensor.math": _SEGMENTS,
    "io.dataloader.dataloader_iter": {"io.dataloader.dataloader_iter": "_DataLoaderIterBase=Pass"},
    "io.reader": {"base.modes": "use_pinned_memory"},
    "jit.marker": {"base.modes": "unified", "jit": "not_to_static"},
    "nn": {
        "nn": """
            AdaptiveAvgPool1d=AdaptiveAvgPool1D AdaptiveAvgPool2d=AdaptiveAvgPool2D
            AdaptiveAvgPool3d=AdaptiveAvgPool3D MaxUnpool1d=MaxUnPool1D MaxUnpool2d=MaxUnPool2D
            MaxUnpool3d=MaxUnPool3D""",
    },
    "nn.clip": {
        "nn.clip": """
            GradientClipBase=ClipGradBase GradientClipByGlobalNorm=ClipGradByGlobalNorm
            GradientClipByNorm=ClipGradByNorm GradientClipByValue=ClipGradByValue""",
    },
    "nn.functional": {"": "diag_embed"},
    "nn.initializer": {
        "nn.initializer": "ConstantInitializer=Constant NumpyArrayInitializer=Assign",
        "nn.initializer.legacy": "MSRAInitializer XavierInitializer",
    },
    "static": {"base.framework": "Parameter"},
    "utils.unique_name": {"utils.unique_name": "generate_with_ignorable_key=generate"},
    "vision.transforms.transforms": {"vision.transforms.augmentations": "_check_input"},
}
