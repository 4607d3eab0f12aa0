#pragma once

#include "core/perfdata/write/writer.hpp"

namespace pmuprof::test {

/// A Writer that has begun its file.
struct FileWriter final : Writer {
  FileWriter(const std::string& path, const RecordingInfo& recording)
      : Writer(OutputOptions{.path = path}), info(recording) {
    begin(recording);
  }

  RecordingInfo info;
};

}  // namespace pmuprof::test
