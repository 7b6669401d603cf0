#compdef gtape
# Zsh's completion for gtape. Commands, options and choices come from its --help; the rest are files.

local program=${(Q)words[1]/#\~\//$HOME/} line name argument action
local -a match mbegin mend items choices

if ((CURRENT == 2)) || [[ $words[2] == help ]]; then
    for line in ${(f)"$($program --help | sed -n '3,/^$/p')"}; do
        [[ $line == (#b)'  gtape '([a-z]##)' '[A-Z.\ ]#([a-z]*) ]] && items+=("$match[1]:$match[2]")
    done
    [[ $PREFIX == -* ]] && items=(--help --version)
    _describe command items
    return
fi

for line in ${(f)"$($program help $words[2] 2>/dev/null)"}; do
    [[ $line == (#b)'  '(-[^\ ]##)' '([^\ ]#)' '##(*) ]] || continue
    name=$match[1] argument=$match[2] action=
    if [[ $argument ]]; then
        [[ $name == --* ]] && name+='='
        choices=(${(M)${(s:|:)${argument/\[:N\]/}}:#[a-z0-9_]##})
        action=":${argument//:/\\:}:${${choices:+($choices)}:-_files}"
    fi
    items+=("*${name}[${match[3]//\]/\\]}]$action")
done
shift words
((CURRENT--))
_arguments -S $items '*:file:_files'
