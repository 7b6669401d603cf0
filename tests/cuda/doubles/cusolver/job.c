#include "tests/cuda/doubles/cusolver/job.h"

#include "tests/cuda/doubles/driver/memory.h"

#include <stdlib.h>
#include <string.h>

enum { HOST_WORKSPACE_SIZE = 200 };

CudaEnum check_job(const Job *job, CudaEnum compute_type) {
    const CudaEnum type = job->matrices[A].type;
    if (compute_type != type || (real_type(type) != NV_CUDA_R_32F && real_type(type) != NV_CUDA_R_64F)) {
        return REFUSE(CUSOLVER_STATUS_INVALID_VALUE, "the type of A is unsupported, or is not the compute type");
    }
    if (job->mistake) {
        return REFUSE(CUSOLVER_STATUS_INVALID_VALUE, "%s", job->mistake);
    }
    for (Slot slot = 0; slot < SLOTS; slot++) {
        RETURN_IF_FAILED(job->matrices[slot].name ? check_shape(&job->matrices[slot]) : CUSOLVER_STATUS_SUCCESS);
    }
    return CUSOLVER_STATUS_SUCCESS;
}

size_t device_workspace_size(const Job *job) {
    return workspace_size_for(job->matrices[A].rows * job->matrices[A].columns);
}

/* OpenBLAS's complex gemv reads one stride past the end of a row, so each copy has a spare column. */
static const void *padded_copy(const Matrix *matrix) {
    const size_t size = region_of(matrix).size;
    return size ? memcpy(allocate(size + (matrix->leading + 1) * element_size(matrix->type)), matrix->start, size)
                : NULL;
}

static int solve_on_copies(const Job *job) {
    Job copy = *job;
    for (Slot slot = 0; slot < SLOTS; slot++) {
        copy.matrices[slot].start = padded_copy(&job->matrices[slot]);
    }
    const int info = job->solve(&copy);
    for (Slot slot = 0; slot < SLOTS; slot++) {
        const Matrix *matrix = &copy.matrices[slot];
        if (matrix->start && matrix->access == IS_WRITTEN) {
            memcpy((void *)job->matrices[slot].start, matrix->start, region_of(matrix).size);
        }
        free((void *)matrix->start);
    }
    return info;
}

static void compute_job(const void *arguments) {
    const Job *job = arguments;
    *job->info = solve_on_copies(job);
    const Matrix *result = &job->matrices[job->result];
    FOR_EACH_ELEMENT(result, row, column) {
        set_element(result, row, column, element_at(result, row, column) * job->scale);
    }
    for (Slot slot = 0; slot < SLOTS; slot++) {
        if (*job->info != 0 && job->matrices[slot].access == IS_WRITTEN) {
            poison_matrix(&job->matrices[slot]);
        }
    }
}

CudaEnum submit_job(cusolverDnHandle_t handle, Job *job, int *info) {
    job->routine.compute = compute_job;
    job->info = info;
    job->scale = wrongness();
    for (Slot slot = 0; slot < SLOTS; slot++) {
        add_region(&job->routine, region_of(&job->matrices[slot]));
    }
    add_region(&job->routine, job->pivots);
    add_region(&job->routine, (Region){"info", IS_WRITTEN, info, sizeof *info, sizeof *info});
    return submit_routine((const Handle *)handle, &job->routine, sizeof *job);
}

CudaEnum report_workspaces(Job job, CudaEnum compute_type, size_t *device_size, size_t *host_size) {
    RETURN_IF_FAILED(check_job(&job, compute_type));
    *device_size = device_workspace_size(&job);
    *host_size = HOST_WORKSPACE_SIZE;
    return CUSOLVER_STATUS_SUCCESS;
}

CudaEnum submit_generic(cusolverDnHandle_t handle, Job job, CudaEnum compute_type, Workspaces workspaces, int *info) {
    RETURN_IF_FAILED(check_job(&job, compute_type));
    RETURN_IF_FAILED(check_workspace_size(workspaces.device_size, device_workspace_size(&job)));
    RETURN_IF_FAILED(check_workspace_size(workspaces.host_size, HOST_WORKSPACE_SIZE));
    RETURN_IF_FAILED(check_host_memory(workspaces.host, "the second workspace"));
    memset(workspaces.host, POISON, HOST_WORKSPACE_SIZE);
    add_workspace(&job.routine, workspaces.device, workspaces.device_size);
    return submit_job(handle, &job, info);
}
