# The command line on the doubles of NVIDIA's libraries.

a_gradient_on_the_gpu_is_the_cpus() {
    local asked=(grad "$data/spirals.pb" --of 'probabilities[:,0]' --wrt @weights --feed 'points=[[0.1,0.4],[-0.6,0.2]]')
    succeeds "${asked[@]}" -o cpu.npz
    echo 'device: cuda' >gpu.yaml
    DOUBLE_LOG=log succeeds "${asked[@]}" --config gpu.yaml -o gpu.npz --profile
    lacks err 'on the CPU'
    holds log cuLaunchKernel cublasSgemmStridedBatched_64
    succeeds diff cpu.npz gpu.npz
}

loops_and_lists_run_on_the_gpu() {
    gives 'x:160' grad "$data/power_v2.pb" --wrt x --feed x=2,n=5 --order 2 --device cuda
}

blocks_of_rows_run_on_the_gpu() {
    product
    gives 'a:[[12,0],[0,18]],b:[4,9]' grad product --feed 'a=[2,3],b=3' --jacobian --device cuda
    gives 'a:[12,16,20]' grad product --feed 'a=2,b=[3,4,5]' --wrt a --jacobian --device cuda
    DOUBLE_LOG=log gives b:338350 grad product --each "a=[$(seq -s, 100)]" --feed b=3 --wrt b --reduce sum --device cuda
    (($(grep -c cuMemcpyDtoHAsync_v2 log) < 10))
}

a_counted_loop_does_not_wait_for_each_trip() {
    DOUBLE_LOG=log gives 'x:300' grad "$data/power_v2.pb" --wrt x --feed x=1,n=300 --device cuda
    (($(grep -c cuMemcpyDtoHAsync_v2 log) < 10))
}

a_cpu_run_touches_no_cuda() {
    cube
    DOUBLE_LOG=log gives y:8 run cube --feed 2
    [[ ! -e log ]]
}

a_gpu_that_cannot_be_used_is_refused_with_the_cause() {
    cube
    DOUBLE_DEVICES=0 refuses 'the driver finds no GPU' run cube --feed 2 --device cuda
    DOUBLE_DEVICES=2 refuses 'cuda:2 cannot be used: there is no such GPU' run cube --feed 2 --device cuda:2
    DOUBLE_DEVICES=2 gives y:8 run cube --feed 2 --device cuda:1
    DOUBLE_DRIVER_VERSION=11080 refuses 'too old: it runs CUDA 11.8' run cube --feed 2 --device cuda
    DOUBLE_MEMORY=1000000 refuses 'to spare' run cube --feed random:1000000 --device cuda
    refuses "'cuda:x' is not one of" run cube --feed 2 --device cuda:x
}

auto_says_which_device_it_took() {
    cube
    gives y:8 run cube --feed 2 --device auto
    holds err 'auto took cuda:0 (Test double)'
    DOUBLE_DEVICES=0 gives y:8 run cube --feed 2 --device auto
    holds err 'auto took the CPU: the driver finds no GPU'
    DOUBLE_LOG=log succeeds check cube cube --feed 2 --jobs 2 --device auto
    lines_in err 1 'auto took cuda:0'
    holds log cuLaunchKernel
}

auto_passes_over_a_gpu_that_cannot_compute() {
    cube
    GTAPE_CACHE=$PWD/cache DOUBLE_FAIL=nvrtcCompileProgram gives y:8 run cube --feed 2 --device auto
    holds err 'auto took the CPU: CUDA failed in nvrtcCompileProgram'
    DOUBLE_FAIL=cublasCreate_v2 gives y:8 run cube --feed 2 --device auto
    holds err 'auto took the CPU: CUDA failed in cublasCreate_v2'
}

a_check_never_passes_over_a_failure_of_the_gpu() {
    cube
    local launch
    for launch in 1 2 3 4 5 6; do
        DOUBLE_FAIL=cuLaunchKernel:$launch exits 2 check cube --device cuda
        holds err 'CUDA failed in cuLaunchKernel'
    done
}

a_small_gpu_recomputes_values() {
    sines 30
    succeeds grad sines --feed random:100000 -o cpu.npy
    DOUBLE_MEMORY=12000000 succeeds grad sines --feed random:100000 --device cuda -o gpu.npy
    succeeds diff cpu.npy gpu.npy
}

a_repeated_plan_is_replayed_as_a_graph() {
    DOUBLE_LOG=log succeeds grad "$data/spirals.pb" --of 'probabilities[:,0]' --wrt points --feed 'points=[[0.1,0.4]]' \
        --device cuda --repeat 9
    lines_in log 1 cuStreamBeginCapture_v2
    lines_in log 8 cuGraphLaunch
}

the_profile_shows_what_ran_on_the_cpu() {
    unary MatrixDeterminant
    gives y:6 run MatrixDeterminant --feed '[[2,0],[0,3]]' --device cuda --profile
    holds err 'y (MatrixDeterminant), on the CPU'
}

check_numerics_names_the_node_on_the_gpu() {
    unary Log
    exits 1 run Log --feed '[1,-1]' --device cuda --check-numerics
    holds err "'y'" Log
}

kernels_are_cached_and_a_damaged_cache_is_rebuilt() {
    cube
    export GTAPE_CACHE=$PWD/new/cache
    gives y:8 run cube --feed 2 --device cuda
    DOUBLE_LOG=warm gives y:27 run cube --feed 3 --device cuda
    lacks warm nvrtcCompileProgram
    local entry=(new/cache/*)
    overwrite "$entry" $(($(stat -c %s "$entry") - 900)) damage
    DOUBLE_LOG=damaged gives y:8 run cube --feed 2 --device cuda
    holds damaged nvrtcCompileProgram
    GTAPE_CACHE=$PWD/cube/below-a-file gives y:8 run cube --feed 2 --device cuda
}

# A failed clean-up only warns, and the functions that name errors cannot fail.
the_failure_of_any_call_is_reported() {
    local call asked
    { any_input x; node square MatMul 'x x'; node y Sin square; } >squared
    asked=(run squared --feed '[[1,2],[3,4]]' --device cuda --repeat 3)
    GTAPE_CACHE=$PWD/first DOUBLE_LOG=log succeeds "${asked[@]}"
    for call in $(sort -u log); do
        GTAPE_CACHE=$PWD/$([[ $call == nvrtc* ]] && echo "$call" || echo first) DOUBLE_FAIL=$call survives "${asked[@]}"
        grep -qE "CUDA failed in $call|to spare" err || complain "the failure of $call gave:" "$(<err)"
    done
    [[ $(grep -c cuMemAlloc_v2 log) == "$(grep -c cuMemFree_v2 log)" ]]
}

a_limit_is_taken_on_the_gpu() {
    { any_input x; node logarithm Log x; node y Exp logarithm; } >model
    echo '{"x": [1, 1]}' >expected.json
    succeeds grad model --feed '[0,2]' --device cuda -o got.json
    succeeds diff got.json expected.json --rtol 1e-7
}
