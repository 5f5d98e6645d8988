# Bash breaks words at '=' and ':', so the function splits the line itself, and at the end takes
# from each reply what lies before bash's own word ($2).
_memsys_harness() {
    local line=${COMP_LINE:0:COMP_POINT} IFS=$' \t\n'
    local commands command options operands kind values words word head reply
    read -a words <<<"$line"
    [[ $line != *[^\\][[:blank:]] ]] || words+=('')
    local current=${words[-1]} at=1 last=$((${#words[@]} - 1)) option= ended= given=0
    COMPREPLY=()
    _memsys_harness_table
    [[ ${words[1]-} != help ]] || ((last == 1 || at++))
    local first=$at
    ((at >= last)) || [[ ${words[at]} == -* ]] || command=${words[at++]}
    _memsys_harness_table "$command"
    for word in "${words[@]:at:last-at}"; do
        if [[ $option ]]; then option=
        elif [[ $ended || $word != -?* ]]; then
            given=1
            [[ $operands != program ]] || ended=1
        elif [[ $word == -- ]]; then ended=1
        elif [[ " $options " == *" $word= "* ]]; then option=$word
        fi
    done

    head= kind=word values=
    if [[ ! $ended && ! $option && $current == --*=* ]]; then
        option=${current%%=*} head=${current%%=*}=
    fi
    if [[ $option ]]; then
        _memsys_harness_table "$command $option"
        [[ $kind != list ]] || head=${current%"${current##*[,=]}"}
    elif ((last == first)) && [[ $current != -* ]]; then
        values=$commands
    elif [[ ! $ended && ($current == -* || ! $operands) ]]; then
        values="$options --help"
        ((last != 1)) || values+=' --version'
    elif [[ $operands == program && $given == 0 && $current != */* ]]; then
        kind=program
    else
        kind=file
    fi

    word=${current#"$head"}
    [[ $kind == file || ! $option || $word != */* ]] || kind=path
    case $kind in
    file) compopt -o default 2>/dev/null; return 0 ;;
    path) compopt -o filenames 2>/dev/null; mapfile -t words < <(compgen -f -- "$word") ;;
    program) mapfile -t words < <(compgen -c -- "$word") ;;
    *) mapfile -t words < <(compgen -W "$values" -- "$word") ;;
    esac
    for word in "${words[@]}"; do
        reply=$head$word
        reply=${reply#"${current%"$2"}"}
        [[ $kind != path || ! -d $word || -d $reply ]] || reply+=/
        COMPREPLY+=("$reply")
    done
    [[ $kind != list && ${COMPREPLY[0]-} != *[=/] ]] || compopt -o nospace 2>/dev/null
    return 0
}

complete -F _memsys_harness memsys-harness ./harness
