# gtape check on many models: suites, jobs, limits and shards.

a_bad_model_stops_no_other_and_reports_keep_their_order() {
    cube
    unary Round
    echo garbage >broken
    echo 'gradients: {Round: Identity}' >gtape.yaml
    exits 2 check cube broken Round missing cube --format jsonl --jobs 3
    [[ $(cut -d'"' -f4,10,12 out | tr -d '\n') == 'cube"status"pass'*broken*error*Round*fail*missing*error*cube*pass ]]
    mv out parallel
    exits 2 check cube broken Round missing cube --format jsonl
    cmp out parallel
    exits 1 check cube Round -o report.xml
    lines_in report.xml 2 '<testcase'
    lines_in report.xml 1 '<failure'
}

an_endless_model_is_ended_by_the_timeout() {
    cube
    cat >suite.yaml <<END
checks:
  - {model: $data/power_v2.pb, feed: {x: 1, n: 2000000000}, max_iterations: 2000000000, timeout: 0.2}
  - model: cube
END
    exits 2 check suite.yaml
    holds out 'longer than --timeout 0.2' 'pass   cube'
}

a_model_too_large_for_its_share_runs_alone() {
    cube
    exits 0 check cube cube cube cube cube cube cube cube --feed random:100000 --memory-limit 6MiB --jobs 8
    exits 2 check cube "$data/affine" --feed x=random:100000 --memory-limit 100KiB --jobs 2
    holds out memory_limit
}

a_suite_has_paths_from_its_folder_and_options_as_keys() {
    mkdir 'set[1]'
    (cd 'set[1]' && cube && mv cube a.pb && cp a.pb b.pb && echo '[1,2]' >x.json && echo '[3,12]' >dx.json)
    echo '[5,5]' >x.json
    cat >'set[1]/suite.yaml' <<END
checks:
  - model: '*.pb'
    feed: x.json
    claim: {x: dx.json}
  - {model: a.pb, feed: {x: [[1, 2], [3, 4]]}, wrt: [x, square], order: 2, ieee: false, require: [finite, nonzero]}
END
    exits 0 check 'set[1]/suite.yaml'
    lines_in out 4 'pass   set[1]/'
}

a_fault_in_a_suite_is_named_with_its_line() {
    cube
    for fault in 'wrt: x' '{model: cube, wtr: x}' '{model: cube, jobs: 2}' '{model: cube, ieee: maybe}' \
        '{model: cube, order: [1, 2]}' '{model: "*.pb"}' '{model: cube, require: all}' 'cube' '{model: cube, feed: {x: ~}}'; do
        printf 'checks:\n  - %s\n' "$fault" >suite.yaml
        refuses 'suite.yaml, line 2' check suite.yaml
    done
    echo 'checks: []' >suite.yaml
    refuses 'no checks' check suite.yaml
    refuses 'no model matches' check 'nothing*'
}

an_empty_shard_is_fine() {
    cube
    exits 0 check cube --shard 2/2 --format jsonl
    [[ ! -s out ]]
    for shard in 0/2 3/2 1 1/0 a/b auto; do
        refuses --shard check cube --shard $shard
    done
}

shards_never_replace_one_anothers_file() {
    cube
    exits 0 check cube cube --shard 1/2 -o report.jsonl
    cp report.jsonl first
    refuses '{shard}' check cube cube --shard 2/2 -o report.jsonl
    cmp report.jsonl first
    exits 0 check cube --shard 2/10 -o 'report-{shard}.jsonl'
    [[ -f report-02.jsonl ]]
}

mpirun_does_each_check_and_each_row_once() {
    cube
    for i in $(seq 7); do cp cube m$i.pb; done
    seq 11 >rows.txt
    launch=(timeout 60 mpirun --allow-run-as-root --oversubscribe -n 3 "$program")
    "${launch[@]}" check 'm*.pb' --shard auto -o 'report-{shard}.jsonl'
    gtape check m*.pb --format jsonl | cmp - <(cat report-*.jsonl)
    "${launch[@]}" grad cube --each x=rows.txt --shard auto -o 'rows-{shard}.csv'
    gtape grad cube --each x=rows.txt --format csv | cmp - <(cat rows-*.csv)
    ! "${launch[@]}" grad cube --each x=rows.txt --shard auto -o shared.csv 2>err || complain 'one name was accepted'
    holds err '{shard}'
}

gnu_parallel_does_each_check_and_each_row_once() {
    cube
    for i in $(seq 7); do cp cube m$i.pb; done
    seq 11 >rows.txt
    export PARALLEL_HOME=$PWD
    parallel -k -q "$program" check 'm*.pb' --shard {}/4 --format jsonl ::: 1 2 3 4 >report.jsonl
    gtape check m*.pb --format jsonl | cmp - report.jsonl
    parallel -q "$program" grad cube --each x=rows.txt --shard {}/12 -o 'rows-{shard}.csv' ::: $(seq 12)
    gtape grad cube --each x=rows.txt --format csv | cmp - <(cat rows-*.csv)
}

a_check_may_merge_the_keys_of_another() {
    cube
    cat >suite.yaml <<END
checks:
  - &right {model: cube, feed: {x: 2}, claim: {x: 12}}
  - {claim: {x: 13}, <<: *right}
  - &itself {<<: [*itself, *right]}
END
    exits 1 check suite.yaml
    holds out 'models: 2 passed, 1 failed'
    echo 'checks: [{<<: cube}]' >suite.yaml
    refuses 'line 1' check suite.yaml
}

a_suite_may_hold_null_and_infinity() {
    unary Tanh
    echo '[1,2]' | gzip >x.json.gz
    mkdir suites
    cat >suites/suite.yaml <<END
checks:
  - {model: ../Tanh, feed: {x: [.inf, -.inf]}, require: finite, timeout: .inf, of: null, order: ~}
  - {model: ../Tanh, feed: {x: ../x.json.gz}, wrt: }
  - {model: ../Tanh, feed: null}
END
    exits 0 check suites/suite.yaml --format jsonl
    lines_in out 3 '"pass"'
}
