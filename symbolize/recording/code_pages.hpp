// Tells whether memory holds a copy of a file's code.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/perfdata/records/side_records.hpp"

namespace pmuprof {

struct CodePage {
  Address start{};
  std::string bytes;
};

/// The starts of a few pages, spread over `map`.
std::vector<Address> probed_pages(const MmapRecord& map);
/// Those pages as they are now; none if the process has gone or may not be read.
std::vector<CodePage> read_code_pages(const MmapRecord& map);

enum class PageVerdict : std::uint8_t { kUnknown, kSame, kDifferent };

/// Compares `pages` with what the file of `original` has for them.
PageVerdict compare_with_file(const std::vector<CodePage>& pages, const MmapRecord& original);

}  // namespace pmuprof
