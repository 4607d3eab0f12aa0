#include "core/perfdata/info/features.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/perfdata/info/event_index.hpp"
#include "core/perfdata/info/simpleperf.hpp"
#include "core/perfdata/records/cursor.hpp"
#include "core/perfdata/records/file_format.hpp"
#include "core/perfdata/records/limits.hpp"

namespace pmuprof {
namespace {

namespace feature {
constexpr unsigned kTracingData = 1;
constexpr unsigned kBuildIds = 2;
constexpr unsigned kCpuCounts = 7;
constexpr unsigned kTotalMemory = 10;
constexpr unsigned kCommandLine = 11;
constexpr unsigned kEventNames = 12;
constexpr unsigned kBranchStack = 15;
constexpr unsigned kPmuMappings = 16;
constexpr unsigned kGroups = 17;
constexpr unsigned kClockResolution = 23;
constexpr unsigned kCpuPmuCapabilities = 28;
constexpr unsigned kClockData = 29;
}  // namespace feature

struct TextFeature {
  unsigned number;
  std::string HostInfo::* field;
};

constexpr std::array<TextFeature, 6> kTextFeatures{{
    {3, &HostInfo::hostname},
    {4, &HostInfo::os_release},
    {5, &HostInfo::recorder_version},
    {6, &HostInfo::architecture},
    {8, &HostInfo::cpu_description},
    {9, &HostInfo::cpu_id},
}};

constexpr std::uint16_t kBuildIdHasSize = 1U << 15;
constexpr std::uint32_t kClockDataVersion = 1;

struct ListedBuildId {
  std::array<std::byte, BuildId::kMaxSize> bytes{};
  std::uint8_t size = 0;
  std::array<std::uint8_t, 3> reserved{};
};

/// Appends to the section that was begun last.
class FeatureList {
 public:
  template <typename... Fields>
  void begin(unsigned number, const Fields&... fields) {
    features_.push_back({.number = number});
    put(fields...);
  }

  template <typename... Fields>
  void put(const Fields&... fields) {
    (append(payload(), bytes_of(fields)), ...);
  }

  void put_count(std::size_t count) { put(static_cast<std::uint32_t>(count)); }

  void put_text(std::string_view text) {
    const std::size_t size = padded_size(text.size() + 1);
    put_count(size);
    append(payload(), std::as_bytes(std::span(text)));
    payload().resize(payload().size() + size - text.size());
  }

  ByteBuffer& payload() { return features_.back().payload; }

  std::vector<Feature> take() {
    std::ranges::sort(features_, {}, &Feature::number);
    return std::move(features_);
  }

