// What the scripts in completion/ ask of the program, so that they need know none of its flags.
#pragma once

#include <span>
#include <string>

#include "core/sys/system_files.hpp"

namespace pmuprof {

/// Says how to complete the last of `words`, which are those after the program's name.
///
/// The first line is "words", "files", "directories" or "command". After "command" comes the index
/// in `words` of the command's first word. After the others comes the start of the last word that
/// stays as it is, such as "--event=cycles,"; after "words", then a line "WORD<tab>HELP" for each
/// word that may follow that start. A word that ends in a colon is not yet whole.
std::string complete_command_line(std::span<const std::string> words, const SystemFiles& system);

}  // namespace pmuprof
