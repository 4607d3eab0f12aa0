#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <unordered_map>

#include <protozero/pbf_builder.hpp>

#include "core/base/interner.hpp"
#include "core/base/non_movable.hpp"
#include "report/export/report_exports.hpp"
#include "report/profile/render/figures.hpp"
#include "report/profile/render/row_keys.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {
namespace {

/// The field numbers of profile.proto.
namespace pprof {
// NOLINTBEGIN(performance-enum-size): protozero wants its own type for tags.
using Tag = protozero::pbf_tag_type;
enum class Top : Tag {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kString = 6,
  kTime = 9,
  kDuration = 10,
  kComment = 13,
  kDefaultSampleType = 14
};
enum class ValueType : Tag { kType = 1, kUnit };
enum class Sample : Tag { kLocations = 1, kValues, kLabel };
enum class Label : Tag { kKey = 1, kText, kNumber };
enum class Mapping : Tag {
  kId = 1,
  kStart,
  kLimit,
  kFileOffset,
  kFile,
  kBuildId,
  kHasFunctions,
  kHasFiles,
  kHasLines,
  kHasInlined
};
enum class Location : Tag { kId = 1, kMapping, kAddress, kLine };
enum class Line : Tag { kFunction = 1, kNumber };
enum class Function : Tag { kId = 1, kName = 2, kFile = 4 };
// NOLINTEND(performance-enum-size)
}  // namespace pprof

std::string gzipped(std::string_view data) {
  constexpr int kUsualLevel = 6;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(kUsualLevel), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::string packed(libdeflate_gzip_compress_bound(compressor.get(), data.size()), '\0');
  packed.resize(libdeflate_gzip_compress(compressor.get(), data.data(), data.size(), packed.data(),
                                         packed.size()));
  return packed;
}

/// Writes only the sites that the view's stacks hold. A location's id is its SiteId plus 1.
class PprofWriter : NonMovable {
 public:
  explicit PprofWriter(const View& view)
      : view_(&view),
        profile_(view.profile),
        carries_(view.measures.size()),
        is_used_(profile_->sites.size()) {
    string_id("");
  }

  std::string write() && {
    write_summary();
    for (const CellId cell : view_->selection.cells()) write_cell(cell);
    for (const Row& row : view_->rows) {
      if (row.unattributed) write_unattributed(row);
    }
    write_mappings();
    for (std::uint32_t site = 0; site < is_used_.size(); ++site) {
      if (is_used_[site]) write_location(SiteId{site});
    }
    write_functions();
    for (const std::string& text : strings_) top_.add_string(pprof::Top::kString, text);
    return gzipped(data_);
  }

 private:
  template <typename Fields>
  using Message = protozero::pbf_builder<Fields>;

  struct Extent {
    std::uint64_t lowest = ~std::uint64_t{0};
    std::uint64_t highest = 0;
    bool has_lines = false;
  };

  /// The format's strings must be UTF-8, and pprof prints them as they are.
  std::int64_t string_id(std::string_view text) {
    const auto [entry, is_new] = string_ids_.try_emplace(std::string(text), std::ssize(strings_));
    if (is_new) strings_.push_back(escape_controls(text));
    return entry->second;
  }

  void write_summary() {
    for (const Measure& measure : view_->measures) {
      Message<pprof::ValueType> type(top_, pprof::Top::kSampleType);
      type.add_int64(pprof::ValueType::kType, string_id(measure.name));
      type.add_int64(pprof::ValueType::kUnit,
                     string_id(measure.is_duration() ? "nanoseconds" : "count"));
    }
    for (const Measure& measure : view_->measures) {
      if (measure.terms != view_->weight.terms) continue;
      top_.add_int64(pprof::Top::kDefaultSampleType, string_id(measure.name));
    }
    if (const auto& clock = profile_->info.clock; clock && profile_->samples > 0) {
      top_.add_uint64(pprof::Top::kTime,
                      clock->wall_time + profile_->first_time - clock->clock_time);
    }
    top_.add_uint64(pprof::Top::kDuration, profile_->last_time - profile_->first_time);
    if (view_->weight.is_smeared)
      top_.add_int64(pprof::Top::kComment, string_id(weight_summary(*view_, view_->weight)));
    for (const Warning& warning : view_->warnings) {
      top_.add_int64(pprof::Top::kComment, string_id(warning.message));
    }
  }

  /// Values are whole, so each rounding error is carried on to keep the totals right.
  void write_values(Message<pprof::Sample>& sample, std::span<const EventTally> tallies) {
    protozero::packed_field_int64 values(sample, raw(pprof::Sample::kValues));
    for (std::size_t i = 0; i < carries_.size(); ++i) {
      const double exact = view_->measures[i].of(tallies).weight;
      const std::int64_t whole = exact > 0 ? std::max(0LL, std::llround(exact + carries_[i])) : 0;
      carries_[i] += exact - static_cast<double>(whole);
      values.add_element(whole);
    }
  }

  void write_labels(Message<pprof::Sample>& sample, const ProfileThread& thread) {
    const auto label = [&](std::string_view key, pprof::Label kind, std::int64_t value) {
      if (value <= 0) return;
      Message<pprof::Label> message(sample, pprof::Sample::kLabel);
      message.add_int64(pprof::Label::kKey, string_id(key));
      message.add_int64(kind, value);
    };
    label("comm", pprof::Label::kText, string_id((*profile_)[thread.comm]));
    label("pid", pprof::Label::kNumber, raw(thread.pid));
    label("tid", pprof::Label::kNumber, raw(thread.tid));
    label("host", pprof::Label::kText, string_id((*profile_)[thread.source].host));
    if (profile_->sources.size() > 1) {
      label("file", pprof::Label::kText, string_id((*profile_)[thread.source].path));
    }
  }

