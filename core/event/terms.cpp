#include "core/event/terms.hpp"

#include <array>

#include <fmt/core.h>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

constexpr auto kCommonTerms = std::to_array<std::string_view>(
    {"period", "freq", "name", "config", "config1", "config2", "max-stack"});

__u64* config_field(perf_event_attr& attr, std::string_view name) {
  if (name == "config") return &attr.config;
  if (name == "config1") return &attr.config1;
  if (name == "config2") return &attr.config2;
#ifdef PERF_ATTR_SIZE_VER8
  if (name == "config3") return &attr.config3;
#endif
  return nullptr;
}

std::uint64_t term_number(const TypedTerm& term) {
  if (!term.value) return 1;
  const auto number = parse_unsigned(*term.value);
  if (!number) {
    throw EventTypo(*term.value, fmt::format("'{}' is not a number", *term.value),
                    "Write it in decimal, or in hexadecimal after 0x.");
  }
  return *number;
}

/// The positions that a format like "0-7,32-35" lists, lowest first.
std::vector<unsigned> format_bits(std::string_view ranges) {
  std::vector<unsigned> bits;
  for (const Cpu bit : parse_cpu_list(ranges).value_or(std::vector<Cpu>{})) {
    if (raw(bit) < 64) bits.push_back(static_cast<unsigned>(raw(bit)));
  }
  return bits;
}

void set_format_term(std::string_view format, const TypedTerm& term, perf_event_attr& attr) {
  const std::size_t colon = format.find(':');
  __u64* const field = config_field(attr, format.substr(0, colon));
  const std::vector<unsigned> bits = format_bits(format.substr(colon + 1));
  if (field == nullptr || bits.empty()) {
    throw EventTypo(term.name,
                    fmt::format("'{}' goes in {}, which this build cannot set", term.name, format),
                    "Build pmuprof against newer kernel headers.");
  }
  std::uint64_t value = term_number(term);
  for (const unsigned bit : bits) {
    *field = (*field & ~(1ULL << bit)) | ((value & 1U) << bit);
    value >>= 1U;
  }
  if (value != 0) {
    throw EventTypo(term.value.value_or(term.name),
                    fmt::format("'{}' has {}, so it is at most {:#x}", term.name,
                                count_of(bits.size(), "bit"), (1ULL << bits.size()) - 1));
  }
}

void set_sampling_term(const TypedTerm& term, perf_event_attr& attr) {
  const bool is_frequency = term.name == "freq";
  if (attr.sample_period != 0 && is_frequency != (attr.freq != 0)) {
    throw EventTypo(term.name, "an event takes a period or a frequency, not both");
  }
  attr.freq = is_frequency;
  attr.sample_period = term_number(term);
  if (static_cast<std::int64_t>(attr.sample_period) <= 0) {
    throw EventTypo(term.value.value_or(term.name),
                    fmt::format("'{}' must be at least 1, and below 2^63", term.name));
  }
}

void set_common_term(const TypedTerm& term, perf_event_attr& attr) {
  if (!term.value) throw EventTypo(term.name, fmt::format("'{}' needs a value", term.name));
  if (__u64* const field = config_field(attr, term.name)) {
    *field = term_number(term);
  } else if (term.name == "max-stack") {
    const std::uint64_t frames = term_number(term);
    if (frames == 0 || frames > UINT16_MAX)
      throw EventTypo(*term.value, "'max-stack' is from 1 to 65535");
    attr.sample_max_stack = static_cast<std::uint16_t>(frames);
  } else if (term.name != "name") {
    set_sampling_term(term, attr);
  }
}

/// For a machine that shows no core PMU, on which the event will not open anyway.
std::optional<std::string> usual_core_format(std::string_view term) {
  constexpr auto kFormats = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"event", "config:0-7,32-39"},
       {"umask", "config:8-15,40-47"},
       {"edge", "config:18"},
       {"any", "config:21"},
       {"inv", "config:23"},
       {"cmask", "config:24-31"},
       {"ldlat", "config1:0-15"},
       {"frontend", "config1:0-23"},
       {"offcore_rsp", "config1:0-63"}});
  for (const auto& [name, format] : kFormats) {
    if (name == term) return std::string(format);
  }
  return std::nullopt;
}

void apply_term(const PmuDirectory& pmus, const TypedTerm& term, Event& event) {
  if (contains(kCommonTerms, term.name)) {
    set_common_term(term, event.attr);
    return;
  }
  const auto format =
      event.pmu.empty() ? usual_core_format(term.name) : pmus.term_format(event.pmu, term.name);
  if (!format) {
    if (term.name == "call-graph" || term.name == "stack-size")
      throw UsageError(fmt::format("pmuprof does not have perf's term {}", term.name),
                       "Give --call-graph, which holds for all events.");
    const std::vector<std::string> terms = known_terms(pmus, event.pmu);
    throw EventTypo(
        term.name, fmt::format("unknown term '{}'", term.name),
        suggestion_for(term.name, terms, "The terms here are " + join(terms, ", ") + '.'));
  }
  // A generic event's config is the kernel's own number, in which a PMU's bits mean nothing.
  const bool is_generic =
      event.attr.type == PERF_TYPE_HARDWARE || event.attr.type == PERF_TYPE_HW_CACHE;
  if (is_generic && format->starts_with("config:")) {
    throw EventTypo(
        term.name, fmt::format("a generic event cannot take '{}'", term.name),
        fmt::format("Give the event's code, as in {}/event=CODE,{}=1/.", event.pmu, term.name));
  }
  set_format_term(*format, term, event.attr);
}

}  // namespace

bool is_term(const PmuDirectory& pmus, std::string_view pmu, std::string_view name) {
  return contains(kCommonTerms, name) || pmus.term_format(pmu, name).has_value();
}

std::vector<std::string> known_terms(const PmuDirectory& pmus, std::string_view pmu) {
  std::vector<std::string> terms = pmus.term_names(pmu);
  terms.insert(terms.begin(), kCommonTerms.begin(), kCommonTerms.end());
  return terms;
}

void apply_terms(const PmuDirectory& pmus, std::span<const TypedTerm> terms, Event& event) {
  for (const TypedTerm& term : terms) apply_term(pmus, term, event);
}

void apply_alias(const PmuDirectory& pmus, const PmuAlias& alias, std::span<const TypedTerm> given,
                 Event& event) {
  for (const TypedTerm& term : split_terms(alias.terms)) {
    if (term.value != "?") {
      apply_term(pmus, term, event);
    } else if (!contains(given, term.name, &TypedTerm::name)) {
      throw EventTypo({}, fmt::format("{} needs a value for '{}'", alias.name, term.name),
                      fmt::format("Write {}/{},{}=VALUE/.", event.pmu, alias.name, term.name));
    }
  }
  event.unit = alias.unit;
  event.scale = alias.scale;
}

}  // namespace pmuprof
