#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/perfdata/info/stored_names.hpp"
#include "symbolize/base/regular_file.hpp"

namespace pmuprof {

/// The file in which a runtime lists the code that it generates. It may still be growing.
class JitLog {
 public:
  enum class Format : std::uint8_t { kPerfMap, kJitDump };

  JitLog(RegularFile file, Format format) : file_(std::move(file)), format_(format) {}

  /// The whole entries since the last call. Times, if any, are on CLOCK_MONOTONIC.
  std::vector<StoredFunction> read_more();

 private:
  void read_map_lines(std::vector<StoredFunction>& functions);
  bool read_dump_header();
  bool read_dump_record(std::uint64_t file_size, std::vector<StoredFunction>& functions);

  RegularFile file_;
  Format format_;
  std::uint64_t offset_ = 0;
  bool has_monotonic_times_ = false;
  std::unordered_map<std::uint64_t, std::string> names_;  ///< By index, for code that moves.
};

/// Whether a map of this path announces a jitdump: ".../jit-1234.dump".
bool is_jit_dump_path(std::string_view path);

}  // namespace pmuprof
