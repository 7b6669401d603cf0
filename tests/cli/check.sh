# gtape check on one model.

a_sound_model_passes_on_drawn_inputs() {
    exits 0 check "$data/spirals.pb" "$data/affine" "$data/calls.pb" "$data/branch_v1.pb" "$data/power_v2.pb" --order 2
    holds out 'models: 5 passed, 0 failed'
}

drawn_inputs_keep_to_the_domain_of_the_model() {
    unary Log
    unary Acosh
    exits 0 check Log Acosh
}

each_drawn_input_has_a_range_of_its_own() {
    { input a 5; input b 5; node first Acosh a; node second Asin b; node y AddV2 'first second'; } >two_domains
    { input x 5; node negated Neg x; node y Log negated; } >negative
    exits 0 check two_domains negative
    { input p 5; input x 5; node log Log p; node wrong Abs x; node y Mul 'log wrong'; } >model
    echo 'gradients: {wrong: Identity}' >gtape.yaml
    exits 1 check model
    holds out "the culprit is node 'wrong'"
    rm gtape.yaml
    { input x 5; node square Square x; node negated Neg square; node y Log negated; } >model
    exits 1 check model
    holds err --feed
}

a_masked_logit_is_no_fault_and_hides_none() {
    { input x 3; input mask 3; node sine Sin x; node logits AddV2 'sine mask'; node y LogSoftmax logits; } >model
    echo 'gradients: {sine: Identity}' >wrong.yaml
    for mask in '"-inf"' -3e38 -1e9; do
        exits 0 check model --wrt x --feed "mask=[0,$mask,0]" --require numeric,nonzero
        exits 1 check model --wrt x --feed "mask=[0,$mask,0]" --config wrong.yaml
        holds out "the culprit is node 'sine'"
        gtape grad model --wrt x --feed "x=[1,2,3],mask=[0,$mask,0]" -o claim.npz
        exits 0 check model --feed "x=[1,2,3],mask=[0,$mask,0]" --claim claim.npz
    done
    unary Log
    exits 1 check Log --feed '[1,0]'
}

a_fine_staircase_over_many_elements_is_no_fault() {
    { input x 20000; constant levels 8388607; node scaled Mul 'x levels'; node y Round scaled; } >model
    exits 0 check model
}

a_large_output_hides_no_gradient_of_zero() {
    { input x 4; constant large 1e7; node wrong Sin x; node y AddV2 'wrong large'; } >model
    echo 'gradients: {wrong: Floor}' >gtape.yaml
    exits 1 check model
    holds out "the culprit is node 'wrong'"
}

a_custom_gradient_may_stand_for_a_function_that_stops_its_own() {
    { input x 4; node held StopGradient x; node result Sin held; identity_n custom result x; node y Exp custom; } >model
    { any_input x1; any_input dy0; node slope Cos x1; node dx0 ZerosLike dy0; node dx1 Mul 'dy0 slope'; } >rule
    echo 'gradients: {custom: {graph: rule}}' >gtape.yaml
    exits 0 check model
    sed -i s/Cos/Sin/ rule
    exits 1 check model
}

a_custom_gradient_whose_arguments_follow_from_one_another_is_judged_rightly() {
    { input x 4; node a Sin x; node result Mul 'a x'; identity_n custom result a x; node y Exp custom; } >model
    { any_input x1; any_input x2; any_input dy0; node dx0 ZerosLike dy0; node dx1 Mul 'dy0 x2'; node dx2 Mul 'dy0 x1'; } >rule
    echo 'gradients: {custom: {graph: rule}, y: Identity}' >gtape.yaml
    exits 1 check model
    holds out "the culprit is node 'y'"
    { input x 4; input c 4; node a Mul 'x c'; node result Mul 'a c'; identity_n custom result a c; node y Exp custom; } >model
    sed -i "s/'dy0', 'x2'/'dy0', 'x1'/" rule
    echo 'gradients: {custom: {graph: rule}}' >gtape.yaml
    exits 1 check model --wrt x
    holds out "the culprit is node 'custom'"
}

a_rule_that_clips_only_large_gradients_is_named() {
    { input x 4; node clipped Identity x; constant large 100; node y Mul 'clipped large'; } >model
    { any_input dy0; constant bound 5; node dx0 Minimum 'dy0 bound'; } >rule
    echo 'gradients: {clipped: {graph: rule}}' >gtape.yaml
    exits 1 check model
    holds out "the culprit is node 'clipped'"
}

a_rule_that_is_wrong_only_at_second_order_is_named() {
    { input x 4; node result Sin x; node slope Cos x; identity_n custom result slope x; node y Exp custom; } >model
    { any_input x1; any_input dy0; node dx0 ZerosLike dy0; node dx1 ZerosLike dy0; node dx2 Mul 'dy0 x1'; } >rule
    echo 'gradients: {custom: {graph: rule}, slope: Sin}' >gtape.yaml
    exits 0 check model
    exits 1 check model --order 2
    holds out 'order 2' "the culprit is node 'slope'"
}

