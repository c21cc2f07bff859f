#compdef weft
# zsh completion for weft. The program itself says what may come next.
local -a answers whole unfinished
answers=("${(@f)$(${~words[1]} __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
if [[ $answers[1] != words ]]; then
    compset -P '(-*|*.[a-z_]##)='
    _files
    return
fi

local answer word
for answer in "${(@)answers[2,-1]}"; do
    word=${${answer%%$'\t'*}//:/\\:}
    if [[ $word == *[=:] ]]; then
        unfinished+=("$word")
    else
        whole+=("$word${${answer#*$'\t'}:+:${answer#*$'\t'}}")
    fi
done
_describe weft whole -- unfinished -S ''
