# Completion for bash, with bash-completion. cmd/completion.hpp describes what pmuprof answers.

# bash splits a line at "=" and ":" too. Prints the index in COMP_WORDS of the word after these.
_pmuprof_index_after() {
  local IFS='' index=0
  local before="$*"
  while [[ $before ]] && ((index < COMP_CWORD)); do before=${before:${#COMP_WORDS[index++]}}; done
  echo "$index"
}

_pmuprof() {
  # shellcheck disable=SC2034 # _init_completion sets them all
  local cur prev words cword
  _init_completion -n =: || return

  # bash replaces what follows an open quote, or else what follows the last "=" or ":".
  local breaks=${COMP_WORDBREAKS//[^=:]/} typed=${cur#[\"\']} untouched='' answer
  [[ $typed == "$cur" && $breaks ]] && untouched=${cur%"${cur##*["$breaks"]}"}
  mapfile -t answer < <("${words[0]/#\~/$HOME}" --complete "${words[@]:1:cword-1}" "$typed" 2>/dev/null)

  local kept=${answer[1]-} line
  case ${answer[0]-} in
    command) _command_offset "$(_pmuprof_index_after "${words[@]:0:answer[1]+1}")" ;;
    files) cur=${cur#"$kept"} && _filedir ;;&
    directories) cur=${cur#"$kept"} && _filedir -d ;;&
    files | directories) COMPREPLY=("${COMPREPLY[@]/#/"${kept#"$untouched"}"}") ;;
    words)
      for line in "${answer[@]:2}"; do
        line=$kept${line%%$'\t'*}
        COMPREPLY+=("${line#"$untouched"}")
      done
      # A group of events, or a tracepoint's system, goes on.
      [[ $kept != *\{* && ${COMPREPLY[0]-} != *: ]] || compopt -o nospace
      ;;
  esac
}

complete -F _pmuprof pmuprof
