// Version 47 of the processed format, which the viewer upgrades as it loads. Each thread has its
// own tables, and a table is an object of equally long columns.
#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <unordered_map>

#include <fmt/core.h>

#include "core/base/interner.hpp"
#include "core/base/text.hpp"
#include "report/export/report_exports.hpp"
#include "report/text/json.hpp"

namespace pmuprof {
namespace {

constexpr int kFirefoxUserCategory = 1;
constexpr int kFirefoxKernelCategory = 2;

double as_milliseconds(double nanos) { return nanos / static_cast<double>(kMillisecond); }

/// Collects rows and gives columns.
class FirefoxTable {
 public:
  FirefoxTable(std::initializer_list<std::string_view> names)
      : names_(names), columns_(names.size(), Json::array()) {}

  void add(std::initializer_list<Json> row) {
    auto column = columns_.begin();
    for (const Json& value : row) (column++)->push(value);
    ++length_;
  }

  Json take() && {
    Json table = Json::object({{"length", length_}});
    for (std::size_t i = 0; i < names_.size(); ++i) table.set(names_[i], std::move(columns_[i]));
    return table;
  }

 private:
  std::vector<std::string_view> names_;
  std::vector<Json> columns_;
  std::size_t length_ = 0;
};

class FirefoxThread {
 public:
  explicit FirefoxThread(const Profile& profile) : profile_(&profile) {}

  void add_sample(const Cell& cell, double time, double weight) {
    latest_ = cell.thread;
    if (!first_time_) first_time_ = time;
    samples_.add({stack_of(cell.stack), time, weight});
  }

  /// Under the last name that it had.
  [[nodiscard]] const ProfileThread& thread() const { return (*profile_)[latest_]; }

  Json take(const std::string& process_name, bool weighs_time) && {
    const ProfileThread& own = thread();
    // Ids must differ between files, and the viewer takes any text.
    const std::string file =
        profile_->sources.size() > 1 ? fmt::format(".{}", raw(own.source) + 1) : "";
    Json samples = std::move(samples_).take();
    samples.set("weightType", weighs_time ? "tracing-ms" : "samples");
    Json json = Json::object({{"name", (*profile_)[own.comm]},
                              {"processName", process_name},
                              {"processType", "default"},
                              {"pid", std::to_string(raw(own.pid)) + file},
                              {"tid", std::to_string(raw(own.tid)) + file},
                              {"isMainThread", raw(own.pid) == raw(own.tid)},
                              {"processStartupTime", 0},
                              {"processShutdownTime", Json()},
                              {"registerTime", first_time_},
                              {"unregisterTime", Json()},
                              {"pausedRanges", Json::array()},
                              {"stringArray", strings_}});
    json.set("samples", std::move(samples))
        .set("stackTable", std::move(stacks_).take())
        .set("frameTable", std::move(frames_).take())
        .set("funcTable", std::move(functions_).take())
        .set("resourceTable", std::move(resources_).take())
        .set("nativeSymbols", FirefoxTable{"libIndex", "address", "name", "functionSize"}.take())
        .set("markers",
             FirefoxTable{"name", "startTime", "endTime", "phase", "category", "data"}.take());
    return json;
  }

 private:
  using Index = std::uint32_t;

  Index string_of(const std::string& text) {
    const auto [entry, is_new] = string_ids_.try_emplace(text, static_cast<Index>(strings_.size()));
    if (is_new) strings_.push_back(text);
    return entry->second;
  }

  [[nodiscard]] int category_of(FrameId frame) const {
    return (*profile_)[frame].in_kernel ? kFirefoxKernelCategory : kFirefoxUserCategory;
  }

  Index resource_of(DsoId dso) {
    constexpr int kLibrary = 1;
    const auto [index, is_new] = resource_ids_.intern(dso);
    if (is_new) resources_.add({raw(dso), string_of((*profile_)[dso]), Json(), kLibrary});
    return index;
  }

  Index function_of(FrameId id, LineId line) {
    const auto [index, is_new] = function_ids_.intern(id);
    if (!is_new) return index;
    const Frame& frame = (*profile_)[id];
    const Json file = line == kNoLine ? Json() : Json(string_of((*profile_)[line].file));
    functions_.add(
        {string_of(frame.label), false, false, resource_of(frame.dso), file, Json(), Json()});
    return index;
  }

