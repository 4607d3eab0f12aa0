#pragma once

#include <string>

#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/read/input.hpp"
#include "core/perfdata/records/byte_order.hpp"

namespace pmuprof {

struct FileHead {
  ByteOrder order = ByteOrder::kLittle;
  bool is_pipe_mode = false;
  bool is_directory = false;  ///< More records are in the files beside it.
  std::string why_partial;    ///< Empty if the header describes a whole file.
  bool has_damaged_features = false;
};

/// Reads the header, with the attrs and features that it points to, and leaves `input` holding just
/// the records. Throws Error, saying what it is instead, if it is no recording.
FileHead read_file_head(Input& input, RecordingInfo& info);

}  // namespace pmuprof
