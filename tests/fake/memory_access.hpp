// The loads and stores of simulated threads, and the forms in which hardware reports them.
//
// `miss_cache` reads `big_table`, mostly from RAM. `alpha` reads an anonymous map from L3. Any
// other function reads `hot_counter` from L1 or L2. All store to the stack.
#pragma once

#include <optional>

#include "core/perfdata/records/sample.hpp"
#include "tests/fake/task.hpp"

namespace pmuprof::test {

inline constexpr CodeRange kAnonymousMap{Address{0x7f10'0000'0000}, 0x40'0000};
inline constexpr CodeRange kStackMap{Address{0x7fff'fffd'e000}, 0x2'1000};

/// SPE's counter ticks twice in a nanosecond, from this time on.
inline constexpr Nanos kCounterStart = 7 * kSecond;

/// Whether the event's samples are of memory accesses, in the way of PEBS or IBS.
bool samples_accesses(const OpenEvent& event);

/// Draws the access behind an overflow of such an event, and fills `sample` as its driver would.
/// `raw` holds IBS's registers. False if the hardware's threshold holds the sample back.
bool sample_access(World& world, const Task& task, const OpenEvent& event, Sample& sample,
                   ByteBuffer& raw);

/// The packets for an operation that SPE has picked; none if its filters drop it.
ByteBuffer spe_packets(World& world, const Task& task, const OpenEvent& event, Address ip);

}  // namespace pmuprof::test
