# What earlier releases took. graphs.sh and values.sh open what they wrote.

each_option_of_an_earlier_release_is_still_taken() {
    all_options | sort >present
    sort -u "$data"/stored/options_*.txt | comm -23 - present >lost
    lines_in lost 0
}

each_function_of_an_earlier_release_is_still_declared() {
    tr -s ' \n' ' ' <"$data/../lib/gtape.h" >header
    cat "$data"/stored/functions_*.txt | while read -r declaration; do
        holds header "$declaration"
    done
}

the_configuration_of_an_earlier_release_still_holds() {
    T=FLOAT
    unary Round
    gives x:1 grad Round --feed 0.3 --config "$data/stored/configuration.yaml"
    succeeds run Round --feed 0.3 --config "$data/stored/configuration.yaml"
    holds out float64
}

the_suite_of_an_earlier_release_still_passes() {
    succeeds check "$data/stored/suite.yaml" --format jsonl
    lines_in out 4
    lines_in out 4 '"pass"'
}
