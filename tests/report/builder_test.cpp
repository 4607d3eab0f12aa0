// Profiles from a replay that is still going, and from samples that were shared out.
#include "report/profile/build/profile_builder.hpp"
#include "report/profile/render/report_formats.hpp"
#include "tests/report/weighed_run.hpp"

namespace pmuprof::test {
namespace {

std::string folded(const Profile& profile) {
  return render_folded(make_view(profile, {.weight = "cache-misses"}));
}

}  // namespace

TEST_CASE("a snapshot has the samples so far, and changes nothing", "[builder]") {
  const WeighedRun run(skylake_server(), cache_and_branch_program(5 * kMillisecond, kSecond / 2, 2),
                       GENERATE(Words{"-g"}, Words{"-g", "--weight=cache-misses"}));
  Replay replay({.path = run.path()});
  Resolver resolver(replay, run.kernel());
  ProfileBuilder builder(resolver, {});
  std::uint64_t ticks = 0;
  while (const DecodedRecord* record = replay.next()) {
    builder.add(*record);
    if (!record->record.is_sample() || record->event != 0 || ++ticks % 999 != 0) continue;
    const Profile so_far = builder.snapshot();
    const View view = make_view(so_far, {});
    CHECK(view.weight.attributed.samples == ticks);
    CHECK_CONTAINS(folded(so_far), "main;miss_cache ");
  }
  CHECK(ticks > 999);
  CHECK(folded(std::move(builder).finish()) ==
        folded(load_profile({.path = run.path()}, {}, run.kernel())));
}

TEST_CASE("builders that shared the samples out merge into the same profile", "[builder]") {
  const WeighedRun run(skylake_server(), cache_and_branch_program(5 * kMillisecond, kSecond / 2, 3),
                       {"-g"});
  Replay replay({.path = run.path()});
  Resolver resolver(replay, run.kernel());
  std::vector shards(3, ProfileBuilder(resolver, {.sample_times = true}));
  for (std::size_t count = 0; const DecodedRecord* record = replay.next(); ++count) {
    for (std::size_t i = 0; i < shards.size(); ++i) {
      if (!record->record.is_sample() || count % shards.size() == i) shards[i].add(*record);
    }
  }
  shards[0].merge(shards[1]);
  shards[0].merge(shards[2]);
  const Profile merged = std::move(shards[0]).finish();
  const Profile whole = load_profile({.path = run.path()}, {}, run.kernel());
  CHECK(folded(merged) == folded(whole));
  CHECK(merged.cells.size() == whole.cells.size());
  CHECK(merged.timed_samples.size() == whole.samples);
  CHECK(std::ranges::is_sorted(merged.timed_samples, {}, &TimedSample::time));
}

}  // namespace pmuprof::test
