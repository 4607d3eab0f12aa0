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
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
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

std::optional<RegularFile> open_mapped_source(const std::string& path,
                                              std::span<const SourceMap> maps) {
  for (const auto& [from, to] : maps) {
    const bool is_under =
        path.starts_with(from) && (from.ends_with('/') || path[from.size()] == '/' || path == from);
    if (!is_under) continue;
    if (auto file = RegularFile::open(path == from ? to : to + '/' + path.substr(from.size())))
      return file;
  }
  return std::nullopt;
}

}  // namespace

SourceText read_source_text(const std::string& path, const std::string& symfs,
                            std::span<const SourceMap> maps, const SourceOrigin& origin) {
  using enum SourceText::State;
  std::optional<RegularFile> file = open_mapped_source(path, maps);
  const bool is_mapped = file.has_value();
  if (!file) file = RegularFile::open(symfs + path);
  if (!file) file = RegularFile::open(path);
  if (!file) return {.state = kMissing};

  const std::string text = file->read_from(0);
  if (origin.checksum && md5_of(text) != *origin.checksum) return {.state = kChanged};
  const bool is_newer = !origin.checksum && file->stamp().modified > origin.built;
  if (is_newer && !is_mapped) return {.state = kNewer};
  return {source_lines_in(text), is_newer ? kNewerCopy : kAsBuilt};
}

}  // namespace pmuprof
