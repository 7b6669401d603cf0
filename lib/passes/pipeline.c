/* The order of the passes. No other file calls a pass, except that passes clean up with `prune_steps`, that a batch
 * tile assigns its own buffers, and that attention also fuses its own steps. */
#include "passes/pipeline.h"

#include "step/verifier.h"
#include "step/verify.h"

static void verify_after(const Lowering *l, const char *pass) {
    if (verification_is_on(l->arena)) {
        steps_verify(l, pass);
    }
}

/* Calls a pass that changes `l` in place, and verifies the result under the name of the pass. */
#define RUN_PASS(pass, l, ...) (pass(l, ##__VA_ARGS__), verify_after(l, #pass))

static void fuse_into_readers(Lowering *l, PassOptions options, Fusion fusion) {
    verify_after(l, "lowering");
    RUN_PASS(prune_steps, l);
    if (!options.optimizes) {
        return;
    }
    /* These four passes match maps of one instruction, so they must come before fusion. */
    if (l->limits.narrow_factors) {
        RUN_PASS(narrow_matmuls, l);
    }
    if (options.may_block_attention) {
        RUN_PASS(block_attention, l, options.eagerness);
    }
    RUN_PASS(unroll_short_axes, l);
    if (!l->limits.matmul_lacks_epilogue) {
        RUN_PASS(fuse_matmul_epilogues, l);
    }
    RUN_PASS(fuse_producers, l, fusion);
}

void pipeline_fuse(Lowering *l, PassOptions options) {
    fuse_into_readers(l, options, FUSE_FREELY);
    if (options.optimizes && options.weight_folder) {
        RUN_PASS(fold_weights, l, options.weight_folder);
    }
    if (options.optimizes) {
        RUN_PASS(fuse_siblings, l, FUSE_FREELY);
        RUN_PASS(remat_cheap_values, l, options.eagerness);
    }
}

/* Siblings are fused only after checkpointing, which does not repeat a step that has several outputs. */
void pipeline_fuse_sparingly(Lowering *l, PassOptions options) {
    fuse_into_readers(l, options, FUSE_SPARINGLY);
}

void pipeline_join_chunks(Lowering *l) {
    verify_after(l, "joining chunks");
    RUN_PASS(prune_steps, l);
}

void pipeline_tile(Lowering *l, PassOptions options) {
    if (options.optimizes && options.may_tile_batches) {
        RUN_PASS(tile_batches, l, options.eagerness);
    }
}

Lowering pipeline_checkpoint_round(Arena *arena, const Lowering *l, Segments segments) {
    const Lowering result = remat_checkpoints(arena, l, segments);
    verify_after(&result, "remat_checkpoints");
    return result;
}

Lowering pipeline_checkpoint(Arena *arena, const Lowering *l, Segments segments, PassOptions options) {
    Lowering result = pipeline_checkpoint_round(arena, l, segments);
    if (options.optimizes) {
        RUN_PASS(fuse_siblings, &result, FUSE_SPARINGLY);
    }
    return result;
}

MemoryLayout pipeline_assign_buffers(const Lowering *l, ResultPlacement placement) {
    const MemoryLayout layout = assign_buffers(l, placement);
    if (verification_is_on(l->arena)) {
        layout_verify(l, &layout, "assign_buffers");
    }
    return layout;
}
