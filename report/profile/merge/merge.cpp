#include "report/profile/merge/merge.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <future>
#include <map>
#include <set>
#include <thread>

#include <fmt/core.h>

#include "core/base/non_movable.hpp"
#include "report/profile/merge/merged_code.hpp"
#include "report/profile/merge/merged_events.hpp"
#include "report/profile/model/source_names.hpp"

namespace pmuprof {
namespace {

std::optional<Nanos> sum_if_known(std::optional<Nanos> a, std::optional<Nanos> b) {
  return a && b ? std::optional(*a + *b) : std::nullopt;
}

class ProfileMerger : NonMovable {
 public:
  ProfileMerger(MergeOptions options, bool by_thread)
      : options_(std::move(options)), by_thread_(by_thread) {}

  void add(const Profile& part) {
    const auto source = static_cast<SourceId>(merged_.sources.size());
    add_summary(part, source);
    const std::vector<MergedEvents::Placement> events = events_.add(part);
    const std::vector<ThreadId> threads = add_threads(part, source);
    const auto [frames, stacks] = code_.add(part, source);
    columns_.resize(events_.size());
    std::vector<CellId> cells;
    for (const Cell& cell : part.cells) {
      const CellId id = cells_.intern({threads[raw(cell.thread)], stacks[raw(cell.stack)]}).id;
      add_cell(id, part.tallies[cells.size()], events);
      cells.push_back(id);
    }
    for (const TimedSample& sample : part.timed_samples) {
      merged_.timed_samples.push_back({sample.time, cells[raw(sample.cell)],
                                       static_cast<std::uint32_t>(events[sample.event].event)});
    }
    if (options_.on_part) options_.on_part(part, frames);
  }

  Profile finish() && {
    merged_.path = fmt::format("the sum of {} files", merged_.sources.size());
    pass_on_notes();
    events_.finish(merged_);
    merged_.cells = std::move(cells_).take_keys();
    merged_.tallies = TallyTable(columns_.size());
    for (std::size_t event = 0; event < columns_.size(); ++event) {
      std::vector<EventTally> column = std::move(columns_[event]);
      column.resize(merged_.cells.size());
      const double unscaling = 1 / merged_.events[event].scaling();
      for (std::size_t cell = 0; cell < column.size(); ++cell) {
        merged_.tallies.row(cell)[event] = column[cell].scaled(unscaling);
      }
    }
    // Hosts do not share a clock, so the longest stretch on any one stands for all.
    for (const auto& [host, span] : spans_) {
      if (span.last - span.first < merged_.last_time - merged_.first_time) continue;
      merged_.first_time = span.first;
      merged_.last_time = span.last;
    }
    tell_files_apart(merged_.lines);
    return std::move(merged_);
  }

 private:
  struct Note {
    Warning warning;
    std::vector<SourceId> sources;
  };

  void add_summary(const Profile& part, SourceId source) {
    add_info(part.info);
    merged_.sources.push_back(part.sources.front());
    merged_.samples += part.samples;
    merged_.lost += part.lost;
    merged_.truncated_stacks += part.truncated_stacks;
    merged_.complete = merged_.complete && part.complete;
    merged_.has_stacks = merged_.has_stacks || part.has_stacks;
    if (part.samples > 0) {
      const TimeRange own{part.first_time, part.last_time};
      TimeRange& span = spans_.try_emplace(part.info.host.hostname, own).first->second;
      span = {std::min(span.first, own.first), std::max(span.last, own.last)};
    }
    for (const Warning& warning : part.warnings) {
      const auto known = std::ranges::find(notes_, warning, &Note::warning);
      (known == notes_.end() ? notes_.emplace_back(Note{warning}) : *known)
          .sources.push_back(source);
    }
  }

  /// The first file speaks for the host and the command.
  void add_info(const RecordingInfo& more) {
    RecordingInfo& info = merged_.info;
    if (merged_.sources.empty()) {
      info = {.host = more.host, .plan = more.plan, .totals = more.totals};
      info.host.job = {};
      if (info.plan) info.plan->timer_periods.clear();
      if (info.totals) info.totals->counts.clear();
    } else if (info.totals && more.totals) {
      info.totals->elapsed = std::max(info.totals->elapsed, more.totals->elapsed);
      info.totals->cpu_time = sum_if_known(info.totals->cpu_time, more.totals->cpu_time);
      info.totals->kernel_time = sum_if_known(info.totals->kernel_time, more.totals->kernel_time);
    } else {
      info.totals.reset();
    }
  }

