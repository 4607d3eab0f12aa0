// Getting results to their reader: a terminal, a pager, a pipe or a file.
#pragma once

#include <string>
#include <string_view>

#include "cmd/terminal/console.hpp"
#include "core/base/unique_fd.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {

/// Whether TERM names a terminal on which a line can be drawn again.
bool terminal_has_cursor();

/// The width and colour of the console's output. COLUMNS overrides a terminal's width, and
/// NO_COLOR or TERM=dumb turns colour off. Anything but a terminal has neither.
TextStyle output_style(const Console& console);
/// The same for its standard error.
TextStyle message_style(Console console);

/// Prints `text`, through $PAGER or less if it is too long for the terminal that it goes to.
void page(const Console& console, std::string_view text);

/// Throws UsageError if the file at `path` is a recording.
void refuse_to_overwrite_recording(const std::string& path);
/// Makes `text` the content of the file at `path`. If that fails, the file stays as it was.
void write_output_file(const std::string& path, std::string_view text);
/// Writes all of `text` to the open file that has that path, or throws Error.
void write_text(const UniqueFd& file, const std::string& path, std::string_view text);

}  // namespace pmuprof
