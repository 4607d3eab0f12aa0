#include "report/web/source_excerpts.hpp"

#include <algorithm>
#include <vector>

#include "report/annotate/site_lines.hpp"
#include "report/annotate/source_files.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {
namespace {

constexpr std::uint32_t kExcerptNeighbours = 3;
/// A generated or minified file can be all one line.
constexpr std::size_t kWidestExcerpt = 400;

std::string excerpt_text(std::string_view line) {
  std::string text;
  for (std::size_t tab = line.find('\t'); tab != std::string_view::npos; tab = line.find('\t')) {
    text += escape_controls(line.substr(0, tab)) + '\t';
    line.remove_prefix(tab + 1);
  }
  return elide_middle(text + escape_controls(line), kWidestExcerpt);
}

/// By SiteId.
std::vector<bool> sites_on_stacks(const View& view) {
  const Profile& profile = *view.profile;
  std::vector<bool> stacks(profile.stacks.size());
  std::vector<bool> sites(profile.sites.size());
  for (const CellId cell : view.selection.cells()) {
    for (StackId stack = profile[cell].stack; stack != kNoStack && !stacks[raw(stack)];
         stack = profile[stack].caller) {
      stacks[raw(stack)] = true;
      sites[raw(profile[stack].site)] = true;
    }
  }
  return sites;
}

void add_excerpt(SourceExcerpts& excerpts, SourceFiles& files, ModuleId module,
                 const ProfileLine& line) {
  const std::uint32_t first = line.number - std::min(line.number, kExcerptNeighbours);
  for (std::uint32_t i = 0; i <= line.number - first + kExcerptNeighbours; ++i) {
    if (const auto text = files.line(module, line.file, first + i))
      excerpts.files[line.file][first + i] = excerpt_text(*text);
  }
}

}  // namespace

SourceExcerpts read_source_excerpts(const View& view, Symbolizer& symbolizer) {
  const Profile& profile = *view.profile;
  const std::vector<bool> sites = sites_on_stacks(view);
  std::vector<bool> is_read(profile.lines.size());
  SourceExcerpts excerpts;
  SourceFiles own_files(symbolizer);
  SourceFiles library_files(symbolizer);  // Few machines have these, so no note asks for them.
  for (std::size_t id = 0; id < sites.size(); ++id) {
    const Site& site = profile.sites[id];
    for (std::size_t i = 0; sites[id] && i < site.step_count(); ++i) {
      const LineId line = site.step(i).line;
      if (line == kNoLine || is_read[raw(line)]) continue;
      is_read[raw(line)] = true;
      const ModuleId module = symbolizer.add_module(profile.modules[raw(site.location.module)]);
      // The symbolizer learns a file's checksum when it names the file.
      source_steps_at(symbolizer, module, site.location.offset);
      add_excerpt(excerpts, profile[line].is_library ? library_files : own_files, module,
                  profile[line]);
    }
  }
  excerpts.warnings = own_files.warnings();
  if (profile.lines.empty())
    warn(excerpts.warnings, WarningCode::kNoSourceLines, "no source lines; build with -g");
  return excerpts;
}

}  // namespace pmuprof
