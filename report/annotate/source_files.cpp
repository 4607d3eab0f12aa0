#include "report/annotate/source_files.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "report/profile/model/source_names.hpp"

namespace pmuprof {

std::optional<std::string> SourceFiles::line(ModuleId module, const std::string& file,
                                             std::uint32_t number) {
  const auto [known, is_new] = texts_.try_emplace(file);
  if (is_new) known->second = symbolizer_->source_text(module, file);
  const std::vector<std::string>& lines = known->second.lines;
  return number >= 1 && number <= lines.size() ? std::optional(lines[number - 1]) : std::nullopt;
}

Warnings SourceFiles::warnings() const {
  using enum SourceText::State;
  const auto files_that_are = [&](SourceText::State state) {
    std::vector<std::string> files;
    for (const auto& [file, text] : texts_) {
      if (text.state == state) files.push_back(file);
    }
    std::ranges::stable_partition(files,
                                  [](const std::string& file) { return !is_library_source(file); });
    if (files.size() < 2) return join(files, "");
    return files.front() + " and " + count_of(files.size() - 1, "more file");
  };
  Warnings warnings;
  if (const std::string files = files_that_are(kMissing); !files.empty())
    warn(warnings, WarningCode::kSourceMissing,
         "no source: cannot read {}; --source-map OLD=NEW says where it is now", files);
  if (const std::string files = files_that_are(kChanged); !files.empty())
    warn(warnings, WarningCode::kSourceChanged,
         "no source: {} has changed since the build; rebuild and record again", files);
  if (const std::string files = files_that_are(kNewer); !files.empty())
    warn(warnings, WarningCode::kSourceChanged,
         "no source: {} is newer than the binary; rebuild and record again", files);
  if (const std::string files = files_that_are(kNewerCopy); !files.empty())
    warn(warnings, WarningCode::kSourceChanged,
         "the copy of {} is newer than the binary, so its lines may have moved", files);
  return warnings;
}

}  // namespace pmuprof
