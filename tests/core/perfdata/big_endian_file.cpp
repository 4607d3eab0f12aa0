#include "tests/core/perfdata/big_endian_file.hpp"

#include <linux/perf_event.h>

#include <cstdint>
#include <initializer_list>

namespace pmuprof::test {
namespace {

std::string big(unsigned size, std::initializer_list<std::uint64_t> values) {
  std::string bytes;
  for (const std::uint64_t value : values) {
    for (unsigned i = size; i-- > 0;) bytes += static_cast<char>(value >> (8 * i));
  }
  return bytes;
}

std::string padded_to(std::size_t size, std::string text) {
  text.resize(size);
  return text;
}

std::string big_text(const std::string& text) { return big(4, {16}) + padded_to(16, text); }

std::string big_record(std::uint32_t type, std::uint16_t misc, const std::string& body) {
  return big(4, {type}) + big(2, {misc, body.size() + 8}) + body;
}

/// A bit field that is declared after `before` bits of others.
std::uint64_t from_top(unsigned before, unsigned width, std::uint64_t value) {
  return value << (64 - before - width);
}

constexpr std::uint64_t kPlainFields =
    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
constexpr std::uint64_t kRichFields =
    kPlainFields | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
    PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT;

std::string big_attr(std::uint32_t type, std::uint64_t fields) {
  // exclude_kernel, precise_ip and sample_id_all.
  const std::uint64_t flags = from_top(5, 1, 1) | from_top(15, 2, 2) | from_top(18, 1, 1);
  return padded_to(128, big(4, {type, 128}) + big(8, {0, 1000, fields, PERF_FORMAT_ID, flags, 0, 0,
                                                      0, PERF_SAMPLE_BRANCH_ANY, 0x101}));
}

std::string big_records() {
  const std::string task = big(4, {7, 8});
  const std::string cpu = big(4, {3, 0});
  const std::string trailer = task + big(8, {100}) + cpu + big(8, {11});
  const std::uint64_t mispredicted_after_9_cycles = from_top(0, 1, 1) | from_top(4, 16, 9);
  return big_record(PERF_RECORD_COMM, 0, task + padded_to(8, "worker") + trailer) +
         big_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
                    task + big(8, {0x10000, 0x1000, 0}) + big(4, {1, 2}) + big(8, {99, 0}) +
                        big(4, {5, 2}) + padded_to(16, "/bin/app") + trailer) +
         big_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
                    big(8, {11, 0x10010}) + task + big(8, {300}) + cpu + big(8, {555, 11}) +
                        big(8, {2, 0x10010, 0x10020}) + big(4, {4}) + "raw!" +
                        big(8, {1, 0x10030, 0x10040, mispredicted_after_9_cycles}) +
                        big(8, {2, 41, 42, 8}) + "a stack." + big(8, {8, 77})) +
         big_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
                    big(8, {12, 0x10050}) + task + big(8, {200}) + cpu) +
         big_record(PERF_RECORD_LOST, 0, big(8, {11, 6}) + trailer);
}

}  // namespace

std::string big_endian_recording(BigEndianLayout layout) {
  const std::string cycles = big_attr(PERF_TYPE_HARDWARE, kRichFields);
  const std::string faults = big_attr(PERF_TYPE_SOFTWARE, kPlainFields);
  const std::string host = big_text("mainframe");
  const std::string names =
      big(4, {1, 128}) + faults + big(4, {1}) + big_text("faults") + big(8, {12});
  const std::string records = big_records();
  if (layout == BigEndianLayout::kPipe) {
    return "2ELIFREP" + big(8, {16}) + big_record(64, 0, cycles + big(8, {11})) +
           big_record(64, 0, faults + big(8, {12})) + big_record(80, 0, big(8, {3}) + host) +
           big_record(80, 0, big(8, {12}) + names) + records;
  }
  const std::string attrs = cycles + big(8, {104, 8}) + faults + big(8, {112, 8});
  const std::uint64_t data = 120 + attrs.size();
  const std::uint64_t sections = data + records.size() + 32;
  const unsigned long_size = layout == BigEndianLayout::kFile ? 8 : 4;
  return "2ELIFREP" + big(8, {104, 144, 120, attrs.size(), data, records.size(), 0, 0}) +
         padded_to(32, big(long_size, {(1U << 3U) | (1U << 12U)})) + big(8, {11, 12}) + attrs +
         records + big(8, {sections, host.size(), sections + host.size(), names.size()}) + host +
         names;
}

}  // namespace pmuprof::test
