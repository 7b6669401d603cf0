# gtape check on one model, and gtape diff.

a_sound_model_passes_on_drawn_inputs() {
    exits 0 check "$data/spirals.pb" "$data/affine" "$data/calls.pb" "$data/branch_v1.pb" "$data/power_v2.pb" --order 2
    holds out 'models: 5 passed, 0 failed'
    lacks out 'say nothing'
}

drawn_inputs_keep_to_the_domain_of_the_model() {
    unary Log
    unary Acosh
    exits 0 check Log Acosh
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
    lacks out 'say nothing'
    exits 0 check always_at_a_kink
    holds out 'say nothing'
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

diff_names_the_keys_that_differ() {
    echo '{"a": [1, 2], "b": 3, "c": [1]}' >first.json
    echo '{"a": [1.00001, 2], "b": 4, "c": [[1]], "d": 0}' >second.json
    exits 1 diff first.json second.json
    holds out 'b: 1 of 1 elements differ' 'c: the shapes are [1] and [1,1]' 'd: only in second.json'
    lacks out a:
    exits 1 diff first.json second.json --rtol 0
    holds out a:
    exits 0 diff first.json first.json
    refuses missing.npz diff first.json missing.npz
    refuses 'two files' diff first.json
}

diff_compares_across_types_and_formats_and_fails_on_a_nan() {
    T=FLOAT cube
    gtape run cube --feed '[0.1,"inf"]' -o narrow.npy
    gtape run cube --feed '[0.1,"inf"]' -o wide.csv --precision float64
    gtape run cube --feed '[[0.1],["inf"]]' -o column.npz
    gtape run cube --feed '["nan"]' -o nan.npz
    exits 0 diff narrow.npy wide.csv
    exits 0 diff column.npz wide.csv
    exits 1 diff nan.npz nan.npz
}
