# Feeds, formats, and the file that -o names.

literals_are_numbers_lists_and_booleans() {
    unary Identity
    gives y:-0.5 run Identity --feed x=-.5
    gives 'y:[[1,2],[3,4]]' run Identity --feed 'x=[[1, 2], [3, 4]]'
    gives 'y:[]' run Identity --feed 'x=[]'
    T=BOOL unary Identity
    gives 'y:[true,false]' run Identity --feed '[true,False]'
}

a_feed_cuts_the_graph() {
    product
    gives y:35 run product --feed square=7,b=5
}

zeros_and_ones_take_the_shape_of_the_input_or_their_own() {
    { input x -1 2; node y Neg x; } >model
    gives 'y:[[-1,-1]]' run model --feed ones
    gives 'y:[[0,0],[0,0]]' run model --feed x=zeros:2x2
    refuses 'not of the form' run model --feed ones:two
}

random_feeds_follow_the_seed_and_not_the_name() {
    unary Identity
    { any_input other; node y Identity other; } >renamed
    gtape run Identity --feed random:9 --seed 1 -o first.npy
    gtape run renamed --feed random:9 --seed 1 | cmp - <(gtape run Identity --feed first.npy)
    gtape run Identity --feed random:9 --seed 2 -o second.npy
    [[ $(cksum <first.npy) != "$(cksum <second.npy)" ]]
}

random_integers_reach_both_ends_of_their_range() {
    T=INT32 unary Identity
    succeeds run Identity --feed random:2000:-3..4
    holds out 'from -3 to 4' ...
}

a_lossy_conversion_to_an_integer_is_an_error() {
    T=INT8 unary Identity
    gives y:3 run Identity --feed 3.0
    refuses 'int8 cannot hold 3.5' run Identity --feed 3.5
    refuses 'int8 cannot hold 128' run Identity --feed 128
}

bad_feeds_are_refused_with_their_cause() {
    { input x 2; input other; node y Mul 'x other'; } >model
    refuses "'other'" run model --feed 'x=[1,2]'
    refuses 'has the shape [2], and the value for it has [3]' run model --feed 'x=[1,2,3]'
    refuses ragged run model --feed 'x=[[1],2]'
    refuses "'two' is not a number" run model --feed 'x=[1,two]'
    refuses 'say which tensor' run model --feed '[1,2]'
    refuses 'value is missing' run model --feed x=
    refuses missing.npy run model --feed x=missing.npy
}

a_file_feeds_tensors_by_name() {
    product
    echo '{"a": [1, 2], "b": 5}' >feeds.json
    gives 'y:[5,20]' run product --feed feeds.json
    gives 'y:[5,20]' run product --feed - <feeds.json
    gives 'y:[2,8]' run product --feed feeds.json --feed b=2
}

numpy_files_are_read_in_any_byte_order_and_layout() {
    unary Identity
    gives 'y:[[1,2,3],[4,5,6]]' run Identity --feed "$data/big_endian_fortran.npy"
    cat "$data/compressed.npz" | gives 'y:[[1,2,3],[4,5,6]]' run Identity --feed -
}

every_format_gives_back_the_same_numbers() {
    local -A values=([DOUBLE]='[0.1,5e-324,-0.0,"nan","inf","-inf"]' [FLOAT]='[0.1,3.4028235e38,1e-45]'
        [HALF]='[0.1,65504,6e-8]' [BFLOAT16]='[0.1,3e38]' [INT64]='[-9223372036854775808,9007199254740993]'
        [UINT64]='[18446744073709551615]' [BOOL]='[true,false]' [COMPLEX64]='[{"re":0.1,"im":"-inf"}]')
    for T in "${!values[@]}"; do
        unary Identity
        for format in npy npz json; do
            gtape run Identity --feed "x=${values[$T]}" -o first.$format
            gtape run Identity --feed x=first.$format --format npy | cmp - first.npy
        done
    done
}

json_spells_out_what_is_not_finite() {
    unary Reciprocal
    succeeds run Reciprocal --feed '[0,-0.0,"nan",1]' --format json
    echo '{"y": ["inf", "-inf", "nan", 1.0]}' | cmp - out
}

npy_holds_one_result() {
    product
    refuses 'use npz' grad product --feed a=1,b=2 -o both.npy
}

results_that_an_earlier_release_wrote_are_still_read() {
    for format in npz json; do
        gives y:350 run "$data/affine" --feed "$data/stored/affine_gradients.$format"
    done
}

the_output_file_is_replaced_only_on_success() {
    cube
    mkdir results
    echo old >results/y.json
    refuses "'x'" run cube -o results/y.json
    (ulimit -f 1 && refuses 'cannot write' run cube --feed ones:100000 -o results/y.json)
    [[ $(<results/y.json) == old && $(ls -A results) == y.json ]]
    succeeds run cube --feed 2 -o results/y.json
    [[ $(<results/y.json) == '{"y": 8.0}' && ! -s out ]]
}

the_output_file_keeps_its_mode_and_its_links() {
    cube
    install -m 600 /dev/null private.json
    ln -s private.json link.json
    succeeds run cube --feed 2 -o link.json
    [[ -L link.json && $(stat -c %a private.json) == 600 ]]
    holds private.json 8.0
}

a_result_may_replace_its_own_feed() {
    cube
    gtape run cube --feed 2 -o x.npy
    gtape run cube --feed x.npy -o x.npy
    gives x:512 run cube --feed x.npy --of x
}

