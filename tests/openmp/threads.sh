# OpenMP keeps its threads, so they can be counted while gtape waits to write the rest of its result.

a_factorization_takes_no_more_threads_than_it_is_given() {
    unary MatrixInverse
    mkfifo pipe
    for threads in 1 2; do
        OMP_NUM_THREADS=5 "$program" run MatrixInverse --feed random:600x600 --threads $threads --format npy >pipe &
        {
            head -c 1 >/dev/null
            holds /proc/$!/maps openblas-openmp
            ls /proc/$!/task >tasks
            cat >/dev/null
        } <pipe
        wait $!
        (($(wc -l <tasks) <= threads)) || complain "--threads $threads ran $(wc -l <tasks)"
    done
}
