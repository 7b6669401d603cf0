# gtape check on the GPU, where a worker takes one model after another.

# suite CHECK...: writes suite.yaml.
function suite {
    { echo checks:; printf -- '- %s\n' "$@"; } >suite.yaml
}

# opened TIMES: the log shows that the GPU was opened that often.
function opened {
    lines_in log "$1" cuInit
    lines_in log "$1" cuDevicePrimaryCtxRetain
}

# held_at_gate ARGUMENTS...: starts gtape as $parent, and returns once a worker is reading the feed `gate`, which the
# descriptor 3 writes to. It sets `workers`.
function held_at_gate {
    mkfifo gate
    DOUBLE_LOG=log "$program" "$@" >out 2>err &
    parent=$!
    exec 3>gate
    read -ra workers <"/proc/$parent/task/$parent/children" || true
}

# ends PROCESS
function ends {
    local try
    for try in {1..100}; do
        grep -qs '^State:.[^Z]' "/proc/$1/status" || return 0
        sleep 0.05
    done
    complain "the process $1 goes on"
}

GOOD='{model: cube, feed: 2}'
GATED='{model: cube, feed: {x: gate}}'

a_worker_opens_the_gpu_and_loads_each_kernel_once() {
    { any_input x; node y MatMul 'x x'; } >squared
    local asked=(--feed '[[1,2],[3,4]]' --require finite --device cuda)
    DOUBLE_LOG=single succeeds check squared "${asked[@]}"
    DOUBLE_LOG=log exits 2 check squared missing squared squared "${asked[@]}"
    holds out 'models: 3 passed, 0 failed, 1 with errors'
    opened 1
    lines_in log 1 cublasCreate_v2
    lines_in log "$(grep -c cuModuleLoadData single)" cuModuleLoadData
    (($(grep -c cuMemAlloc_v2 log) - $(grep -c cuMemFree_v2 log) == $(grep -c cuMemAlloc_v2 single) - $(grep -c cuMemFree_v2 single)))
    rm log
    DOUBLE_LOG=log succeeds check squared squared squared squared squared "${asked[@]}" --jobs 2
    opened 2
}

a_model_gets_what_it_would_get_in_a_worker_of_its_own() {
    cube
    local check checks=('{model: cube, claim: {x: 1}, seed: 5}' '{model: cube, claim: {x: 1}}' '{model: missing}'
        '{model: cube, claim: {x: 1}}' '{model: cube, feed: 2, memory_limit: 1MiB}' '{model: cube, feed: "random:140000", wrt: unheard}')
    for check in "${checks[@]}"; do
        suite "$check"
        gtape check suite.yaml --device cuda --format jsonl >>expected 2>>expected_notes || true
    done
    suite "${checks[@]}"
    DOUBLE_LOG=log exits 2 check suite.yaml --device cuda --format jsonl
    opened 1
    cmp out expected
    cmp err expected_notes
    lines_in err 3 'drawn at random'
    lacks err memory_limit
    [[ $(sed -n 1p out) != "$(sed -n 2p out)" ]]
}

a_model_with_other_threads_opens_the_gpu_again() {
    cube
    suite "$GOOD" "$GOOD" '{model: cube, feed: 2, threads: 3}' '{model: cube, feed: 2, threads: 3}'
    DOUBLE_LOG=log succeeds check suite.yaml --device cuda --threads 2
    opened 2
    lines_in log 1 cuDevicePrimaryCtxRelease_v2
}

a_timeout_holds_for_its_own_model_only() {
    cube
    succeeds check cube --feed 2 --device cuda
    suite "$GOOD" '{model: cube, feed: {x: never}, timeout: 0.1}' "$GOOD" '{model: cube, feed: 2, timeout: 1}' "$GATED"
    mkfifo never
    held_at_gate check suite.yaml --device cuda
    sleep 1.1
    echo 2 >&3
    exec 3>&-
    wait $parent || true
    holds out 'longer than --timeout 0.1' 'models: 4 passed, 0 failed, 1 with errors'
    opened 2
}

a_killed_worker_is_replaced() {
    cube
    suite "$GOOD" "$GATED" "$GOOD" "$GOOD"
    held_at_gate check suite.yaml --device cuda
    lacks "/proc/$parent/maps" libcuda
    holds "/proc/$workers/maps" libcuda
    kill -KILL "$workers"
    wait $parent || true
    holds out 'its process was killed' 'models: 3 passed, 0 failed, 1 with errors'
    opened 2
}

no_worker_outlives_its_parent() {
    cube
    suite "$GOOD" "$GOOD" "$GATED"
    held_at_gate check suite.yaml --device cuda --jobs 2
    ((${#workers[@]} == 2))
    kill -KILL $parent
    ends "${workers[0]}"
    ends "${workers[1]}"
}

a_worker_whose_gpu_failed_is_not_reused() {
    cube
    DOUBLE_LOG=single succeeds check cube --feed 2 --device cuda
    DOUBLE_FAIL=cuLaunchKernel:$(($(grep -c cuLaunchKernel single) + 1)) DOUBLE_LOG=log \
        exits 2 check cube cube cube --feed 2 --device cuda
    holds out 'CUDA failed in cuLaunchKernel' 'models: 2 passed, 0 failed, 1 with errors'
    opened 2
    rm log
    DOUBLE_FAIL=cuStreamSynchronize:$(grep -c cuStreamSynchronize single) DOUBLE_LOG=log \
        succeeds check cube cube --feed 2 --device cuda
    opened 2
}

a_model_that_runs_alone_has_no_idle_worker_beside_it() {
    cube
    suite '{model: cube, feed: {x: gate}, memory_limit: 12000}' "$GOOD" "$GOOD"
    held_at_gate check suite.yaml --device cuda --jobs 2
    rm gate
    mkfifo gate
    echo "[$(seq -s, 1000)]" >&3
    exec 3>&-
    exec 3>gate
    read -ra workers <"/proc/$parent/task/$parent/children" || true
    ((${#workers[@]} == 1))
    echo 2 >&3
    exec 3>&-
    wait $parent
    holds out 'models: 3 passed'
}

a_file_that_changed_under_one_model_spoils_no_other() {
    cube
    gtape run cube --feed random:300000 -o large.npy
    suite "$GOOD" '{model: cube, feed: [x=large.npy, square=gate]}' "$GOOD"
    held_at_gate check suite.yaml --device cuda
    truncate -s 0 large.npy
    echo '[' >&3
    exec 3>&-
    wait $parent || true
    holds out 'large.npy changed' 'models: 2 passed, 0 failed, 1 with errors'
}
