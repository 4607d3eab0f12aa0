// What `script` prints of a sample, in perf's words.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "core/perfdata/info/recording_info.hpp"

namespace pmuprof {

enum class ScriptField : std::uint8_t {
  kComm,
  kPid,
  kTid,
  kCpu,
  kTime,
  kPeriod,
  kEvent,
  kTrace,
  kAddr,
  kDataSource,
  kWeight,
  kIp,
  kSym,
  kSymoff,
  kDso,
  kSrcline,
  kBrstack,
};

struct FieldSet {
  std::uint32_t bits = 0;

  static constexpr FieldSet of(std::initializer_list<ScriptField> fields) {
    FieldSet set;
    for (const ScriptField field : fields) set.add(field);
    return set;
  }

  [[nodiscard]] constexpr bool has(ScriptField field) const {
    return (bits >> raw(field) & 1U) != 0;
  }
  constexpr void add(ScriptField field) { bits |= 1U << raw(field); }
  constexpr void remove(ScriptField field) { bits &= ~(1U << raw(field)); }
};

std::vector<std::string> script_field_names();

/// The sum of the `-F` flags.
class FieldChoice {
 public:
  /// "comm,ip" replaces the defaults; "+pid,-dso" changes them. Throws UsageError.
  void apply(std::string_view text);

  /// Throws Error if a field was asked for that none of these events recorded.
  void check_against(const RecordingInfo& info) const;
  /// For an event that is described by `attr`. Fields that it did not record are left out.
  [[nodiscard]] FieldSet fields_for(const perf_event_attr& attr, bool with_stacks) const;

 private:
  bool replaces_defaults_ = false;
  FieldSet added_;
  FieldSet removed_;
};

}  // namespace pmuprof
