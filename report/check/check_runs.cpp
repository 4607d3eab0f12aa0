#include "report/check/check_runs.hpp"

#include <cstdlib>
#include <filesystem>

#include "core/event/catalog.hpp"
#include "core/probe/capabilities.hpp"
#include "report/check/programs.hpp"
#include "report/counts/measurement.hpp"
#include "report/profile/build/profile_builder.hpp"
#include "symbolize/recording/record_to_file.hpp"

namespace pmuprof {
namespace {

void require_success(int exit_code) {
  if (exit_code != 0)
    throw CheckInterrupted(
        fmt::format("the checks were stopped: a program of theirs exited with {}", exit_code));
}

RecordListener silent_listener() {
  return {[](const Warning&) {}, [](const RecordProgress&) {}};
}

}  // namespace

CheckRuns::CheckRuns(Kernel& kernel)
    : kernel_(&kernel), folder_(std::filesystem::temp_directory_path() / "pmuprof-XXXXXX") {
  if (mkdtemp(folder_.data()) == nullptr)
    throw_errno("cannot make a folder for the recordings",
                "Set TMPDIR to one that you may write to.");
}

CheckRuns::~CheckRuns() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void CheckRuns::require_event(const std::string& name) const {
  try {
    EventTrial trial(*kernel_, Privilege::kUser);
    for (const EventGroup& group : EventCatalog(*kernel_).parse(name))
      trial.require(group.events.front());
  } catch (const Error& error) {
    throw FeatureAbsent(error.what());
  }
}

void CheckRuns::require_capability(std::string_view key) {
  if (!std::exchange(has_probed_, true)) {
    for (const Capability& each : probe_capabilities(*kernel_).list) {
      if (each.finding.status != Finding::Status::kAvailable)
        missing_[each.key] = each.finding.detail;
    }
  }
  if (const auto why = missing_.find(std::string(key)); why != missing_.end())
    throw FeatureAbsent(why->second);
}

StatResult CheckRuns::count(const std::vector<std::string>& events, std::uint64_t rounds) const {
  const CountOptions options{.target = {.command = check_program::loop(rounds)},
                             .privilege = Privilege::kUser,
                             .events = events};
  Measured measured = measure_counts(*kernel_, options, 1, {});
  require_success(measured.exit_code);
  return std::move(measured.result);
}

std::vector<Count> CheckRuns::count_loop(const std::string& event, std::uint64_t rounds,
                                         std::size_t copies) const {
  require_event(event);
  const std::vector<StatEvent> rows = count(std::vector(copies, event), rounds).events;
  std::vector<Count> counts(copies);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Count& part = rows[row].total;
    Count& sum = counts[row * copies / rows.size()];
    sum.value = sum.value.value_or(0) + part.value.value_or(0);
    sum.enabled += part.enabled;
    sum.running += part.running;
  }
  return counts;
}

std::uint64_t CheckRuns::many_rounds() {
  constexpr std::uint64_t kFewRounds = 4'000'000;
  constexpr Nanos kWanted = 300 * kMillisecond;
  if (many_rounds_) return *many_rounds_;
  const auto time_of = [&](std::uint64_t rounds) {
    return count({"task-clock"}, rounds).events.front().total.value.value_or(0);
  };
  const double time = std::max<double>(time_of(kFewRounds) - time_of(1), kMillisecond);
  return many_rounds_.emplace(static_cast<std::uint64_t>(kFewRounds * kWanted / time));
}

std::string CheckRuns::record(const std::string& name, RecordOptions options,
                              Command command) const {
  const OutputOptions output{.path = folder_ + "/" + name};
  options.target.command = std::move(command);
  require_success(record_to_file(*kernel_, options, output, silent_listener()).exit_code);
  return output.path;
}

Profile CheckRuns::profile_of(const std::string& name, const RecordOptions& options,
                              Command command) const {
  return load_profile({.path = record(name, options, std::move(command))}, {.fold_kernel = true},
                      *kernel_);
}

const Profile& CheckRuns::profile_of_phases(const std::string& name, RecordOptions options) {
  options.privilege = Privilege::kUser;
  if (!profiles_.contains(name))
    profiles_.emplace(name, profile_of(name, options, check_program::phases()));
  return profiles_.at(name);
}

std::string CheckRuns::trace_loop(const TraceRequest& request, std::uint64_t rounds) const {
  const OutputOptions output{.path = fmt::format("{}/trace-{}", folder_, raw(request.source))};
  int exit_code = 0;
  try {
    exit_code =
        trace_to_file(*kernel_, {request, check_program::loop(rounds)}, output, silent_listener())
            .exit_code;
  } catch (const Error& error) {
    // The file appears once the source is at work.
    if (std::filesystem::exists(output.path)) throw;
    throw FeatureAbsent(error.what());
  }
  require_success(exit_code);
  return output.path;
}

std::string CheckRuns::without_paths(std::string text) const {
  std::error_code ignored;
  for (const std::string& path :
       {folder_, std::filesystem::read_symlink("/proc/self/exe", ignored).string()}) {
    for (std::size_t at = 0; !path.empty() && (at = text.find(path, at)) != std::string::npos;)
      text.replace(at, path.size(), "...");
  }
  return text;
}

}  // namespace pmuprof
