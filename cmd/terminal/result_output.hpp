#pragma once

#include <ostream>
#include <string>

#include "cmd/terminal/terminal.hpp"
#include "core/base/warnings.hpp"

namespace pmuprof {

/// Where a command's result goes: `-o` and `--stdio`.
struct ResultOutput {
  std::string path;
  bool no_pager = false;

  [[nodiscard]] bool is_file() const { return !path.empty() && path != "-"; }
  [[nodiscard]] bool is_on_screen(const Console& console) const {
    return !is_file() && console.out_is_terminal;
  }
  [[nodiscard]] TextStyle style(const Console& console) const {
    return is_file() ? TextStyle{} : output_style(console);
  }

  void print(const Console& console, std::string_view text, bool is_for_people) const {
    if (is_file()) {
      write_output_file(path, text);
    } else if (is_for_people && !no_pager) {
      page(console, text);
    } else {
      *console.out << text;
    }
  }

  /// Even if the result has them, a partial file must not pass unnoticed down a pipe.
  void say(const Console& console, const Warnings& warnings, bool result_has_them) const {
    for (const auto& [code, message] : warnings) {
      if (!result_has_them || (code == WarningCode::kPartialFile && !is_on_screen(console)))
        console.say(escape_controls(message));
    }
  }
};

}  // namespace pmuprof
