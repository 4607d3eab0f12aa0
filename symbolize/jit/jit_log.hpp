#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/perfdata/info/stored_names.hpp"
#include "symbolize/base/regular_file.hpp"
#include "symbolize/base/symbol_table.hpp"

namespace pmuprof {

/// The file in which a runtime lists the code that it generates. It may still be growing.
class JitLog {
 public:
  enum class Format : std::uint8_t { kPerfMap, kJitDump };

  JitLog(RegularFile file, Format format) : file_(std::move(file)), format_(format) {}

  /// The whole entries since the last call. Times, if any, are on CLOCK_MONOTONIC. A log that was
  /// written afresh is read from its start. Once it `is_finished`, its last line needs no newline.
  std::vector<StoredFunction> read_more(bool is_finished = false);
  /// In place of read_more(), the bytes that a jitdump has for a function that was there at `time`.
  std::string copy_code(const Symbol& function, Nanos time);
  [[nodiscard]] const RegularFile& file() const { return file_; }
  [[nodiscard]] Format format() const { return format_; }
  /// The lines of a perf map that made no sense.
  [[nodiscard]] std::uint64_t unread_lines() const { return unread_lines_; }

 private:
  std::string take_map_text(bool is_finished);
  void read_map_lines(bool is_finished, std::vector<StoredFunction>& functions);
  bool read_dump_header();
  bool read_dump_record(std::uint64_t file_size, std::vector<StoredFunction>& functions);

  RegularFile file_;
  Format format_;
  std::uint64_t offset_ = 0;
  std::string last_read_;  ///< What a perf map had just before `offset_`.
  std::uint64_t unread_lines_ = 0;
  bool has_monotonic_times_ = false;
  struct Loaded {
    std::string name;
    std::uint64_t code_offset = 0;
  };
  std::unordered_map<std::uint64_t, Loaded> loaded_;  ///< By index, for code that moves.
  std::uint64_t latest_code_offset_ = 0;
};

/// Whether a map of this path announces a jitdump: ".../jit-1234.dump".
bool is_jit_dump_path(std::string_view path);

}  // namespace pmuprof
