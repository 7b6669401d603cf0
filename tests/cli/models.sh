# The kinds of model, and the names in them.

a_model_may_be_gzipped_piped_or_misnamed() {
    gzip -c "$data/calls.pb" >calls.txt
    gives y:16 run calls.txt --feed 2
    cat calls.txt | gives y:16 run - --feed 2
}

a_saved_model_opens_by_its_folder_or_its_file() {
    gives y:320 run "$data/affine" --feed '[5,7]'
    gives y:320 run "$data/affine/saved_model.pb" --feed '[5,7]' --tags serve
    refuses serve run "$data/affine" --feed '[5,7]' --tags train
    refuses steep run "$data/affine" --signature stepe
}

variables_go_by_their_names_and_their_checkpoint_paths() {
    gives 'kernel:[50,70],scale:32' grad "$data/affine" --feed '[5,7]' --wrt kernel,scale
    gives y:32 run "$data/affine" --feed 'x=[5,7],scale=1'
}

a_node_inside_a_function_goes_by_the_end_of_its_name() {
    gives unscaled:32 run "$data/affine" --feed '[5,7]' --of unscaled
    gives unscaled:10 grad "$data/affine" --feed '[5,7]' --wrt unscaled
}

a_name_that_fits_several_tensors_lists_them() {
    refuses PartitionedCall_1/product run "$data/calls.pb" --feed 2 --of product
}

a_saved_model_with_damaged_or_missing_variables_is_refused() {
    cp -r "$data/affine" .
    overwrite affine/variables/variables.data-00000-of-00001 0 'damaged, damaged'
    refuses variables run affine --feed '[5,7]'
    rm -r affine/variables
    refuses variables run affine --feed '[5,7]'
}

a_meta_graph_takes_the_checkpoint_beside_it_or_the_one_named() {
    gives w:12 grad "$data/checkpoint/model.meta" --feed 2
    gives w:20 grad "$data/checkpoint/model.meta" --feed 2 --checkpoint "$data/checkpoint/later"
    refuses missing grad "$data/checkpoint/model.meta" --feed 2 --checkpoint missing
}

without_a_checkpoint_variables_take_their_initial_values() {
    cp "$data/checkpoint/model.meta" .
    gives w:4 grad model.meta --feed 2
    holds err warning initial
}

calls_are_differentiated() {
    gives x:32 grad "$data/calls.pb" --feed 2
    gives x:48 grad "$data/calls.pb" --feed 2 --order 2
}

a_stored_custom_gradient_is_honoured() {
    gives x:100 grad "$data/affine" --signature steep --feed 3
}

a_lost_custom_gradient_is_a_warning_or_an_error() {
    gives x:6 grad "$data/lost_rule.pb" --feed 3
    holds err warning IdentityN lost
    refuses lost grad "$data/lost_rule.pb" --feed 3 --lost-gradients error
}

loops_of_both_encodings_are_differentiated() {
    for model in "$data"/power_v[12].pb; do
        gives x:32,outputs/y:16 grad "$model" --feed x=2,n=4 --with-outputs
        gives x:48 grad "$model" --feed x=2,n=4 --order 2
        gives x:0 grad "$model" --feed x=2,n=0
        gives y:320 grad "$model" --feed x=2,n=4 --jvp 10
        gtape grad "$model" | gives x:2 grad - --wrt x --feed x=0,n=2
    done
}

a_loop_stops_at_the_limit_on_its_trips() {
    gives y:1 run "$data/power_v2.pb" --feed x=1,n=10 --max-iterations 10
    refuses max_iterations run "$data/power_v2.pb" --feed x=1,n=11 --max-iterations 10
}

only_the_branch_taken_is_differentiated_in_both_encodings() {
    for model in "$data"/branch_v[12].pb; do
        gives x:0.25 grad "$model" --feed 4
        gives x:-6 grad "$model" --feed -3 --ieee
        gtape grad "$model" | gives gradients/x:-6 run - --feed x=-3
    done
}

an_unknown_op_matters_only_on_the_needed_path() {
    cube
    node other Unheard x >>cube
    gives x:12 grad cube --of y --feed 2
    refuses Unheard run cube --of other --feed 2
    succeeds info cube
    holds out Unheard
}

a_complex_variable_is_widened_with_the_rest() {
    local T=COMPLEX64 type="attr { key: 'dtype' value { type: DT_COMPLEX64 } }"
    {
        echo "node { name: 'v' op: 'VariableV2' $type }"
        echo "node { name: 'start' op: 'Const' $type
                     attr { key: 'value' value { tensor { dtype: DT_$T scomplex_val: [1, 2] } } } }"
        node v/Assign Assign 'v start'
        node y Square v
    } >model
    gives 'y:{re:-3,im:4}' run model --of y
    gives 'y:{re:-3,im:4}' run model --of y --precision float64
    gives 'y:{re:4,im:0}' run model --of y --precision float64 --feed v=2
    succeeds check model --of y --feed v=2
}