 private:
  std::vector<Feature> features_;
};

void put_host_features(const HostInfo& host, FeatureList& out) {
  for (const TextFeature& text : kTextFeatures) {
    if ((host.*text.field).empty()) continue;
    out.begin(text.number);
    out.put_text(host.*text.field);
  }
  if (host.cpus_available != 0)
    out.begin(feature::kCpuCounts, host.cpus_available, host.cpus_online);
  if (host.memory_kib != 0) out.begin(feature::kTotalMemory, host.memory_kib);
  out.begin(feature::kCommandLine);
  out.put_count(host.command_line.size());
  for (const std::string& word : host.command_line) out.put_text(word);
  if (host.branch_stack_depth != 0) {
    out.begin(feature::kCpuPmuCapabilities);
    out.put_count(1);
    out.put_text("branches");
    out.put_text(std::to_string(host.branch_stack_depth));
  }
  if (host.pmus.empty()) return;
  out.begin(feature::kPmuMappings);
  out.put_count(host.pmus.size());
  for (const PmuMapping& pmu : host.pmus) {
    out.put(pmu.type);
    out.put_text(pmu.name);
  }
}

void put_event_names(std::span<const RecordedEvent> events, FeatureList& out) {
  out.begin(feature::kEventNames, static_cast<std::uint32_t>(events.size()), kStoredAttrSize);
  for (const RecordedEvent& event : events) {
    append_stored_attr(out.payload(), event.attr);
    out.put_count(event.ids.size());
    out.put_text(event.name);
    append(out.payload(), std::as_bytes(std::span(event.ids)));
  }
}

void put_groups(std::span<const RecordedEvent> events, FeatureList& out) {
  std::vector<std::pair<std::size_t, std::size_t>> groups;
  for (std::size_t leader = 0, end = 1; leader < events.size(); leader = end++) {
    while (end < events.size() && events[end].leader == leader) ++end;
    if (end - leader > 1) groups.emplace_back(leader, end - leader);
  }
  if (groups.empty()) return;
  out.begin(feature::kGroups);
  out.put_count(groups.size());
  for (const auto& [leader, size] : groups) {
    out.put_text("{anon_group}");
    out.put_count(leader);
    out.put_count(size);
  }
}

void put_build_ids(std::span<const FileBuildId> files, FeatureList& out) {
  if (files.empty()) return;
  out.begin(feature::kBuildIds);
  for (const FileBuildId& file : files) {
    ListedBuildId id{.size = static_cast<std::uint8_t>(file.build_id.bytes().size())};
    std::ranges::copy(file.build_id.bytes(), id.bytes.begin());
    RecordBuilder entry(out.payload(), 0,
                        file.is_kernel ? kBuildIdHasSize | PERF_RECORD_MISC_KERNEL
                                       : kBuildIdHasSize | PERF_RECORD_MISC_USER);
    entry.put(kNoPid, id);
    entry.put_text(file.path);
    entry.finish();
  }
}

std::string take_text(OrderedCursor& in) { return std::string(in.plain().text(in.u32())); }

/// Calls `take(index)` as often as the count says, or until the bytes run out.
template <typename Take>
void take_each(OrderedCursor& in, std::uint32_t count, Take take) {
  for (std::uint32_t i = 0; i < count && in.ok(); ++i) take(i);
}

void take_event_names(OrderedCursor& in, std::vector<RecordedEvent>& events) {
  const EventIndex index(events);
  const std::uint32_t count = in.u32();
  const std::uint32_t attr_size = in.u32();
  take_each(in, count, [&](std::size_t position) {
    in.plain().skip(attr_size);
    const std::uint64_t id_count = in.u32();
    const std::string name = take_text(in);
    const auto first_id =
        OrderedCursor(in.plain().bytes(id_count * sizeof(EventId)), in.order()).read<EventId>();
    const std::size_t event = index.find(first_id).value_or(position);
    if (in.ok() && event < events.size()) events[event].name = trim(name);
  });
}

void take_groups(OrderedCursor& in, std::vector<RecordedEvent>& events) {
  std::size_t members = 0;
  take_each(in, in.u32(), [&](std::size_t) {
    take_text(in);
    const std::size_t leader = in.u32();
    const std::size_t end = leader + in.u32();
    members += end - leader;
    if (std::max(end, members) > events.size()) in.plain().fail();
    for (std::size_t i = leader; i < end && in.ok(); ++i) events[i].leader = leader;
  });
}

void take_build_ids(Cursor& in, ByteOrder order, std::vector<FileBuildId>& files) {
  ByteBuffer entry;
  while (in.remaining() >= kRecordHeaderSize) {
    const Bytes stored = in.bytes(stored_record_size(order, in.ahead()));
    if (stored.size() < kRecordHeaderSize) {
      in.fail();
      return;
    }
    entry.assign(stored.begin(), stored.end());
    if (order == ByteOrder::kBig) swap_record_header(entry);
    if (is_guest_mode(Record(entry).misc() & PERF_RECORD_MISC_CPUMODE_MASK)) continue;
    if (const auto file = parse_build_id_entry(Record(entry))) files.push_back(*file);
    kBuildIdLimit.check(files.size());
  }
}

void take_host_feature(std::uint64_t number, OrderedCursor& in, HostInfo& host) {
  if (number == feature::kCpuCounts) {
    host.cpus_available = in.u32();
    host.cpus_online = in.u32();
  } else if (number == feature::kTotalMemory) {
    host.memory_kib = in.u64();
  } else if (number == feature::kCommandLine) {
    host.command_line.clear();
    take_each(in, in.u32(), [&](std::size_t) { host.command_line.push_back(take_text(in)); });
  } else if (number == feature::kPmuMappings) {
    host.pmus.clear();
    take_each(in, in.u32(), [&](std::size_t) { host.pmus.push_back({in.u32(), take_text(in)}); });
  } else if (number == feature::kCpuPmuCapabilities) {
    take_each(in, in.u32(), [&](std::size_t) {
      const std::string name = take_text(in);
      const std::string value = take_text(in);
      if (name == "branches") host.branch_stack_depth = parse_unsigned(value).value_or(0);
    });
  }
  for (const TextFeature& text : kTextFeatures) {
    if (text.number == number) host.*text.field = take_text(in);
  }
}

void take_clock(OrderedCursor& in, std::optional<ClockReference>& clock) {
  if (in.u32() != kClockDataVersion) return;
  ClockReference reference{.clock_id = in.read<std::int32_t>()};
  reference.wall_time = in.u64();
  reference.clock_time = in.u64();
  if (in.ok()) clock = reference;
}

}  // namespace

std::vector<Feature> encode_features(const RecordingInfo& info) {
  FeatureList out;
  put_host_features(info.host, out);
  put_event_names(info.events, out);
  put_groups(info.events, out);
  put_build_ids(info.build_ids, out);
  if (!info.tracing_data.empty()) {
    out.begin(feature::kTracingData);
    out.payload() = info.tracing_data;
  }
  if (std::ranges::any_of(info.events, [](const RecordedEvent& event) {
        return (event.attr.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0;
      })) {
    out.begin(feature::kBranchStack);
  }
  constexpr unsigned kStatFeature = 19;
  if (info.holds_counts) out.begin(kStatFeature);
  if (info.clock) {
    out.begin(feature::kClockResolution, Nanos{1});
    out.begin(feature::kClockData, kClockDataVersion, info.clock->clock_id, info.clock->wall_time,
              info.clock->clock_time);
  }
  return out.take();
}

void encode_as_records(const Feature& feature, ByteBuffer& out) {
  const Bytes payload = feature.payload;
  if (feature.number == feature::kTracingData) {
    RecordBuilder record(out, user_record::kTracingData, 0);
    record.put(static_cast<std::uint32_t>(padded_size(payload.size())));
    record.finish();
    append(out, payload);
    out.resize(out.size() + padded_size(payload.size()) - payload.size());
  } else if (feature.number == feature::kBuildIds) {
    for_each_record(payload, [&](Record entry) {
      RecordBuilder record(out, user_record::kBuildId, entry.misc());
      record.put_bytes(entry.body());
      record.finish();
    });
  } else if (kRecordHeaderSize + sizeof(std::uint64_t) + payload.size() <= kMaxRecordSize) {
    RecordBuilder record(out, user_record::kFeature, 0);
    record.put(std::uint64_t{feature.number});
    record.put_bytes(payload);
    record.finish();
  }
}

bool decode_feature(std::uint64_t number, Bytes payload, RecordingInfo& info, ByteOrder order) {
  if (payload.empty()) return true;
  if (number >= kFirstSimpleperfFeature) return decode_simpleperf_feature(number, payload, info);
  OrderedCursor in(payload, order);
  switch (number) {
    case feature::kTracingData:
      info.tracing_data.assign(payload.begin(), payload.end());
      break;
    case feature::kBuildIds:
      take_build_ids(in.plain(), order, info.build_ids);
      break;
    case feature::kEventNames:
      take_event_names(in, info.events);
      break;
    case feature::kGroups:
      take_groups(in, info.events);
      break;
    case feature::kClockData:
      take_clock(in, info.clock);
      break;
    default:
      take_host_feature(number, in, info.host);
  }
  return in.ok();
}

std::optional<FileBuildId> parse_build_id_entry(Record entry) {
  Cursor in(entry.body());
  in.skip(sizeof(Pid));
  const auto id = in.read<ListedBuildId>();
  if (!in.ok()) return std::nullopt;
  const std::size_t size = (entry.misc() & kBuildIdHasSize) != 0 ? id.size : id.bytes.size();
  return FileBuildId{
      .path = std::string(in.text(in.remaining())),
      .build_id = BuildId(Bytes(id.bytes).first(std::min(size, id.bytes.size()))),
      .is_kernel = (entry.misc() & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL};
}

}  // namespace pmuprof
