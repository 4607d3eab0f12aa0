// The feature sections that Android's simpleperf adds to perf's.
#pragma once

#include <cstdint>

#include "core/perfdata/info/recording_info.hpp"

namespace pmuprof {

inline constexpr unsigned kFirstSimpleperfFeature = 128;

/// Takes the event names, the version and the symbols. False if the section is damaged.
bool decode_simpleperf_feature(std::uint64_t number, Bytes payload, RecordingInfo& info);

}  // namespace pmuprof
