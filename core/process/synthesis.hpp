// Records for what was there before recording began, made from /proc and /sys.
#pragma once

#include <linux/perf_event.h>

#include <map>
#include <string>
#include <tuple>

#include "core/base/build_id.hpp"
#include "core/base/bytes.hpp"
#include "core/base/ids.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "core/sys/system_files.hpp"

namespace pmuprof {

/// A line of /proc/PID/maps, into which the path points:
/// "55d0c0a00000-55d0c0a21000 r-xp 00002000 fe:01 1234    /usr/bin/xz"
std::optional<MmapRecord> parse_maps_line(std::string_view line);

struct SynthesisOptions {
  EventId id{};            ///< For the trailers. 0 stands for a file's first event.
  bool data_maps = false;  ///< Also the maps that are not executable.
};

enum class Synthesized : std::uint8_t {
  kWhole,
  kWithoutMaps,  ///< We may not read its maps, so its addresses will have no names.
  kGone,
};

/// Appends records with time 0, encoded under one attr. It reads each binary's build id once.
class Synthesizer {
 public:
  Synthesizer(const SystemFiles& files, const perf_event_attr& attr, SynthesisOptions options = {})
      : files_(&files), attr_(attr), options_(options) {}

  /// FORK and COMM for each thread of a process, then MMAP2 for its maps.
  Synthesized add_process(Pid pid, ByteBuffer& out);
  /// The maps of the kernel and its modules. False if their addresses are hidden from us; the
  /// kernel then gets one map over the upper half of the address space.
  bool add_kernel(ByteBuffer& out) const;

 private:
  [[nodiscard]] SampleId trailer(Pid pid, Tid tid) const {
    return {.pid = pid, .tid = tid, .id = options_.id, .cpu = Cpu{0}};
  }
  bool add_thread(Pid pid, Tid tid, ByteBuffer& out) const;
  void add_maps(Pid pid, const std::string& directory, std::string_view maps, ByteBuffer& out);
  BuildId build_id_of(const std::string& directory, const MmapRecord& map);

  const SystemFiles* files_;
  perf_event_attr attr_;
  SynthesisOptions options_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint64_t>, BuildId> build_ids_;
};

}  // namespace pmuprof
