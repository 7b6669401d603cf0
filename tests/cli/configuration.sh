# The YAML configuration.

the_flag_comes_before_the_environment_and_that_before_the_local_file() {
    unary Round
    echo 'gradients: {Round: Identity}' >gtape.yaml
    echo 'gradients: {Round: Neg}' >environment.yaml
    echo 'gradients: {Round: Square}' >flag.yaml
    gives x:1 grad Round --feed 3
    holds err ./gtape.yaml
    export GTAPE_CONFIG=environment.yaml
    gives x:-1 grad Round --feed 3
    gives x:6 grad Round --feed 3 --config flag.yaml
    lacks err gtape.yaml
}

a_flag_wins_over_the_key_of_its_name() {
    echo 'max_iterations: 2' >gtape.yaml
    refuses max_iterations run "$data/power_v2.pb" --feed x=2,n=3
    gives y:8 run "$data/power_v2.pb" --feed x=2,n=3 --max-iterations 3
}

every_key_is_accepted() {
    T=FLOAT cube
    printf '%s\n' 'device: cpu  # the default' 'threads: 4' 'memory_limit: 8GiB' 'max_iterations: 1000000' 'seed: 0' \
        'precision: float64' 'tf32: false' 'check: {rtol: 1.0e-4, atol: 1.0e-7}' 'gradients:' >gtape.yaml
    gives y:68769820673 run cube --feed 4097
}

tf32_changes_nothing_on_the_cpu() {
    T=FLOAT
    { any_input x; node y MatMul 'x x'; } >squared
    gives 'y:[[4198401]]' run squared --feed '[[2049]]' --tf32
    gives 'x:[[4098]]' grad squared --feed '[[2049]]' --tf32
    echo 'tf32: true' >gtape.yaml
    gives 'y:[[4198401]]' run squared --feed '[[2049]]'
}

tf32_is_true_or_false() {
    cube
    refuses '--tf32 takes no value' run cube --feed 2 --tf32=false
    echo 'tf32: fast' >gtape.yaml
    refuses "line 1: tf32: 'fast' is not true or false" run cube --feed 2
    gives y:8 run cube --feed 2 --tf32
    echo 'tf32: [true]' >gtape.yaml
    refuses 'tf32 takes one value: true or false' run cube --feed 2
}

a_check_takes_tf32_only_as_a_key_of_the_configuration() {
    cube
    refuses 'does not take --tf32' check cube --tf32
    echo 'checks: [{model: cube, tf32: true}]' >suite.yaml
    refuses "there is no key 'tf32'" check suite.yaml
    echo 'tf32: true' >gtape.yaml
    succeeds check cube
}

a_fault_is_named_with_its_line() {
    cube
    for fault in 'treads: 2' 'threads: many' 'threads: [2]' 'seed: 2' 'check: {tol: 1}' 'gradients: {y: Unheard}' \
        'gradients: {y: null}' '- 1'; do
        printf 'seed: 1\n%s\n' "$fault" >faulty.yaml
        refuses 'faulty.yaml, line 2' grad cube --feed 2 --config faulty.yaml
    done
    echo 'gradients: {y: Identiy}' >typo.yaml
    refuses "did you mean 'Identity'" grad cube --feed 2 --config typo.yaml
    refuses missing.yaml grad cube --feed 2 --config missing.yaml
}

a_blank_that_yaml_does_not_take_is_named() {
    cube
    printf 'check:\n\trtol: 1\n' >gtape.yaml
    refuses 'indent with spaces' run cube --feed 2
    printf 'seed:\xC2\xA01\nthreads: 1\n' >gtape.yaml
    refuses 'no-break space' run cube --feed 2
}

a_rule_for_a_node_wins_over_one_for_its_op() {
    { input x; node first Round x; node second Round x; node y AddV2 'first second'; } >model
    echo 'gradients: {Round: Identity, second: Square}' >gtape.yaml
    gives x:7 grad model --feed 3
    gtape grad model | gives gradients/x:7 run - --feed x=3
}

a_rule_may_be_a_graph_beside_the_configuration() {
    unary Square
    mkdir rules
    { any_input x0; any_input y0; any_input dy0; node sum AddV2 'x0 y0'; node dx0 Mul 'sum dy0'; } >rules/rule.pbtxt
    echo 'gradients: {y: {graph: rule.pbtxt}}' >rules/gtape.yaml
    gives x:120 grad Square --feed 3 --grad-ys 10 --config rules/gtape.yaml
    gives y:120 grad Square --feed 3 --jvp 10 --config rules/gtape.yaml
}

