# Completion for fish. cmd/completion.hpp describes what pmuprof answers.

function __pmuprof_complete
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -l token (commandline --current-token --cut-at-cursor)
    set -l typed (string unescape -- $token)
    set -l program (string replace --regex '^~' $HOME -- $words[1])
    set -e words[1]
    set -l answer ($program --complete $words "$typed" 2>/dev/null)
    set -l rest (string sub --start (math (string length -- "$answer[2]") + 1) -- "$token")

    switch "$answer[1]"
        case command
            set -l before (string escape -- $words[(math $answer[2] + 1)..])
            complete --do-complete (string join -- ' ' $before "$token")
        case files
            # For a command that it does not know, fish offers files.
            string join -- \n "$answer[2]"(complete --do-complete "__pmuprof_unknown $rest")
        case directories
            string join -- \n "$answer[2]"(__fish_complete_directories "$rest")
        case words
            string join -- \n "$answer[2]"$answer[3..]
    end
end

complete --command pmuprof --no-files --arguments '(__pmuprof_complete)'
