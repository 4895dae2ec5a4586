# Completes perfd and perfd-run, under bash-completion. share/perfd/complete knows what to offer.
# shellcheck shell=bash

_perfd_helper=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../../perfd/complete

# Hands over to the job's own completion. That counts in COMP_WORDS, which is also split at = and :.
_perfd_command() {
    local IFS= offset=0
    local before="${words[*]:0:$1}"

    while [[ $before ]] && ((offset < COMP_CWORD)); do
        before=${before#"${COMP_WORDS[offset++]}"}
    done
    IFS=$' \t\n'
    _command_offset $offset
}

# The arguments are the start of the word that is settled, and the lines of the helper's words.
_perfd_words() {
    local settled=$1 line
    # Readline replaces only what follows the last = or :.
    local kept=${cur%"${cur##*[=:]}"}

    for line in "${@:2}"; do
        line=$settled${line%%$'\t'*}
        [[ $line == "$cur"* ]] && COMPREPLY+=("${line#"$kept"}")
    done
}

# Any folder may be a recording, or lead to one, but most are named *.perfd.
_perfd_recordings() {
    local folder recordings=()

    _filedir -d
    for folder in "${COMPREPLY[@]}"; do
        [[ $folder == *.perfd ]] && recordings+=("$folder")
    done
    ((${#recordings[@]} == 0)) || COMPREPLY=("${recordings[@]}")
}

_perfd() {
    # shellcheck disable=SC2034 # _init_completion sets all four.
    local cur prev words cword
    local answer kind number

    _init_completion -n =: || return
    mapfile -t answer < <("$_perfd_helper" "${words[@]:0:cword}" "$cur")
    read -r kind number <<<"${answer[0]-}"
    case $kind in
    command) _perfd_command "$number" ;;
    words) _perfd_words "${cur:0:number}" "${answer[@]:1}" ;;
    files) cur=${cur:number} && _filedir ;;
    folders) cur=${cur:number} && _filedir -d ;;
    recordings) _perfd_recordings ;;
    pids) _pids ;;
    esac
}

complete -F _perfd perfd perfd-run