a_failed_write_is_an_error() {
    cube
    refuses 'cannot write missing/y.json' run cube --feed 2 -o missing/y.json
    refuses 'No space left' run cube --feed 2 -o /dev/full
}

a_comma_outside_brackets_does_not_drop_a_number() {
    cube
    refuses 'has a value already' run cube --feed x=1,5
    refuses 'has a value already' run cube --feed 1,2,3
}

a_number_that_overflows_its_type_gets_a_warning() {
    T=HALF unary Identity
    gives 'y:[1,inf]' run Identity --feed '[1,70000]'
    holds err 'too large for float16'
    gives 'y:[1,inf]' run Identity --feed '[1,inf]'
    [[ ! -s err ]]
}

an_empty_result_in_json_feeds_a_tensor_of_its_shape() {
    { input x -1 2; node y Neg x; } >model
    gtape run model --feed zeros:0x2 -o empty.json
    succeeds run model --feed x=empty.json
    holds out '[0,2]'
}

random_tangents_and_upstream_gradients_are_not_the_random_feed() {
    unary Identity
    gtape run Identity --feed random:4 -o feed.npy
    gtape grad Identity --feed random:4 --jvp random -o tangent.npy
    gtape grad Identity --feed random:4 --grad-ys random -o upstream.npy
    (($(cksum ./*.npy | cut -d' ' -f1 | sort -u | wc -l) == 3))
}

standard_input_serves_one_reader() {
    cube
    refuses 'read only once' run - --feed x=- <cube
}

abridged_text_in_a_file_gets_a_warning() {
    cube
    succeeds run cube --feed ones:2000 -o y.txt
    holds err 'y.txt is text' npz
    succeeds run cube --feed ones:20 -o y.txt
    [[ ! -s err ]]
}

a_closed_standard_error_does_not_spill_into_the_output_file() {
    product
    "$program" grad product --feed a=2,b=1 -o gradients.json 2>&-
    printf '{"a": 4.0,\n "b": 4.0}\n' | cmp - gradients.json
}

json_and_yaml_may_be_utf16() {
    { any_input 'é𝑥'; node y Neg 'é𝑥'; } >model
    for encoding in UTF-16 UTF-16LE UTF-16BE; do
        echo '{"é𝑥": [1, 2]}' | iconv -f UTF-8 -t $encoding >feed.json
        echo 'gradients: {Neg: Identity}' | iconv -t $encoding >rules.yaml
        gives 'y:[-1,-2]' run model --feed feed.json
        gives 'é𝑥:[1,1]' grad model --feed feed.json --config rules.yaml
    done
}

a_table_may_come_through_a_pipe() {
    unary Neg
    printf 'a,b\n1,2\n3,4\n' | gives 'y:[[-1,-2],[-3,-4]]' run Neg --feed -
    gives 'y:[[-1],[-2]]' run Neg --each <(printf '1\n2\n')
    echo ' 3 ' | gives y:-3 run Neg --feed -
}

a_file_of_values_may_be_gzipped() {
    unary Neg
    for format in csv json npy npz; do
        gtape run Neg --feed '[[1.5,2],[3,4]]' -o x.$format
        gzip x.$format
        gives 'y:[[1.5,2],[3,4]]' run Neg --feed x=x.$format.gz
        gives 'y:[[1.5,2],[3,4]]' run Neg --each x=x.$format.gz
    done
    echo 7 | gzip >X.CSV.GZ
    gives 'y:[[-7]]' run Neg --feed X.CSV.GZ
    head -c -9 x.csv.gz >cut.csv.gz
    refuses truncated run Neg --feed cut.csv.gz
}

an_archive_may_hold_strings_and_objects_beside_its_numbers() {
    unary Neg
    gives 'y:[-1,-2]' run Neg --feed "$data/archives/labelled.npz"
    holds err "'names', 'notes'"
    { any_input names; node y Neg names; } >model
    refuses "'names' in" run model --feed names="$data/archives/labelled.npz"
    gives 'y:[-1,-2]' run Neg --feed "$data/archives/unnamed.npz"
}

a_format_that_is_not_read_is_named() {
    unary Neg
    local -A starts=([BMP]='BM\x46\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0' [GIF]='GIF89a\2\0\2\0' [TIFF]='MM\0*\0\0\0\10'
        [WebP]='RIFF\x24\0\0\0WEBPVP8 ' [HDF5]='\x89HDF\r\n' [xz]='\xFD7zXZ\0')
    for kind in "${!starts[@]}"; do
        printf "${starts[$kind]}" | tee file >file.png
        for value in file file.png file:0..1; do
            refuses " $kind" run Neg --feed $value
        done
    done
    printf 'BMI,GIF,and a longer name\n1.5,2,3\n' >people.csv
    gives 'y:[[-1.5,-2,-3]]' run Neg --feed people.csv
}

dates_above_the_columns_are_a_header() {
    unary Identity
    for header in 2020-01,2020-02 2020-01-31,2020-02-29 1/31/2020,2/29/2020; do
        printf '%s\n' $header 1.5,2 3,4 >x.csv
        gives 'y:[[1.5,2],[3,4]]' run Identity --feed x.csv
    done
}

a_whole_float_in_json_rounds_no_large_integer_beside_it() {
    T=INT64
    unary Identity
    succeeds run Identity --feed '[9007199254740993,4.0]'
    holds out 9007199254740993
    echo '[[9007199254740993,1],[3,4.0]]' >rows.json
    succeeds run Identity --each rows.json
    holds out 9007199254740993
}
