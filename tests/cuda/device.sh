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
    lines_in log 7 cuGraphLaunch
}

the_profile_shows_what_ran_on_the_cpu() {
    unary MatrixDeterminant
    gives y:6 run MatrixDeterminant --feed '[[2,0],[0,3]]' --device cuda --profile
    holds err 'y (MatrixDeterminant), on the CPU'
}

# agrees_with_cpu EXPRESSION FEEDS...: `log` and `err` are those of the run on the GPU.
function agrees_with_cpu {
    T=FLOAT inputs
    succeeds run inputs --of "$@" -o cpu.npy
    rm -f log
    DOUBLE_LOG=log succeeds run inputs --of "$@" --device cuda --profile -o gpu.npy
    gtape diff cpu.npy gpu.npy --rtol 1e-3 --atol 1e-4 >difference || complain "$(<difference)"
}

# Each line has a call, what the profile says without it, and an expression of x and z that needs it.
function library_calls {
    cat <<'END'
cudnnConvolutionForward|without cuDNN|Conv2D(reshape(x,[1,64,8,8]),reshape(z,[2,2,8,128]),strides=[1,1,1,1],padding='SAME')
cufftExecR2C|on the CPU, without cuFFT|abs(RFFT(x,[64]))
cusolverDnXgeqrf|on the CPU, without cuSOLVER|Qr(x)
cublasStrsm_v2|on the CPU, without cuBLAS|MatrixTriangularSolve(x + 40 * Diag(1 + 0 * x[0]),z)
cublasGemmStridedBatchedEx_64|without tensor cores|matmul(Cast(x,DstT=float16),Cast(z,DstT=float16))
END
}

a_library_call_that_is_wrong_or_fails_gives_way_to_gtapes_own_kernel() {
    local call remark expression feeds=(--feed x=random:64x64 --feed z=random:64x64)
    while IFS='|' read -r call remark expression; do
        agrees_with_cpu "$expression" "${feeds[@]}"
        lacks err 'without'
        lacks err warning
        holds log "$call"
        DOUBLE_WRONG=$call agrees_with_cpu "$expression" "${feeds[@]}"
        holds err "differs from gtape's own kernel" "$remark"
        DOUBLE_FAIL=$call agrees_with_cpu "$expression" "${feeds[@]}"
        holds err "gtape's own kernel serves instead" "CUDA failed in $call" "$remark"
    done < <(library_calls)
}

a_library_that_cannot_start_gives_way_too() {
    DOUBLE_FAIL=cusolverDnCreate agrees_with_cpu 'Qr(x)' --feed x=random:64x64
    holds err 'cuSOLVER cannot be used' 'on the CPU, without cuSOLVER'
}

# The doubles of cuDNN, cuFFT and cuSOLVER are those of CUDA 13.
an_old_card_gets_the_old_toolkit_and_does_without_the_rest() {
    local feeds=(--feed x=random:64x64 --feed z=random:64x64)
    CUDA_HOME=$PWD DOUBLE_ARCHITECTURE=70 agrees_with_cpu 'abs(RFFT(matmul(x,z),[64]))' "${feeds[@]}"
    holds err 'on the CPU, without cuFFT'
    lacks err warning
    holds log cublasSgemmStridedBatched_64
    DOUBLE_ARCHITECTURE=70 agrees_with_cpu "$(library_calls | grep cudnn | cut -d '|' -f 3)" "${feeds[@]}"
    holds err 'built for CUDA 13, and the toolkit is CUDA 12' 'without cuDNN'
    DOUBLE_ARCHITECTURE=35 refuses 'compute capability 3.5, is too old' run inputs "${feeds[@]}" --device cuda
}

a_card_newer_than_the_toolkit_gets_ptx() {
    cube
    GTAPE_CACHE=$PWD/cache DOUBLE_ARCHITECTURE=140 DOUBLE_LOG=log gives y:8 run cube --feed 2 --device cuda
    holds log nvrtcGetPTX
    lacks log nvrtcGetCUBIN
}

# TF32 rounds 1 + 2^-13 to 1.
tf32_is_used_only_when_asked() {
    local T=FLOAT
    { any_input x; node y MatMul 'x x'; } >squared
    local asked=(squared --feed '[[1.0001220703125]]' --device cuda)
    gives 'y:[[1.0002441]]' run "${asked[@]}"
    gives 'y:[[1]]' run "${asked[@]}" --tf32
    echo 'tf32: true' >tf32.yaml
    gives 'y:[[1]]' run "${asked[@]}" --config tf32.yaml
}

another_batch_size_compiles_nothing() {
    local asked=(grad "$data/spirals.pb" --of 'sum(probabilities[:,0])' --wrt points --device cuda)
    succeeds "${asked[@]}" --feed points=random:300x2
    DOUBLE_LOG=log succeeds "${asked[@]}" --feed points=random:340x2
    lacks log nvrtcCompileProgram
}

the_cache_drops_its_oldest_entries_and_no_other_file() {
    cube
    mkdir cache
    truncate -s 300M cache/{0000000000000001.cubin,0000000000000002.cubin,mine.cubin}
    touch -d '2 days ago' cache/{0000000000000002.cubin,mine.cubin}
    GTAPE_CACHE=$PWD/cache gives y:8 run cube --feed 2 --device cuda
    [[ -e cache/0000000000000001.cubin && ! -e cache/0000000000000002.cubin && -e cache/mine.cubin ]]
}

# recurrence TRIPS: h = tanh(h w), from h = x.
function recurrence {
    input x 4 8
    input w 8 8
    untyped inner_w Enter w "attr { key: 'frame_name' value { s: 'loop' } } attr { key: 'is_constant' value { b: true } }"
    node product MatMul 'now:1 inner_w'
    node squashed Tanh product
    counted_loop "$1" x squashed
}

a_loop_is_replayed_in_graphs_and_its_weights_gradient_is_one_product() {
    T=FLOAT recurrence 100 >model
    local asked=(grad model --of out --wrt x,w --feed x=random:4x8 --feed w=random:8x8:-0.7..0.7)
    succeeds "${asked[@]}" -o cpu.npz
    DOUBLE_LOG=once succeeds "${asked[@]}" --device cuda -o once.npz
    lines_in once 201 cublasSgemm
    DOUBLE_LOG=few succeeds "${asked[@]}" --device cuda --repeat 4 -o few.npz
    DOUBLE_LOG=many succeeds "${asked[@]}" --device cuda --repeat 6 -o many.npz
    [[ $(grep -c cuLaunchKernel few) == "$(grep -c cuLaunchKernel many)" ]]
    (($(grep -c cuGraphLaunch many) - $(grep -c cuGraphLaunch few) < 2 * 30))
    succeeds diff once.npz many.npz --rtol 0 --atol 0
    succeeds diff cpu.npz many.npz --rtol 1e-2 --atol 1e-5
}

a_result_comes_down_while_the_rest_is_computed() {
    inputs
    DOUBLE_LOG=log succeeds run inputs --let 'early=Cumsum(x,0)' --of early --of 'Cumsum(early + z,0)' \
        --feed x=random:100000 --feed z=random:100000 --device cuda --repeat 2 -o both.npz
    grep -E 'cuLaunchKernel|cuMemcpyDtoH' log | uniq | tail -n 4 | paste -sd ' ' >order
    holds order 'cuLaunchKernel cuMemcpyDtoHAsync_v2 cuLaunchKernel cuMemcpyDtoHAsync_v2'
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
    local entry=new/cache/$(ls -S new/cache | head -n 1)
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
