# Each way of starting gtape under Slurm must do each row once, and in order.

# The script `work`, whose shards write rows-*.csv.
prepare () {
    cube
    seq 2 24 >rows.txt
    printf '#!/bin/sh\nexec "%s" grad cube --each x=rows.txt --shard auto -o "rows-{shard}.csv"\n' "$program" >work
    chmod +x work
}

# did_each_row_once SHARDS: the derivative of x³ is 3x².
did_each_row_once () {
    [[ $(ls rows-*.csv | wc -l) == "$1" ]] || complain "there should be $1 shards:" "$(ls)" "$(cat ./*.out)"
    awk '{ printf "%.1f\n", 3 * $1 * $1 }' rows.txt | cmp - <(cat rows-*.csv)
}

submit () {
    timeout 120 sbatch --quiet --wait "$@"
}

srun_shares_the_rows() {
    prepare
    srun -n 3 ./work
    did_each_row_once 3
}

srun_shares_the_checks() {
    cube
    for i in $(seq 5); do cp cube m$i.pb; done
    srun -n 2 "$program" check 'm*.pb' --shard auto -o 'report-{shard}.jsonl'
    [[ $(cut -d'"' -f4 report-*.jsonl | xargs) == "$(echo m*.pb)" ]]
    lines_in report-2.jsonl 2
}

a_batch_script_does_all_the_work_itself() {
    prepare
    submit -n 4 work
    did_each_row_once 1
}

a_batch_script_that_a_step_submitted_does_too() {
    prepare
    srun -n 2 sh -c '[ $SLURM_PROCID != 0 ] || sbatch --quiet --wait work'
    did_each_row_once 1
}

the_shell_of_salloc_does_all_the_work_itself() {
    prepare
    salloc -n 4 ./work
    did_each_row_once 1
}

the_terminal_of_a_step_is_refused() {
    prepare
    script -qc 'srun -n 2 --pty ./work' /dev/null >out || true
    holds out 'srun --pty'
}

a_step_may_be_smaller_than_its_job() {
    prepare
    submit -n 4 --wrap 'srun -n 2 ./work'
    did_each_row_once 2
}

mpirun_may_run_in_a_job() {
    prepare
    submit -n 4 --wrap 'mpirun --allow-run-as-root --oversubscribe --bind-to none -n 3 ./work'
    did_each_row_once 3
}

an_array_shares_the_rows() {
    prepare
    submit --array 5-15:3 work
    did_each_row_once 4
}

steps_share_the_rows_of_an_arrays_task() {
    prepare
    submit --array 0-2 -n 2 --wrap 'srun ./work'
    did_each_row_once 6
}

an_array_with_gaps_is_refused() {
    prepare
    ! submit --array 1,2,5 work || complain 'it succeeded'
    holds slurm-*_5.out 'one range'
}
