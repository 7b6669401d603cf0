# What -o may name besides a plain file. tests/faults has full disks and signals.

a_stream_that_is_named_is_appended_to_and_never_replaced() {
    cube
    ln -s /dev/stdout link
    for name in /dev/stdout /dev/fd/1 /proc/self/fd/1 link; do
        echo earlier >log
        gtape run cube --feed 2 --format json -o $name >>log
        [[ $(<log) == $'earlier\n{"y": 8.0}' ]] || complain "-o $name left:" "$(<log)"
        [[ $(gtape run cube --feed 2 --format json -o $name) == '{"y": 8.0}' ]]
    done
    gtape run cube --feed 3 --format json -o /dev/stderr 2>>log
    gtape run cube --feed 4 --format json -o /dev/fd/7 7>>log
    [[ $(<log) == $'earlier\n{"y": 8.0}\n{"y": 27.0}\n{"y": 64.0}' ]]
    refuses 'cannot write /dev/fd/7' run cube --feed 2 -o /dev/fd/7 7>&-
}

a_fifo_gets_the_result_and_stays_a_fifo() {
    cube
    mkfifo pipe
    succeeds run cube --feed random:100000 -o expected.npz
    timeout 60 cat pipe >got.npz &
    succeeds run cube --feed random:100000 --format npz -o pipe
    wait $!
    cmp got.npz expected.npz
    [[ -p pipe ]]
}

the_reader_of_a_fifo_sees_its_end_after_a_failure() {
    cube
    mkfifo pipe
    timeout 60 cat pipe >got &
    refuses "'x'" run cube -o pipe
    wait $!
    [[ ! -s got ]]
}

a_pipe_that_does_not_block_gets_the_whole_result() {
    cube
    succeeds run cube --feed random:100000 -o expected.json
    { dd if=/dev/null oflag=nonblock status=none; gtape run cube --feed random:100000 --format json; } |
        { sleep 0.2; cmp - expected.json; }
}

links_are_followed_even_to_a_file_that_is_not_there_yet() {
    cube
    mkdir links results
    ln -s ../results/y.json links/second.json
    ln -s links/second.json first.json
    succeeds run cube --feed 2 -o first.json
    refuses "'x'" run cube -o first.json
    [[ -L first.json && -L links/second.json && $(<results/y.json) == '{"y": 8.0}' && $(ls -A results) == y.json ]]
}

a_link_to_itself_is_refused_and_kept() {
    cube
    ln -s loop loop
    refuses 'symbolic links' run cube --feed 2 -o loop
    [[ -L loop ]]
}

an_endless_run_that_is_stopped_leaves_the_old_file() {
    mkdir results
    echo old >results/y.json
    for signal in INT TERM KILL; do
        local status=0
        timeout --preserve-status -s $signal 0.2 "$program" run "$data/power_v2.pb" --of y --feed x=1,n=2000000000 \
            --max-iterations 2000000000 -o results/y.json || status=$?
        [[ $status == $((128 + $(kill -l $signal))) && $(<results/y.json) == old ]]
    done
}

no_file_of_a_model_is_replaced() {
    cp -r "$data/affine" saved
    mkdir saved/assets
    echo word >saved/assets/vocabulary.txt
    cp -r saved before
    for file in $(find saved -type f); do
        ln -sf "$file" link
        ln -f "$file" twin
        for name in "$file" "$PWD/saved/../$file" link twin; do
            for model in saved saved/saved_model.pb; do
                refuses 'would replace' run $model --feed ones -o "$name"
            done
        done
        refuses 'would replace' info saved -o "$file"
        refuses 'would replace' grad saved -o "$file"
        refuses 'would replace' check 'sav*' -o link
    done
    diff -r saved before
    for _ in first again; do
        succeeds grad saved -o saved/backward.pb
    done
}

a_checkpoint_is_not_replaced_whatever_its_name() {
    cube
    cp "$data/affine/variables/variables.index" weights
    echo 'model_checkpoint_path: "weights"' >checkpoint
    for file in weights checkpoint; do
        refuses 'a file of a checkpoint' run cube --feed 2 -o $file
    done
    cmp weights "$data/affine/variables/variables.index"
}

no_model_of_a_batch_is_replaced_even_from_another_shard() {
    cube
    cp cube other
    echo 'checks: [{model: cube}, {model: "oth*"}]' >suite.yaml
    ln -s suite.yaml report
    refuses 'would replace the model, other' check suite.yaml -o other
    refuses 'other' check suite.yaml --shard 1/2 -o other
    refuses 'would replace the suite' check suite.yaml -o report
    refuses 'would replace the model, standard input' grad - -o other <other
    cmp cube other
}

a_configuration_a_rule_and_a_compared_file_are_not_replaced() {
    cube
    { any_input dy0; node dx0 Neg dy0; } >rule.pbtxt
    echo 'gradients: {y: {graph: rule.pbtxt}}' >settings
    refuses 'would replace the configuration' grad cube --config settings -o ./settings
    GTAPE_CONFIG=settings refuses 'would replace the model, rule.pbtxt' grad cube -o rule.pbtxt
    echo 1 | tee a.json >b.json
    refuses 'would replace a file that is compared' diff a.json b.json -o b.json
}

the_extension_of_a_format_that_is_not_written_is_refused() {
    cube
    for name in y.h5 y.HDF5 y.keras y.tflite y.jpg y.jpeg y.tfrecord y.csv.gz y.xlsx y.xml; do
        refuses "no .${name##*.} files" run cube --feed 2 -o $name
        [[ ! -e $name ]]
    done
    refuses npz grad cube --format pb -o y.tflite
    refuses jsonl check cube -o report.npz
    succeeds run cube --feed 2 --format json -o y.jsonl
    succeeds run cube --feed 2 -o y.out
}

a_result_with_no_arrays_is_the_empty_archive_that_numpy_writes() {
    product
    succeeds grad product --of square --wrt b --feed a=1,b=1 --unconnected none -o none.npz
    { printf 'PK\5\6'; head -c 18 /dev/zero; } | cmp - none.npz
    succeeds diff none.npz none.npz
}
