#pragma once

#include <iosfwd>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/warnings.hpp"

namespace pmuprof {

/// Where a subcommand writes: results to `out`, messages to `err`.
struct Console {
  std::ostream* out = nullptr;
  std::ostream* err = nullptr;
  bool out_is_terminal = false;
  bool err_is_terminal = false;
  int err_descriptor = 2;  ///< For other threads, since the streams belong to the main one.

  /// "pmuprof: `line`" on `err`.
  void say(std::string_view line) const;
  void say(const Warnings& warnings) const;
  void say(const Error& error) const;
};

/// The program's own standard output and error.
Console standard_console();

}  // namespace pmuprof
