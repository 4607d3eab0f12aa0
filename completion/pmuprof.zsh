#compdef pmuprof
# Completion for zsh. cmd/completion.hpp describes what pmuprof answers.

local -a answer whole unfinished
local line entry
answer=("${(@f)$(${(Q)words[1]/#\~/$HOME} --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")

if [[ $answer[1] == command ]]; then
  shift $((answer[2] + 1)) words
  ((CURRENT -= answer[2] + 1))
  _normal
  return
fi

compset -p ${#answer[2]}
case $answer[1] in
  files) _files ;;
  directories) _files -/ ;;
  words)
    for line in $answer[3,-1]; do
      entry=${${line%%$'\t'*}//:/\\:}
      [[ $line == *$'\t' ]] || entry+=:${line#*$'\t'}
      # A group of events, or a tracepoint's system, goes on.
      if [[ $answer[2] == *\{* || $line == *:$'\t'* ]]; then
        unfinished+=($entry)
      else
        whole+=($entry)
      fi
    done
    _describe 'pmuprof argument' whole -- unfinished -S ''
    ;;
  *) return 1 ;;
esac
