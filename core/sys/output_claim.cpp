#include "core/sys/output_claim.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <functional>
#include <limits>

#include <fmt/core.h>

#include "core/base/error.hpp"

namespace pmuprof {
namespace {

constexpr int kOpenOnlyPlainly = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;

/// A byte that no file reaches, as some file systems keep readers from what is locked.
struct flock in_use_lock() {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  lock.l_start = std::numeric_limits<off_t>::max() - 1;
  lock.l_len = 1;
  return lock;
}

[[noreturn]] void refuse_busy_output(const std::string& path) {
  throw Error("another recording is being written to " + path,
              "Wait for it to end, or choose another file: -o perf.%p.data differs for each run.");
}

}  // namespace

bool mark_in_use(const UniqueFd& file) {
  struct flock lock = in_use_lock();
  return fcntl(file.get(), F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

void refuse_if_in_use(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  const UniqueFd file(open(path.c_str(), O_RDONLY | kOpenOnlyPlainly));
  struct flock lock = in_use_lock();
  if (file && fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type == F_WRLCK)
    refuse_busy_output(path);
}

OutputClaim::OutputClaim(const std::string& path) {
  const std::size_t name_start = path.rfind('/') + 1;
  lock_path_ = fmt::format("{}.pmuprof-{}-{:x}.lock", path.substr(0, name_start), geteuid(),
                           std::hash<std::string>()(path.substr(name_start)));
  constexpr int kMostTries = 10;
  for (int tries = 0; tries < kMostTries && !lock_; ++tries) {
    UniqueFd lock(open(lock_path_.c_str(), O_RDWR | O_CREAT | kOpenOnlyPlainly, S_IRUSR | S_IWUSR));
    if (!lock) return;  // Creating the recording will tell what is wrong.
    if (!mark_in_use(lock)) refuse_busy_output(path);
    // Its last holder may have removed it meanwhile.
    struct stat status{};
    if (fstat(lock.get(), &status) != 0 || status.st_nlink > 0) lock_ = std::move(lock);
  }
}

OutputClaim::~OutputClaim() {
  if (lock_) unlink(lock_path_.c_str());
}

}  // namespace pmuprof
