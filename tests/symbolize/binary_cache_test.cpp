#include "tests/symbolize/spin_bench.hpp"

namespace pmuprof::test {

TEST_CASE("what is cached of the system's binaries changes no report", "[stored-names]") {
  SKIP_WITHOUT_PROFILING();
  const SpinBench bench;
  // perf stores no names, so all of them come from the binaries.
  bench.sh(R"(perf record -q -N -g -e cpu-clock:u -F 5000 -- sh -c 'seq 300000 | sort -R >/dev/null'
    touch no-folder)");
  const auto views = [&](const std::string& cache) {
    return bench.sh("export XDG_CACHE_HOME=$PWD/" + cache +
                    "; pmuprof script; pmuprof report --sort dso,symbol,srcline");
  };
  const std::string uncached = views("no-folder");
  CHECK_CONTAINS(uncached, "libc.so.6");
  CHECK(views("cache") == uncached);
  bench.sh("ls cache/pmuprof/binary-*-functions");
  CHECK(views("cache") == uncached);

  bench.sh(R"(for file in cache/pmuprof/binary-*; do
      truncate -s $(($(stat -c %s "$file") / 2)) "$file"
    done)");
  CHECK(views("cache") == uncached);

  bench.sh(R"(for file in cache/pmuprof/binary-*-functions; do
      quarter=$(($(stat -c %s "$file") / 4))
      dd if=/dev/zero of="$file" bs=$quarter seek=1 count=2 conv=notrunc status=none
    done)");
  CHECK(views("cache") == uncached);
}

}  // namespace pmuprof::test
