#include "core/capture/standby_readers.hpp"

#include <algorithm>
#include <condition_variable>
#include <system_error>

namespace pmuprof {
namespace {

/// The draining thread is woken at an eighth.
constexpr double kLateFill = 0.2;
/// So that a few readers in a row may be late too.
constexpr Nanos kLooksPerFill = 6;

}  // namespace

StandbyReaders::StandbyReaders(std::vector<Ring*> rings, Nanos time_to_fill, std::size_t most_bytes)
    : rings_(std::move(rings)),
      most_bytes_(static_cast<std::ptrdiff_t>(most_bytes)),
      buffers_(std::clamp<std::size_t>(8 * rings_.size(), 16, 64)) {
  const std::chrono::nanoseconds interval(std::max(time_to_fill / kLooksPerFill, kMillisecond));
  const Clock::duration period = interval * buffers_.size();
  Clock::time_point first = Clock::now();
  try {
    for (SetAsideBuffer& buffer : buffers_) {
      first += interval;
      threads_.emplace_back([this, first, period, &buffer](const std::stop_token& stop) {
        stand_by(stop, first, period, buffer);
      });
    }
  } catch (const std::system_error&) {
    // At the limit on threads, the program needs the last ones more than we do.
    stop();
  }
}

void StandbyReaders::stop() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
}

void StandbyReaders::stand_by(const std::stop_token& stop, Clock::time_point first,
                              Clock::duration period, SetAsideBuffer& buffer) {
  std::mutex mutex;
  std::condition_variable_any alarm;
  std::unique_lock lock(mutex);
  const auto is_stopped = [&stop] { return stop.stop_requested(); };
  for (Clock::time_point next = first; !alarm.wait_until(lock, stop, next, is_stopped);) {
    empty_late_rings(buffer);
    next += period * (1 + ((Clock::now() - next) / period));
  }
}

void StandbyReaders::empty_late_rings(SetAsideBuffer& buffer) {
  for (Ring* const ring : rings_) {
    if (ring->fill() < kLateFill || waiting_bytes_ >= most_bytes_) continue;
    waiting_bytes_ += static_cast<std::ptrdiff_t>(ring->set_aside(buffer));
  }
}

void StandbyReaders::take(std::vector<ByteBuffer>& pieces) {
  const std::size_t before = pieces.size();
  for (Ring* const ring : rings_) ring->take_set_aside(pieces);
  for (const ByteBuffer& piece : std::span(pieces).subspan(before))
    waiting_bytes_ -= std::ssize(piece);
}

}  // namespace pmuprof
