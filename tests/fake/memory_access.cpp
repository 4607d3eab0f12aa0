// The encodings are spelt out here, and not taken from the decoders, so that a mistake there shows.
#include "tests/fake/memory_access.hpp"

#include <array>

namespace pmuprof::test {
namespace {

bool lies_in(const Task& task, const std::string& function, Address ip) {
  const CodeRange& code = task.image->functions.at(function);
  return ip - code.start < code.size;
}

Truth::Access draw_access(SeededRandom& random, const Task& task, Address ip, bool is_store) {
  const auto drawn = [&](CodeRange range, const char* level, unsigned fastest, unsigned slowest) {
    return Truth::Access{.tid = task.tid,
                         .ip = ip,
                         .address = range.start + random.below(range.size / 8) * 8,
                         .latency = fastest + random.below(slowest - fastest + 1),
                         .level = level,
                         .is_store = is_store};
  };
  if (is_store) return drawn(kStackMap, "L1", 4, 6);
  if (lies_in(task, "epsilon", ip)) return drawn(kAnonymousMap, "peer cache", 90, 150);
  if (lies_in(task, "pmuprof_check_cache", ip)) return drawn(kAnonymousMap, "RAM", 200, 600);
  if (lies_in(task, "alpha", ip)) return drawn(kAnonymousMap, "L3", 40, 99);
  const bool is_usual = random.below(5) != 0;
  if (lies_in(task, "miss_cache", ip)) {
    const CodeRange table = task.image->variables.at("big_table");
    return is_usual ? drawn(table, "RAM", 200, 600) : drawn(table, "L3", 40, 99);
  }
  const CodeRange counter = task.image->variables.at("hot_counter");
  return is_usual ? drawn(counter, "L1", 4, 8) : drawn(counter, "L2", 12, 45);
}

/// Of five operations, two load, one stores and the others touch no memory.
std::optional<Truth::Access> draw_operation(SeededRandom& random, const Task& task, Address ip) {
  const std::uint64_t kind = random.below(5);
  if (kind > 2 || task.image == nullptr) return std::nullopt;
  return draw_access(random, task, ip, kind == 2);
}

template <typename Value>
Value by_level(const Truth::Access& access, std::array<Value, 4> l1_l2_l3_ram) {
  if (access.level == "peer cache") return l1_l2_l3_ram[2];
  return l1_l2_l3_ram.at(access.level == "RAM" ? 3
                                               : static_cast<std::size_t>(access.level[1] - '1'));
}

std::uint64_t data_source_word(const Truth::Access& access) {
  const bool from_ram = access.level == "RAM";
  perf_mem_data_src source{};
  source.mem_op = access.is_store ? PERF_MEM_OP_STORE : PERF_MEM_OP_LOAD;
  source.mem_lvl = by_level<std::uint8_t>(access, {0xa, 0x22, 0x42, 0x82});
  source.mem_lvl_num = by_level<unsigned>(access, {1, 2, 3, 0xd}) & 0xfU;
  source.mem_snoop = from_ram ? PERF_MEM_SNOOP_MISS : PERF_MEM_SNOOP_NONE;
  source.mem_dtlb =
      from_ram ? PERF_MEM_TLB_MISS | PERF_MEM_TLB_L2 : PERF_MEM_TLB_HIT | PERF_MEM_TLB_L1;
  if (access.level == "peer cache") {
    // g_zen4_data_src, for a neighbouring core complex.
    source.mem_lvl = PERF_MEM_LVL_HIT | PERF_MEM_LVL_REM_CCE1;
    source.mem_lvl_num = PERF_MEM_LVLNUM_ANY_CACHE;
    source.mem_remote = 1;
    source.mem_hops = PERF_MEM_HOPS_0;
  }
  return source.val;
}

void put_ibs_registers(const PmuModel& pmu, const std::optional<Truth::Access>& access, Address ip,
                       ByteBuffer& raw) {
  const bool is_zen4 = pmu.caps.contains("zen4_ibs_extensions");
  std::array<std::uint64_t, 7> registers{0, pmuprof::raw(ip)};
  if (access) {
    registers[3] = by_level<std::uint64_t>(*access, {0, 0, is_zen4 ? 1U : 2U, 3});
    registers[4] = (access->is_store ? 0x2'0002U : 0x2'0001U) | access->latency << 32U |
                   by_level<std::uint64_t>(*access, {0, 0x80, 0x10'0080, 0x10'008c});
    registers[5] = pmuprof::raw(access->address);
  }
  append(raw, bytes_of(std::uint32_t{is_zen4 ? 0x800U : 0U}));
  append(raw, bytes_of(registers));
}

void report_access(World& world, const Truth::Access& access, Sample& sample) {
  sample.addr = access.address;
  sample.weight = access.latency;
  sample.data_source = data_source_word(access);
  world.truth.accesses.push_back(access);
}

bool sample_ibs(World& world, const Task& task, const OpenEvent& event, Sample& sample,
                ByteBuffer& raw) {
  constexpr std::uint64_t kNothingKnown = 0x0508'0021;
  std::optional<Truth::Access> access = draw_operation(world.noise, task, sample.ip);
  if (access && access->level == "L1") access->latency = 0;
  const std::uint64_t threshold =
      event.source.pmu->format.contains("ldlat") ? event.attr.config1 : 0;
  if (threshold != 0 && (!access || access->latency <= threshold)) return false;
  put_ibs_registers(*event.source.pmu, access, sample.ip, raw);
  sample.raw = raw;
  sample.data_source = kNothingKnown;
  if (!access) return true;
  if (world.machine.kernel.decodes_ibs) {
    report_access(world, *access, sample);
  } else {
    world.truth.accesses.push_back(*access);
  }
  return true;
}

template <typename Payload>
void put_spe_packet(ByteBuffer& out, std::uint8_t header, Payload payload) {
  append(out, bytes_of(header));
  append(out, bytes_of(payload));
}

}  // namespace

bool samples_accesses(const OpenEvent& event) {
  const CountSource& source = event.source;
  return source.is_from(PmuModel::Kind::kIbs) ||
         (event.attr.precise_ip != 0 &&
          (source.name == "mem-loads" || source.name == "mem-stores"));
}

bool sample_access(World& world, const Task& task, const OpenEvent& event, Sample& sample,
                   ByteBuffer& raw) {
  if (event.source.is_from(PmuModel::Kind::kIbs))
    return sample_ibs(world, task, event, sample, raw);
  Truth::Access access =
      draw_access(world.noise, task, sample.ip, event.source.name == "mem-stores");
  if (access.is_store) {
    if (!event.source.pmu->times_stores) access.latency = 0;
  } else if (access.latency <= event.attr.config1) {
    return false;
  }
  report_access(world, access, sample);
  // Until September 2026, __grt_latency_data() called every access a load.
  if (event.source.pmu->name == "cpu_atom")
    sample.data_source =
        (sample.data_source & ~std::uint64_t{PERF_MEM_OP_STORE}) | PERF_MEM_OP_LOAD;
  return true;
}

ByteBuffer spe_packets(World& world, const Task& task, const OpenEvent& event, Address ip) {
  constexpr std::uint64_t kNonSecure = std::uint64_t{1} << 63U;
  constexpr std::uint64_t kPointerTag = std::uint64_t{0x5a} << 56U;
  const std::optional<Truth::Access> access = draw_operation(world.noise, task, ip);
  if (!access || access->latency < (event.attr.config2 & 0xfffU)) return {};
  world.truth.accesses.push_back(*access);

  ByteBuffer out;
  put_spe_packet(out, 0xb0, raw(ip) | kNonSecure);
  if (world.machine.privileged || world.machine.paranoid < 2) put_spe_packet(out, 0x65, task.tid);
  put_spe_packet(out, 0x49, access->is_store);
  put_spe_packet(out, 0x52, by_level<std::uint16_t>(*access, {0x16, 0x1e, 0x11e, 0x33e}));
  put_spe_packet(out, 0x99, std::uint16_t{2});
  put_spe_packet(out, 0x98, static_cast<std::uint16_t>(access->latency));
  put_spe_packet(out, 0xb2, raw(access->address) | kPointerTag);
  if (!access->is_store) put_spe_packet(out, 0x43, by_level<std::uint8_t>(*access, {0, 8, 11, 14}));
  constexpr std::size_t kRecordSize = 64;
  const bool is_stamped = (event.attr.config & 1U) != 0;
  out.resize(kRecordSize - (is_stamped ? 9 : 1));
  if (is_stamped) {
    put_spe_packet(out, 0x71, 2 * (world.now - 1 - kCounterStart));
  } else {
    out.push_back(std::byte{0x01});
  }
  return out;
}

}  // namespace pmuprof::test
