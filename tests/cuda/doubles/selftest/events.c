/* Events, and the order of work on two streams. */
#include "tests/cuda/doubles/selftest/selftest.h"

static CUstream side;
static CUevent event;

static void open_side_stream(void) {
    open_device();
    OK(cuStreamCreate(&side, NV_CU_STREAM_NON_BLOCKING));
    OK(cuEventCreate(&event, NV_CU_EVENT_DISABLE_TIMING));
}

static void order(CUstream earlier, CUstream later) {
    OK(cuEventRecord(event, earlier));
    OK(cuStreamWaitEvent(later, event, 0));
}

static void fill(unsigned char value, CUstream on) {
    OK(cuMemsetD8Async(device, value, 1, on));
}

static void fetch(CUstream on) {
    OK(cuMemcpyDtoHAsync_v2(host, device, 1, on));
}

static unsigned char fetched(void) {
    return *(unsigned char *)host;
}

START_TEST(only_what_a_record_depends_on_runs) {
    OK(cuStreamWaitEvent(side, event, 0));
    OK(cuEventSynchronize(event));
    fill(1, stream);
    order(stream, side);
    fill(2, stream);
    OK(cuEventRecord(event, stream));
    fill(3, stream);
    fetch(side);
    OK(cuStreamSynchronize(side));
    ck_assert_uint_eq(fetched(), 1);
    OK(cuEventSynchronize(event));
    fetch(side);
    OK(cuStreamSynchronize(side));
    ck_assert_uint_eq(fetched(), 2);
    REFUSED(cuMemFree_v2(device), CUDA_ERROR_ILLEGAL_STATE, "pending");
}

/* The side stream fetches after the first fill, and in a race with the second. */
static void race(void) {
    fill(1, stream);
    order(stream, side);
    fetch(side);
    fill(2, stream);
    order(side, stream);
    fill(4, stream);
}

START_TEST(a_race_goes_either_way) {
    const bool is_replayed = _i;
    begin_capture();
    race();
    CUgraphExec graph = end_capture();
    unsigned outcomes = 0;
    for (int round = 0; round < 32; round++) {
        if (is_replayed) {
            OK(cuGraphLaunch(graph, side));
            OK(cuGraphLaunch(graph, stream));
        } else {
            race();
        }
        OK(cuStreamSynchronize(stream));
        outcomes |= fetched();
    }
    ck_assert_uint_eq(outcomes, 1 | 2);
    OK(cuMemFree_v2(device));
}

START_TEST(a_fork_must_be_joined) {
    begin_capture();
    order(stream, side);
    order(side, stream);
    fetch(side);
    REFUSED(cuStreamEndCapture(stream, &(CUgraph){0}), CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "not joined");
    OK(cuStreamSynchronize(side));
}

START_TEST(an_event_stays_on_its_side_of_a_capture) {
    begin_capture();
    OK(cuStreamWaitEvent(stream, event, 0));
    OK(cuEventRecord(event, stream));
    end_capture();
    REFUSED(cuEventSynchronize(event), CUDA_ERROR_CAPTURED_EVENT, "inside a capture");
    REFUSED(cuStreamWaitEvent(side, event, 0), CUDA_ERROR_INVALID_VALUE, "inside a capture");
    OK(cuEventRecord(event, side));
    begin_capture();
    REFUSED(cuStreamWaitEvent(stream, event, 0), CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "outside the capture");
    REFUSED(cuStreamEndCapture(stream, &(CUgraph){0}), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "invalid");
}

void add_event_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, open_side_stream, NULL);
    tcase_add_test(tests, only_what_a_record_depends_on_runs);
    tcase_add_loop_test(tests, a_race_goes_either_way, 0, 2);
    tcase_add_test(tests, a_fork_must_be_joined);
    tcase_add_test(tests, an_event_stays_on_its_side_of_a_capture);
}
