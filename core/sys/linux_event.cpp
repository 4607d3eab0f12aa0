#include "core/sys/linux_event.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>

#include "core/base/error.hpp"
#include "core/base/unique_fd.hpp"

namespace pmuprof {
namespace {

class LinuxEvent final : public EventHandle {
 public:
  explicit LinuxEvent(UniqueFd fd) : fd_(std::move(fd)) {}

  ~LinuxEvent() override {
    for (const std::span<std::byte> area : {aux_, ring_}) {
      if (!area.empty()) munmap(area.data(), area.size());
    }
  }

  [[nodiscard]] int fd() const override { return fd_.get(); }

  [[nodiscard]] EventId id() const override {
    std::uint64_t id = 0;
    if (ioctl(fd(), PERF_EVENT_IOC_ID, &id) != 0) throw_errno("cannot get an event's id");
    return EventId{id};
  }

  std::size_t read(std::span<std::uint64_t> words) override {
    // A group read gives ECHILD for the moment that an exiting thread's copy is half torn down.
    constexpr int kMostTries = 1000;
    for (int tries = 0; tries < kMostTries; ++tries) {
      const ssize_t size = ::read(fd(), words.data(), words.size_bytes());
      if (size >= 0) return static_cast<std::size_t>(size) / sizeof(std::uint64_t);
      if (errno != ECHILD && errno != EINTR) break;
      usleep(50);
    }
    throw_errno("cannot read a counter");
  }

  void enable() override { control(PERF_EVENT_IOC_ENABLE, 0, "cannot enable an event"); }
  void disable() override { control(PERF_EVENT_IOC_DISABLE, 0, "cannot disable an event"); }

  bool set_filter(const std::string& filter) override {
    return ioctl(fd(), PERF_EVENT_IOC_SET_FILTER, filter.c_str()) == 0;
  }

  void redirect_to(EventHandle& owner) override {
    control(PERF_EVENT_IOC_SET_OUTPUT, owner.fd(), "cannot share a ring buffer");
  }

  std::span<std::byte> map_ring(std::size_t data_pages) override {
    ring_ = map(data_pages + 1, 0);
    return ring_;
  }

  std::span<std::byte> map_aux(std::size_t pages) override {
    auto* page = reinterpret_cast<perf_event_mmap_page*>(ring_.data());
    page->aux_offset = ring_.size();
    page->aux_size = pages * static_cast<std::size_t>(getpagesize());
    aux_ = map(pages, ring_.size());
    return aux_;
  }

 private:
  void control(unsigned long request, int argument, std::string_view action) const {
    if (ioctl(fd(), request, argument) != 0) throw_errno(action);
  }

  [[nodiscard]] std::span<std::byte> map(std::size_t pages, std::size_t offset) const {
    const std::size_t size = pages * static_cast<std::size_t>(getpagesize());
    void* const start =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd(), static_cast<off_t>(offset));
    if (start != MAP_FAILED) return {static_cast<std::byte*>(start), size};
    if (errno == EPERM || errno == ENOMEM) return {};
    throw_errno("cannot map a ring buffer");
  }

  UniqueFd fd_;
  std::span<std::byte> ring_;
  std::span<std::byte> aux_;
};

}  // namespace

OpenResult open_linux_event(const perf_event_attr& attr, const EventScope& scope,
                            const EventHandle* leader) {
  int target = raw(scope.tid);
  unsigned long flags = PERF_FLAG_FD_CLOEXEC;
  UniqueFd cgroup;
  if (!scope.cgroup.empty()) {
    cgroup = UniqueFd(open(scope.cgroup.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!cgroup) return {.error = errno};
    target = cgroup.get();
    flags |= PERF_FLAG_PID_CGROUP;
  }
  perf_event_attr sized = attr;
  sized.size = sizeof sized;
  UniqueFd fd(static_cast<int>(syscall(SYS_perf_event_open, &sized, target, raw(scope.cpu),
                                       leader != nullptr ? leader->fd() : -1, flags)));
  if (!fd) return {.error = errno};
  return {.handle = std::make_unique<LinuxEvent>(std::move(fd))};
}

}  // namespace pmuprof
