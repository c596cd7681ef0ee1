"""Repairs for faults outside the GEMM emitter. Each leaves a program without its fault as it found it."""

from passes.model import PIPELINE, Pass, Step, after, before

_SPLIT = "ProducerConsumerWarpSpecialized"
_AS_WRITTEN = "VerifyBufferInit"
_MERGE_SHARED = "MergeSharedMemoryAllocations"
_PLAN_REGISTERS = "AnnotateWarpGroupRegAlloc"
_BARRIER_OPS = ("tl.region", "tl.mbarrier_wait_parity", "tirx.ptx_arrive_barrier")


def _around_split(module: str) -> tuple[Step, Step]:
    """Mark statements for warp specialisation, and take the marks off again."""
    return before(_SPLIT, f"passes.repairs.{module}:mark"), after(_SPLIT, f"passes.repairs.{module}:unmark")


def _knowing_sizes(module: str, anchor: str, name: str) -> tuple[Step, Step]:
    """Run `name` after `anchor`, with a note of the shared buffers as they were before TileLang merged them."""
    path = f"passes.repairs.{module}"
    return before(_MERGE_SHARED, f"{path}:UNMERGED.note"), after(anchor, f"{path}:{name}")


ARGUMENTS = Pass(
    "arguments",
    "Refuse wrong scales, a k_start off the atom grid, a partial warp, and unreadable metadata",
    steps=(after(_AS_WRITTEN, "passes.repairs.arguments:check_arguments"),),
    ops=("tl.tileop.gemm_blockscaled", "tl.region"),
)

