#include "tests/cuda/doubles/cufft/plan.h"

const Library library = {.handle_kind = FFT_PLAN,
                         .handle_size = sizeof(Plan),
                         .not_started = CUFFT_SETUP_FAILED,
                         .no_memory = CUFFT_ALLOC_FAILED,
                         .old_card = CUFFT_SETUP_FAILED,
                         .bad_handle = CUFFT_INVALID_PLAN,
                         .bad_value = CUFFT_INVALID_VALUE,
                         .unsupported = CUFFT_NOT_SUPPORTED,
                         .failed = CUFFT_EXEC_FAILED};

Plan *find_plan(cufftHandle number) {
    Object *object = current_context() ? current_context()->objects[FFT_PLAN] : NULL;
    while (object && ((Plan *)object)->number != number) {
        object = object->next;
    }
    return (Plan *)object;
}

CudaEnum cufftCreate(cufftHandle *number) {
    ENTER_CREATION();
    static cufftHandle plans_created;
    Plan *plan = create_handle();
    *number = plan->number = ++plans_created;
    return CUFFT_SUCCESS;
}

CudaEnum cufftDestroy(cufftHandle number) {
    ENTER_FFT(plan, number, NEEDS_IDLE_DEVICE);
    destroy_object(&plan->base.object);
    return CUFFT_SUCCESS;
}

static CudaEnum check_unmade(const Plan *plan) {
    return plan->kind ? REFUSE(CUFFT_INVALID_PLAN, "the plan has already been made") : CUFFT_SUCCESS;
}

CudaEnum cufftSetAutoAllocation(cufftHandle number, int allocates) {
    ENTER_FFT(plan, number, NEEDS_CONTEXT);
    RETURN_IF_FAILED(check_unmade(plan));
    plan->needs_work_area = !allocates;
    return CUFFT_SUCCESS;
}

CudaEnum cufftSetStream(cufftHandle number, CUstream stream) {
    ENTER_FFT(plan, number, NEEDS_CONTEXT);
    return set_stream(&plan->base, stream);
}

CudaEnum cufftSetWorkArea(cufftHandle number, void *work_area) {
    ENTER_FFT(plan, number, NEEDS_CONTEXT);
    if (!plan->kind) {
        return REFUSE(CUFFT_INVALID_PLAN, "the plan has not been made");
    }
    plan->work_area = work_area;
    return CUFFT_SUCCESS;
}

/* Without embeddings, the strides and distances are ignored. */
CudaEnum cufftMakePlanMany64(cufftHandle number, int rank, long long *lengths, long long *input_embedding,
                             long long input_stride, long long input_distance, long long *output_embedding,
                             long long output_stride, long long output_distance, CudaEnum kind, long long batch,
                             size_t *work_size) {
    ENTER_FFT(plan, number, NEEDS_NO_CAPTURE);
    RETURN_IF_FAILED(check_unmade(plan));
    if (rank != 1 || input_embedding || output_embedding) {
        return REFUSE(CUFFT_NOT_SUPPORTED, "only rank 1 in the basic layout is modelled");
    }
    if (kind != NV_CUFFT_C2C && kind != NV_CUFFT_R2C && kind != NV_CUFFT_C2R && kind != NV_CUFFT_Z2Z &&
        kind != NV_CUFFT_D2Z && kind != NV_CUFFT_Z2D) {
        return REFUSE(CUFFT_INVALID_TYPE, "type %#x is unknown", kind);
    }
    if (lengths[0] < 1 || batch < 1) {
        return REFUSE(CUFFT_INVALID_SIZE, "the length and the batch must be positive");
    }
    plan->kind = kind;
    plan->length = lengths[0];
    plan->batch = batch;
    *work_size = plan->work_size = workspace_size_for(plan->length * batch);
    return CUFFT_SUCCESS;
}
