#include "report/ranks/job_files.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/perfdata/read/reader.hpp"
#include "symbolize/base/regular_file.hpp"

namespace pmuprof {
namespace {

constexpr std::size_t kMostListed = 3;
constexpr std::string_view kOldSuffix = ".old";

struct JobFile {
  std::string path;
  JobPlace place;
  Nanos started = 0;  ///< On the wall clock.

  [[nodiscard]] bool has_rank() const { return place.has_rank(); }
  [[nodiscard]] bool is_old() const { return path.ends_with(kOldSuffix); }
  [[nodiscard]] std::pair<std::string, std::uint32_t> job() const { return {place.id, place.size}; }
};

/// Reads only its head, and nothing of a pipe, which can be read once.
JobFile peek_at(const std::string& path) {
  JobFile file{.path = path};
  const std::optional<RegularFile> regular = path == "-" ? std::nullopt : RegularFile::open(path);
  if (!regular) return file;
  file.started = regular->stamp().modified;
  try {
    const Reader reader(path);
    file.place = reader.info().host.job;
    // Copying a file from its host changes its date.
    if (const auto& clock = reader.info().clock) file.started = clock->wall_time;
  } catch (const Error&) {
    file.place = {};  // Loading it will say what is wrong.
  }
  return file;
}

/// A number at the end is not enough: rotated recordings have one too.
std::vector<JobFile> rank_files_of(const std::string& name) {
  const std::filesystem::path path(name);
  const std::string stem = path.filename().string() + '.';
  std::vector<JobFile> files;
  std::error_code error;
  std::filesystem::directory_iterator entry(path.has_parent_path() ? path.parent_path() : ".",
                                            error);
  for (; !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    const std::string found = entry->path().filename().string();
    if (!found.starts_with(stem)) continue;
    const std::string suffix = found.substr(stem.size());
    if (!parse_unsigned(suffix, 10)) continue;
    JobFile file = peek_at(fmt::format("{}.{}", name, suffix));
    if (std::to_string(file.place.rank) == suffix) files.push_back(std::move(file));
  }
  std::ranges::sort(files, {}, [](const JobFile& file) { return file.place.rank; });
  return files;
}

/// "a, b, c and 5 more", of `count` in all.
std::string first_few(std::span<const std::string> names, std::size_t count) {
  names = names.first(std::min(names.size(), kMostListed));
  return join(names, ", ") +
         (count > names.size() ? fmt::format(" and {} more", count - names.size()) : "");
}

template <typename Predicate>
std::string list_files_where(const std::vector<JobFile>& files, Predicate holds) {
  std::vector<std::string> paths;
  for (const JobFile& file : files) {
    if (holds(file)) paths.push_back(file.path);
  }
  return first_few(paths, paths.size());
}

/// A pattern such as perf.data.* also matches the copies that recording again has kept.
void leave_out_old_copies(std::vector<JobFile>& files, Warnings& warnings) {
  const auto is_old = [](const JobFile& file) { return file.is_old(); };
  const std::string old = list_files_where(files, is_old);
  if (old.empty() || std::ranges::all_of(files, is_old)) return;
  if (std::ranges::none_of(files, [](const auto& f) { return f.has_rank() && !f.is_old(); })) {
    warn(warnings, WarningCode::kJobsMixed, "the sum includes what an earlier recording left: {}",
         old);
    return;
  }
  warn(warnings, WarningCode::kFilesLeftOut, "left out as copies of earlier recordings: {}", old);
  std::erase_if(files, is_old);
}

/// Its path without its rank, which is alike for all that one `-o` named.
std::string name_pattern_of(const JobFile& file) {
  constexpr std::string_view kDigits = "0123456789";
  const std::string rank = std::to_string(file.place.rank);
  std::string path = file.path;
  std::size_t found = std::string::npos;
  for (std::size_t at = path.find_first_of(kDigits); at != std::string::npos;) {
    const std::size_t end = std::min(path.find_first_not_of(kDigits, at), path.size());
    if (path.compare(at, end - at, rank) == 0) found = at;
    at = path.find_first_of(kDigits, end);
  }
  return found == std::string::npos ? path : path.replace(found, rank.size(), "%r");
}

/// A smaller job replaces only the first few files of a larger one.
void leave_out_earlier_jobs(std::vector<JobFile>& files, Warnings& warnings) {
  std::map<std::string, JobFile> newest;
  for (const JobFile& file : files) {
    if (!file.has_rank()) continue;
    JobFile& known = newest.try_emplace(name_pattern_of(file), file).first->second;
    if (file.started > known.started) known = file;
  }
  const auto is_stale = [&](const JobFile& file) {
    return file.has_rank() && newest.at(name_pattern_of(file)).job() != file.job();
  };
  const std::string stale = list_files_where(files, is_stale);
  if (stale.empty()) return;
  warn(warnings, WarningCode::kFilesLeftOut, "left out as files of an earlier job: {}", stale);
  std::erase_if(files, is_stale);
}

/// `files` are of one job, in order of rank.
void note_missing_ranks(const std::vector<JobFile>& files, Warnings& warnings) {
  std::set<std::uint32_t> present;
  for (const JobFile& file : files) present.insert(static_cast<std::uint32_t>(file.place.rank));
  const std::uint32_t size = std::max(files.front().place.size, *present.rbegin() + 1);
  std::vector<std::string> missing;
  for (std::uint32_t rank = 0; rank < size && missing.size() < kMostListed; ++rank) {
    if (!present.contains(rank)) missing.push_back(std::to_string(rank));
  }
  if (missing.empty()) return;
  warn(warnings, WarningCode::kRanksMissing, "this is {} of the job's {} ranks; it lacks {}",
       present.size(), size, first_few(missing, size - present.size()));
}

JobFiles sift_job_files(std::vector<JobFile> files, Warnings warnings) {
  leave_out_old_copies(files, warnings);
  leave_out_earlier_jobs(files, warnings);
  const bool are_ranks = std::ranges::all_of(files, &JobFile::has_rank);
  if (are_ranks) {
    std::ranges::stable_sort(files, {}, [](const JobFile& file) { return file.place.rank; });
    std::set<std::pair<std::string, std::uint32_t>> jobs;
    for (const JobFile& file : files) jobs.insert(file.job());
    if (jobs.size() == 1) {
      note_missing_ranks(files, warnings);
    } else {
      warn(warnings, WarningCode::kJobsMixed,
           "the files are of {} jobs, whose equal ranks are added together", jobs.size());
    }
  } else if (std::ranges::any_of(files, &JobFile::has_rank)) {
    warn(warnings, WarningCode::kJobsMixed,
         "ranks are not compared, since the sum has files without one: {}",
         list_files_where(files, [](const JobFile& file) { return !file.has_rank(); }));
  }
  JobFiles chosen{.are_ranks = are_ranks && files.size() > 1, .warnings = std::move(warnings)};
  for (JobFile& file : files) chosen.paths.push_back(std::move(file.path));
  return chosen;
}

JobFiles files_called(const std::string& name, bool is_default) {
  std::error_code error;
  const bool exists = name == "-" || std::filesystem::exists(name, error);
  std::vector<JobFile> ranks;
  if (!exists || is_default) ranks = rank_files_of(name);
  if (ranks.empty()) return {.paths = {name}};
  Warnings warnings;
  if (exists) {
    if (peek_at(name).started >= std::ranges::max(ranks, {}, &JobFile::started).started)
      return {.paths = {name}};
    warn(warnings, WarningCode::kFilesLeftOut,
         "showing the ranks' {0}.N, which are newer than {0}; -i {0} shows that", name);
  }
  return sift_job_files(std::move(ranks), std::move(warnings));
}

}  // namespace

JobFiles choose_job_files(std::span<const std::string> given, bool is_default) {
  if (given.size() == 1) return files_called(given.front(), is_default);
  std::vector<JobFile> files;
  for (const std::string& path : given) files.push_back(peek_at(path));
  return sift_job_files(std::move(files), {});
}

}  // namespace pmuprof
