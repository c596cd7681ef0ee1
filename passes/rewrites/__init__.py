"""The emitter's entry in the catalogue, and the small rewrites of tile-level TIR that prepare GEMMs for it."""

from passes.model import PIPELINE, Pass, Step, after, before


def _early(rewrite: str) -> tuple[Step]:
    """On the program as its author wrote it, ahead of warp specialisation and pipelining."""
    return (after("VerifyBufferInit", f"passes.rewrites.{rewrite}"),)


EMITTER = Pass(
    "emitter",
    "Unroll every K atom and load scales as packages, for every format, kind of operand and scale layout",
    (
        before("VerifyBufferInit", "passes.rewrites.claims:claim_formats"),
        after(PIPELINE, "passes.emitter.instructions:spell_out"),
    ),
    gemm="passes.emitter.gemm:BlockScaledGemm",
    ops=(
        "tl.tileop.gemm_blockscaled",
        "tl.region",
        "tl.access_ptr",
        "tl.lds32",
        "tl.sync_warp",
        "tl.ptx_ldmatrix",
        "tl.ptx_mma_block_scale",
    ),
)

REWRITES = (
    Pass(
        "packed-tiles",
        "Keep a GEMM's unpacked e2m1 tiles packed, so that any copy can fill them and they take half the memory",
        _early("packed_tiles:pack_tiles"),
        needs=("emitter",),
    ),
    Pass(
        "k-start",
        "Select scale words by k_start in both layouts, and refuse one that is provably out of range",
        _early("k_start:resolve_k_start"),
        needs=("emitter",),
    ),
    Pass(
        "transposed-operands",
        "Gather shared operands that are stored K by rows, which ldmatrix cannot transpose",
        _early("transposed:gather_transposed"),
        needs=("emitter",),
    ),
    Pass(
        "packed-scale-fragments",
        "Hold a scale fragment that only MMAs read as packages, in up to a quarter of the registers",
        (before("LayoutInference", "passes.rewrites.packed_scales:pack_scale_fragments"),),
        needs=("emitter",),
    ),
    Pass(
        "forward-fragments",
        "Load a fragment that only stages shared data atom by atom: scales always, register A when registers are short",
        _early("forwarding:forward_fragments"),
        needs=("emitter",),
    ),
    Pass(
        "wide-scales",
        "Load shared scales across K atoms, by ldmatrix where they fit it, to avoid bank conflicts",
        _early("wide_scales:widen_scale_loads"),
        needs=("emitter",),
    ),
    Pass(
        "fresh-addresses",
        "Recompute the addresses of a loop's copies in each step when keeping them would spill",
        (
            *_early("fresh_addresses:mark_tight"),
            before("MakePackedAPI", "passes.rewrites.fresh_addresses:refresh_addresses"),
        ),
        needs=("emitter",),
        ops=("tl.shfl_sync",),
    ),
    Pass(
        "swizzled-staging",
        "Swizzle the tile that stages register A and read it with ldmatrix",
        (
            before("LayoutInference", "passes.rewrites.staging:choose_tiles"),
            after("LayoutInference", "passes.rewrites.staging:load_by_matrices"),
        ),
        needs=("emitter",),
    ),
)
