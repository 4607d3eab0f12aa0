#include "symbolize/base/regular_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <algorithm>

namespace pmuprof {

FileStamp FileStamp::of(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return {};
  return {.device = status.st_dev,
          .inode = status.st_ino,
          .size = static_cast<std::uint64_t>(status.st_size),
          .modified = static_cast<Nanos>(status.st_mtim.tv_sec) * kSecond +
                      static_cast<Nanos>(status.st_mtim.tv_nsec),
          .owner = status.st_uid};
}

std::optional<RegularFile> RegularFile::open(const std::string& path, int flags) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  UniqueFd descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags));
  if (!descriptor) return std::nullopt;
  return RegularFile(std::move(descriptor));
}

std::string RegularFile::read_from(std::uint64_t offset, std::uint64_t limit) const {
  const std::uint64_t size = stamp().size;
  std::string text(std::min(limit, size - std::min(size, offset)), '\0');
  std::size_t filled = 0;
  while (filled < text.size()) {
    const ssize_t count = pread(descriptor(), &text[filled], text.size() - filled,
                                static_cast<off_t>(offset + filled));
    if (count <= 0) break;
    filled += static_cast<std::size_t>(count);
  }
  text.resize(filled);
  return text;
}

std::optional<RegularFile> RegularFile::copy_to_memory(std::uint64_t offset,
                                                       std::uint64_t size) const {
  UniqueFd copy(memfd_create("pmuprof-binary", MFD_CLOEXEC));
  auto from = static_cast<off_t>(offset);
  if (!copy || sendfile(copy.get(), descriptor(), &from, size) != static_cast<ssize_t>(size)) {
    return std::nullopt;
  }
  return RegularFile(std::move(copy));
}

}  // namespace pmuprof
