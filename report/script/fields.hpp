// What `script` prints of a sample, in perf's words.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/warnings.hpp"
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
  kBrstackSym,
  kBrstackOff,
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
  /// "comm,ip" replaces the defaults; "+pid,-dso" changes them. After "sw:", "hw:",
  /// "trace:" or "raw:" it is for that type of event. Throws UsageError.
  void apply(std::string_view text);

  /// Throws Error if a field was asked for that none of these events recorded. Branches get
  /// a warning, as tools ask for them of any file.
  [[nodiscard]] Warnings check_against(const RecordingInfo& info) const;
  /// For an event that is described by `attr`. Fields that it did not record are left out.
  [[nodiscard]] FieldSet fields_for(const perf_event_attr& attr, bool with_stacks) const;

 private:
  struct Changes {
    bool replaces_defaults = false;
    FieldSet added;
    FieldSet removed;

    void apply(std::string_view text);
  };

  [[nodiscard]] const Changes& changes_for(const perf_event_attr& attr) const;

  std::array<Changes, 4> by_type_;  ///< In the order of kEventTypes.
};

}  // namespace pmuprof
