#include "core/sys/trusted_path.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <array>
#include <cerrno>
#include <climits>
#include <optional>

#include "core/base/error.hpp"

namespace pmuprof {
namespace {

constexpr int kMostLinksFollowed = 40;

struct TrustedLink {
  std::string target;
  /// As /proc/self/fd/1, it may lead to something that has no path.
  bool is_the_kernels = false;
};

bool is_foreign_link(const struct stat& status) {
  return S_ISLNK(status.st_mode) && status.st_uid != geteuid() && status.st_uid != 0;
}

/// A link to a directory is suspect only where anyone could have put it, as in /tmp.
void refuse_planted_directories(const std::string& path) {
  std::string parent = path.starts_with('/') ? "/" : ".";
  for (std::size_t end = path.find('/', 1); end != std::string::npos;
       end = path.find('/', end + 1)) {
    const std::string directory = path.substr(0, end);
    struct stat status{};
    if (lstat(directory.c_str(), &status) == 0 && is_foreign_link(status) &&
        stat(parent.c_str(), &status) == 0 && (status.st_mode & S_IWOTH) != 0) {
      refuse_output(path, directory + " is another user's symbolic link");
    }
    parent = directory;
  }
}

/// Nothing if `path` is no link. The link is held open, so that it cannot be swapped meanwhile.
std::optional<TrustedLink> read_trusted_link(const std::string& path) {
  refuse_planted_directories(path);
  const UniqueFd link(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!link && errno != ENOENT) refuse_output(path, errno_text(errno));
  struct stat status{};
  if (!link || fstat(link.get(), &status) != 0 || !S_ISLNK(status.st_mode)) return std::nullopt;
  if (is_foreign_link(status)) refuse_output(path, "it is another user's symbolic link");
  std::array<char, PATH_MAX> target{};
  if (readlinkat(link.get(), "", target.data(), target.size() - 1) < 0) {
    refuse_output(path, errno_text(errno));
  }
  struct statfs system{};
  return TrustedLink{(target[0] == '/' ? "" : path.substr(0, path.rfind('/') + 1)) + target.data(),
                     fstatfs(link.get(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC};
}

}  // namespace

void refuse_output(const std::string& path, const std::string& why) {
  throw Error("cannot write " + path + ": " + why, "Choose another file with -o.");
}

std::string follow_trusted_links(std::string path) {
  for (int depth = 0; depth < kMostLinksFollowed; ++depth) {
    std::optional<TrustedLink> link = read_trusted_link(path);
    if (!link) return path;
    path = std::move(link->target);
  }
  refuse_output(path, errno_text(ELOOP));
}

UniqueFd open_for_writing(const std::string& path, int flags) {
  constexpr mode_t kAnyoneWithinUmask = 0666;
  std::string place = path;
  for (int depth = 0; depth < kMostLinksFollowed; ++depth) {
    std::optional<TrustedLink> link = read_trusted_link(place);
    if (link && !link->is_the_kernels) {
      place = std::move(link->target);
      continue;
    }
    flags |= O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | (link ? 0 : O_NOFOLLOW);
    UniqueFd file(open(place.c_str(), flags, kAnyoneWithinUmask));
    if (!file) refuse_output(path, errno_text(errno));
    return file;
  }
  refuse_output(path, errno_text(ELOOP));
}

}  // namespace pmuprof
