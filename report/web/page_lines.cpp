#include "report/web/page_lines.hpp"

#include <map>
#include <string>
#include <utility>

#include "report/text/terminal_text.hpp"

namespace pmuprof {
namespace {

Json page_file_json(const ProfileLine& line, const std::optional<SourceExcerpts>& source) {
  Json texts = Json::object();
  if (source && source->files.contains(line.file)) {
    for (const auto& [number, text] : source->files.at(line.file))
      texts.set(std::to_string(number), text);
  }
  return Json::object(
      {{"name", escape_controls(line.file.substr(line.name_start))}, {"text", texts}});
}

void write_page_lines(Json& page, const Profile& profile, const std::vector<LineId>& lines,
                      const std::optional<SourceExcerpts>& source) {
  std::map<std::string_view, std::uint32_t> file_numbers;
  Json files = Json::array();
  NumberColumn of_file;
  NumberColumn numbers;
  NumberColumn are_library;
  for (const LineId id : lines) {
    const ProfileLine& line = profile[id];
    const auto [file, is_new] = file_numbers.try_emplace(line.file, file_numbers.size());
    if (is_new) files.push(page_file_json(line, source));
    of_file.add(file->second);
    numbers.add(line.number);
    are_library.add(line.is_library ? 1 : 0);
  }
  page.set("files", std::move(files))
      .set("lines", Json::object({{"file", of_file.json()},
                                  {"number", numbers.json()},
                                  {"isLibrary", are_library.json()}}));
}

}  // namespace

std::uint32_t PageLines::step_of(const Cell& cell) {
  const Profile& profile = *profile_;
  if (profile.lines.empty()) return 0;
  profile.steps_of(cell.stack, chain_);
  std::uint32_t step = 0;
  bool is_after_line = false;
  for (std::size_t i = chain_.size(); i-- > 0;) {
    const auto [id, line] = chain_[i];
    // Of a run of functions without lines, the first is enough to show that its caller made a call.
    const bool is_inlining = profile[id].inlined || (i > 0 && profile[chain_[i - 1].frame].inlined);
    const bool matters = line != kNoLine || is_inlining;
    if (!std::exchange(is_after_line, matters) && !matters) continue;
    const std::uint32_t frame = paths_->frame_number(profile[cell.thread].comm, id);
    step = steps_.intern({step, frame, raw(line)}).id + 1;
  }
  return step;
}

void PageLines::write_to(Json& page, const std::optional<SourceExcerpts>& source) const {
  Interner<LineId, std::uint32_t> used;
  NumberColumn parents;
  NumberColumn frames;
  NumberColumn lines;
  parents.add(0);
  frames.add(0);
  lines.add(-1);
  for (const auto& [parent, frame, line] : steps_.keys()) {
    parents.add(parent);
    frames.add(frame);
    lines.add(LineId{line} == kNoLine ? -1.0 : used.intern(LineId{line}).id);
  }
  page.set("showsSource", source.has_value())
      .set("steps",
           Json::object(
               {{"parent", parents.json()}, {"frame", frames.json()}, {"line", lines.json()}}));
  write_page_lines(page, *profile_, used.keys(), source);
}

}  // namespace pmuprof