a_result_of_a_call_has_a_gradient_of_its_own() {
    {
        input x
        untyped call parts x
        node y AddN 'x call call:1 call:2'
        echo "library { function {
                  signature { name: 'parts' input_arg { name: 'a' type: DT_$T }
                              $(printf "output_arg { name: '%s' type: DT_$T } " same square minus) }
                  node_def { name: 's' op: 'Square' input: 'a' } node_def { name: 'n' op: 'Neg' input: 's:y:0' }
                  ret { key: 'same' value: 'a' } ret { key: 'square' value: 's:y:0' }
                  ret { key: 'minus' value: 'n:y:0' } } }"
    } >model
    gives x:2,call:1,call:1:1,call/s:0 grad model --feed 3 --wrt x,call,call:1,call/s
    gives x:1 grad model --feed 3 --stop-gradients call
    gives x:-4 grad model --feed 3 --stop-gradients call:1
    gtape grad model --wrt call:1 | gives gradients/call_1:1 run - --feed x=3
}

a_result_that_is_an_identity_has_a_gradient_of_its_own_too() {
    {
        input x
        untyped call parts x
        node y AddN 'call call:1 call:2'
        echo "library { function {
                  signature { name: 'parts' input_arg { name: 'a' type: DT_$T }
                              $(printf "output_arg { name: '%s' type: DT_$T } " first second square) }
                  node_def { name: 'i' op: 'Identity' input: 'a' } node_def { name: 's' op: 'Square' input: 'i:output:0' }
                  ret { key: 'first' value: 'i:output:0' } ret { key: 'second' value: 'i:output:0' }
                  ret { key: 'square' value: 's:y:0' } } }"
    } >model
    gives call:1,call:1:1,call/i:8 grad model --feed 3 --wrt call,call:1,call/i
    gives x:7 grad model --feed 3 --stop-gradients call:1
    gives x:1 grad model --feed 3 --of call/i --stop-gradients call
    succeeds check model --feed 3 --claim call=1
    gtape grad model --wrt call:1 | gives gradients/call_1:1 run - --feed x=3
}

a_reference_has_a_gradient_of_its_own() {
    {
        input v | sed s/Placeholder/VariableV2/
        constant five 5
        node alias RefIdentity v
        node v/read Identity v
        node other Identity v
        node square Square alias
        node y AddN 'square v/read v'
        node set Assign 'v five'
        node later AddN 'v/read other other set ^set'
        node early Neg v/read
        node reset Assign 'v early'
        node both AddV2 'v/read early ^reset'
    } >model
    gives v:8,alias:6,v/read:1 grad model --of y --feed v=3 --wrt v,alias,v/read
    gives v:2 grad model --of y --feed v=3 --wrt v --stop-gradients alias
    gives v/read:1,other:2,set:1 grad model --of later --feed v=3 --wrt v/read,other,set
    gtape grad model --of y --feed v=3 --wrt alias --emit graph | gives gradients/alias:6 run -
    refuses 'assigned between its readers' grad model --of both --feed v=3 --wrt v/read
}

a_stored_rule_on_a_node_that_is_taken_apart_counts_as_lost() {
    local op rule source
    for op in 'ResourceGather v zero' 'ReadVariableOp v' 'same x'; do
        read -r _ source _ <<<"$op"
        for rule in Clipped Neg PartitionedCall-7; do
            {
                input x 1
                integer zero 0
                input v 1 | sed s/Placeholder/VarHandleOp/
                untyped y "${op%% *}" "${op#* }" "attr { key: '_gradient_op_type' value { s: '$rule' } }"
                echo "library { function {
                  signature { name: 'same' input_arg { name: 'a' type: DT_$T } output_arg { name: 'b' type: DT_$T } }
                  ret { key: 'b' value: 'a' } } }"
            } >model
            set -- grad model --of y --feed 'x=[2],v=[3]' --wrt "$source"
            gives "$source:[1]" "$@" --lost-gradients warn
            if [[ $rule == PartitionedCall* ]]; then
                lacks err warning
            else
                holds err "node 'y'" "custom rule '$rule"
                refuses 'was lost' "$@" --lost-gradients error
                gtape "$@" --emit graph --lost-gradients warn |
                    gives "$source:[1]" grad - --of y --wrt "$source" --lost-gradients warn
            fi
        done
    done
}
