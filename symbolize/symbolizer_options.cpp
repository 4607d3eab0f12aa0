#include "symbolize/symbolizer_options.hpp"

#include <optional>
#include <utility>

#include "core/perfdata/read/reader.hpp"
#include "symbolize/base/regular_file.hpp"

namespace pmuprof {

SymbolizerOptions options_after_reading(const RecordingInfo& info, std::string symfs) {
  return {.symfs = std::move(symfs),
          .kernel_release = info.host.os_release,
          .listed = info.listed_symbols,
          .recording = [held = &info]() -> const RecordingInfo& { return *held; }};
}

SymbolizerOptions options_while_reading(const RecordingInfo& so_far, const std::string& path,
                                        std::string symfs) {
  SymbolizerOptions options = options_after_reading(so_far, std::move(symfs));
  options.listed = {};  // The list may still grow, and so move.
  if (!so_far.plan || path == "-" || !RegularFile::open(path)) return options;
  options.recording = [path,
                       whole = std::optional<RecordingInfo>()]() mutable -> const RecordingInfo& {
    if (whole) return *whole;
    Reader reader(path);
    while (reader.next() != nullptr) {
    }
    return whole.emplace(reader.info());
  };
  return options;
}

}  // namespace pmuprof
