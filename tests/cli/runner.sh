# The script that runs these tests.

words_that_select_no_test_are_an_error() {
    local status=0
    mkdir cases
    printf '%s\n' 'one_that_passes() {' true '}' >cases/one.sh
    CASES=cases "$here/run" "$program" that_passes >out
    holds out '1 passed, 0 failed'
    CASES=cases "$here/run" "$program" that_fails >out 2>err || status=$?
    [[ $status == 2 ]]
    holds err "no test has 'that_fails' in its name"
}
