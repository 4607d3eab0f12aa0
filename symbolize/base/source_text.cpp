#include "symbolize/base/source_text.hpp"

#include <algorithm>
#include <string_view>

#include "symbolize/base/regular_file.hpp"

// libiberty has this, but does not install its header.
extern "C" void* md5_buffer(const char* buffer, std::size_t size, void* digest);

namespace pmuprof {
namespace {

std::vector<std::string> source_lines_in(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    lines.emplace_back(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  return lines;
}

Md5 md5_of(std::string_view text) {
  Md5 checksum{};
  md5_buffer(text.data(), text.size(), checksum.data());
  return checksum;
}

}  // namespace

SourceText read_source_text(const std::string& path, const std::string& symfs,
                            const SourceOrigin& origin) {
  std::optional<RegularFile> file = RegularFile::open(symfs + path);
  if (!file) file = RegularFile::open(path);
  if (!file)
    return {.warning = Warning{WarningCode::kSourceMissing, "no source: cannot read " + path}};

  const std::string text = file->read_from(0);
  const bool changed =
      origin.checksum ? md5_of(text) != *origin.checksum : file->stamp().modified > origin.built;
  if (!changed) return {.lines = source_lines_in(text)};
  const std::string how =
      origin.checksum ? " has changed since the build" : " is newer than the binary";
  return {.warning = Warning{WarningCode::kSourceChanged,
                             "no source: " + path + how + "; rebuild and record again"}};
}

}  // namespace pmuprof
