# Each call that writes the file of -o finds the disk full in turn, or meets a signal.
source "$here/../faults/sweep.bash"

refused_for_space() { refused 'No space left'; }

# A signal may be held back until the new file is in place.
ended_with_a_whole_file() { ((status > 128)) && { old_file_is_whole || cmp -s results/file sound; }; }

ended_tidily() { ended_with_a_whole_file && nothing_is_left_behind; }

writing() { cube; sweep "$1" "$2" run cube --feed random:10000 --format json -o results/file; }

a_full_disk_leaves_the_old_file() {
    writing disk refused_for_space
    FAULT_NO_TMPFILE=1 writing disk refused_for_space
}

a_full_disk_under_streamed_or_spooled_rows_leaves_the_old_file() {
    cube
    gtape run cube --feed random:2x270000 -o rows.npy
    sweep disk refused_for_space run cube --each x=rows.npy --format npy -o results/file
    sweep disk refused_for_space run cube --each x=rows.npy --format npz -o results/file
}

a_signal_leaves_a_whole_file_and_no_other() {
    for signal in HUP TERM; do
        writing "signal:$(kill -l $signal)" ended_tidily
    done
}

a_kill_leaves_a_whole_file() {
    writing "signal:$(kill -l KILL)" ended_with_a_whole_file
    FAULT_NO_TMPFILE=1 writing "signal:$(kill -l KILL)" ended_with_a_whole_file
}
