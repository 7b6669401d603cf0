# Well-formed graphs that no TensorFlow would write.

lists_nested_without_end_do_not_exhaust_the_stack() {
    local of_lists="attr { key: 'element_dtype' value { type: DT_VARIANT } }"
    {
        counted_loop 100000 empty pushed
        untyped empty EmptyTensorList 'any any' "$of_lists"
        untyped fresh EmptyTensorList 'inner_any inner_any' "$of_lists"
        untyped pushed TensorListPushBack 'fresh now:1'
        untyped length TensorListLength out
        untyped zeros ZerosLike out
        untyped zeros_length TensorListLength zeros
        untyped sum AddN 'out out'
        untyped sum_length TensorListLength sum
    } >model
    ulimit -s 1024
    gives length:1 run model --of length
    refuses 'nested deeper' run model --of zeros_length
    refuses 'nested deeper' run model --of sum_length
}

a_control_input_is_no_result_of_a_loop() {
    { counted_loop 2 x twice; input x; node twice AddV2 'now:1 now:1'; } >model
    gives out:4 run model --of out --feed x=1
    sed -i "s/'inner_x', 'next'/'inner_x', '^next'/" model
    refuses 'a control input stands' run model --of out --feed x=1
}

an_initializer_cannot_read_its_own_variable() {
    {
        echo "node { name: 'v' op: 'VariableV2' attr { key: 'dtype' value { type: DT_DOUBLE } } }"
        node v/Assign Assign 'v v'
        node y Neg v
    } >model
    refuses 'in a cycle' run model --of y
}

an_output_number_past_the_limit_is_refused_inside_a_function() {
    for number in 2147483648 4294967295 99999999999999999999; do
        {
            input x
            untyped y f x
            echo "library { function { signature { name: 'f' input_arg { name: 'a' } output_arg { name: 'b' } }
                  node_def { name: 'n' op: 'Neg' input: 'a' } ret { key: 'b' value: 'n:y:$number' } } }"
        } >model
        refuses "there is no 'n:" run model --of y --feed x=1
    done
}

a_window_far_larger_than_its_input_takes_all_of_it() {
    local size=2147483647
    {
        echo "node { name: 'x' op: 'Const' attr { key: 'dtype' value { type: DT_DOUBLE } }
              attr { key: 'value' value { tensor { dtype: DT_DOUBLE double_val: [1, 2, 6] tensor_shape {
                  dim { size: 1 } dim { size: 1 } dim { size: 3 } dim { size: 1 } dim { size: 1 } } } } } }"
        node y AvgPool3D x "attr { key: 'ksize' value { list { i: [1, $size, $size, $size, 1] } } }
                            attr { key: 'strides' value { list { i: [1, 1, 1, 1, 1] } } }
                            attr { key: 'padding' value { s: 'SAME' } }"
    } >model
    gives 'y:[[[[[3]],[[3]],[[3]]]]]' run model --of y
}

an_empty_result_cannot_fill_a_disk() {
    unary Identity
    gives 'y:[[],[]]' run Identity --feed x=zeros:2x0
    refuses "the JSON for 'y'" run Identity --feed x=zeros:2000000000x20000000x0 --format json
}