  /// The first thread that the view does not tell from this one, which is about to be added.
  ThreadId stand_in_for(ProfileThread thread) {
    const auto own = static_cast<ThreadId>(merged_.threads.size());
    if (by_thread_) return own;
    thread.pid = kNoPid;
    thread.tid = kNoTid;
    if (!options_.by_file) {
      const std::string host = options_.by_host ? merged_[thread.source].host : "";
      thread.source = first_of_host_.try_emplace(host, thread.source).first->second;
    }
    const auto [kind, is_new] = thread_kinds_.intern(thread);
    if (is_new) stand_ins_.push_back(own);
    return stand_ins_[kind];
  }

  /// Returns whose cells each thread's go to.
  std::vector<ThreadId> add_threads(const Profile& part, SourceId source) {
    std::vector<ThreadId> ids;
    for (ProfileThread thread : part.threads) {
      const auto [comm, is_new] =
          comms_.try_emplace(part[thread.comm], static_cast<CommId>(comms_.size()));
      if (is_new) merged_.comms.push_back(comm->first);
      thread.comm = comm->second;
      thread.source = source;
      ids.push_back(stand_in_for(thread));
      merged_.threads.push_back(thread);
    }
    return ids;
  }

  void add_cell(CellId cell, std::span<const EventTally> tallies,
                std::span<const MergedEvents::Placement> events) {
    for (std::size_t i = 0; i < tallies.size(); ++i) {
      std::vector<EventTally>& column = columns_[events[i].event];
      if (column.size() <= raw(cell)) column.resize(raw(cell) + 1);
      column[raw(cell)] += tallies[i].scaled(events[i].factor);
    }
  }

  /// Names the files that each note is about. A few of a kind stand for the rest.
  void pass_on_notes() {
    constexpr int kMostOfAKind = 3;
    std::map<WarningCode, int> said;
    std::map<WarningCode, std::set<SourceId>> unsaid;
    for (const auto& [warning, sources] : notes_) {
      if (sources.size() == merged_.sources.size()) {
        merged_.warnings.push_back(warning);
      } else if (++said[warning.code] <= kMostOfAKind) {
        merged_.warnings.push_back(warning_about(name_sources(merged_, sources), warning));
      } else {
        unsaid[warning.code].insert(sources.begin(), sources.end());
      }
    }
    for (const auto& [code, sources] : unsaid) {
      const std::vector<SourceId> list(sources.begin(), sources.end());
      merged_.warnings.push_back(
          {code, fmt::format("{}: more '{}' notes, which a report of each file shows",
                             name_sources(merged_, list), name_of(code))});
    }
  }

  MergeOptions options_;
  bool by_thread_;
  Profile merged_;
  MergedCode code_{merged_};
  MergedEvents events_;
  std::map<std::string, CommId> comms_;
  std::map<std::string, SourceId> first_of_host_;
  Interner<ProfileThread, std::uint32_t> thread_kinds_;
  std::vector<ThreadId> stand_ins_;  ///< By kind.
  Interner<Cell, CellId> cells_;
  std::vector<std::vector<EventTally>> columns_;  ///< By event and cell, scaled.
  std::map<std::string, TimeRange> spans_;        ///< By host.
  std::vector<Note> notes_;
};

void refuse_repeated_files(std::span<const std::string> paths) {
  std::set<std::string> seen;
  for (const std::string& path : paths) {
    struct stat status{};
    const bool exists = path != "-" && ::stat(path.c_str(), &status) == 0;
    if (!seen.insert(exists ? fmt::format("{}:{}", status.st_dev, status.st_ino) : path).second) {
      throw UsageError(path + " is given twice, so it would count twice", "Name each file once.");
    }
  }
}

}  // namespace

Warning warning_about(const std::string& files, Warning warning) {
  if (!warning.message.starts_with(files + ' ')) warning.message.insert(0, files + ": ");
  return warning;
}

Profile load_profiles(std::span<const std::string> paths, const ReplayOptions& input,
                      const BuildOptions& options, const SystemFiles& system,
                      const MergeOptions& merging) {
  const auto load = [&](const std::string& path) {
    ReplayOptions own = input;
    own.path = path;
    return load_profile(own, options, system);
  };
  if (paths.size() == 1) return load(paths.front());
  refuse_repeated_files(paths);

  // Each load has its own symbolizer, so no handle of libdw is shared. Adding them in the order
  // given makes the result the same every time.
  constexpr unsigned kMostAtOnce = 8;
  const unsigned at_once = std::clamp(std::thread::hardware_concurrency(), 1U, kMostAtOnce);
  ProfileMerger merger(merging, options.by_thread);
  std::deque<std::future<Profile>> loading;
  for (auto next = paths.begin(); next != paths.end() || !loading.empty(); loading.pop_front()) {
    while (next != paths.end() && loading.size() < at_once) {
      loading.push_back(std::async(std::launch::async, load, *next++));
    }
    merger.add(loading.front().get());
  }
  return std::move(merger).finish();
}

}  // namespace pmuprof
