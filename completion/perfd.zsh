#compdef perfd perfd-run
# Completes perfd and perfd-run. share/perfd/complete knows what to offer.

local helper=${functions_source[_perfd]:A:h:h:h}/perfd/complete
local -a answer candidates expl
local kind number line

answer=("${(@f)$("$helper" "${(@Q)words[1,CURRENT-1]}" "$PREFIX")}")
kind=${answer[1]% *} number=${answer[1]#* }

if [[ $kind == command ]]; then
    shift $number words
    ((CURRENT -= number))
    _normal
    return
fi

((number)) && compset -p $number
case $kind in
files) _files ;;
folders) _files -/ ;;
recordings) _wanted recordings expl recording _path_files -g '*.perfd(-/)' || _files -/ ;;
pids) _pids ;;
words)
    for line in "${(@)answer[2,-1]}"; do
        candidates+=("${${line//:/\\:}/$'\t'/:}")
    done
    _describe argument candidates
    ;;
*) return 1 ;;
esac
