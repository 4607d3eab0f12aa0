// Any bytes as a perf map.
// sources: symbolize/jit/{jit_code,jit_log}.cpp symbolize/base/regular_file.cpp
#include "tests/fuzz/jit_log.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  pmuprof::fuzz::check_log(pmuprof::JitLog::Format::kPerfMap, std::as_bytes(std::span(data, size)));
  return 0;
}
