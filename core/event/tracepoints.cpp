#include "core/event/tracepoints.hpp"

#include <fnmatch.h>

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {
namespace {

constexpr std::string_view kUsualTracefs = "/sys/kernel/tracing";

std::string tracefs_mount_point(const SystemFiles& files) {
  for (const Mount& mount : list_mounts(files)) {
    if (mount.type == "tracefs") return mount.path;
  }
  return {};
}

/// Control files stand among the directories of systems and of events.
std::vector<std::string> tracefs_folders(const SystemFiles& files, const std::string& path) {
  std::vector<std::string> names = files.list_directory(path);
  std::erase_if(names, [](const std::string& name) {
    return name == "enable" || name == "filter" || name.starts_with("header_");
  });
  return names;
}

bool fits_pattern(std::string_view pattern, const std::string& name) {
  return fnmatch(std::string(pattern).c_str(), name.c_str(), 0) == 0;
}

}  // namespace

Tracepoints::Tracepoints(const SystemFiles& files)
    : files_(&files), mount_point_(tracefs_mount_point(files)) {
  for (const std::string_view place : {std::string_view(mount_point_), kUsualTracefs,
                                       std::string_view("/sys/kernel/debug/tracing")}) {
    if (place.empty()) continue;
    root_ = std::string(place) + "/events";
    systems_ = tracefs_folders(files, root_);
    if (!systems_.empty()) break;
  }
}

std::optional<Error> Tracepoints::obstacle() const {
  if (!systems_.empty()) return std::nullopt;
  if (!mount_point_.empty()) {
    return Error(
        fmt::format("this user may not read {}, which names the tracepoints", mount_point_),
        fmt::format("Run pmuprof with sudo, or open it to your group:\n"
                    "  sudo mount -o remount,mode=750,gid=$(id -g) {}",
                    mount_point_));
  }
  const auto filesystems = files_->read_file("/proc/filesystems");
  if (filesystems && filesystems->find("tracefs") == std::string::npos) {
    return Error("this kernel was built without tracepoints",
                 "Boot a kernel with CONFIG_EVENT_TRACING, as distributions ship.");
  }
  return Error("tracefs, which names the tracepoints, is not mounted",
               fmt::format("Mount it:\n  sudo mount -t tracefs nodev {}", kUsualTracefs));
}

std::vector<std::string> Tracepoints::matching(std::string_view system,
                                               std::string_view event) const {
  std::vector<std::string> names;
  for (const std::string& folder : systems_) {
    if (!fits_pattern(system, folder)) continue;
    for (const std::string& name : tracefs_folders(*files_, fmt::format("{}/{}", root_, folder))) {
      if (fits_pattern(event, name)) names.push_back(fmt::format("{}:{}", folder, name));
    }
  }
  return names;
}

std::vector<std::string> Tracepoints::all() const {
  std::vector<std::string> names = matching("*", "*");
  std::erase_if(names, [](const std::string& name) { return name.starts_with("ftrace:"); });
  return names;
}

std::optional<std::uint64_t> Tracepoints::id(std::string_view name) const {
  std::string folder(name);
  std::ranges::replace(folder, ':', '/');
  return parse_unsigned(trim(read(folder + "/id")));
}

std::string Tracepoints::read(std::string_view path) const {
  return files_->read_file(fmt::format("{}/{}", root_, path)).value_or("");
}

}  // namespace pmuprof