  /// The stack that `caller` makes with one more frame.
  Index extend(std::optional<Index> caller, FrameId function, LineId line, Index inline_depth) {
    const auto frame = frame_ids_.intern({raw(function), raw(line), inline_depth});
    if (frame.is_new) {
      const Json number = line == kNoLine ? Json() : Json((*profile_)[line].number);
      frames_.add({-1, inline_depth, category_of(function), 0, function_of(function, line), Json(),
                   Json(), Json(), number, Json()});
    }
    const auto stack = stack_ids_.intern({caller.value_or(~0U), frame.id});
    if (stack.is_new) stacks_.add({caller, frame.id, category_of(function), 0});
    return stack.id;
  }

  Index extend(std::optional<Index> caller, const Site& site) {
    FrameId function = site.frame;
    Index depth = 0;
    for (std::size_t i = site.inlined.size(); i-- > 0;) {
      caller = extend(caller, function, site.inlined[i].called_from, depth++);
      function = site.inlined[i].frame;
    }
    return extend(caller, function, site.line, depth);
  }

  std::optional<Index> stack_of(StackId stack) {
    std::vector<StackId> unknown;
    for (; stack != kNoStack && !known_stacks_.contains(stack); stack = (*profile_)[stack].caller) {
      unknown.push_back(stack);
    }
    std::optional<Index> index;
    if (stack != kNoStack) index = known_stacks_.at(stack);
    for (; !unknown.empty(); unknown.pop_back()) {
      const Site& site = (*profile_)[(*profile_)[unknown.back()].site];
      index = known_stacks_[unknown.back()] = extend(index, site);
    }
    return index;
  }

  const Profile* profile_;
  ThreadId latest_{};
  std::optional<double> first_time_;
  std::vector<std::string> strings_;
  FirefoxTable samples_{"stack", "time", "weight"};
  FirefoxTable stacks_{"prefix", "frame", "category", "subcategory"};
  FirefoxTable frames_{"address",      "inlineDepth",   "category",       "subcategory", "func",
                       "nativeSymbol", "innerWindowID", "implementation", "line",        "column"};
  FirefoxTable functions_{"name",     "isJS",       "relevantForJS", "resource",
                          "fileName", "lineNumber", "columnNumber"};
  FirefoxTable resources_{"lib", "name", "host", "type"};
  std::unordered_map<std::string, Index> string_ids_;
  std::unordered_map<StackId, Index> known_stacks_;
  Interner<std::array<Index, 2>, Index> stack_ids_;
  Interner<std::array<Index, 3>, Index> frame_ids_;
  Interner<FrameId, Index> function_ids_;
  Interner<DsoId, Index> resource_ids_;
};

/// Shares each cell's weight out over its samples: those of the weight's own events or, if it
/// has none because they are only read, all of them.
class SampleWeights {
 public:
  explicit SampleWeights(const View& view)
      : is_own_(view.profile->events.size()), cells_(view.profile->cells.size()) {
    for (const Measure::Term& term : view.weight.terms) is_own_[term.event] = true;
    for (const CellId cell : view.selection.cells()) {
      cells_[raw(cell)].weight = view.weight.of(view.profile->tallies[raw(cell)]).weight;
    }
    for (const TimedSample& sample : view.profile->timed_samples) {
      Share& share = cells_[raw(sample.cell)];
      (is_own_[sample.event] ? share.own : share.others) += sample.amount;
    }
  }

  [[nodiscard]] double of(const TimedSample& sample) const {
    const Share& share = cells_[raw(sample.cell)];
    if (share.own == 0) return share.weight * sample.amount / share.others;
    return is_own_[sample.event] ? share.weight * sample.amount / share.own : 0;
  }

 private:
  struct Share {
    double weight = 0;
    double own = 0;
    double others = 0;
  };

