# --shard auto, from the variables that each scheduler sets. tests/slurm has a real one.

# takes ROWS VARIABLE=VALUE...: of the rows 1 to 12.
takes () {
    unary Identity
    (export "${@:2}" && gives "y:[$1]" run Identity --each "[$(seq -s, 12)]" --shard auto)
}

# is_refused WORDS VARIABLE=VALUE...
is_refused () {
    unary Identity
    (export "${@:2}" && refuses "$1" run Identity --each '[1]' --shard auto)
}

# array ID MIN MAX STEP COUNT
array () {
    echo SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_ARRAY_TASK_{ID=$1,MIN=$2,MAX=$3,STEP=$4,COUNT=$5}
}

a_launcher_comes_before_the_slurm_job_that_it_runs_in() {
    takes 5,6,7,8 SLURM_PROCID=0 SLURM_NTASKS=1 PMI_RANK=1 PMI_SIZE=3
    takes 10,11,12 SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=8 OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4
}

a_slurm_step_has_its_own_number_of_tasks() {
    takes 1,2,3 SLURM_PROCID=0 SLURM_NTASKS=4
    takes 1,2,3,4 ENVIRONMENT=BATCH SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=6 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=3
}

a_process_that_runs_alone_in_its_job_does_all_the_work() {
    local job=(SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=4)
    takes "$(seq -s, 12)" "${job[@]}"
    holds err 'all the work'
    takes "$(seq -s, 12)" "${job[@]}" SLURM_STEP_ID=4294967290
    takes "$(seq -s, 12)" "${job[@]}" SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2 SLURM_STEP_TASKS_PER_NODE=2 SLURM_GTIDS=0
}

an_array_may_have_any_first_index_and_step() {
    takes 1,2,3 $(array 0 0 3 1 4)
    takes 9,10,11,12 $(array 20 10 20 5 3) SLURM_NTASKS=2
    takes 7,8 $(array 15 10 20 5 3) SLURM_PROCID=1 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2
    takes 5,6 $(array 15 10 20 5 3) PMI_RANK=0 PMI_SIZE=2
}

a_rank_that_could_leave_work_undone_is_refused() {
    is_refused 'one range' $(array 1 1 5 1 3)
    is_refused SLURM_ARRAY_TASK_MIN SLURM_ARRAY_TASK_ID=1
    is_refused SLURM_NTASKS SLURM_PROCID=2 SLURM_NTASKS=2
    is_refused PMI_SIZE PMI_RANK=1
}
