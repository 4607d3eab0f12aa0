#include "report/script/fields.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace pmuprof {
namespace {

struct FieldFacts {
  std::string_view name;
  ScriptField field;
  std::uint64_t needs = 0;  ///< PERF_SAMPLE_* bits, of which a sample must have one.
};

constexpr std::array kFieldFacts = {
    FieldFacts{"comm", ScriptField::kComm},
    FieldFacts{"pid", ScriptField::kPid, PERF_SAMPLE_TID},
    FieldFacts{"tid", ScriptField::kTid, PERF_SAMPLE_TID},
    FieldFacts{"cpu", ScriptField::kCpu, PERF_SAMPLE_CPU},
    FieldFacts{"time", ScriptField::kTime, PERF_SAMPLE_TIME},
    FieldFacts{"period", ScriptField::kPeriod},
    FieldFacts{"event", ScriptField::kEvent},
    FieldFacts{"trace", ScriptField::kTrace},
    FieldFacts{"addr", ScriptField::kAddr, PERF_SAMPLE_ADDR},
    FieldFacts{"data_src", ScriptField::kDataSource, PERF_SAMPLE_DATA_SRC},
    FieldFacts{"weight", ScriptField::kWeight, PERF_SAMPLE_WEIGHT_TYPE},
    FieldFacts{"ip", ScriptField::kIp, PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN},
    FieldFacts{"sym", ScriptField::kSym},
    FieldFacts{"symoff", ScriptField::kSymoff},
    FieldFacts{"dso", ScriptField::kDso},
    FieldFacts{"srcline", ScriptField::kSrcline},
    FieldFacts{"brstack", ScriptField::kBrstack, PERF_SAMPLE_BRANCH_STACK},
    FieldFacts{"brstacksym", ScriptField::kBrstackSym, PERF_SAMPLE_BRANCH_STACK},
    FieldFacts{"brstackoff", ScriptField::kBrstackOff, PERF_SAMPLE_BRANCH_STACK},
};

/// The first three are in the kernel's order.
constexpr std::array<std::string_view, 4> kEventTypes{"hw", "sw", "trace", "raw"};

ScriptField field_named(std::string_view name) {
  for (const FieldFacts& facts : kFieldFacts) {
    if (facts.name == name) return facts.field;
  }
  const std::vector<std::string> names = script_field_names();
  const std::vector<std::string> near = near_matches(name, names, 1);
  throw UsageError(fmt::format("'{}' is not a field", name),
                   !near.empty() ? "Did you mean " + near.front() + "?"
                                 : "Choose from " + join(names, ", ") + ".");
}

bool is_recorded(const FieldFacts& facts, const perf_event_attr& attr) {
  return facts.needs == 0 || (attr.sample_type & facts.needs) != 0;
}

FieldSet default_fields(const perf_event_attr& attr, bool with_stacks) {
  using enum ScriptField;
  FieldSet fields = FieldSet::of({kComm, kTid, kCpu, kTime, kEvent, kTrace});
  const bool is_tracepoint = attr.type == PERF_TYPE_TRACEPOINT;
  if (!is_tracepoint) fields.add(kPeriod);
  if (!is_tracepoint || with_stacks) fields.bits |= FieldSet::of({kIp, kSym, kSymoff, kDso}).bits;
  if ((attr.sample_type & PERF_SAMPLE_DATA_SRC) != 0)
    fields.bits |= FieldSet::of({kAddr, kDataSource, kWeight}).bits;
  return fields;
}

}  // namespace

std::vector<std::string> script_field_names() {
  std::vector<std::string> names;
  names.reserve(kFieldFacts.size());
  for (const FieldFacts& facts : kFieldFacts) names.emplace_back(facts.name);
  return names;
}

void FieldChoice::Changes::apply(std::string_view text) {
  const std::vector<std::string_view> words = split(text, ',');
  if (words.empty()) throw UsageError("-F needs at least one field");
  const auto is_change = [](std::string_view word) { return word[0] == '+' || word[0] == '-'; };
  if (!std::ranges::all_of(words, is_change)) {
    *this = {};
    replaces_defaults = true;
  }
  for (const std::string_view word : words) {
    const ScriptField field = field_named(word.substr(is_change(word) ? 1 : 0));
    (word[0] == '-' ? removed : added).add(field);
    (word[0] == '-' ? added : removed).remove(field);
  }
}

void FieldChoice::apply(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) {
    for (Changes& changes : by_type_) changes.apply(text);
    return;
  }
  const auto* const type = std::ranges::find(kEventTypes, trim(text.substr(0, colon)));
  if (type == kEventTypes.end())
    throw UsageError(fmt::format("'{}' is no type of event", text.substr(0, colon)),
                     "Choose from hw, sw, trace, raw.");
  by_type_.at(static_cast<std::size_t>(type - kEventTypes.begin())).apply(text.substr(colon + 1));
}

const FieldChoice::Changes& FieldChoice::changes_for(const perf_event_attr& attr) const {
  return by_type_.at(
      attr.type == PERF_TYPE_HW_CACHE ? 0 : std::min<std::size_t>(attr.type, by_type_.size() - 1));
}

Warnings FieldChoice::check_against(const RecordingInfo& info) const {
  using enum ScriptField;
  Warnings warnings;
  for (const RecordedEvent& event : info.events) {
    const Changes& changes = changes_for(event.attr);
    const auto has_any = [&](FieldSet fields) { return (changes.added.bits & fields.bits) != 0; };
    if (changes.replaces_defaults && has_any(FieldSet::of({kSym, kSymoff, kDso, kSrcline})) &&
        !has_any(FieldSet::of({kIp, kAddr, kBrstack, kBrstackSym, kBrstackOff}))) {
      throw UsageError("sym, symoff, dso and srcline describe an address, and -F names none",
                       "Add ip.");
    }
    for (const FieldFacts& facts : kFieldFacts) {
      const auto has_it = [&](const RecordedEvent& any) { return is_recorded(facts, any.attr); };
      if (!changes.added.has(facts.field) || std::ranges::any_of(info.events, has_it)) continue;
      if (FieldSet::of({kBrstack, kBrstackSym, kBrstackOff}).has(facts.field)) {
        warnings = {
            {WarningCode::kFieldMissing,
             fmt::format("this recording's samples have no {}; record with -b", facts.name)}};
        continue;
      }
      // BOLT goes on without data addresses only if it finds these very words.
      const std::string for_bolt = fmt::format(
          " Samples for '{}' event do not have ADDR attribute set. Cannot print 'addr' field.",
          event.name);
      throw Error(fmt::format("this recording's samples have no {}", facts.name),
                  "Leave it out of -F." + (facts.field == kAddr ? for_bolt : ""));
    }
  }
  return warnings;
}

FieldSet FieldChoice::fields_for(const perf_event_attr& attr, bool with_stacks) const {
  const Changes& changes = changes_for(attr);
  FieldSet fields = changes.replaces_defaults ? FieldSet{} : default_fields(attr, with_stacks);
  fields.bits = (fields.bits | changes.added.bits) & ~changes.removed.bits;
  for (const FieldFacts& facts : kFieldFacts) {
    if (!is_recorded(facts, attr)) fields.remove(facts.field);
  }
  if (attr.type != PERF_TYPE_TRACEPOINT) fields.remove(ScriptField::kTrace);
  return fields;
}

}  // namespace pmuprof
