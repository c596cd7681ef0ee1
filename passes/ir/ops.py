"""The names of the operators and annotations that more than one pass looks for."""

COPY = "tl.tileop.copy"
TMA_COPY = "tl.tileop.tma_copy"
ASYNC_COPY = "tl.tileop.async_copy"
FILL = "tl.tileop.fill"
GEMM = "tl.tileop.gemm_blockscaled"
REGION = "tl.region"
ACCESS_PTR = "tirx.tvm_access_ptr"
BLOCK_SCALED_MMA = "tl.ptx_mma_block_scale"
WAIT = "tl.mbarrier_wait_parity"
ARRIVE = "tirx.ptx_arrive_barrier"
ARRIVE_AFTER_CP_ASYNC = "tl.ptx_cp_async_barrier_noinc"
SYNC = "tirx.tvm_storage_sync"
FENCE = "tl.fence_proxy_async"
SET_REGISTERS = "tl.set_max_nreg"
ELECT = "tl.tl_shuffle_elect"
COMMIT_GROUP = "tirx.ptx_commit_group"
WAIT_GROUP = "tirx.ptx_wait_group"
BREAKS = ("tl.loop_break", "tirx.break_loop")
JUMPS = (*BREAKS, "tirx.continue_loop")
BULK_LOADS = ("tl.tma_load", "tl.tma_load_im2col", "tl.tma_load_gather4", "tirx.ptx_cp_async_bulk")
BULK_STORES = ("tl.tma_store", "tl.tma_store_scatter4")
BULK_TO_OTHER_BLOCKS = ("tl.tma_load_multicast", "tl.tma_store_cluster")
BULK_COPIES = (*BULK_LOADS, *BULK_STORES, *BULK_TO_OTHER_BLOCKS)

LOOP_LAYOUT = "parallel_loop_layout"
ONCE = "tl.parallel_multiplicity"
"""Of the threads that run one iteration of a parallel loop, only the first runs what this attribute holds."""
OWN_SCHEDULE = ("tl_pipeline_order", "tl_pipeline_stage", "tl_pipeline_group")
"""On a loop whose author assigns its statements to stages."""
