# Runs one command again and again, with each of its calls spoiled in turn by shim.c. A command's -o is results/file.

# spoiled FAULT FIRST LAST ARGUMENTS...: sets status, and the tally's calls, blocks, pages and descriptors.
spoiled() {
    status=0
    echo old >results/file
    : >tally
    { LD_PRELOAD=$SHIM FAULT=$1 FAULT_FIRST=$2 FAULT_LAST=$3 FAULT_TALLY=tally "$program" "${@:4}" >out 2>err; } \
        2>/dev/null || status=$?
    read -r calls blocks pages descriptors <tally || true
}

# sweep FAULT JUDGE ARGUMENTS...: each call is spoiled alone, and, if gtape gets over that, with all that follow
# it. A run that does not end as the sound one did must satisfy JUDGE.
sweep() {
    local status calls blocks pages descriptors first last differing=0
    mkdir -p results
    spoiled "$1" 0 0 "${@:3}"
    ((status < 2)) || complain "gtape ${*:3}: exit $status with no fault" "$(<err)"
    local sound_status=$status sound_calls=$calls held=("$blocks" "$pages" "$descriptors")
    cat out err results/file >sound
    for ((first = 1; first <= sound_calls; first++)); do
        for last in $first $((1 << 30)); do
            spoiled "$1" $first $last "${@:3}"
            if ((status == sound_status)); then
                cat out err results/file | cmp -s - sound || fault_is "the answer changed" "$@"
            else
                differing=$((differing + 1))
                "$2" || fault_is "it is not $2" "$@"
            fi
            ((status > 128 || (blocks <= held[0] && pages <= held[1] && descriptors <= held[2]))) ||
                fault_is "it holds $blocks $pages $descriptors blocks, pages and descriptors, not ${held[*]}" "$@"
            ((status == sound_status)) || break
        done
    done
    ((differing > 0)) || complain "gtape ${*:3}: no fault had any effect"
}

fault_is() {
    complain "gtape ${*:4}" "with $2 at calls $first to $last, exit $status: $1" "$(head -c 500 out)" "$(<err)"
}

old_file_is_whole() {
    [[ $(<results/file) == old ]]
}

nothing_is_left_behind() {
    local litter=(results/.gtape*)
    [[ ! -e ${litter[0]} ]]
}

# refused PATTERN: the last message matches, and there is no result.
refused() {
    local messages
    mapfile -t messages <err
    [[ $status == 2 && ${messages[*]: -1} =~ ^gtape:.*($1) && ! -s out ]] && old_file_is_whole && nothing_is_left_behind
}

NO_MEMORY='[Oo]ut of memory|Cannot allocate memory|[Ii]nsufficient memory|allow more memory'

refused_for_memory() {
    refused "$NO_MEMORY"
}

# A check that lacks memory is an error, and never a verdict.
reported_for_memory() {
    [[ $status == 2 && $(<err) =~ $NO_MEMORY && (! -s out || $(<out) =~ '"error"'.*($NO_MEMORY)) ]]
}
