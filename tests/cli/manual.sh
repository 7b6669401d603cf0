# The man pages against the program.

man=$data/../man

each_option_is_on_its_commands_page_and_is_described() {
    all_options >options
    holds options 'grad --wrt' 'ops --help'
    sed -n '/ Ta /d; s/^\.It //p' "$man"/*.[15] | grep -oP '(Fl|,) \K[-a-z0-9]+' >described
    while read -r command option; do
        grep -E '^\.(It |Op )?Fl ' "$man/gtape-$command.1" | tr ' ' '\n' >named || true
        [[ $option == --help ]] || grep -qx -- "${option#-}" named || complain "gtape-$command.1 lacks $option"
        grep -qx -- "${option#-}" described || complain "no man page describes $option"
    done <options
}

each_command_has_a_page_that_the_first_one_names() {
    all_options | cut -d ' ' -f 1 | sort -u >commands
    ls "$man" | sed -n 's/^gtape-\(.*\)\.1$/\1/p' | diff commands -
    sed -n 's/^\.It Xr gtape-\([a-z]*\) 1 .*/\1/p' "$man/gtape.1" | sort | diff commands -
}

each_key_of_the_configuration_is_described() {
    echo 'unheard_of: 1' >gtape.yaml
    refuses 'the keys are' info "$data/affine"
    sed -n 's/.*the keys are //p' err | tr -s ', ' '\n' | sort >keys
    sed -n 's/^\.It Li \([a-z0-9_]*\).*/\1/p' "$man/gtape.yaml.5" | sort | diff keys -
}