forward_mode_refuses_a_rule_that_is_not_linear() {
    unary Identity
    { any_input dy0; node dx0 Square dy0; } >rule.pbtxt
    echo 'gradients: {y: {graph: rule.pbtxt}}' >gtape.yaml
    gives x:9 grad Identity --feed 1 --grad-ys 3
    refuses 'not linear' grad Identity --feed 1 --jvp 3
}

a_rule_with_a_constant_term_has_no_forward_mode() {
    { any_input x; any_input spread; node bent Identity x; node y Mul 'bent spread'; } >model
    { any_input x0; any_input dy0; node dx0 AddV2 'dy0 x0'; } >rule.pbtxt
    echo 'gradients: {bent: {graph: rule.pbtxt}}' >gtape.yaml
    gives 'x:[6,7,8]' grad model --wrt x --feed 'x=5,spread=[1,2,3]' --jacobian
    refuses 'not linear' grad model --wrt x --feed 'x=5,spread=[1,2,3]' --jvp 3
}

# branching_rule OP INPUTS: the rule gives twice dy0 where x0 is negative, and otherwise OP(INPUTS).
function branching_rule {
    any_input x0
    any_input dy0
    constant zero 0
    node positive Greater 'x0 zero'
    node x Switch 'x0 positive'
    node dy Switch 'dy0 positive'
    node twice AddV2 'dy dy'
    node other "$@"
    node dx0 Merge 'twice other'
}

a_constant_term_is_found_in_a_branch_or_a_loop_of_a_rule() {
    local feed='x=5,spread=[1,2,3]'
    { any_input x; any_input spread; node bent Identity x; node y Mul 'bent spread'; } >model
    echo 'gradients: {bent: {graph: rule.pbtxt}}' >gtape.yaml
    branching_rule AddV2 'dy:1 x:1' >rule.pbtxt
    gives 'x:[6,7,8]' grad model --wrt x --feed $feed --jacobian
    refuses 'not linear' grad model --wrt x --feed $feed --jvp 3
    branching_rule Neg x:1 >rule.pbtxt
    gives 'x:[-5,-5,-5]' grad model --wrt x --feed $feed --jacobian
    branching_rule Neg dy:1 >rule.pbtxt
    gives 'y:[-3,-6,-9]' grad model --wrt x --feed $feed --jvp 3
    { any_input dy0; counted_loop 2 dy0 again; node unit OnesLike now:1; node again AddV2 'now:1 unit'
      node dx0 Identity out; } >rule.pbtxt
    gives 'x:[3,4,5]' grad model --wrt x --feed $feed --jacobian
}

a_rule_for_neither_an_op_nor_a_node_is_an_error() {
    cube
    printf 'gradients:\n  Ceil: Identity\n  sqare: Mul\n' >gtape.yaml
    refuses "gtape.yaml, line 3: 'sqare' is neither an op nor a node of cube; did you mean 'Square' or 'square'?" \
        grad cube --feed 2
    for tensor in y unscaled:0; do
        echo "gradients: {'$tensor': Mul}" >gtape.yaml
        refuses "'$tensor' is neither" grad "$data/affine" --feed ones
    done
    echo 'gradients: {unscaled: AddV2}' >gtape.yaml
    gives dense/bias:10 grad "$data/affine" --feed ones --wrt dense/bias
}

a_rule_may_be_for_an_op_that_gtape_lacks() {
    cube
    untyped unread MyOwnOp x >>cube
    echo 'gradients: {DecodeJpeg: Identity, XlaCallModule: Identity, MyOwnOp: Identity}' >gtape.yaml
    gives x:12 grad cube --of y --feed 2
    holds err "'MyOwnOp' is not applied: gtape lacks that op"
}

a_rule_in_a_batch_needs_its_node_in_only_one_model() {
    cube
    unary Sin
    echo garbage >broken
    echo 'gradients: {square: Mul}' >gtape.yaml
    exits 0 check Sin cube
    exits 0 check Sin cube --shard 1/2
    lacks err square
    exits 2 check broken Sin cube --format jsonl
    lines_in out 2 '"pass"'
    exits 2 check Sin Sin --format jsonl
    lines_in out 2 "line 1: 'square' is neither"
}

