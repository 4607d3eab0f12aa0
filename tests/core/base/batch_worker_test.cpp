#include "core/base/batch_worker.hpp"

#include <array>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "core/base/interner.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {

TEST_CASE("a worker takes each batch once, in order", "[base]") {
  const int count = GENERATE(0, 1, 3, 8, 9, 1000);
  std::array<int, BatchWorker::kBatches> batches{};
  std::vector<int> taken;
  BatchWorker worker([&](std::size_t batch) { taken.push_back(batches.at(batch)); });
  for (int number = 0; number < count; ++number) {
    batches.at(worker.filling()) = number;
    worker.hand_over();
  }
  batches.at(worker.filling()) = count;
  worker.flush();
  std::vector<int> expected(static_cast<std::size_t>(count) + 1);
  std::iota(expected.begin(), expected.end(), 0);
  CHECK(taken == expected);
}

TEST_CASE("what a worker throws reaches its caller", "[base]") {
  const int count = GENERATE(1, 100);
  BatchWorker worker([](std::size_t) { throw std::length_error("too long"); });
  const auto feed = [&] {
    for (int number = 0; number < count; ++number) worker.hand_over();
    worker.wait();
  };
  CHECK_THROWS_AS(feed(), std::length_error);
}

TEST_CASE("ids that lie far apart are numbered as those that do not", "[base]") {
  struct Key {
    std::uint32_t dense;
    std::uint32_t other;

    bool operator==(const Key&) const = default;
  };
  DenseInterner<Key, std::uint32_t, &Key::dense> numbers;
  std::vector<Key> keys = {{3, 0}, {100'000, 0}, {3, 1}, {4'000'000'000, 0}};
  for (std::uint32_t id = 4; id < 100'000; id += 7) keys.push_back({id, 0});
  for (int pass = 0; pass < 2; ++pass) {
    for (const Key key : keys) numbers.intern(key);
  }
  CHECK(numbers.keys() == keys);
}

}  // namespace pmuprof::test
