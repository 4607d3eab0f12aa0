#include "core/capture/standby_readers.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>

namespace pmuprof {
namespace {

/// The draining thread is woken at an eighth.
constexpr double kLateFill = 0.2;
/// So that a few readers in a row may be late too.
constexpr Nanos kLooksPerFill = 6;

}  // namespace

StandbyReaders::StandbyReaders(std::vector<Ring*> rings, Nanos time_to_fill, std::size_t most_bytes)
    : rings_(std::move(rings)), most_bytes_(static_cast<std::ptrdiff_t>(most_bytes)) {
  const std::size_t count = std::clamp<std::size_t>(8 * rings_.size(), 16, 64);
  const std::chrono::nanoseconds interval(std::max(time_to_fill / kLooksPerFill, kMillisecond));
  const Clock::duration period = interval * count;
  Clock::time_point first = Clock::now();
  try {
    while (threads_.size() < count) {
      SetAsideBuffer& buffer = buffers_.emplace_back();
      first += interval;
      threads_.emplace_back([this, first, period, &buffer](const std::stop_token& stop) {
        stand_by(stop, first, period, buffer);
      });
    }
  } catch (const std::exception&) {
    // At a limit on threads or memory, the program and the recorder need the rest more.
    stop();
    if (waiting_bytes_ == 0) buffers_.clear();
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
  Clock::time_point last_needed = first;
  for (Clock::time_point next = first; !alarm.wait_until(lock, stop, next, is_stopped);) {
    if (empty_late_rings(buffer)) last_needed = next;
    if (next - last_needed > std::chrono::seconds(1)) buffer.trim();
    next += period * (1 + ((Clock::now() - next) / period));
  }
}

bool StandbyReaders::empty_late_rings(SetAsideBuffer& buffer) {
  bool was_late = false;
  for (Ring* const ring : rings_) {
    if (ring->fill() < kLateFill || waiting_bytes_ >= most_bytes_) continue;
    waiting_bytes_ += static_cast<std::ptrdiff_t>(ring->set_aside(buffer));
    was_late = true;
  }
  return was_late;
}

void StandbyReaders::take(std::vector<ByteBuffer>& pieces) {
  const std::size_t before = pieces.size();
  for (Ring* const ring : rings_) ring->take_set_aside(pieces);
  for (const ByteBuffer& piece : std::span(pieces).subspan(before))
    waiting_bytes_ -= std::ssize(piece);
}

}  // namespace pmuprof
