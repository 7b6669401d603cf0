# Files that change during a run. gtape reads its feeds in order, after the model, so a FIFO holds it at a known place.

# while_held CHANGE ARGUMENTS...: the feed `gate` is given the contents of `value` once CHANGE has run.
while_held () {
    rm -f gate
    mkfifo gate
    { eval "$1"; cat value; } >gate &
    exits "${STATUS:-2}" "${@:2}"
    wait $!
}

# y = w x, where w is a constant of many pages that stays in the file.
weighted () {
    { any_input w; any_input x; node y Mul 'w x'; } >text
    gtape grad text --wrt x --emit graph --feed w=random:300000 --seed 1 -o model.pb 2>err
    gtape grad text --wrt x --emit graph --feed w=random:300000 --seed 2 -o other.pb 2>err
}

CHANGES=('truncate -s 0 $file' 'truncate -s -5000 $file' 'cp $other $file' 'touch -r $file $other; cp -p $other $file')

a_model_that_changes_is_an_error_and_nothing_is_written() {
    local file=model.pb other=other.pb
    echo 2 >value
    echo old >result.npz
    for change in "${CHANGES[@]}"; do
        for output in - result.npz; do
            weighted
            while_held "$change" run model.pb --feed x=gate --threads 3 -o $output
            holds err 'model.pb changed while it was in use'
            [[ ! -s out && $(<result.npz) == old ]]
        done
    done
}

a_file_of_values_that_changes_is_an_error() {
    local file=a.npy other=other.npy
    product
    unary Neg
    echo '[2]' >value
    for change in "${CHANGES[@]}"; do
        gtape run Neg --feed random:1x300000 -o a.npy
        gtape run Neg --feed ones:1x300000 -o other.npy
        while_held "$change" run product --feed a=a.npy,b=gate --threads 3 --check-numerics
        holds err 'a.npy changed'
        gtape run Neg --feed random:1x300000 -o a.npy
        while_held "$change" grad product --each a=a.npy,b=gate
        holds err 'a.npy changed'
        [[ ! -s out ]]
    done
}

a_checkpoint_that_changes_is_an_error() {
    echo '[5,7]' >value
    cp -r "$data/affine" saved
    while_held ': >saved/variables/variables.index' run saved --feed x=gate
    holds err 'variables.index changed'
}

a_model_that_changes_under_its_check_stops_no_other() {
    local file=model.pb other=other.pb
    echo 2 >value
    cube
    echo 'checks: [{model: model.pb, of: y, wrt: x, feed: {x: gate}}, {model: cube}]' >suite.yaml
    for change in "${CHANGES[@]}"; do
        weighted
        while_held "$change" check suite.yaml --format jsonl
        lines_in out 1 'model.pb changed'
        lines_in out 1 '"pass"'
    done
}

a_model_that_is_only_replaced_or_renamed_still_serves() {
    echo 2 >value
    weighted
    gtape run model.pb --feed x=2 -o expected.npz
    for change in 'mv other.pb model.pb' 'mv model.pb moved.pb' 'rm model.pb' 'chmod 400 model.pb'; do
        weighted
        STATUS=0 while_held "$change" run model.pb --feed x=gate -o got.npz
        cmp got.npz expected.npz
    done
}

a_configuration_may_be_edited_during_a_run() {
    echo 2 >value
    cube
    echo 'seed: 1' >gtape.yaml
    STATUS=0 while_held ': >gtape.yaml' run cube --feed x=gate
}