null_leaves_a_key_at_its_default() {
    T=FLOAT cube
    for null in null Null NULL '~' ''; do
        printf "%s: $null\n" device threads memory_limit max_iterations seed precision tf32 check gradients >gtape.yaml
        succeeds run cube --feed 2
        holds out float32
        printf 'check:\n  atol: %s\n' "$null" >gtape.yaml
        gives x:12 grad cube --feed 2
    done
    echo 'treads: null' >gtape.yaml
    refuses "did you mean 'threads'" run cube --feed 2
    echo 'seed: "null"' >gtape.yaml
    refuses 'not a whole number' run cube --feed 2
}

a_limit_may_be_infinite_or_spelled_as_people_do() {
    for limit in .inf .Inf +.INF 2e6 2_000_000; do
        printf 'max_iterations: %s\nmemory_limit: .inf\n' $limit >gtape.yaml
        gives y:1 run "$data/power_v2.pb" --of y --feed x=1,n=1000001
    done
    for fault in 'threads: .inf' 'max_iterations: 1.5' 'max_iterations: .nan' 'check: {rtol: .inf}'; do
        echo "$fault" >gtape.yaml
        refuses 'line 1' run "$data/power_v2.pb" --feed x=1,n=1
    done
}

a_rule_for_a_node_that_takes_none_gets_a_warning() {
    { input x; counted_loop 2 x twice; node twice AddV2 'now:1 now:1'; } >model
    echo 'gradients: {out: Neg, twice: Sub}' >gtape.yaml
    succeeds grad model --feed 3
    holds err "the rule for 'out' is not applied: its op, Exit, takes none"
    lacks err "'twice'"
}

a_rule_for_a_function_needs_a_node_with_that_op() {
    {
        input x
        untyped called PartitionedCall x "attr { key: 'f' value { func { name: 'minus' } } }"
        echo "library { function {
                  signature { name: 'minus' input_arg { name: 'a' type: DT_$T } output_arg { name: 'b' type: DT_$T } }
                  node_def { name: 'n' op: 'Neg' input: 'a' } ret { key: 'b' value: 'n:y:0' } } }"
    } >model
    echo 'gradients: {minus: Identity}' >gtape.yaml
    refuses "'minus' is neither an op nor a node" grad model --feed 3
    untyped y minus called >>model
    gives x:-1 grad model --feed 3
    lacks err warning
    echo 'gradients: {called: Identity}' >gtape.yaml
    gives x:-1 grad model --feed 3
    lacks err warning
}

a_rule_for_a_default_holds_in_values_as_in_the_emitted_graph() {
    { input x; untyped y PlaceholderWithDefault x "attr { key: 'shape' value { shape {} } }"; } >model
    echo 'gradients: {y: Neg}' >gtape.yaml
    gtape grad model --of y | gives gradients/x:-1 run - --feed x=3
    gives x:-1 grad model --of y --feed 3
}

a_rule_for_a_node_in_a_loop_or_a_branch_is_applied_without_a_warning() {
    {
        input x
        integer one 1
        untyped branch If 'one x' "$(printf "attr { key: '%s_branch' value { func { name: 'minus' } } } " then else)"
        untyped loop While 'one x' "$(printf "attr { key: '%s' value { func { name: '%s' } } } " cond test body step)"
        local arguments="input_arg { name: 'i' type: DT_INT32 } input_arg { name: 'a' type: DT_$T }"
        echo "library { function {
                  signature { name: 'minus' input_arg { name: 'a' type: DT_$T } output_arg { name: 'b' type: DT_$T } }
                  node_def { name: 'n' op: 'Neg' input: 'a' } ret { key: 'b' value: 'n:y:0' } }
              function {
                  signature { name: 'test' $arguments output_arg { name: 'j' type: DT_INT32 } }
                  ret { key: 'j' value: 'i' } }
              function {
                  signature { name: 'step' $arguments output_arg { name: 'j' type: DT_INT32 }
                              output_arg { name: 'b' type: DT_$T } }
                  node_def { name: 'z' op: 'ZerosLike' input: 'i' } node_def { name: 'kept' op: 'Identity' input: 'a' }
                  ret { key: 'j' value: 'z:y:0' } ret { key: 'b' value: 'kept:output:0' } } }"
    } >model
    echo 'gradients: {n: Identity, loop/kept: Neg}' >gtape.yaml
    gives x:1 grad model --of branch --feed 3
    lacks err warning
    gives x:-1 grad model --of loop:1 --feed 3
    for key in loop/n ept; do
        echo "gradients: {$key: Neg}" >gtape.yaml
        refuses "'$key' is neither" grad model --of branch --feed 3
    done
    echo 'gradients: {While: Neg}' >gtape.yaml
    gives x:-1 grad model --of branch --feed 3
    holds err "the rule for 'While' is not applied"
}
