// Reports over the files of a parallel job, whose every sample the test decides.
#include <filesystem>

#include <fmt/core.h>

#include "core/sys/kernel.hpp"
#include "report/profile/merge/merge.hpp"
#include "report/profile/merge/merged_code.hpp"
#include "tests/report/made_recording.hpp"
#include "tests/support/json.hpp"
#include "tests/support/run.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

constexpr double kRankTick = 1e6;

/// Rank R has R+1 ticks in a.so and 2 in b.so. Only rank 1 has any in c.so: 8.
void write_rank(const std::string& path, const JobPlace& place, Nanos started = kSecond) {
  MadeRecording made({{"cpu-clock"}});
  made.info().host.job = place;
  made.info().host.hostname = fmt::format("node{}", place.rank / 2);
  made.info().clock = ClockReference{.wall_time = started};
  made.add({.ip = MadeRecording::kInA}, place.rank + 1);
  made.add({.ip = MadeRecording::kInB}, 2);
  made.add({.ip = MadeRecording::kInC}, place.rank == 1 ? 8 : 0);
  write_whole_file(path, read_whole_file(made.write()));
}

std::vector<std::string> write_job(const std::string& name, int size, const std::string& id,
                                   Nanos started = kSecond) {
  std::vector<std::string> paths;
  for (int rank = 0; rank < size; ++rank) {
    const std::string& path = paths.emplace_back(fmt::format("{}.{}", name, rank));
    if (std::filesystem::exists(path)) std::filesystem::rename(path, path + ".old");
    write_rank(path, {rank, static_cast<std::uint32_t>(size), id}, started);
  }
  return paths;
}

JsonValue job_report(const ScratchDir& dir, const std::string& arguments) {
  const Outcome outcome = shell(dir.path(), "pmuprof report --format json " + arguments);
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
  return parse_json(outcome.out);
}

void check_spread(const JsonValue& spread, double least, double mean, double most, int rank) {
  INFO(spread.dump());
  CHECK(spread["least"].number() == Approx(least * kRankTick));
  CHECK(spread["mean"].number() == Approx(mean * kRankTick));
  CHECK(spread["most"].number() == Approx(most * kRankTick));
  CHECK(spread["most_rank"].number() == rank);
}

TEST_CASE("a job's report has each row's spread over the ranks", "[ranks]") {
  const ScratchDir dir;
  write_job(dir / "perf.data", 4, "a");
  for (const std::string files : {"", "perf.data", "perf.data.{3,0,2,1}"}) {
    const JsonValue report = job_report(dir, files);
    CHECK(report["ranks"]["count"].integer() == 4);
    CHECK(report["ranks"]["hosts"].integer() == 2);
    check_spread(report["ranks"], 3, 6.5, 12, 1);
    check_spread(report["rows"].find("dso", "a.so")["ranks"], 1, 2.5, 4, 3);
    check_spread(report["rows"].find("dso", "b.so")["ranks"], 2, 2, 2, 0);
    check_spread(report["rows"].find("dso", "c.so")["ranks"], 0, 2, 8, 1);
  }
  check_spread(job_report(dir, "--dsos a.so --sort comm")["rows"][0]["ranks"], 1, 2.5, 4, 3);

  const JsonValue by_rank = job_report(dir, "--sort rank")["rows"];
  REQUIRE(by_rank.size() == 4);
  CHECK(by_rank[0]["rank"].integer() == 1);
  CHECK(by_rank[0]["samples"].integer() == 12);
  CHECK(job_report(dir, "--sort host")["rows"].find("host", "node1")["samples"].integer() == 11);

  const std::string text = shell(dir.path(), "pmuprof report").out;
  CHECK_CONTAINS(text, "4 on 2 hosts");
  CHECK_CONTAINS(text, "in rank 1 (1.85 times the mean)");
  CHECK_CONTAINS(shell(dir.path(), "pmuprof script").err, "such as perf.data.0");
  const std::string csv = shell(dir.path(), "pmuprof report --format csv --sort dso").out;
  CHECK_CONTAINS(csv, "rank_least,rank_mean,rank_most,most_rank");
  CHECK_CONTAINS(csv, ",1000000,2500000.0000,4000000,3");
}

