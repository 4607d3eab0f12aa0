#include "core/perfdata/read/data_file.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "core/perfdata/records/limits.hpp"

namespace pmuprof {
namespace {

constexpr std::uint64_t kRecordsInStretch = 1024;

}  // namespace

std::string head_file_of(const std::string& path) {
  struct stat status{};
  if (path == "-" || stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return path;
  std::string inside = path + (path.ends_with('/') ? "data" : "/data");
  if (stat(inside.c_str(), &status) != 0 ? errno == ENOENT : !S_ISREG(status.st_mode)) {
    throw Error(path + " is a directory, and not one from `perf record --threads`",
                "Name a recording with -i.");
  }
  return inside;
}

std::vector<std::string> data_files_beside(const std::string& head_file) {
  constexpr std::string_view kPrefix = "data.";
  const std::string folder = head_file.substr(0, head_file.rfind('/') + 1);
  if (head_file.substr(folder.size()) != "data") return {};
  std::error_code error;
  const std::filesystem::directory_iterator listing(folder + ".", error);
  if (error) throw Error("cannot list the files beside " + head_file + ": " + error.message());
  std::map<std::uint64_t, std::string> numbered;
  for (const std::filesystem::directory_entry& entry : listing) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(kPrefix)) continue;
    const std::optional<std::uint64_t> number = parse_unsigned(name.substr(kPrefix.size()), 10);
    if (number && entry.is_regular_file(error)) numbered[*number] = folder + name;
    kDataFileLimit.check(numbered.size());
  }
  std::vector<std::string> paths;
  paths.reserve(numbered.size());
  for (auto& [number, path] : numbered) paths.push_back(std::move(path));
  return paths;
}

DataFile::DataFile(std::unique_ptr<Input> input, ByteOrder order)
    : input_(std::move(input)), order_(order), stream_(*input_, order) {
  input_->mark();
}

bool DataFile::look_ahead(RecordPlacer& placer) {
  const std::unique_ptr<Input> again = input_->from_mark();
  if (!again) return false;
  RecordStream stream(*again, order_);
  StoredRecord stored;
  for (std::uint64_t index = 0; stream.next(stored); ++index) {
    if (index % kRecordsInStretch == 0) oldest_from_.push_back(kEndOfTime - 1);
    if (stored.record.type() >= user_record::kFirst) continue;
    const std::optional<TimedRecord> placed = placer.place(stored.record);
    if (placed && placer.is_sortable(*placed))
      oldest_from_.back() = std::min(oldest_from_.back(), placed->time);
  }
  for (std::size_t i = oldest_from_.size(); i-- > 1;)
    oldest_from_[i - 1] = std::min(oldest_from_[i - 1], oldest_from_[i]);
  return true;
}

Nanos DataFile::oldest_to_come() const {
  if (ended_) return kEndOfTime;
  const std::uint64_t stretch = stream_.count() / kRecordsInStretch;
  return stretch < oldest_from_.size() ? oldest_from_[stretch] : 0;
}

}  // namespace pmuprof
