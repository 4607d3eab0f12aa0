#include "core/sys/output_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "core/base/error.hpp"
#include "core/sys/trusted_path.hpp"

namespace pmuprof {
namespace {

constexpr const char* kChooseAnotherOutput = "Choose another file with -o.";

std::optional<struct stat> link_status(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) == 0) return status;
  if (errno != ENOENT) refuse_output(path, errno_text(errno));
  return std::nullopt;
}

/// With its slash; empty for the working directory.
std::string directory_prefix(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

/// Finds out now what would make the rename fail once the command is running.
void check_replaceable(const std::string& path) {
  const std::optional<struct stat> file = link_status(path);
  if (!file) return;
  if (S_ISDIR(file->st_mode)) refuse_output(path, "it is a directory");
  refuse_if_in_use(path);
  const std::optional<struct stat> directory = link_status(directory_prefix(path) + ".");
  const uid_t user = geteuid();
  if (directory && (directory->st_mode & S_ISVTX) != 0 && user != 0 && user != file->st_uid &&
      user != directory->st_uid) {
    refuse_output(path, "it belongs to another user");
  }
}

}  // namespace

OutputFile::OutputFile(const std::string& path) : path_(follow_trusted_links(path)) {
  if (path.empty()) throw Error("the name of the output file is empty", kChooseAnotherOutput);
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode)) {
    create_draft();
  } else if (S_ISCHR(status.st_mode)) {
    open_device();
  } else {
    refuse_output(path, S_ISDIR(status.st_mode) ? "it is a directory" : "it is not a regular file");
  }
}

OutputFile::~OutputFile() {
  if (!draft_path_.empty()) unlink(draft_path_.c_str());
}

void OutputFile::open_device() {
  fd_ = UniqueFd(open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY));
  if (!fd_) refuse_output(path_, errno_text(errno));
  if (lseek(fd_.get(), 0, SEEK_SET) < 0) refuse_output(path_, "it is not a regular file");
}

void OutputFile::create_draft() {
  claim_.emplace(path_);
  check_replaceable(path_);
  if (link_status(path_)) check_replaceable(path_ + ".old");
  std::string draft = directory_prefix(path_) + ".pmuprof-XXXXXX";
  fd_ = UniqueFd(mkostemp(draft.data(), O_CLOEXEC));
  if (!fd_) refuse_output(path_, errno_text(errno));
  draft_path_ = draft;
  mark_in_use(fd_);
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0) size_limit_ = limit.rlim_cur;
}

void OutputFile::publish() {
  if (draft_path_.empty()) return;
  // An empty file, such as mktemp leaves, is not worth the recording that is in NAME.old.
  const std::optional<struct stat> previous = link_status(path_);
  const std::string old_path = path_ + ".old";
  if (previous && previous->st_size != 0 && rename(path_.c_str(), old_path.c_str()) != 0) {
    throw_errno("cannot move " + path_ + " to " + old_path, kChooseAnotherOutput);
  }
  if (rename(draft_path_.c_str(), path_.c_str()) != 0) refuse_output(path_, errno_text(errno));
  draft_path_.clear();
  claim_.reset();
}

std::size_t OutputFile::write_at(std::uint64_t offset, Bytes bytes) {
  std::size_t done = 0;
  while (done < bytes.size()) {
    // A write that starts at the limit would kill us with SIGXFSZ; one that crosses it is cut.
    if (offset + done >= size_limit_) {
      errno = EFBIG;
      break;
    }
    const ssize_t written = TEMP_FAILURE_RETRY(pwrite(
        fd_.get(), bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done)));
    if (written == 0) errno = ENOSPC;
    if (written <= 0) break;
    done += static_cast<std::size_t>(written);
  }
  return done;
}

}  // namespace pmuprof
