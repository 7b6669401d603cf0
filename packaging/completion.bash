# Bash's completion for gtape. Commands, options and choices come from its --help; the rest are files.

_gtape_commands() {
    "$1" --help | sed -n '3,/^$/s/^  gtape \([a-z]*\) .*/\1/p'
}

# _gtape_options GTAPE COMMAND: a line for each option, with its name and what it takes.
_gtape_options() {
    "$1" help "$2" 2>/dev/null | sed -n 's/^  \(-[^ ]* [^ ]*\).*/\1/p'
}

_gtape() {
    local program=${1/#\~\//$HOME/} word=$2 previous=$3 name argument words=
    # Bash splits --format=json at the sign.
    if [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
        words=$(_gtape_commands "$program")
        [[ $word != -* ]] || words='--help --version'
    else
        while read -r name argument; do
            if [[ $name == "$previous" && $argument ]]; then
                words=$(tr '|' '\n' <<<"${argument/\[:N\]/}" | grep -x '[[:lower:][:digit:]_]*')
                break
            fi
            [[ $word != -* ]] || words+=" $name"
        done < <(_gtape_options "$program" "${COMP_WORDS[1]}")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _gtape gtape
