# Completion for tickwire(1). The build puts two arrays before this text: _tickwire_operands gives each command's
# operands, and _tickwire_options gives the value of each "COMMAND --option", both as the help spells them.
# shellcheck shell=bash disable=SC2154

_tickwire_offer() {
	local word
	for word; do
		[[ $word == "$cur"* ]] && COMPREPLY+=("$word")
	done
}

# The names of a cluster file's cores or, with "process", of its processes.
_tickwire_names() {
	[[ -f $2 && -r $2 ]] || return
	awk -v wanted="$1" '
		function end_section() { if (name ~ /^[A-Za-z0-9][A-Za-z0-9_.-]*$/) print name; name = "" }
		{ sub(/[;#\r].*/, "") }
		/^[ \t]*\[/ {
			end_section()
			gsub(/\[|\]|:/, " ")
			kind = tolower($1)
			if (kind == wanted || (wanted == "process" && kind != "cluster" && kind != "venue")) name = NF > 1 ? $2 : kind
		}
		wanted == "process" && tolower($0) ~ /^[ \t]*process[ \t]*[=:]/ { name = "" }
		END { end_section() }' <"$2"
}

# Completes what the help calls $1.
_tickwire_value() {
	local names=()
	case $1 in
	DIR) _filedir -d ;;
	*FILE* | *.[a-z]* | STORE | COMMAND | [AB]) _filedir ;;
	*[a-z]\|*) mapfile -t names < <(tr '|' '\n' <<<"$1" | grep '^[a-z]') ;;
	esac
	_tickwire_offer "${names[@]}"
}

_tickwire_operand() {
	local forms names form file=${operands[0]-}
	read -ra forms < <(tr -d '[]' <<<"${_tickwire_operands[$command]}")
	form=${forms[${#operands[@]}]-}
	[[ ! $form && ${forms[*]} == *... ]] && form=${forms[-1]}
	if [[ ${forms[0]-} == CLUSTER.ini && ($form == NAME || $form == CORE) ]]; then
		[[ $form == NAME ]] && form=process
		mapfile -t names < <(_tickwire_names "${form,,}" "${file/#\~\//$HOME/}")
		_tickwire_offer "${names[@]}"
	else
		_tickwire_value "${form%...}"
	fi
}

_tickwire() {
	local cur prev words cword split command='' at=1 name rest operands=()
	_init_completion -s || return
	while ((at < cword)) && [[ ! $command || ! ${_tickwire_operands[$command]+known} ]]; do
		command+=${command:+ }${words[at++]}
	done
	if [[ ! $command || ! ${_tickwire_operands[$command]+known} ]]; then
		for name in "${!_tickwire_operands[@]}"; do
			rest=${name#"${command:+$command }"}
			[[ $command && $rest == "$name" ]] || _tickwire_offer "${rest%% *}"
		done
	elif [[ ${_tickwire_options[$command $prev]-} || $split == true ]]; then
		_tickwire_value "${_tickwire_options[$command $prev]-}"
	else
		for (( ; at < cword; at++)); do
			[[ ${words[at]} == -* || ${_tickwire_options[$command ${words[at - 1]}]-} ]] || operands+=("${words[at]}")
		done
		[[ $cur == -* ]] || _tickwire_operand
		if [[ $cur == -* || ! ${_tickwire_operands[$command]} ]]; then
			for name in "${!_tickwire_options[@]}"; do
				[[ $name == "$command --"* ]] && _tickwire_offer "${name#"$command "}"
			done
		fi
	fi
	return 0
}

complete -F _tickwire tickwire