  std::vector<bool> is_own_;
  std::vector<Share> cells_;
};

/// For each source, the time of the first sample on its host.
std::vector<Nanos> time_origins(const Profile& profile) {
  std::vector<Nanos> firsts(profile.sources.size(), ~Nanos{0});
  for (const TimedSample& sample : profile.timed_samples) {
    Nanos& first = firsts[raw(profile[profile[sample.cell].thread].source)];
    first = std::min(first, sample.time);
  }
  std::map<std::string_view, Nanos> by_host;
  for (std::size_t i = 0; i < firsts.size(); ++i) {
    Nanos& first = by_host.try_emplace(profile.sources[i].host, firsts[i]).first->second;
    first = std::min(first, firsts[i]);
  }
  for (std::size_t i = 0; i < firsts.size(); ++i) firsts[i] = by_host[profile.sources[i].host];
  return firsts;
}

Json firefox_threads(const View& view) {
  const Profile& profile = *view.profile;
  const SampleWeights weights(view);
  const std::vector<Nanos> origins = time_origins(profile);
  std::map<std::tuple<SourceId, Pid, Tid>, FirefoxThread> tracks;
  for (const TimedSample& sample : profile.timed_samples) {
    const double weight = weights.of(sample);
    if (weight <= 0) continue;
    const Cell& cell = profile[sample.cell];
    const ProfileThread& thread = profile[cell.thread];
    const auto time = static_cast<double>(sample.time - origins[raw(thread.source)]);
    tracks.try_emplace({thread.source, thread.pid, thread.tid}, profile)
        .first->second.add_sample(cell, as_milliseconds(time),
                                  view.weight.is_duration() ? as_milliseconds(weight) : weight);
  }
  if (tracks.empty()) {
    throw Error("there are no samples to export, and the Firefox Profiler opens no empty profile",
                "A text report with the same flags says why.");
  }
  Json threads = Json::array();
  for (auto& [key, track] : tracks) {
    const auto [source, pid, tid] = key;
    const auto main = tracks.find({source, pid, Tid{raw(pid)}});
    const std::string name = profile[(main == tracks.end() ? track : main->second).thread().comm];
    threads.push(std::move(track).take(name, view.weight.is_duration()));
  }
  return threads;
}

/// One for each DsoId. The names are final, so the viewer needs no ids to look symbols up by.
Json firefox_libraries(const Profile& profile) {
  Json libraries = Json::array();
  for (const std::string& dso : profile.dsos) {
    libraries.push(Json::object({{"name", dso},
                                 {"path", dso},
                                 {"debugName", dso},
                                 {"debugPath", dso},
                                 {"breakpadId", ""},
                                 {"codeId", Json()},
                                 {"arch", profile.info.host.architecture}}));
  }
  return libraries;
}

Json firefox_notes(const View& view) {
  Json entries = Json::array();
  const auto add = [&](std::string_view label, std::string_view text) {
    entries.push(Json::object({{"label", label}, {"format", "string"}, {"value", text}}));
  };
  add("Weight", view.weight.name + (view.weight.is_smeared ? ", smeared" : ""));
  if (const double rest = view.weight.unattributed; rest > 0) {
    add("Left out", fmt::format("{:.0f} of {:.0f} are in no sample", rest, view.weight.total()));
  }
  for (const Warning& warning : view.warnings) add("Note", warning.message);
  return Json::array().push(Json::object({{"label", "pmuprof"}, {"entries", entries}}));
}

Json firefox_meta(const View& view) {
  const Profile& profile = *view.profile;
  const auto category = [](std::string_view name, std::string_view colour) {
    return Json::object(
        {{"name", name}, {"color", colour}, {"subcategories", Json::array().push("Other")}});
  };
  const EventTally ticks = view.time ? view.time->attributed : EventTally{};
  const double interval =
      ticks.weight > 0 ? as_milliseconds(ticks.weight / static_cast<double>(ticks.samples)) : 1;
  const std::optional<ClockReference>& clock = profile.info.clock;
  const Nanos start = clock ? clock->wall_time + profile.first_time - clock->clock_time : 0;
  const std::string command = shell_words(profile.info.plan.value_or(RecordingSettings{}).command);
  return Json::object(
      {{"version", 27},
       {"preprocessedProfileVersion", 47},
       {"product", command.empty() ? profile.path : command},
       {"importedFrom", "pmuprof"},
       {"interval", interval},
       {"startTime", as_milliseconds(static_cast<double>(start))},
       {"processType", 0},
       {"stackwalk", profile.has_stacks ? 1 : 0},
       {"symbolicated", true},
       {"symbolicationNotSupported", true},
       {"usesOnlyOneStackType", true},
       {"doesNotUseFrameImplementation", true},
       {"sourceCodeIsNotOnSearchfox", true},
       {"markerSchema", Json::array()},
       {"categories", std::vector{category("Other", "grey"), category("User", "yellow"),
                                  category("Kernel", "orange")}},
       {"extra", firefox_notes(view)}});
}

}  // namespace

std::string render_firefox(const View& view) {
  return Json::object()
      .set("meta", firefox_meta(view))
      .set("libs", firefox_libraries(*view.profile))
      .set("pages", Json::array())
      .set("threads", firefox_threads(view))
      .dump_compact();
}

}  // namespace pmuprof
