# shellcheck shell=bash
# Completion for mlmon(1). Commands and options come from --help, so they are this mlmon's own.

_mlmon_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_mlmon_offer_paths() {
    compopt -o filenames 2>/dev/null
    _mlmon_offer "$1"
}

# usage: _mlmon_options COMMAND...
_mlmon_options() {
    "$@" --help 2>/dev/null | sed -nE 's/^ {2,6}(-[^- ])?,? ?(--[a-z-]+)?([ =[].*|$)/\1 \2/p' |
        grep -e -
}

_mlmon_incident_ids() {
    "$1" list --full -n 50 2>/dev/null | grep -owE '[0-9a-f]{32}' | cut -c 1-8
}

_mlmon_offer_command_line() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif ((COMP_CWORD == $1)); then
        _mlmon_offer -c
    else
        _mlmon_offer_paths -f
    fi
}

_mlmon_offer_pids() {
    _mlmon_offer -W "$(cd /proc && echo [0-9]*)"
}

_mlmon() {
    local program=${COMP_WORDS[0]/#\~/$HOME} verb=${COMP_WORDS[1]} current=$2 previous=$3 mode=() i
    COMPREPLY=()

    if ((COMP_CWORD == 1)); then
        _mlmon_offer -W "--help --version $("$program" --help | sed -nE 's/^  ([a-z]+) .*/\1/p')"
        return
    fi
    for ((i = 2; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --)
            _mlmon_offer_command_line $((i + 1))
            return
            ;;
        --futex) mode=(--futex) ;;
        esac
    done

    # Bash makes the = of --kind=hang a word of its own.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    if [[ $previous = --json && $COMP_LINE = *--json=$current ]]; then
        _mlmon_offer -W 'short pretty off'
        return
    fi
    case $previous in
    --config | --file | --metrics-file | --rules | --svg) _mlmon_offer_paths -f ;;
    -D | --directory) _mlmon_offer_paths -d ;;
    -p | --priority | --pid)
        if [[ $previous = --pid || $verb = trace ]]; then
            _mlmon_offer_pids
        else
            _mlmon_offer -W 'alarm note err warning notice info'
        fi
        ;;
    --gpu-time-by) _mlmon_offer -W 'cause user host job' ;;
    -S | --since | -U | --until) _mlmon_offer -W 'today yesterday' ;;
    --admin-group) _mlmon_offer -g ;;
    --host | --hosts) _mlmon_offer -A hostname ;;
    --kind) _mlmon_offer -W 'hang crash exception exit kill slow load-failure gpu-error node-error recovered ended' ;;
    --on-incident | --on-lasting-hang | --via) _mlmon_offer -c ;;
    --user) _mlmon_offer -u ;;
    --job) [[ $verb != dump && $verb != profile ]] || _mlmon_offer_pids ;;
    -n | --count | --for | --rate | --*-after | --*timeout) ;;
    *)
        if [[ ($verb = dump || $verb = profile) && $current != -* ]]; then
            _mlmon_offer_pids
        elif [[ $verb = show && $current != -* ]]; then
            _mlmon_offer -W "$(_mlmon_incident_ids "$program")"
        else
            _mlmon_offer -W "$(_mlmon_options "$program" "$verb" "${mode[@]}")"
        fi
        ;;
    esac
}

complete -F _mlmon mlmon
