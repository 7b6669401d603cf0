/* Capture and graphs. */
#include "tests/cuda/doubles/selftest/selftest.h"

#include <math.h>
#include <pthread.h>

START_TEST(captured_work_runs_only_when_the_graph_does) {
    begin_capture();
    OK(cuMemsetD8Async(device, 0, BUFFER_SIZE, stream));
    CUgraphExec graph = end_capture();
    download();
    ck_assert(isnan(host[0]));
    OK(cuGraphLaunch(graph, stream));
    OK(cuGraphExecDestroy(graph));
    download();
    ck_assert(host[0] == 0);
    REFUSED(cuGraphLaunch(graph, stream), CUDA_ERROR_INVALID_HANDLE, "destroyed");
}

START_TEST(a_graph_cannot_outlive_its_memory) {
    begin_capture();
    OK(cuMemsetD8Async(device, 0, BUFFER_SIZE, stream));
    CUgraphExec graph = end_capture();
    OK(cuMemFree_v2(device));
    OK(cuMemAlloc_v2(&device, BUFFER_SIZE));
    REFUSED(cuGraphLaunch(graph, stream), CUDA_ERROR_INVALID_VALUE, "live allocation");
}

enum { UNSAFE_CALLS = 7 };

static CudaEnum make_unsafe_call(int index) {
    switch (index) {
    case 0:
        return cuStreamSynchronize(stream);
    case 1:
        return cuMemAlloc_v2(&device, 1);
    case 2:
        return cuMemFree_v2(device);
    case 3:
        return cuMemHostAlloc((void **)&host, 1, 0);
    case 4:
        return cuMemFreeHost(host);
    case 5:
        return cuModuleLoadData(&(CUmodule){0}, "");
    default:
        return cuMemsetD8Async(device, 0, 1, NULL);
    }
}

START_TEST(an_unsafe_call_invalidates_the_capture) {
    begin_capture();
    REFUSED(make_unsafe_call(_i), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "capture");
    REFUSED(cuMemsetD8Async(device, 0, 1, stream), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "invalid");
    CUgraph graph;
    REFUSED(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "invalid");
    ck_assert_ptr_null(graph);
    download();
}

static void *end_capture_elsewhere(void *unused) {
    OK(cuCtxSetCurrent(context));
    OK(cuMemAlloc_v2(&device, 1));
    REFUSED(cuStreamEndCapture(stream, &(CUgraph){0}), CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread");
    return NULL;
}

START_TEST(a_capture_begins_and_ends_once_on_one_thread) {
    REFUSED(cuStreamEndCapture(stream, &(CUgraph){0}), CUDA_ERROR_ILLEGAL_STATE, "not being captured");
    begin_capture();
    REFUSED(cuStreamBeginCapture_v2(stream, NV_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), CUDA_ERROR_ILLEGAL_STATE,
            "already");
    REFUSED(cuStreamDestroy_v2(stream), CUDA_ERROR_ILLEGAL_STATE, "being captured");
    pthread_t thread;
    OK(pthread_create(&thread, NULL, end_capture_elsewhere, NULL));
    OK(pthread_join(thread, NULL));
    end_capture();
}

void add_capture_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, open_device, NULL);
    tcase_add_test(tests, captured_work_runs_only_when_the_graph_does);
    tcase_add_test(tests, a_graph_cannot_outlive_its_memory);
    tcase_add_loop_test(tests, an_unsafe_call_invalidates_the_capture, 0, UNSAFE_CALLS);
    tcase_add_test(tests, a_capture_begins_and_ends_once_on_one_thread);
}