REPAIRS = (
    Pass(
        "tma-copies",
        "Have threads make each copy that TMA cannot, or cannot make rightly",
        steps=(after(_AS_WRITTEN, "passes.repairs.tma_copies:copy_legally"),),
        ops=("tl.tileop.copy", "tl.tileop.tma_copy", "tl.region"),
    ),
    Pass(
        "thread-shares",
        "Share out fills, reductions and dense GEMMs that do not divide among the threads, and make each update once",
        steps=(
            after(_AS_WRITTEN, "passes.repairs.thread_shares:loop_ragged_fills"),
            after(_AS_WRITTEN, "passes.repairs.thread_count:fit_threads"),
            after("LayoutInference", "passes.repairs.reducers:reduce_across_threads"),
            after("LayoutInference", "passes.repairs.thread_shares:update_once"),
        ),
        ops=("tl.tileop.fill", "tl.tileop.gemm", "tl.region"),
    ),
    Pass(
        "fragment-copies",
        "Keep a copy into or out of a fragment with the threads that hold the fragment",
        steps=_around_split("fragment_copies"),
        ops=_BARRIER_OPS,
    ),
    Pass(
        "tile-reuse",
        "Keep program order for a shared tile that is loaded again after a use, or kept from an earlier iteration",
        steps=_around_split("tile_reuse"),
        ops=_BARRIER_OPS,
    ),
    Pass(
        "prelude-order",
        "Fill fragments before the pipelined loop at the point where the program does",
        steps=_around_split("prelude_order"),
        ops=_BARRIER_OPS,
    ),
    Pass(
        "stage-barriers",
        "Wait for a stage before the first use of every buffer that it guards, and release it after the last",
        steps=(after(_SPLIT, "passes.repairs.stage_barriers:cover_accesses"),),
        ops=_BARRIER_OPS,
    ),
    Pass(
        "prefetch",
        "Load ahead, in every pipelined loop, just the tiles that no access in between can meet",
        steps=(
            after(_AS_WRITTEN, "passes.repairs.prefetch:hold_back"),
            after(_SPLIT, "passes.repairs.prefetch:run_ahead"),
            after("InjectSoftwarePipeline", "passes.repairs.prefetch:wait_before_use"),
        ),
        ops=("tl.tileop.copy", "tl.region", "tirx.ptx_commit_group", "tirx.ptx_wait_group"),
    ),
    Pass(
        "preload-waits",
        "Wait for a tile loaded before the pipelined loop wherever it may be used first",
        steps=(after(_SPLIT, "passes.repairs.preload_waits:wait_before_use"),),
        ops=_BARRIER_OPS,
    ),
    Pass(
        "producer-stores",
        "Order the producer's ordinary shared stores before the arrival that announces them",
        steps=(
            after(_SPLIT, "passes.repairs.producer_stores:gather_before_leader"),
            after("LowerTileOp", "passes.repairs.producer_stores:release_plain_stores"),
        ),
        ops=(*_BARRIER_OPS, "tirx.ptx_cp_async_barrier", "tl.ptx_cp_async_barrier_noinc"),
    ),
    Pass(
        "register-plan",
        "Size the producer and set register counts so that consumers get the most that the launch allows",
        steps=(
            after(_SPLIT, "passes.repairs.producer_size:shrink_producer"),
            before(_PLAN_REGISTERS, "passes.repairs.register_plan:plan_registers"),
        ),
        ops=(*_BARRIER_OPS, "tl.set_max_nreg", "tl.no_set_max_nreg"),
    ),
    Pass(
        "annotated-fragments",
        "Move a fragment layout that the user gave along with the consumer threads",
        steps=(after(_SPLIT, "passes.repairs.annotated_fragments:follow_consumers"),),
    ),
    Pass(
        "whole-bytes",
        "Keep two threads from sharing a byte when they store a 4-bit tile, and give cp.async its four bytes",
        steps=(
            before("LayoutInference", "passes.repairs.whole_bytes:widen_copies"),
            before("LayoutInference", "passes.repairs.whole_bytes:pair_fragments"),
            before(_MERGE_SHARED, "passes.repairs.whole_bytes:refuse_split_bytes"),
        ),
        ops=("tl.tileop.copy", "tl.region"),
    ),
    Pass(
        "register-budget",
        "Correct or refuse a setmaxnreg plan that would hang or that covers part of a warpgroup",
        steps=(
            after(_PLAN_REGISTERS, "passes.repairs.register_budget:correct_plan"),
            after("PersistThreadblock", "passes.repairs.register_budget:refuse_unmet_plan"),
        ),
        ops=("tl.set_max_nreg",),
    ),
    Pass(
        "shared-limit",
        "Refuse a kernel whose shared memory is over the limit, with the sizes",
        steps=_knowing_sizes("shared_limit", _MERGE_SHARED, "check_limit"),
    ),
    Pass(
        "codegen",
        "Respell loops, casts, indices, vectors and small arrays whose CUDA would be wrong, invalid or in local memory",
        steps=(
            before(PIPELINE, "passes.repairs.codegen:keep_loops_that_are_left"),
            after("LowerTileOp", "passes.repairs.codegen:round_integers"),
            after("LowerTileOp", "passes.repairs.codegen:spell_atomics"),
            after("LowerTileOp", "passes.repairs.codegen:guard_atomic_or"),
            before("FlattenBuffer", "passes.repairs.codegen:widen_indices"),
            before("VectorizeLoop", "passes.repairs.codegen:narrow_vectors"),
            after("MergeIfStmt", "passes.repairs.register_arrays:pick_elements"),
        ),
        ops=("tirx.break_loop",),
    ),
    Pass(
        "barriers",
        "Put a barrier between any two accesses that can meet in different threads, in shared or global memory",
        steps=(
            before(_MERGE_SHARED, "passes.repairs.barriers:UNMERGED.note"),
            after("InjectFenceProxy", "passes.repairs.branches:make_room"),
            before("MergeIfStmt", "passes.repairs.branches:lift_barriers"),
            before("MergeIfStmt", "passes.repairs.barriers:meet_cluster"),
            before("MergeIfStmt", "passes.repairs.barriers:add_missing"),
        ),
        ops=("tirx.tvm_storage_sync", "tl.cluster_sync", "tl.tl_shuffle_elect"),
    ),
    Pass(
        "release-fence",
        "Put a proxy fence before each bulk copy that may follow an ordinary access to its bytes",
        steps=_knowing_sizes("release_fence", "MergeIfStmt", "fence_copies"),
        ops=("tl.fence_proxy_async", "tl.tma_load", "tl.tma_store", "tl.mbarrier_wait_parity", "tirx.tvm_access_ptr"),
    ),
    Pass(
        "mma-target",
        "Have the block-scaled MMA compiled in on every target that has it, and refuse the others",
        steps=(after("MergeIfStmt", "passes.repairs.mma_target:ensure_mma"),),
        ops=("tl.ptx_mma_block_scale",),
    ),
)
