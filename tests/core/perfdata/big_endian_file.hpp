#pragma once

#include <string>

namespace pmuprof::test {

enum class BigEndianLayout : unsigned char { kFile, kFileOf32Bits, kPipe };

/// A recording as a big-endian machine writes it, laid out field by field with none of our
/// encoders.
///
/// On host "mainframe", thread 8 of process 7, "worker", maps /bin/app at 0x10000. It takes a
/// sample of "cycles:upp" at time 300 with every kind of field, and then, at time 200, a plain one
/// of "faults".
std::string big_endian_recording(BigEndianLayout layout);

}  // namespace pmuprof::test
