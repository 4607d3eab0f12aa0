#include "symbolize/recording/code_pages.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "symbolize/elf/mapped_file.hpp"

namespace pmuprof {
namespace {

constexpr std::uint64_t kProbedBytes = 4096;

}  // namespace

std::vector<Address> probed_pages(const MmapRecord& map) {
  constexpr std::uint64_t kMost = 4;
  const std::uint64_t pages = map.length / kProbedBytes;
  const std::uint64_t count = std::min(pages, kMost);
  std::vector<Address> starts;
  starts.reserve(count);
  for (std::uint64_t index = 0; index < count; ++index) {
    starts.push_back(map.start + index * pages / count * kProbedBytes);
  }
  return starts;
}

std::vector<CodePage> read_code_pages(const MmapRecord& map) {
  std::vector<CodePage> pages;
  const auto memory = RegularFile::open("/proc/" + std::to_string(raw(map.pid)) + "/mem");
  if (!memory) return pages;
  for (const Address start : probed_pages(map)) {
    std::string bytes(kProbedBytes, '\0');
    if (pread(memory->descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(raw(start))) ==
        std::ssize(bytes)) {
      pages.push_back({start, std::move(bytes)});
    }
  }
  return pages;
}

PageVerdict compare_with_file(const std::vector<CodePage>& pages, const MmapRecord& original) {
  constexpr std::size_t kFewestAlike = 8;
  const std::optional<MappedFile> mapped =
      pages.empty() ? std::nullopt : open_mapped_file(original);
  if (!mapped) return PageVerdict::kUnknown;
  std::size_t alike = 0;
  for (const auto& [start, bytes] : pages) {
    const std::uint64_t distance = start - original.start;
    if (distance >= original.length) continue;
    const std::string stored =
        mapped->file.read_from(raw(original.offset) + distance, bytes.size());
    for (std::size_t at = 0; at < stored.size(); ++at) {
      if (bytes[at] == 0) continue;  // It may be yet to be copied, or lie outside the code.
      if (bytes[at] != stored[at]) return PageVerdict::kDifferent;
      ++alike;
    }
  }
  return alike >= kFewestAlike ? PageVerdict::kSame : PageVerdict::kUnknown;
}

}  // namespace pmuprof
