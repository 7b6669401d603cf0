# The commands, and how their arguments are read.

the_version_has_two_numbers() {
    succeeds --version
    grep -qxE 'gtape [0-9]+\.[0-9]+' out
}

help_lists_the_commands_and_their_own_options() {
    succeeds --help
    holds out 'gtape grad' 'gtape run' 'gtape info' 'gtape ops'
    succeeds run --help
    holds out --feed
    lacks out --wrt
    gtape help run | cmp - out
}

every_option_of_grad_is_used_by_a_test() {
    succeeds grad --help
    for option in $(grep -oE '^  -[-a-z0-9]+' out); do
        grep -qE -- " $option( |=|$)" "$here"/*.sh || complain "no test uses $option"
    done
}

run_prints_each_output_with_its_type_and_shape() {
    cube
    succeeds run cube --feed 'x=[1,2]'
    printf 'y: float64 [2]\n[1, 8]\n' | cmp - out
    [[ ! -s err ]]
}

options_stand_anywhere_and_take_an_equals_sign() {
    cube
    gives x:12 grad --feed=x=2 cube --wrt=x
    gives x:12,square:2 grad cube --feed 2 --wrt 'x , square '
    cp cube ./-odd
    succeeds run --feed 2 -- -odd
    holds out 8
}

info_describes_a_saved_model() {
    succeeds info "$data/affine"
    holds out 'x  float32 [2]' dense/kernel 'not trainable' 'serving_default, steep'
    succeeds info "$data/affine" --format json
    holds out '"inputs"' '"outputs"' '"variables"' '"signatures": ["serving_default", "steep"]' '"unsupported": []'
}

info_lists_the_nodes_that_a_glob_matches_inside_functions_too() {
    succeeds info "$data/affine" --nodes '*unscaled'
    holds out /unscaled AddV2
    lacks out Sum
    gtape info --nodes '*unscaled' "$data/affine" | cmp - out
    gtape info --nodes='*unscaled' "$data/affine" | cmp - out
    gtape info --nodes "$data/affine" | grep Sum
}

ops_gives_each_op_once_with_its_kind() {
    succeeds ops
    holds out $'MatMul\tdifferentiable' $'Const\tconstant'
    sort -cu -k1,1 out
    (($(grep -cvP '^\w+\t(differentiable|constant|forward-only)$' out) == 0))
    (($(wc -l <out) >= 300 && $(grep -c differentiable out) >= 240))
}

a_typo_gets_a_near_name() {
    cube
    refuses "'grad'" gard cube
    refuses "'--feed'" grad cube --fed 2
    refuses "'square'" grad cube --feed 2 --wrt sqare
}

bad_usage_is_refused_with_its_cause() {
    cube
    refuses 'command is missing'
    refuses 'needs a MODEL' grad
    refuses "'extra' is one argument too many" grad cube extra
    refuses '--wrt takes NAMES' grad cube --wrt
    refuses '--wrt takes NAMES' grad cube --wrt --feed 2
    refuses '--name: the SCOPE is empty' grad cube --name ''
    refuses 'does not take --wrt' run cube --wrt x
    refuses '--ieee takes no value' grad cube --ieee=yes
    refuses 'empty item' grad cube --wrt x,,y
    refuses '--order' grad cube --order 0
    refuses 'not a whole number' grad cube --seed 1.5
    refuses 'error|zero|none' grad cube --unconnected maybe
    refuses 'exclude each other' grad cube --jacobian --hessian
}

repeat_and_profile_report_on_standard_error() {
    cube
    gives 'x:[3,12]' grad cube --feed '[1,2]' --repeat 3 --profile
    holds err '2 more took' backward
}

the_number_of_threads_leaves_elementwise_results_alone() {
    cube
    succeeds grad cube --feed random:300x1001 --threads 1 -o one.npy
    succeeds grad cube --feed random:300x1001 --threads 3 -o three.npy
    cmp one.npy three.npy
}

the_memory_limit_is_kept() {
    cube
    refuses memory_limit run cube --feed ones:1000x1000 --memory-limit 1MiB
    refuses 'not a size' run cube --feed 1 --memory-limit lots
}

values_are_recomputed_to_keep_the_memory_limit() {
    sines 200
    succeeds grad sines --feed random:8192 -o free.npy
    succeeds grad sines --feed random:8192 -o limited.npy --memory-limit 3MiB
    cmp free.npy limited.npy
    refuses 'of memory, and memory_limit is 128.0 KiB' grad sines --feed random:8192 --memory-limit 128KiB
    holds err 'the computation needs'
}

a_graph_of_thousands_of_nodes_is_written_whole() {
    local format
    sines 1000
    for format in pb pbtxt; do
        succeeds grad sines --emit graph -o "backward.$format"
        gives 'gradients/x:1' run "backward.$format" --feed x=0
    done
    lines_in backward.pbtxt 1 producer
}

a_missing_gpu_is_an_error_unless_the_device_is_auto() {
    cube
    export CUDA_VISIBLE_DEVICES=
    refuses cuda run cube --feed 2 --device cuda
    gives y:8 run cube --feed 2 --device auto
}

long_work_shows_progress_on_a_terminal_only() {
    cube
    local endless="timeout --foreground 2 ${program@Q} run cube --feed 2 --repeat 1000000000000"
    bash -c "$endless" 2>err &
    SHELL=$BASH script -qc "$endless" /dev/null >terminal
    wait
    holds terminal 'computing for 1 s, at run'
    [[ ! -s err ]]
}

a_terminal_gets_a_graph_as_text_and_no_binary_values() {
    cube
    SHELL=$BASH script -qc "${program@Q} grad cube; ${program@Q} run cube --feed 2 --format npy" /dev/null >terminal
    holds terminal 'name: "gradients/x"' 'the result is binary'
    lacks terminal NUMPY
}

dump_shows_the_graph_or_its_steps_beside_the_results() {
    cube
    gives 'x:12' grad cube --feed 2 --dump graph
    holds err 'Mul(' 'named "square"' return
    gives 'y:8' run cube --feed 2 --dump steps
    holds err map MUL
    succeeds grad cube --dump graph -o backward.pb
    holds err 'Placeholder(' return
    gives 'gradients/x:12' run backward.pb --feed 2
    refuses '--dump steps' grad cube --dump steps --emit graph
}
