# bash completion for weft. The program itself says what may come next.
_weft() {
    # COMP_WORDS is also split at = and :, which weft's options contain.
    local line=${COMP_LINE:0:COMP_POINT} words answers
    read -ra words <<<"$line"
    [[ $line != *[[:space:]] ]] || words+=("")
    mapfile -t answers < <("${1/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null)
    if [[ ${answers[0]-} != words ]]; then
        compopt -o default
        return
    fi
    local kept=${words[-1]%"$2"}
    COMPREPLY=("${answers[@]:1}")
    COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
    COMPREPLY=("${COMPREPLY[@]#"$kept"}")
    [[ ${COMPREPLY[0]-} != *[=:] ]] || compopt -o nospace
}
complete -F _weft weft
