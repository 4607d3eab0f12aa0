// perf's feature sections, both ways.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/records/byte_order.hpp"
#include "core/perfdata/records/record.hpp"

namespace pmuprof {

/// An optional section of a recording, by its bit in the header.
struct Feature {
  unsigned number = 0;
  ByteBuffer payload;
};

/// Ascending by number.
std::vector<Feature> encode_features(const RecordingInfo& info);

/// The section that lists where the AUXTRACE records are.
inline constexpr unsigned kAuxIndexFeature = 18;

/// Appends a section as a stream carries it. One that is too long for a record is left out.
void encode_as_records(const Feature& feature, ByteBuffer& out);

/// Adds what one section says to `info`, whose events must be there already. A section that we have
/// no use for is ignored. False if it is damaged.
bool decode_feature(std::uint64_t number, Bytes payload, RecordingInfo& info,
                    ByteOrder order = ByteOrder::kLittle);

/// One entry of the BUILD_ID section, or the same as a record.
std::optional<FileBuildId> parse_build_id_entry(Record entry);

}  // namespace pmuprof