a_wrong_rule_is_named_with_an_element_and_both_numbers() {
    { input x 3; node first Sin x; node wrong Square first; node y Tanh wrong; } >model
    echo 'gradients: {wrong: Identity, y: Tanh}' >gtape.yaml
    exits 1 check model --format jsonl
    holds out '"wrt": "x"' '"status": "fail"' '"culprit": "wrong"' '"index": [' '"expected": ' '"got": '
}

a_wrong_rule_inside_a_loop_is_named() {
    echo 'gradients: {Mul: AddV2}' >gtape.yaml
    for model in power_v1.pb power_v2.pb; do
        exits 1 check "$data/$model" --feed x=1.5,n=4 --format jsonl
        grep -qi '"culprit": "while/mul' out || complain "$(<out)"
    done
}

kinks_jumps_and_stopped_values_pass() {
    for op in Relu Abs Floor Sign; do
        unary $op
        exits 0 check $op --feed '[0,1,-2,0,0]'
    done
    { any_input x; node held StopGradient x; node y Mul 'held x'; } >stopped
    { any_input x; node held StopGradient x; node zero Sub 'x held'; node y Relu zero; } >always_at_a_kink
    exits 0 check stopped --order 2
    exits 0 check always_at_a_kink
}

a_step_that_is_rounded_away_is_no_fault() {
    { input x 4; constant large 1e12; node sum AddV2 'x large'; node y Sub 'sum large'; } >model
    exits 0 check model --feed '[1,2,3,4]'
}

a_nan_fails_with_the_node_that_made_it() {
    { input x 2; node root Sqrt x; node y Exp root; } >model
    exits 1 check model --feed '[4,-1]' --format jsonl
    holds out '"culprit": "root"' '"index": [1]' 'Sqrt(-1)'
}

a_pass_by_the_zero_rule_gets_a_warning() {
    { input x 2; node root Sqrt x; constant zero 0; node y Mul 'root zero'; } >model
    exits 0 check model --feed '[4,0]'
    holds err "'root'" --ieee
    exits 1 check model --feed '[4,0]' --ieee
}

requirements_find_dead_and_cut_paths() {
    { input a; input b; input c; node held StopGradient b; node dead Floor c; node sum AddV2 'a held'; node y AddV2 'sum dead'; } >model
    exits 0 check model
    exits 1 check model --require connected --wrt a,b
    holds out "fail   model  b: a node cuts its path to the outputs; the culprit is node 'held'" 'pass   model  a'
    exits 1 check model --require nonzero --wrt a,c
    holds out 'fail   model  c' 'pass   model  a'
    exits 2 check model --wrt b
    holds err "'held'" '--require connected'
    refuses "'numerik'" check model --require numerik
}

a_claim_is_held_to_each_element() {
    cube
    exits 0 check cube --feed '[1,2,1000]' --claim 'x=[3,12,3e6]'
    exits 1 check cube --feed '[1,2,1000]' --claim 'x=[3,13,3e6]'
    holds out 'at [1] it is 13, and should be 12'
    exits 0 check cube --feed '[1,2]' --claim 'x=[6,0]' --grad-ys '[2,0]'
    exits 1 check cube --feed '[1,2]' --claim x=square
    exits 1 check cube --feed '[1,2]' --claim 'x=[3,"nan"]'
    exits 2 check cube --feed '[1,2]' --claim x=sqare
    holds err "did you mean 'square'"
    gtape grad cube --feed '[1,2]' -o saved.npz
    exits 0 check cube --feed '[1,2]' --claim saved.npz
    lacks err drawn
    exits 1 check cube --claim 'x=[3,12,27]'
    holds err 'x had to be drawn'
}

a_claim_may_take_either_side_of_a_kink() {
    unary Relu
    exits 0 check Relu --feed '[0,0,2]' --claim 'x=[1,0.5,1]'
    exits 1 check Relu --feed '[0,0,2]' --claim 'x=[1,2,1]'
}

a_claim_is_judged_even_where_the_model_has_a_wrong_rule() {
    cube
    echo 'gradients: {square: AddV2}' >gtape.yaml
    exits 0 check cube --feed '[3,2]' --claim 'x=[27,12]'
    exits 1 check cube --feed '[3,2]' --claim 'x=[15,8]'
}

tolerances_come_from_flags_and_the_configuration() {
    cube
    echo 'check: {rtol: 0.1}' >loose.yaml
    exits 0 check cube --feed 2 --claim x=12.5 --config loose.yaml
    exits 1 check cube --feed 2 --claim x=12.5 --config loose.yaml --rtol 0.01
    refuses --atol check cube --atol -1
}

names_stay_text_in_every_report() {
    { any_input x; node y Square x; } >$'a<&"\e[2J\xff.pb'
    exits 0 check a*.pb --format junit
    holds out 'name="a&#60;&#38;&#34;\x1b[2J\xff.pb"'
    exits 0 check a*.pb --format jsonl
    holds out '"a<&\"\u001b[2J\u00ff.pb"'
    exits 0 check a*.pb
    holds out 'a<&"\x1b[2J\xff.pb'
}
