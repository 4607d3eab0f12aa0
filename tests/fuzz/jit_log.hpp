// What the targets for perf maps and jitdumps share.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <vector>

#include "symbolize/jit/jit_code.hpp"
#include "symbolize/jit/jit_log.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace pmuprof::fuzz {

/// Reads a log while it grows, once after each piece is appended.
inline std::vector<StoredFunction> read_log(JitLog::Format format,
                                            std::initializer_list<Bytes> pieces) {
  const UniqueFd writer(memfd_create("log", MFD_CLOEXEC));
  JitLog log(RegularFile::open("/proc/self/fd/" + std::to_string(writer.get())).value(), format);
  std::vector<StoredFunction> functions;
  for (const Bytes piece : pieces) {
    require(write(writer.get(), piece.data(), piece.size()) == std::ssize(piece));
    for (StoredFunction& function : log.read_more()) functions.push_back(std::move(function));
  }
  return functions;
}

inline bool is_same_function(const StoredFunction& a, const StoredFunction& b) {
  return a.start == b.start && a.size == b.size && a.loaded == b.loaded && a.symbol == b.symbol;
}

/// A log gives the same functions wherever its writer pauses, and each is found at its addresses.
inline void check_log(JitLog::Format format, Bytes bytes) {
  const std::vector<StoredFunction> functions = read_log(format, {bytes});
  const std::size_t pause = bytes.size() / 2;
  require(std::ranges::equal(
      functions, read_log(format, {bytes.first(pause), bytes.subspan(pause)}), is_same_function));

  JitCode code;
  code.add(functions);
  for (const StoredFunction& function : functions) {
    require(function.size == 0 || !code.functions_at(function.start).empty());
    const std::uint64_t last = function.start + function.size - 1;
    const StoredFunction* const found = code.at(last, function.loaded);
    require(found == nullptr || last - found->start < found->size);
  }
}

}  // namespace pmuprof::fuzz
