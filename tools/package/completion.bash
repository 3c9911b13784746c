# shellcheck shell=bash
# Bash completion for jitsnoop. The options come from its own help.

_jitsnoop() {
	local word=$2 previous=$3 command=${COMP_WORDS[1]} choices i

	for ((i = 1; i < COMP_CWORD; i++)); do
		if [ "${COMP_WORDS[i]}" = -- ]; then
			((COMP_CWORD > i + 1)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
			return
		fi
	done
	[ "$previous" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	word=${word#=}
	[[ $COMP_CWORD -gt 1 && $command != -* ]] || command=

	case $previous in
	-p | --pid) choices=$(cd /proc && echo [0-9]*) ;;
	--detail) choices='compiles phases code' ;;
	--format) choices="text json$([ "$command" != report ] || echo ' pprof')" ;;
	*)
		if [[ $word == -* ]]; then
			choices=$("$1" ${command:+"$command"} --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]+')
		elif ((COMP_CWORD == 1)); then
			choices='top stat trace serve report diff list doctor'
		fi
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word" | sort -u)
}

complete -o default -F _jitsnoop jitsnoop
