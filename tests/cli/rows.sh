# --each, --reduce and --check-numerics.

rows_are_stacked_or_added_up() {
    product
    gives a:[6,12,18],b:[1,4,9] grad product --each 'a=[1,2,3]' --feed b=3
    gives a:[2,40],b:[1,4] grad product --each 'a=[1,2],b=[1,10]'
    gives b:14 grad product --each 'a=[1,2,3]' --feed b=3 --wrt b --reduce sum
    gives y:[5,10] run product --each 'a=[[1,2],[3,4]]' --feed b=1 --reduce mean
    gives y:[9] run product --each 'a=[1,2,3]' --feed b=1 --shard 2/2
}

a_row_gets_a_batch_axis_and_its_gradient_does_not() {
    { input x -1 2; node y Square x; } >model
    gives 'y:[[[1,4]],[[9,16]]]' run model --each '[[1,2],[3,4]]'
    gives 'x:[[2,4],[6,8]]' grad model --each '[[1,2],[3,4]]'
    gives 'x:[[[2,0],[0,2]]]' grad model --each '[[1,2]]' --hessian
    refuses 'the rows of' run model --each '[[1,2,3]]'
}

rows_are_read_in_any_byte_order_and_layout() {
    unary Identity
    gives 'y:[[1,2,3],[4,5,6]]' run Identity --each "$data/big_endian_fortran.npy"
    gives 'y:[[4,5,6]]' run Identity --each "$data/big_endian_fortran.npy" --shard 2/2
}

rows_that_do_not_fit_are_refused() {
    product
    refuses 'as many' run product --each 'a=[1,2],b=[1]'
    refuses 'must have rows' run product --each a=1 --feed b=1
    refuses twice run product --each 'a=[1],a=[2]' --feed b=1
    refuses 'which tensor' run product --each '[1]'
    refuses --each run product --feed a=1,b=1 --reduce sum
    refuses --each run product --feed a=1,b=1 --shard 1/2
    refuses 'for values' grad product --each 'a=[1]' --emit graph
    refuses 'no rows' run product --each 'a=[1]' --feed b=1 --shard 2/2 --reduce mean
    gives y:[] run product --each 'a=[1]' --feed b=1 --shard 2/2
}

a_draw_follows_its_row_whatever_the_shard() {
    { input x; node size Shape x; T=INT32 node draw RandomUniform size "attr { key: 'dtype' value { type: DT_DOUBLE } }"; } >model
    gtape run model --each '[0,0,0,0]' -o whole.csv
    [[ $(sort -u whole.csv | wc -l) == 4 ]]
    gtape run model --each '[0,0,0,0]' --shard 2/2 --format csv | cmp - <(tail -2 whole.csv)
}

rows_and_results_may_be_larger_than_the_memory_limit() {
    T=FLOAT unary Neg
    gtape run Neg --feed random:600x10000 -o rows.npy
    gtape run Neg --feed rows.npy -o whole.npz
    succeeds run Neg --each rows.npy --memory-limit 1MiB -o stacked.npz
    cmp whole.npz stacked.npz
    [[ $(ls -A | grep -c gtape) == 0 ]]
}

# The numbers 1 to 200,000 take 1.5 MiB as a tensor, and add up to 20000100000.
rows_of_text_may_be_larger_than_the_memory_limit() {
    local file sum='--reduce sum --memory-limit 1MiB'
    unary Identity
    { echo x; seq 200000; } >rows.csv
    { echo '{"other": [1], "x": ['; seq -s '],[' 200000 | sed 's/.*/[&]/'; echo ']}'; } >rows.json
    gzip -k rows.csv rows.json
    iconv -t UTF-16 rows.csv >wide.csv
    gtape run Identity --feed rows.csv -o rows.npy
    gzip rows.npy
    mkdir spools
    export TMPDIR=spools
    for file in rows.csv rows.json rows.csv.gz rows.json.gz wide.csv rows.npy.gz; do
        gives 'y:[20000100000]' run Identity --each x=$file $sum
        cat $file | gives 'y:[15000050000]' run Identity --each x=- --shard 2/2 --repeat 2 $sum
    done
    [[ -z $(ls -A spools) ]]
    TMPDIR=missing gives 'y:[20000100000]' run Identity --each x=rows.csv.gz --reduce sum
    (ulimit -f 100 && refuses 'cannot keep a copy of rows.csv.gz in spools' run Identity --each x=rows.csv.gz $sum)
}

a_fault_in_the_last_row_stops_every_shard() {
    unary Identity
    printf '1,2\n3,4\n5,x\n' >rows.csv
    echo '[[1,2],[3,4],[5]]' >rows.json
    refuses "line 3: 'x' is not a number" run Identity --each rows.csv --shard 1/3
    refuses 'rows.json is ragged' run Identity --each rows.json --shard 1/3
}

a_result_that_is_not_finite_is_traced_to_its_beginning() {
    { input x 3; node log Log x; node y Mul 'log x'; } >model
    echo kept >result.json
    exits 1 run model --feed '[2,0,3]' --check-numerics -o result.json
    holds err "-inf began at [1] in the forward pass of node 'log' (Log), from Log(0)"
    holds result.json kept
    unary Sqrt
    exits 1 grad Sqrt --each '[[1,1],[4,0]]' --check-numerics
    holds err 'for row 1' "[1] in the backward pass of node 'y'"
    exits 1 run Sqrt --feed '[1,"nan"]' --check-numerics
    holds err "'x'" 'as it was given'
    exits 0 grad Sqrt --feed '[1,0]' --grad-ys '[1,0]' --check-numerics
}

a_cast_that_overflows_shows_its_operand() {
    { input x 2; echo "node { name: 'y' op: 'Cast' input: 'x' attr { key: 'SrcT' value { type: DT_DOUBLE } }
                              attr { key: 'DstT' value { type: DT_HALF } } }"; } >model
    exits 1 run model --feed '[1,70000]' --check-numerics
    holds err 'inf began at [1]' 'Cast(70000)'
}

a_number_is_traced_into_the_loop_that_overflowed() {
    for model in power_v1.pb power_v2.pb; do
        exits 1 run "$data/$model" --feed x=1e30,n=20 --check-numerics
        holds err '(Mul), from Mul('
    done
}
