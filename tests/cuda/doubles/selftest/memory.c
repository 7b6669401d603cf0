/* Allocations, copies and the queue. */
#include "tests/cuda/doubles/selftest/selftest.h"

#include <math.h>
#include <signal.h>
#include <sys/resource.h>

START_TEST(the_host_cannot_read_device_memory) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    const bool has_been_used = _i;
    if (has_been_used) {
        upload();
    }
    host[0] = *(volatile const float *)device; // NOLINT(performance-no-int-to-ptr): the mistake under test
}

START_TEST(fresh_memory_is_aligned_and_poisoned) {
    host[0] = host[BUFFER_FLOATS - 1] = 0;
    download();
    ck_assert(isnan(host[0]) && isnan(host[BUFFER_FLOATS - 1]));
    OK(cuMemAlloc_v2(&device, 3));
    ck_assert_uint_eq(device % 256, 0);
}

START_TEST(copies_happen_at_the_synchronisation) {
    host[0] = 1;
    host[1] = 0;
    OK(cuMemcpyHtoDAsync_v2(device, host, 4, stream));
    OK(cuMemcpyDtoDAsync_v2(device + 4, device, 4, stream));
    OK(cuMemcpyDtoHAsync_v2(host + 1, device + 4, 4, stream));
    host[0] = 2;
    ck_assert(host[1] == 0);
    OK(cuStreamSynchronize(stream));
    ck_assert(host[1] == 2);
}

START_TEST(copies_stay_inside_live_allocations) {
    float pageable = 0;
    REFUSED(cuMemcpyHtoDAsync_v2(device, &pageable, 4, stream), CUDA_ERROR_INVALID_VALUE, "cuMemHostAlloc");
    REFUSED(cuMemcpyDtoHAsync_v2(&pageable, device, 4, stream), CUDA_ERROR_INVALID_VALUE, "cuMemHostAlloc");
    REFUSED(cuMemcpyHtoDAsync_v2(device + 1, host, BUFFER_SIZE, stream), CUDA_ERROR_INVALID_VALUE, "target");
    REFUSED(cuMemcpyDtoDAsync_v2(device, device + 4, 8, stream), CUDA_ERROR_INVALID_VALUE, "overlap");
    REFUSED(cuMemsetD8Async(device, 0, BUFFER_SIZE + 1, stream), CUDA_ERROR_INVALID_VALUE, "fill");
    REFUSED(cuMemFree_v2(device + 256), CUDA_ERROR_INVALID_VALUE, "not a live allocation");
    OK(cuMemFree_v2(device));
    REFUSED(cuMemFree_v2(device), CUDA_ERROR_INVALID_VALUE, "not a live allocation");
    REFUSED(cuMemcpyDtoHAsync_v2(host, device, 4, stream), CUDA_ERROR_INVALID_VALUE, "source");
    host[-1] = 0;
    REFUSED(cuMemFreeHost(host), CUDA_ERROR_INVALID_VALUE, "wrote outside");
}

START_TEST(nothing_is_destroyed_while_work_is_pending) {
    OK(cuMemsetD8Async(device, 0, 1, stream));
    REFUSED(cuMemFree_v2(device), CUDA_ERROR_ILLEGAL_STATE, "pending");
    REFUSED(cuMemFreeHost(host), CUDA_ERROR_ILLEGAL_STATE, "pending");
    REFUSED(cuStreamDestroy_v2(stream), CUDA_ERROR_ILLEGAL_STATE, "pending");
    OK(cuStreamSynchronize(stream));
    OK(cuMemFree_v2(device));
    OK(cuMemFreeHost(host));
    OK(cuStreamDestroy_v2(stream));
}

void add_memory_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, open_device, NULL);
    tcase_add_loop_test_raise_signal(tests, the_host_cannot_read_device_memory, SIGSEGV, 0, 2);
    tcase_add_test(tests, fresh_memory_is_aligned_and_poisoned);
    tcase_add_test(tests, copies_happen_at_the_synchronisation);
    tcase_add_test(tests, copies_stay_inside_live_allocations);
    tcase_add_test(tests, nothing_is_destroyed_while_work_is_pending);
}
