// The memory model's decoders and tables, a public PEBS recording, and real page faults.
#include "arch/arm64/spe.hpp"
#include "report/memory/access_table.hpp"
#include "tests/fake/world.hpp"
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

ByteBuffer spe_bytes(std::initializer_list<std::uint8_t> values) {
  const Bytes bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

TEST_CASE("SPE records survive padding, prefixes and damage", "[memory]") {
  const ByteBuffer bytes = spe_bytes({
      0x00, 0x21, 0x00, 0xee,                                // Padding, and alignment to 4.
      0xb0, 0x10, 0x20, 0x30, 0x08, 0x00, 0x80, 0xff, 0xa0,  // An address at EL1.
      0x20, 0x98, 0x2c, 0x01,                                // The total latency, with a prefix.
      0x21, 0x98, 0x07, 0x00,                                // Counter 8, which is no latency.
      0x49, 0x00, 0x43, 0x0e, 0x01,                          // A load from DRAM.
      0x49, 0x01, 0xff, 0x01,                                // A byte that starts no packet.
      0x49, 0x01, 0x01,                                      // A store.
      0xb2, 0x01,                                            // Cut short.
  });
  SpeReader reader(bytes);
  const SpeRecord first = reader.next().value_or(SpeRecord{});
  CHECK(first.pc == 0xffff'8000'0830'2010);
  CHECK(first.in_kernel);
  CHECK(first.total_latency == 300);
  CHECK(outcome_of(first, has_neoverse_sources(0x413f'd0c1)).level == MemoryLevel::kRam);
  CHECK(outcome_of(first, has_neoverse_sources(0x481f'd010)).level == MemoryLevel::kUnknown);
  CHECK(reader.next().value_or(SpeRecord{}).operation == SpeOperation::kStore);
  CHECK_FALSE(reader.next());
  CHECK(reader.damaged() == 2);
}

TEST_CASE("data sources are read in the old fields and the new", "[memory]") {
  const auto level = [](std::uint64_t word) { return name_of(decode_data_source(word).level); };
  CHECK(level(0x1e'0508'0021).empty());
  CHECK(level(0x0000'0242) == "LFB");
  CHECK(level(0x0000'2042) == "remote RAM");
  CHECK(level(0x06'0000'0882) == "L3 miss");
  CHECK(level(0x3a'0000'0042) == "remote RAM");
  CHECK(level(0x28'0000'0042) == "remote cache");
  CHECK(level(0x12'0000'0022) == "CXL");
  CHECK(level(0x16'0000'8842) == name_of(MemoryLevel::kL3));  // Zen 3's, or a sibling's cache.
  CHECK(decode_data_source(0x0080'0842).snoop == SnoopOutcome::kModified);
  CHECK(decode_data_source(0x106'5010'0842).tlb == TlbOutcome::kMiss);
}

TEST_CASE("percentiles are exact, and a huge latency costs little", "[memory]") {
  Latencies latencies;
  for (std::uint32_t cycles = 1000; cycles >= 1; --cycles) latencies.add(cycles);
  CHECK(latencies.percentile(50) == 500U);
  CHECK(latencies.percentile(99) == 990U);
  CHECK(latencies.histogram()[9] == 1000 - 511);
  for (std::uint32_t i = 0; i < 100'000; ++i) latencies.add(UINT32_MAX - (i * 40'000));
  CHECK(latencies.distinct() < 2000);
  CHECK(latencies.most() == UINT32_MAX);
}

TEST_CASE("a table of endless cache lines stays small and keeps the heavy ones", "[memory]") {
  constexpr Address kHot{0x4000};
  AccessTable table({AccessKey::kLine}, std::size_t{1} << 18U);
  SeededRandom random(1);
  for (std::uint64_t i = 0; i < 50'000; ++i) {
    const Address address = i % 50 == 0 ? kHot + (i % 64) : Address{random.next()};
    table.add({.address = address, .has_address = 1}, {.latency = 100});
  }
  table.finish(AccessWeight::kLatency);
  CHECK(table.rows().size() < 1000);
  CHECK(table.rows().front().place.address == kHot);
  CHECK(table.rows().front().tally.samples() == 1000);
  std::uint64_t samples = table.rest().samples();
  for (const AccessRow& row : table.rows()) samples += row.tally.samples();
  CHECK(samples == 50'000);
  CHECK(table.most_missing(AccessWeight::kLatency) > 0);
}

TEST_CASE("a public PEBS recording has the levels and latencies that perf finds", "[memory]") {
  const auto path = corpus_file("mem-load-weightstruct-skylake-5.17.data");
  SKIP_UNLESS(path, kNoCorpus);
  const JsonValue report = report_json(*path, {"--mem", "--sort", "mem"});
  std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> found;
  for (const JsonValue& row : report["rows"].items()) {
    found[row["mem"].text()] = {row["samples"].integer(), row["weight"].integer()};
  }
  CHECK((found ==
         decltype(found){{"LFB", {5, 729}}, {"L3", {4, 507}}, {"L1", {4, 412}}, {"L2", {1, 77}}}));
  CHECK(report["weight_total"].integer() == 1725);
  CHECK(report["summary"]["tlbs"]["miss"].integer() == 1);
  CHECK(report_json(*path, {"--mem", "--min-latency", "200"})["summary"]["weight"].integer() ==
        714);
}

TEST_CASE("real page faults are charged to the variable and the map that they hit", "[memory]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const std::string path = scratch / "perf.data";
  REQUIRE(
      pmuprof({"record", "-e", "page-faults:u", "-c", "1", "-d", "-o", path, workload("touches")})
          .code == 0);
  const JsonValue report = report_json(path, {"--mem", "--sort", "symbol,data"});
  CHECK(report["weight"].text() == "events");
  const JsonValue variable = report["rows"].find("data", "zeroed_pages");
  CHECK(variable["symbol"].text() == "touch");
  CHECK(variable["samples"].integer() == 40);
  CHECK(variable["mean"].is_null());
  CHECK(report["rows"][0]["data"].text().starts_with("[anon 0x"));
  CHECK(report["rows"][0]["samples"].integer() == 100);

  REQUIRE(pmuprof({"record", "-o", path, "true"}).code == 0);
  CHECK_CONTAINS(pmuprof({"report", "--mem", "-i", path}).err, "holds no memory accesses");
  CHECK(pmuprof({"report", "--mem", "-i", path, "--sort", "lien"}).code == 2);
}

TEST_CASE("accesses can be filtered on a function that is only inlined", "[memory]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("cc"), "it needs a compiler");
  const ScratchDir dir;
  write_whole_file(dir / "a.c", R"(
      static inline void poke(volatile char *page) { *page = 1; }
      char pages[21 << 16];
      int main(void) { for (int i = 1; i <= 20; i++) poke(pages + (i << 16)); })");
  REQUIRE(
      shell(dir.path(), "cc -O2 -g a.c && pmuprof record -e page-faults:u -c 1 -d ./a.out").code ==
      0);
  const JsonValue rows = report_json(dir / "perf.data", {"--mem", "-S", "poke"})["rows"];
  REQUIRE(rows.size() == 1);
  CHECK(rows[0]["symbol"].text() == "main");
  CHECK(rows[0]["samples"].integer() == 20);
}

}  // namespace
}  // namespace pmuprof::test
