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
