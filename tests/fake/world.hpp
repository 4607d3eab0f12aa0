// The state that every part of the simulation shares.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/base/ids.hpp"
#include "tests/fake/machine.hpp"
#include "tests/fake/truth.hpp"

namespace pmuprof::test {

/// SplitMix64. The standard distributions differ between libraries, and a seed must not.
class SeededRandom {
 public:
  explicit SeededRandom(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e37'79b9'7f4a'7c15;
    bits = (bits ^ (bits >> 30U)) * 0xbf58'476d'1ce4'e5b9;
    bits = (bits ^ (bits >> 27U)) * 0x94d0'49bb'1331'11eb;
    return bits ^ (bits >> 31U);
  }

  std::uint64_t below(std::uint64_t limit) { return next() % limit; }

 private:
  std::uint64_t state_;
};

/// `time + duration`, stopping at kForever.
constexpr Nanos later(Nanos time, Nanos duration) {
  return duration > kForever - time ? kForever : time + duration;
}

struct World {
  static constexpr Nanos kStartTime = 1000 * kSecond;

  Machine machine;
  /// Seeds each thread's own generator, so that how a program is watched never changes what it
  /// does.
  SeededRandom seeds;
  /// Picks the addresses in samples.
  SeededRandom noise;
  Nanos now = kStartTime;
  /// Something happened that may end a wait.
  bool stirred = false;
  Truth truth;
  std::uint64_t last_event_id = 100;
  std::map<std::string, std::size_t> quantities;

  /// A small number that stands for the name of something countable.
  std::size_t quantity(const std::string& name) {
    return quantities.try_emplace(name, quantities.size()).first->second;
  }

  EventId new_event_id() { return EventId{++last_event_id}; }
};

}  // namespace pmuprof::test
