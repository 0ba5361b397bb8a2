"""Paddle's names that libraries import, and that only raise when they are used.

Each reason maps modules below `paddle` to their names. `Class.member` gives a class a member too.
Leave a name out if libraries test for it to choose a path that works on Paddle's CPU build: while
it is absent, they take their other path. `tools/scan_names.py` finds such tests, and
`tools/unsupported_page.py` writes the manual's page.
"""

UNSUPPORTED: dict[str, dict[str, str]] = {
    "Twinblade has no tensor, sequence or pipeline parallelism; use data parallelism.": {
        "distributed": "split",
        "distributed.collective": "_c_concat _c_identity _c_lookup_table _c_split _mp_allreduce",
        "distributed.communication.batch_isend_irecv": "_coalescing_manager",
        "distributed.communication.reduce": "_get_reduce_op",
        "distributed.fleet.base.topology": "EPHybridCommunicateGroup",
        "distributed.fleet.layers.mpu.mp_layers": """
            ColumnParallelLinear InnerOverlapLinear.apply MPScale.apply ParallelCrossEntropy
            RowParallelLinear VocabParallelEmbedding""",
        "distributed.fleet.layers.mpu.mp_ops": """
            _c_concat _c_identity _c_lookup_table _c_softmax_with_cross_entropy _c_split
            _mp_allreduce""",
        "distributed.fleet.meta_optimizers.dygraph_optimizer": "HybridParallelOptimizer",
        "distributed.fleet.meta_optimizers.dygraph_optimizer.hybrid_parallel_optimizer": """
            HybridParallelClipGrad HybridParallelOptimizer""",
        "distributed.fleet.meta_parallel": """
            ColumnParallelLinear LayerDesc LayerSpec LocalSharedLayerDesc NoPipelineParallel
            ParallelCrossEntropy PipelineLayer PipelineParallel RowParallelLinear ScheduleChunk
            ScheduleNode SharedLayerDesc TensorParallel VocabParallelEmbedding build_spec_layer""",
        "distributed.fleet.meta_parallel.parallel_layers": """
            ColumnParallelLinear LayerDesc ParallelCrossEntropy PipelineLayer RowParallelLinear
            SharedLayerDesc VocabParallelEmbedding""",
        "distributed.fleet.meta_parallel.parallel_layers.pp_layers": """
            LayerDesc PipelineLayer PipelineLayerChunk SharedLayerDesc""",
        "distributed.fleet.meta_parallel.pipeline_parallel": "PipelineParallel",
        "distributed.fleet.meta_parallel.zero_bubble_utils": "EventStore WeightGradStore",
        "distributed.fleet.model": "PipelineParallel",
        "distributed.fleet.utils.hybrid_parallel_util": """
            fused_allreduce_gradients_with_group unwrap_optimizer""",
        "distributed.fleet.utils.sequence_parallel_utils": """
            AllGatherOp.apply ColumnSequenceParallelLinear GatherOp.apply ReduceScatterOp.apply
            RowSequenceParallelLinear SPInnerOverlapLinear.apply ScatterOp.apply all_gather
            is_sequence_parallel_parameter mark_as_sequence_parallel_parameter reduce_scatter
            register_sequence_parallel_allreduce_hooks scatter""",
    },
    "Twinblade does not shard parameters, optimizers or checkpoints over processes.": {
        "distributed": """
            ShardedWeight build_sharded_state_dict load_merged_state_dict load_state_dict
            save_state_dict shard_weight""",
        "distributed.fleet.meta_optimizers.dygraph_optimizer": "DygraphShardingOptimizer",
        "distributed.fleet.meta_optimizers.dygraph_optimizer.dygraph_sharding_optimizer": """
            DygraphShardingOptimizer DygraphShardingOptimizerV2""",
        "distributed.fleet.meta_parallel.sharding.group_sharded_optimizer_stage2": """
            GroupShardedOptimizerStage2""",
        "distributed.fleet.meta_parallel.sharding.group_sharded_stage2": "GroupShardedStage2",
        "distributed.fleet.meta_parallel.sharding.group_sharded_stage3": "GroupShardedStage3",
        "distributed.fleet.meta_parallel.sharding.group_sharded_utils": "GroupShardedScaler",
        "distributed.flex_checkpoint.dcp.full_param": "full_param",
        "distributed.flex_checkpoint.dcp.load_state_dict": """
            _load_state_dict get_rank_to_read_files""",
        "distributed.flex_checkpoint.dcp.metadata": """
            LocalTensorIndex LocalTensorMetadata Metadata""",
        "distributed.flex_checkpoint.dcp.save_state_dict": "dedup_key_in_dict",
        "distributed.flex_checkpoint.dcp.sharded_weight": """
            ShardedWeight build_sharded_state_dict create_sharded_weight_with_new_local
            make_replicated_sharded_weight shard_weight""",
        "distributed.flex_checkpoint.dcp.utils": "flatten_state_dict merge_state_dict_metadata",
        "distributed.fsdp.fully_shard": "fully_shard",
        "distributed.sharding": "group_sharded_parallel save_group_sharded_model",
        "optimizer.fusion_utils": "FusionStorageHelper _share_tensor_ipc_meta",
    },
    "Twinblade has no tensors that are spread over a mesh of processes.": {
        "distributed": """
            ColWiseParallel DistAttr DistModel LocalLayer PrepareLayerInput PrepareLayerOutput
            ProcessMesh RowWiseParallel SequenceParallelBegin SequenceParallelDisable
            SequenceParallelEnable SequenceParallelEnd ShardingStage1 ShardingStage2 ShardingStage3
            Strategy dtensor_from_fn enable_auto_dp get_mesh local_map parallelize reshard set_mesh
            shard_dataloader shard_layer shard_optimizer shard_scaler shard_tensor to_distributed
            to_static unshard_dtensor""",
        "distributed.auto_parallel": "get_mesh set_mesh",
        "distributed.auto_parallel._utils": "_patch_grads_for_step",
        "distributed.auto_parallel.api": """
            dtensor_from_local dtensor_to_local moe_global_mesh_tensor moe_sub_mesh_tensors
            split_mesh""",
        "distributed.auto_parallel.interface": "recompute",
        "distributed.auto_parallel.intermediate.parallelize": """
            parallelize_model parallelize_optimizer""",
        "distributed.auto_parallel.local_layer": "LocalLayer",
        "distributed.auto_parallel.moe_utils": "_cal_local_shape",
        "distributed.auto_parallel.ring_attention": "shard_seq_load_balance",
        "distributed.fleet.auto": "Engine ProcessMesh Strategy create_mesh get_mesh shard_tensor",
        "profiler.utils": "switch_job_schedule_profiler",
    },
    "Twinblade has no parameter server, and no remote calls.": {
        "base": "DatasetFactory",
        "distributed": """
            CountFilterEntry InMemoryDataset ProbabilityEntry QueueDataset ShowClickEntry""",
        "distributed.fleet": """
            MultiSlotDataGenerator MultiSlotStringDataGenerator init_coordinator init_server
            init_worker is_coordinator load_inference_model load_model make_fl_strategy run_server
            save_cache_table save_inference_model save_persistables shrink stop_worker""",
        "distributed.fleet.base.private_helper_function": "wait_server_ready",
        "distributed.fleet.data_generator": "MultiSlotDataGenerator MultiSlotStringDataGenerator",
        "distributed.fleet.dataset": "TreeIndex",
        "distributed.fleet.utils": "HDFSClient LocalFS",
        "distributed.fleet.utils.fs": "HDFSClient LocalFS",
        "distributed.io": "load_inference_model_distributed",
        "distributed.ps.coordinator": "FLClient",
        "distributed.rpc": """
            get_all_worker_infos get_current_worker_info get_worker_info init_rpc rpc_async
            rpc_sync shutdown""",
        "incubate.distributed.fleet.fleet_util": "FleetUtil",
        "incubate.layers": "fused_seqpool_cvm",
        "static": "ctr_metric_bundle",
        "static.nn": "continuous_value_model sparse_embedding",
    },
    "Twinblade has no sparse tensors.": {
        "incubate.asp": """
            add_supported_layer calculate_density decorate prune_model reset_excluded_layers
            set_excluded_layers""",
        "nn.clip": "get_tensor_from_selected_rows merge_selected_rows",
        "sparse": """
            abs add addmm asin asinh atan atanh cast coalesce deg2rad divide expm1 is_same_shape
            isnan log1p mask_as masked_matmul matmul multiply mv neg pca_lowrank pow rad2deg reshape
            sin sinh slice sparse_coo_tensor sparse_csr_tensor sqrt square subtract sum tan tanh
            transpose""",
        "sparse.nn": """
            BatchNorm Conv2D Conv3D LeakyReLU MaxPool3D ReLU ReLU6 Softmax SubmConv2D SubmConv3D
            SyncBatchNorm.convert_sync_batchnorm""",
        "sparse.nn.functional": """
            attention conv2d conv3d leaky_relu max_pool3d relu relu6 softmax subm_conv2d
            subm_conv3d""",
    },
    "Twinblade has no ops for graphs.": {
        "geometric": """
            reindex_graph reindex_heter_graph sample_neighbors send_u_recv send_ue_recv send_uv
            weighted_sample_neighbors""",
        "incubate": "graph_khop_sampler graph_reindex graph_sample_neighbors",
    },
    "Twinblade reads no audio files; load them with `soundfile`.": {
        "audio": "info load save",
        "audio.backends": "get_current_backend list_available_backends set_backend",
        "audio.datasets": "ESC50 TESS",
    },
    "Twinblade has no separate primitive ops; use `paddle.grad` or `incubate.autograd.jvp`.": {
        "incubate.autograd": "forward_grad grad",
    },
    "Twinblade compiles no C++; add an op in Python with `paddle.register_op`.": {
        "base.core.eager": "_run_custom_op",
        "sysconfig": "get_include get_lib",
        "utils.cpp_extension": """
            CUDAExtension CppExtension get_build_directory load load_op_meta_info_and_register_op
            setup""",
        "utils.cpp_extension.extension_utils": "load_op_meta_info_and_register_op",
    },
    "It is a kernel for serving or training large models on one kind of GPU.": {
        "incubate.nn.functional": """
            blha_get_max_len block_multihead_attention block_multihead_attention_xpu
            build_src_rank_and_local_expert_id cal_aux_loss
            cross_entropy_with_softmax_bwd_w_downcast embedding_grad_add_to_
            expand_modality_expert_id fp8_gemm_blockwise fp8_quant_blockwise fused_act_dequant
            fused_multi_transformer fused_stack_transpose_quant fused_swiglu_weighted_bwd
            fused_transpose_split_quant fused_transpose_wlch_split_quant
            fused_weighted_swiglu_act_quant int_bincount masked_multihead_attention moe_combine
            moe_combine_no_weight moe_gate_dispatch moe_gate_dispatch_and_quant
            moe_gate_dispatch_partial_nosoftmaxtopk moe_gate_dispatch_permute""",
        "incubate.nn": "FusedMultiTransformer",
        "incubate.nn.memory_efficient_attention": """
            BlockDiagonalCausalMask.from_seqlens BlockDiagonalMask.from_seqlens
            LowerTriangularMask""",
        "incubate.tensor.manipulation": "async_offload async_offload_with_offset create_async_load",
        "linalg": "fp8_fp8_half_gemm_fused",
        "nn.quant": "llm_int8_linear",
        "nn.quant.quantized_linear": "_get_arch_info",
    },
    "Twinblade does not run on XPUs or IPUs.": {
        "": "XPUPinnedPlace",
        "base.core": "default_xpu_generator",
        "device.xpu": "empty_cache max_memory_allocated memory_allocated synchronize",
        "static": "IpuCompiledProgram IpuStrategy ipu_shard_guard set_ipu_shard xpu_places",
    },
    "It belongs to the IR before Paddle 3; `paddle.quantization` quantises models.": {
        "framework": "IrGraph",
        "quantization": """
            AbsmaxQuantizer HistQuantizer ImperativePTQ ImperativeQuantAware KLQuantizer PTQConfig
            PerChannelAbsmaxQuantizer SUPPORT_ACT_QUANTIZERS SUPPORT_WT_QUANTIZERS""",
        "static.quantization": """
            AddQuantDequantForInferencePass AddQuantDequantPass AddQuantDequantPassV2
            ConvertToInt8Pass OutScaleForInferencePass OutScaleForTrainingPass
            PostTrainingQuantization PostTrainingQuantizationProgram QuantWeightPass
            QuantizationFreezePass QuantizationTransformPass QuantizationTransformPassV2
            WeightQuantization""",
        "static.quantization.utils": "load_variable_data set_variable_data",
    },
    "Twinblade has no data sets of text.": {
        "text": "Conll05st Imdb Imikolov Movielens UCIHousing WMT14 WMT16",
        "text.datasets": "Conll05st Imdb Imikolov Movielens UCIHousing WMT14 WMT16",
    },
    "It is a private part of how Paddle is built.": {
        "base.framework": "_create_tensor",
        "hapi.model": "_all_gather",
    },
    "It needs LoD tensors; pad the sequences instead.": {
        "static.nn": """
            sequence_conv sequence_expand sequence_first_step sequence_last_step sequence_pool
            sequence_softmax""",
    },
}
