// Records other than samples, in the words of perf script.
#pragma once

#include <string>

#include "core/stream/record_source.hpp"

namespace pmuprof {

/// "PERF_RECORD_COMM exec: ls:12/12", and so on. For most types it is only the name.
std::string record_text(Record record);

/// Its bytes, and then its fields.
std::string record_dump(const perf_event_attr& attr, const DecodedRecord& item);

}  // namespace pmuprof