TEST_CASE("what earlier jobs left is never mixed in silently", "[ranks]") {
  const ScratchDir dir;
  write_job(dir / "perf.data", 4, "a");
  // Some launchers give a job no id, and then its size tells.
  write_job(dir / "perf.data", 2, GENERATE("a", "b"), 2 * kSecond);
  for (const std::string files : {"", "perf.data.*"}) {
    const JsonValue report = job_report(dir, files);
    CHECK(report["samples"].integer() == 15);
    CHECK_CONTAINS(report["warnings"].dump(), "earlier job: perf.data.2, perf.data.3");
  }
  CHECK_CONTAINS(job_report(dir, "perf.data.*")["warnings"].dump(),
                 "earlier recordings: perf.data.0.old, perf.data.1.old");
  CHECK_CONTAINS(job_report(dir, "perf.data.*.old")["warnings"].dump(),
                 "2 of the job's 4 ranks; it lacks 2, 3");
}

TEST_CASE("a plain report shows the latest recording, whether a job or not", "[ranks]") {
  const ScratchDir dir;
  write_job(dir / "perf.data", 2, "a", 2 * kSecond);
  write_rank(dir / "perf.data", {}, kSecond);
  write_rank(dir / "perf.data.2026010112000000", {}, 5 * kSecond);
  CHECK(job_report(dir, "")["samples"].integer() == 15);
  CHECK_CONTAINS(job_report(dir, "")["warnings"].dump(), "-i perf.data shows that");
  CHECK(job_report(dir, "-i perf.data")["samples"].integer() == 2);
  const JsonValue mixed = job_report(dir, "perf.data perf.data.[01]");
  CHECK(mixed["ranks"].is_null());
  CHECK_CONTAINS(mixed["warnings"].dump(), "ranks are not compared");
  write_rank(dir / "perf.data", {}, 3 * kSecond);
  CHECK(job_report(dir, "")["samples"].integer() == 2);
}

TEST_CASE("jobs that are named on purpose are added rank by rank", "[ranks]") {
  const ScratchDir dir;
  write_job(dir / "run0", 2, "a");
  write_job(dir / "run1", 2, "b", 2 * kSecond);
  const JsonValue report = job_report(dir, "run*");
  check_spread(report["ranks"], 6, 15, 24, 1);
  CHECK_CONTAINS(report["warnings"].dump(), "of 2 jobs");
}

TEST_CASE("a merge grows with the distinct stacks and not with the files", "[ranks]") {
  const ScratchDir dir;
  const std::vector<std::string> paths = write_job(dir / "perf.data", 40, "a");
  const auto kernel = make_linux_kernel();
  const auto merged = [&](std::size_t files, const MergeOptions& merging) {
    return load_profiles(std::span(paths).first(files), {}, {.by_thread = false}, *kernel, merging);
  };
  const Profile few = merged(2, {});
  const Profile many = merged(40, {});
  CHECK(few.cells.size() == 3);
  CHECK(many.cells.size() == 3);
  CHECK(many.sites.size() == few.sites.size());
  CHECK(many.stacks.size() == few.stacks.size());
  CHECK(many.modules.size() == few.modules.size());
  CHECK(merged(40, {.by_host = true}).cells.size() == 20 * 2 + 1);
}

TEST_CASE("code that each host or process has elsewhere is merged", "[ranks]") {
  const ModuleKind kind = GENERATE(ModuleKind::kKernel, ModuleKind::kAnonymous);
  Profile sum;
  MergedCode code(sum);
  for (std::uint32_t file = 0; file < 10; ++file) {
    const std::uint64_t base = 0x100000 * (file + std::uint64_t{1});
    Profile part;
    part.dsos = {"code"};
    part.frames = {{.symbol = "f", .start = base, .label = "f"}};
    part.modules = {{}, {.kind = kind, .path = "code", .anchor = Address{base}}};
    part.sites = {{.location = {ModuleId{1}, FileOffset{base + 8}}}};
    part.stacks = {{}};
    code.add(part, SourceId{file});
  }
  CHECK(sum.frames.size() == 1);
  CHECK(sum.sites.size() == 1);
  CHECK(sum.stacks.size() == 1);
}

}  // namespace
}  // namespace pmuprof::test