  void write_cell(CellId id) {
    const Cell& cell = (*profile_)[id];
    Message<pprof::Sample> sample(top_, pprof::Top::kSample);
    {
      protozero::packed_field_uint64 locations(sample, raw(pprof::Sample::kLocations));
      for (StackId stack = cell.stack; stack != kNoStack; stack = (*profile_)[stack].caller) {
        const std::uint32_t site = raw((*profile_)[stack].site);
        is_used_[site] = true;
        locations.add_element(site + 1);
      }
    }
    write_values(sample, profile_->tallies[raw(id)]);
    write_labels(sample, (*profile_)[cell.thread]);
  }

  void write_unattributed(const Row& row) {
    const std::uint64_t id = profile_->sites.size() + 1;
    {
      Message<pprof::Sample> sample(top_, pprof::Top::kSample);
      sample.add_uint64(pprof::Sample::kLocations, id);
      write_values(sample, row.tallies);
    }
    Message<pprof::Location> location(top_, pprof::Top::kLocation);
    location.add_uint64(pprof::Location::kId, id);
    write_line(location, kUnattributedLabel, kNoLine);
  }

  /// A file has no one address in a profile of many processes, so each is given a range of its
  /// own, in which offsets stay what they are in the file.
  [[nodiscard]] std::uint64_t base_of(ModuleId module) const {
    constexpr unsigned kRangeBits = 36;
    const ModuleKind kind = profile_->modules[raw(module)].kind;
    if (kind != ModuleKind::kFile && kind != ModuleKind::kVdso) return 0;
    return std::uint64_t{raw(module)} << kRangeBits;
  }

  void write_mappings() {
    // pprof takes the first mapping for the program itself.
    std::map<std::pair<bool, ModuleId>, Extent> extents;
    for (std::size_t i = 0; i < is_used_.size(); ++i) {
      const Site& site = profile_->sites[i];
      if (!is_used_[i] || site.location.module == kUnknownModule) continue;
      const Module& module = profile_->modules[raw(site.location.module)];
      const bool is_program =
          module.kind == ModuleKind::kFile && module.path.find(".so") == std::string::npos;
      Extent& extent = extents[{!is_program, site.location.module}];
      extent = {std::min(extent.lowest, raw(site.location.offset)),
                std::max(extent.highest, raw(site.location.offset)),
                extent.has_lines || site.line != kNoLine};
    }
    for (const auto& [key, extent] : extents) write_mapping(key.second, extent);
  }

  void write_mapping(ModuleId id, const Extent& extent) {
    const Module& module = profile_->modules[raw(id)];
    const std::uint64_t base = base_of(id);
    Message<pprof::Mapping> mapping(top_, pprof::Top::kMapping);
    mapping.add_uint64(pprof::Mapping::kId, raw(id));
    mapping.add_uint64(pprof::Mapping::kStart, base != 0 ? base : extent.lowest);
    mapping.add_uint64(pprof::Mapping::kLimit, base + extent.highest + 1);
    mapping.add_int64(pprof::Mapping::kFile, string_id(module.path));
    mapping.add_int64(pprof::Mapping::kBuildId, string_id(module.build_id.hex()));
    mapping.add_bool(pprof::Mapping::kHasFunctions, true);
    mapping.add_bool(pprof::Mapping::kHasFiles, extent.has_lines);
    mapping.add_bool(pprof::Mapping::kHasLines, extent.has_lines);
    mapping.add_bool(pprof::Mapping::kHasInlined, extent.has_lines && profile_->has_stacks);
  }

  void write_location(SiteId id) {
    const Site& site = (*profile_)[id];
    Message<pprof::Location> location(top_, pprof::Top::kLocation);
    location.add_uint64(pprof::Location::kId, raw(id) + 1);
    location.add_uint64(pprof::Location::kMapping, raw(site.location.module));
    location.add_uint64(pprof::Location::kAddress,
                        base_of(site.location.module) + raw(site.location.offset));
    LineId line = site.line;
    for (const InlinedFrame& call : site.inlined) {
      write_line(location, (*profile_)[call.frame].label, std::exchange(line, call.called_from));
    }
    write_line(location, (*profile_)[site.frame].label, line);
  }

  void write_line(Message<pprof::Location>& location, std::string_view function, LineId id) {
    const std::int64_t file = id == kNoLine ? 0 : string_id((*profile_)[id].file);
    Message<pprof::Line> line(location, pprof::Location::kLine);
    line.add_uint64(pprof::Line::kFunction, functions_.intern({string_id(function), file}).id + 1);
    if (id != kNoLine) line.add_int64(pprof::Line::kNumber, (*profile_)[id].number);
  }

  void write_functions() {
    std::uint64_t id = 0;
    for (const auto& [name, file] : functions_.keys()) {
      Message<pprof::Function> function(top_, pprof::Top::kFunction);
      function.add_uint64(pprof::Function::kId, ++id);
      function.add_int64(pprof::Function::kName, name);
      function.add_int64(pprof::Function::kFile, file);
    }
  }

  const View* view_;
  const Profile* profile_;
  std::string data_;
  Message<pprof::Top> top_{data_};
  std::vector<double> carries_;  ///< By measure.
  std::vector<bool> is_used_;    ///< By site.
  std::vector<std::string> strings_;
  std::unordered_map<std::string, std::int64_t> string_ids_;
  Interner<std::array<std::int64_t, 2>, std::uint32_t> functions_;  ///< By name and file.
};

}  // namespace

std::string render_pprof(const View& view) { return PprofWriter(view).write(); }

}  // namespace pmuprof
